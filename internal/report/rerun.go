package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpconform/conform/internal/history"
)

// rerun is the shell command that repeats the trial behind a result, or empty if the run does not know its own.
func (r *Report) rerun(result Result) string {
	command := r.Run.Settings.Rerun
	if len(command) < 2 {
		return ""
	}
	filters := []string{"--tool", toolGlob(result.Tool)}
	if result.Scenario == "" || result.Scenario == string(history.Healthy) {
		filters = append(filters, "--only", result.Check)
	} else {
		filters = append(filters, "--scenario", result.Scenario)
	}
	words := slices.Concat(command[:2], filters, command[2:])
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// toolGlob puts a wildcard for what a comma-separated flag cannot hold, and for a mask, which in a name is only text.
func toolGlob(tool string) string {
	return strings.Map(func(char rune) rune {
		if strings.ContainsRune(`,"<*`, char) || !unicode.IsGraphic(char) {
			return '?'
		}
		return char
	}, tool)
}

var (
	mask        = regexp.MustCompile(`<secret:([^<>]+)>`)
	notVariable = regexp.MustCompile(`\W+`)
)

// shellWord quotes a word, and takes each credential in it from a variable of the same name.
func shellWord(word string) string {
	if word == "" {
		return "''"
	}
	var out strings.Builder
	masks := mask.FindAllStringSubmatch(word, -1)
	for i, text := range mask.Split(word, -1) {
		out.WriteString(quote(text))
		if i < len(masks) {
			out.WriteString(`"$` + variable(masks[i][1]) + `"`)
		}
	}
	return out.String()
}

func variable(credential string) string {
	id := strings.Trim(notVariable.ReplaceAllString(credential, "_"), "_")
	if id == "" || unicode.IsDigit(rune(id[0])) {
		return "SECRET_" + id
	}
	return id
}

func quote(text string) string {
	if text == "" {
		return ""
	}
	if printable(text) == text && !strings.Contains(text, legacyCommand) {
		return shellescape.Quote(text)
	}
	// The $'' form keeps the command on one line that is safe to print.
	var out strings.Builder
	for _, char := range []byte(text) {
		if char < ' ' || char > '~' || strings.IndexByte(`'\#`, char) >= 0 {
			fmt.Fprintf(&out, `\%03o`, char)
		} else {
			out.WriteByte(char)
		}
	}
	return "$'" + out.String() + "'"
}
