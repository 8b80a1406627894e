package config

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(name, text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	content := &yaml.Node{Kind: yaml.MappingNode}
	for {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return content, nil
		case err != nil:
			return nil, syntaxProblem(name, text, err)
		case next.Content[0].ShortTag() == "!!null":
		case content.Line > 0:
			return nil, problem{file: name, line: next.Line, message: `a second document starts here; remove the "---"`}
		default:
			content = next.Content[0]
		}
	}
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line \d+: )?(.*)$`)

var noBreakSpace = regexp.MustCompile(`^[ -]*(?:[\w.-]+:)?\x{a0}`)

// syntaxTraps are the usual causes of the parser's complaints.
var syntaxTraps = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`[\[{,] *[^"' ]*\$\{`), "inside [ ] or { }, put a value that holds ${...} in quotes"},
	{regexp.MustCompile(`(?:[:,-] +|\[)[*@%]`), "put a value that starts with *, @ or % in quotes"},
	{regexp.MustCompile(`"[^"]*\\`), "in double quotes a backslash starts an escape; use single quotes"},
	{regexp.MustCompile(`: .*: `), `put a value that holds ": " in quotes`},
	{regexp.MustCompile(`^`), "look at the indentation, quotes and brackets"},
}

func syntaxProblem(name, text string, err error) error {
	message := "not valid YAML: " + syntaxError.FindStringSubmatch(err.Error())[1]
	// The parser reports the line where the enclosing block began. To find the real line, search for the shortest
	// prefix of the file that gives the same error.
	lines := strings.SplitAfter(text, "\n")
	index := sort.Search(len(lines)-1, func(i int) bool {
		partial := yaml.Unmarshal([]byte(strings.Join(lines[:i+1], "")), new(yaml.Node))
		return partial != nil && partial.Error() == err.Error()
	})
	// A no-break space is invisible, and makes the parser fail only on a later line.
	if i := slices.IndexFunc(lines[:index+1], noBreakSpace.MatchString); i >= 0 {
		return problem{file: name, line: i + 1, message: message + "; replace the no-break space with a plain one"}
	}
	for _, trap := range syntaxTraps {
		if trap.pattern.MatchString(lines[index]) {
			message += "; " + trap.advice
			break
		}
	}
	return problem{file: name, line: index + 1, message: message}
}
