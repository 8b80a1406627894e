package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/rig/secret"
)

const (
	// longestKey is below the 1024 characters that YAML allows a key.
	longestKey   = 1000
	longestShown = 300
)

var (
	plainYAML     = regexp.MustCompile(`^-{0,2}[\w./][\w./@=+-]*$`)
	identifier    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notIdentifier = regexp.MustCompile(`^\d+|\W+`)
	saysSecret    = regexp.MustCompile(`(?i)key|token|secret|password|authorization`)
)

// draft is the text of a new conform.yaml.
type draft struct {
	text     strings.Builder
	secrets  *secret.Set
	env      map[string]string
	passedOn []string
	// variables are those that the text takes from the environment.
	variables map[string]bool
	todos     int
	// found is what discovery learned, by the tool's name.
	found map[string]discover.Found
}

func newDraft(cfg *config.Config, passedOn []string) *draft {
	return &draft{secrets: secret.Find(cfg.Server), env: cfg.Server.Env, passedOn: passedOn, variables: map[string]bool{}, found: map[string]discover.Found{}}
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

// comment keeps text from the server inside a comment, whatever it holds.
func (d *draft) comment(indent, text string) {
	for line := range strings.Lines(d.secrets.Mask(text)) {
		d.line("%s# %s", indent, report.Printable(strings.TrimRight(line, " \r\n")))
	}
}

// quoteYAML relies on YAML having all of Go's escapes.
func quoteYAML(text string) string {
	if plainYAML.MatchString(text) && strings.Trim(text, "-.") != "" && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// value writes each credential in a masked value as a variable, with a dummy for its default.
func (d *draft) value(masked string) string {
	return quoteYAML(secret.MaskPattern.ReplaceAllStringFunc(config.Escape(masked), func(mask string) string {
		name := secret.MaskPattern.FindStringSubmatch(mask)[1]
		return d.variable(d.variableFor(name), d.secrets.Dummy(name))
	}))
}

// variableFor names the variable for a credential. It must not be one that means something else,
// such as DATABASE_URL for the password in that URL, or PWD for --pwd.
func (d *draft) variableFor(credential string) string {
	name := notIdentifier.ReplaceAllString(credential, "_")
	value, isVariable := d.env[credential]
	switch {
	case isVariable && d.secrets.MaskValue(credential, value) == "<secret:"+credential+">":
		return name
	case isVariable || !saysSecret.MatchString(name):
		name += "_SECRET"
	}
	return strings.ToUpper(name)
}

func (d *draft) variable(name, fallback string) string {
	d.variables[name] = true
	if fallback == "" {
		return "${" + name + "}"
	}
	return "${" + name + ":-" + fallback + "}"
}

// passOn writes a variable whose value the user keeps elsewhere. If it holds a credential, its default has a dummy there.
func (d *draft) passOn(name, masked string) string {
	fallback := secret.MaskPattern.ReplaceAllStringFunc(masked, func(mask string) string {
		return d.secrets.Dummy(secret.MaskPattern.FindStringSubmatch(mask)[1])
	})
	if fallback == masked || strings.Contains(fallback, "}") {
		fallback = ""
	}
	return quoteYAML(d.variable(name, fallback))
}

// addServer writes how the server was started, for a file in dir.
func (d *draft) addServer(cfg *config.Config, dir string) error {
	server := cfg.Server
	d.line("# Written by `conform init`. docs/config.md describes every key. Any tool that needs your help is marked below.")
	d.line("format: %d", config.Format)
	if cfg.Capture != "" {
		d.line("capture: %s", cfg.Capture)
	}
	if cfg.CallTimeout != config.Default().CallTimeout {
		d.line("call_timeout: %s", cfg.CallTimeout)
	}

	d.line("\nserver:")
	if server.Image != "" {
		d.line("  image: %s", quoteYAML(config.Escape(server.Image)))
	}
	if len(server.Command) > 0 {
		var words []string
		for _, word := range d.secrets.MaskArguments(server.Command) {
			words = append(words, d.value(word))
		}
		d.line("  command: [%s]", strings.Join(words, ", "))
	}
	if len(server.Command) > 0 && server.Image == "" {
		relative, err := relativePath(dir, server.Dir)
		if err != nil {
			return err
		}
		if relative != "." {
			d.line("  dir: %s", quoteYAML(config.Escape(relative)))
		}
	}
	if server.URL != "" {
		d.line("  url: %s", d.value(d.secrets.MaskValue("url", server.URL)))
	}
	if server.Protocol != "" {
		d.line("  protocol: %s", server.Protocol)
	}
	d.addPairs("env", server.Env, d.passedOn)
	d.addPairs("headers", server.Headers, nil)

	d.line("\nupstream:")
	if cfg.Upstream.Listen != "" {
		d.line("  listen: %s", quoteYAML(cfg.Upstream.Listen))
	}
	d.comment("  ", "openapi: openapi.yaml # the mock makes its replies from this, if the API has such a file")
	d.comment("  ", "error_body: {error: {message: Something went wrong}} # what the API sends with an error status")
	d.comment("  ", "ignore: [telemetry.example.test/*] # routes that get no faults and no checks")
	return nil
}

func relativePath(from, to string) (string, error) {
	from, err := filepath.Abs(from)
	if err != nil {
		return "", err
	}
	if to, err = filepath.Abs(to); err != nil {
		return "", err
	}
	return filepath.Rel(from, to)
}

func (d *draft) addPairs(key string, pairs map[string]string, passedOn []string) {
	if len(pairs) > 0 {
		d.line("  %s:", key)
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		masked := d.secrets.MaskValue(name, pairs[name])
		if slices.Contains(passedOn, name) && identifier.MatchString(name) {
			d.line("    %s: %s", quoteYAML(name), d.passOn(name, masked))
		} else {
			d.line("    %s: %s", quoteYAML(name), d.value(masked))
		}
	}
}

// addTools writes the tools that need a person first.
func (d *draft) addTools(run *history.Run) {
	for _, problem := range run.Errors {
		d.line("")
		d.todo("", problem)
	}
	d.line("\ntools:")
	tools := slices.CompactFunc(slices.Clone(run.Tools), func(a, b history.Tool) bool { return a.Name == b.Name })
	for _, needy := range []bool{true, false} {
		for _, tool := range tools {
			if reason, remedy := d.needOf(tool); (reason != "") == needy {
				d.addTool(tool, reason, remedy)
			}
		}
	}
}

func (d *draft) todo(indent, text string) {
	d.todos++
	d.comment(indent, "TODO: "+text)
}

// needOf says what a person must do for a tool, if anything.
func (d *draft) needOf(tool history.Tool) (reason string, remedy config.Remedy) {
	switch {
	case !tool.Called:
		// Allowing a write outside the sandbox is a choice for each run, and no file suggests it.
		return "it was not called: outside the sandbox, only tools that are annotated read-only are", remedy
	case tool.Remedy != "" || !tool.Succeeded:
		return cmp.Or(tool.Reason, "its healthy call failed"), d.found[tool.Name].Remedy
	}
	for _, route := range tool.Routes {
		if route.Safety == history.Doubtful {
			return "say whether " + route.ID.String() + " changes anything; until then a repeat of it is only a warning",
				config.Remedy{Entry: config.Tool{Effect: config.Reads}, Note: "or mutates"}
		}
	}
	return "", remedy
}

func (d *draft) addTool(tool history.Tool, reason string, remedy config.Remedy) {
	key := quoteYAML(tool.Name)
	if len(key) > longestKey {
		d.comment("  ", "A tool's name is too long for YAML: "+secret.Cut(tool.Name, longestShown))
		return
	}
	d.line("  %s:", key)
	for _, route := range tool.Routes {
		d.comment("    ", fmt.Sprintf("Calls %s (%s).", route.ID, route.Safety))
	}
	if reason == "" {
		d.comment("    ", tool.Reason)
		d.comment("    ", config.Remedy{Entry: d.found[tool.Name].Settings}.UnderTool())
		return
	}
	d.todo("    ", reason)
	// Taking away "# " leaves a tool's own lines in their place.
	d.comment("    ", cmp.Or(remedy.UnderTool(), remedy.String()))
}

// missingServices returns the blocks for the well-known ports on which nothing answered.
func (d *draft) missingServices() (blocks []string) {
	for _, found := range d.found {
		if found.Remedy.Service != "" {
			blocks = append(blocks, found.Remedy.String())
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}
