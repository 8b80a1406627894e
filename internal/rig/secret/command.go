package secret

import (
	"regexp"
	"strings"
)

// word is one word of a command line: a prefix such as "--token=", and then the value of its setting.
type word struct {
	setting
	prefix string
	// assigns is true if the word sets a variable or a header.
	assigns bool
}

// positional names an argument that follows no flag.
const positional = "argument"

var (
	flagPrefix     = regexp.MustCompile(`^(-[\w.-]+)=`)
	variablePrefix = regexp.MustCompile(`^([A-Za-z_][\w.-]*)=`)
	headerPrefix   = regexp.MustCompile(`^\s*([\w.-]+)\s*[:=]\s*`)
)

func parseCommand(texts []string) []word {
	words := make([]word, len(texts))
	for i, text := range texts {
		w := word{setting: setting{positional, text}}
		if match := flagPrefix.FindStringSubmatch(text); match != nil {
			w.prefix, w.name, w.value = match[0], match[1], text[len(match[0]):]
		} else if i > 0 && isBareFlag(texts[i-1]) && !strings.HasPrefix(text, "-") {
			w.name = texts[i-1]
		}
		words[i] = w.withAssignment()
	}
	return words
}

func isBareFlag(text string) bool {
	return strings.HasPrefix(text, "-") && strings.Trim(text, "-") != "" && !strings.Contains(text, "=")
}

// withAssignment reads NAME=VALUE, as env and --env take it, and NAME: VALUE after --header.
func (w word) withAssignment() word {
	var match []string
	switch w.name {
	case "--header", "--headers", "-H":
		match = headerPrefix.FindStringSubmatch(w.value)
	case "--env", "-e":
		match = variablePrefix.FindStringSubmatch(w.value)
	case positional:
		// A key in base64 ends in = too.
		if !strings.HasSuffix(w.value, "=") || !looksRandom(strings.Split(w.value, "=")[0]) {
			match = variablePrefix.FindStringSubmatch(w.value)
		}
	}
	if match == nil {
		return w
	}
	return word{setting{match[1], w.value[len(match[0]):]}, w.prefix + match[0], true}
}

// MaskCommand masks the words of a command line. A variable or header that holds a credential is masked whole,
// so that the command can take it from a variable of the same name.
func (s *Set) MaskCommand(words []string) []string {
	var masked []string
	for _, w := range parseCommand(words) {
		value := s.MaskValue(w.name, w.value)
		// Scan again, in case a later flag overrode this value and the Set never saw it.
		if w.assigns && !isListed(s.notSecrets, w.name) && (value != w.value || len(s.scan(w.setting)) > 0) {
			value = maskOf(maskName(w.name))
		}
		masked = append(masked, w.prefix+value)
	}
	return masked
}

// MaskArguments masks only the credentials in the words of a command line, and keeps what surrounds them.
func (s *Set) MaskArguments(words []string) []string {
	var masked []string
	for _, w := range parseCommand(words) {
		masked = append(masked, w.prefix+s.MaskValue(w.name, w.value))
	}
	return masked
}
