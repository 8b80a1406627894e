package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Lookup finds the value of a variable, as os.LookupEnv does.
type Lookup = func(name string) (string, bool)

// Placeholders are left in the text, for the rig and the mock to fill in.
var (
	instancePlaceholders = []string{"upstream.url", "upstream.dns", "port", "scratch"}
	bodyPlaceholders     = []string{"upstream.url", "n", "signed_url", "expires_at"}
	waitPlaceholders     = []string{"wait.seconds", "wait.epoch"}
)

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// variables replaces ${VAR}, and remembers what it took.
type variables struct {
	lookup Lookup
	taken  map[string]string
}

func newVariables(lookup Lookup) *variables {
	return &variables{lookup: lookup, taken: map[string]string{}}
}

// expand replaces ${VAR} and ${VAR:-default}, but not the deferred names. $${ stands for ${.
func (v *variables) expand(text string, deferred []string) (string, error) {
	var failure error
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		value, err := v.resolve(match, deferred)
		if failure == nil {
			failure = err
		}
		return value
	})
	return text, failure
}

func (v *variables) resolve(match string, deferred []string) (string, error) {
	if strings.HasPrefix(match, "$$") {
		return match[1:], nil
	}
	inner, closed := strings.CutSuffix(match[2:], "}")
	if !closed {
		return "", errors.New("a ${ is not closed; write $${ if it is meant as text")
	}
	if slices.Contains(deferred, inner) {
		return match, nil
	}
	if slices.Contains(instancePlaceholders, inner) {
		return "", fmt.Errorf("%s is not filled in here", match)
	}
	if slices.Contains(bodyPlaceholders, inner) {
		return "", fmt.Errorf("%s works only in the body of a reply that is a stub", match)
	}
	if slices.Contains(waitPlaceholders, inner) {
		return "", fmt.Errorf("%s works only in the headers and the body of a fault or of upstream.throttle", match)
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(inner, "env:"), ":-")
	if !variableName.MatchString(name) {
		if id, prompts := strings.CutPrefix(name, "input:"); prompts {
			return "", fmt.Errorf("the editor asks for %q, which conform cannot do; give the value with --env or --header", id)
		}
		if len(deferred) == 0 {
			return "", fmt.Errorf("%s is not a valid variable; write $${ if it is meant as text", match)
		}
		return "", fmt.Errorf("%s is not a valid variable; did you mean ${%s}? Write $${ if it is meant as text", match, Nearest(name, deferred))
	}
	value, found := v.lookup(name)
	switch {
	case value == "" && hasFallback:
		value = fallback
	case !found:
		return "", fmt.Errorf("${%s} is not set; export it, pass --env %[1]s=VALUE, or give a default as ${%[1]s:-VALUE}", name)
	}
	v.taken[name] = value
	return value, nil
}

// Escape escapes ${ in a value, so that a config reads it back unchanged.
func Escape(value string) string { return escape(value, instancePlaceholders) }

// escape leaves the placeholders as they are.
func escape(value string, placeholders []string) string {
	for _, name := range placeholders {
		if before, after, found := strings.Cut(value, "${"+name+"}"); found && !strings.HasSuffix(before, "$") {
			return escape(before, placeholders) + "${" + name + "}" + escape(after, placeholders)
		}
	}
	return strings.ReplaceAll(value, "${", "$${")
}
