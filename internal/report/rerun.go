package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// rerun is the shell command that repeats the trial behind a result, or empty if the run does not know its own.
func (r *Report) rerun(result gate.Result) string {
	command := r.Run.Settings.Rerun
	if len(command) < 2 {
		return ""
	}
	filters := []string{"--tool", toolGlob(result.Tool)}
	// The scenario pairs the tool with its writer only if both are selected.
	h, writer := r.historyOf(result), r.Trials.Tool(result.Tool).Writer
	if h != nil && writer != nil && slices.Contains(h.Tools(), writer.Tool) {
		filters = append(filters, "--tool", toolGlob(writer.Tool))
	}
	if result.Scenario == "" || result.Scenario == history.HealthyID || result.Scenario == history.ProbeID || r.restsOnOtherScenarios(result) {
		filters = append(filters, "--only", result.Check)
	} else {
		filters = append(filters, "--scenario", result.Scenario)
		// Without its --only, a server that calls no upstream could not be run at all.
		if only := r.Run.Settings.Filter.Only; len(only) > 0 {
			filters = append(filters, "--only", strings.Join(only, ","))
		}
	}
	words := slices.Concat(command[:2], filters, command[2:])
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// restsOnOtherScenarios reports whether a result comes of comparing scenarios, so that its own would not repeat it.
func (r *Report) restsOnOtherScenarios(result gate.Result) bool {
	follows := func(alone bool) bool {
		narrow := history.Run{Server: r.Run.Server, Settings: r.Run.Settings, Tools: []history.Tool{r.Trials.Tool(result.Tool)}}
		for _, h := range r.Trials.OfTool(result.Tool) {
			if h.Scenario != history.HealthyID && (!alone || h.Scenario == result.Scenario) {
				narrow.Histories = append(narrow.Histories, *h)
			}
		}
		narrow.Settings.Filter.Only = []string{result.Check}
		return slices.ContainsFunc(check.Judge(&narrow), func(again check.Result) bool {
			return again.Scenario == result.Scenario && again.Verdict == result.Verdict
		})
	}
	return !follows(true) && follows(false)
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

var notVariable = regexp.MustCompile(`\W+`)

// shellWord quotes a word, and takes each credential in it from a variable of the same name. The variable has a dummy
// default, so that the command works as pasted when the credential was typed on the command line.
func shellWord(word string) string {
	if word == "" {
		return "''"
	}
	var out strings.Builder
	masks := secret.MaskPattern.FindAllStringSubmatch(word, -1)
	for i, text := range secret.MaskPattern.Split(word, -1) {
		out.WriteString(quote(text))
		if i < len(masks) {
			out.WriteString(`"${` + variable(masks[i][1]) + ":-" + secret.Dummy(masks[i][1]) + `}"`)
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
	if Printable(text) == text && !strings.Contains(text, legacyCommand) {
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
