package history

import (
	"regexp"
	"slices"
	"strings"
)

// Filter holds the globs that narrow a run. An empty list selects everything.
type Filter struct {
	Tools     []string `json:"tools,omitempty"`
	Scenarios []string `json:"scenarios,omitempty"`
	Only      []string `json:"only,omitempty"`
	Skip      []string `json:"skip,omitempty"`
}

// Tool reports whether a tool is selected. Selecting a tool selects its operations.
func (f Filter) Tool(name string) bool {
	return len(f.Tools) == 0 || MatchAny(f.Tools, name) || MatchAny(f.Tools, ToolOf(name))
}

// Scenario reports whether a scenario is selected.
func (f Filter) Scenario(id string) bool { return len(f.Scenarios) == 0 || MatchAny(f.Scenarios, id) }

// Check reports whether a check is selected.
func (f Filter) Check(id string) bool {
	return (len(f.Only) == 0 || MatchAny(f.Only, id)) && !MatchAny(f.Skip, id)
}

// MatchAny reports whether one of the globs matches.
func MatchAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return Match(glob, name) })
}

var wildcards = strings.NewReplacer(`\*`, `.*`, `\?`, `.`)

// Match reports whether a glob matches. Only * and ? are special, and they match a slash too,
// since tool names and routes hold slashes and brackets.
func Match(glob, name string) bool {
	if !strings.ContainsAny(glob, "*?") {
		return glob == name
	}
	matched, err := regexp.MatchString(`(?s)^`+wildcards.Replace(regexp.QuoteMeta(glob))+`$`, name)
	return err == nil && matched
}
