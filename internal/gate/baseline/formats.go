package baseline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// layout is a baseline as one format stores it.
type layout interface{ file() (*File, error) }

type format1 struct {
	Format   int      `json:"format"`
	Findings []entry1 `json:"findings"`
	Reached  []string `json:"reached"`
}

// entry1 is an entry of formats 1 and 2, which accepts a check on a tool whatever the route.
type entry1 struct {
	Check   string        `json:"check"`
	Tool    string        `json:"tool"`
	Verdict check.Verdict `json:"verdict"`
	Reason  string        `json:"reason"`
}

func entriesOf(old []entry1) (entries []Entry) {
	for _, e := range old {
		entries = append(entries, Entry{Check: e.Check, Tool: e.Tool, Verdict: e.Verdict, Reason: e.Reason})
	}
	return entries
}

func (old *format1) file() (*File, error) {
	file := &File{Format: old.Format, Findings: entriesOf(old.Findings)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(old.Reached))) {
		file.Working = append(file.Working, Tool{Name: name, Reached: true})
	}
	return file, nil
}

type format2 struct {
	Format   int      `json:"format"`
	Findings []entry1 `json:"findings"`
	Gaps     []Gap    `json:"gaps"`
	Tools    []struct {
		Name      string   `json:"tool"`
		Reached   bool     `json:"reached"`
		Succeeded bool     `json:"succeeded"`
		Writes    []string `json:"writes"`
	} `json:"tools"`
}

func (old *format2) file() (*File, error) {
	file := &File{Format: old.Format, Findings: entriesOf(old.Findings), Gaps: old.Gaps}
	for _, t := range old.Tools {
		tool := Tool{Name: t.Name, Reached: t.Reached, Succeeded: t.Succeeded, Writes: t.Writes}
		file.Working = append(file.Working, tool)
	}
	return file, nil
}

type format3 struct {
	Format   int             `json:"format"`
	Server   string          `json:"server"`
	Findings []entry3        `json:"findings"`
	Gaps     []Gap           `json:"gaps"`
	Hosts    []hosts.Contact `json:"hosts"`
	Tools    []Tool          `json:"tools"`
}

// entry3 is for one tool, or with Tools for each recorded tool that reaches the upstream and is not in Except,
// or for the server as a whole.
type entry3 struct {
	Entry
	Tools  string   `json:"tools,omitempty"`
	Except []string `json:"except,omitempty"`
}

const (
	allTools = "all"
	anyTool  = "any"
	// maxEntries bounds what shared entries stand for. 500 tools that break every check come to 30,000.
	maxEntries = 1_000_000
)

func (stored *format3) file() (*File, error) {
	file := &File{
		Format: stored.Format, Server: stored.Server, Gaps: stored.Gaps, Hosts: stored.Hosts, Working: stored.Tools,
	}
	// Entries for one tool come first, so that errors can give their numbers, and so that they win over a shared one.
	taken := map[place]bool{}
	for i, entry := range stored.Findings {
		switch {
		case entry.Tools == "" && entry.Tool != "" && len(entry.Except) == 0,
			entry.Tools == anyTool && entry.Tool == wholeServer && len(entry.Except) == 0:
			file.Findings, taken[entry.place()] = append(file.Findings, entry.Entry), true
		case entry.Tools != allTools || entry.Tool != "":
			return nil, fmt.Errorf(`finding %d needs either a "tool", or "tools":"all" with any "except", or "tools":"any"`,
				i+1)
		}
	}
	reaching := file.reaching()
	for _, entry := range stored.Findings {
		if entry.Tools != allTools {
			continue
		}
		if len(file.Findings) > maxEntries {
			return nil, fmt.Errorf("it has more than the limit of %d findings", maxEntries)
		}
		except := setOf(entry.Except)
		for _, tool := range reaching {
			one := entry.Entry
			one.Tool = tool
			if !except[tool] && !taken[one.place()] {
				file.Findings = append(file.Findings, one)
			}
		}
	}
	return file, nil
}

// reaching names the tools that a shared entry is about.
func (f *File) reaching() (names []string) {
	for _, tool := range f.Working {
		if tool.Reached {
			names = append(names, tool.Name)
		}
	}
	return names
}

// shared returns the entries, without their tool, that most of the tools have on all their routes, each with
// those tools.
func shared(entries []Entry, tools []string) map[Entry]map[string]bool {
	among, having := setOf(tools), map[Entry]map[string]bool{}
	for _, entry := range entries {
		if entry.Route != "" || !among[entry.Tool] {
			continue
		}
		common := entry.forAnyTool()
		if having[common] == nil {
			having[common] = map[string]bool{}
		}
		having[common][entry.Tool] = true
	}
	for common, names := range having {
		if len(names) < 2 || 2*len(names) <= len(tools) {
			delete(having, common)
		}
	}
	return having
}

func (e Entry) forAnyTool() Entry {
	e.Tool = ""
	return e
}

// encode writes one entry per line, so that diffs are readable and an entry is easy to delete.
func (f *File) encode() []byte {
	reaching := f.reaching()
	common, written := shared(f.Findings, reaching), map[Entry]bool{}
	var findings []entry3
	for _, entry := range slices.SortedFunc(slices.Values(f.Findings), byPlace) {
		forAll := entry.forAnyTool()
		switch having := common[forAll]; {
		case entry.Tool == wholeServer:
			findings = append(findings, entry3{Entry: entry, Tools: anyTool})
		case !having[entry.Tool]:
			findings = append(findings, entry3{Entry: entry})
		case !written[forAll]:
			except := slices.DeleteFunc(slices.Clone(reaching), func(tool string) bool { return having[tool] })
			findings, written[forAll] = append(findings, entry3{forAll, allTools, except}), true
		}
	}
	return fmt.Appendf(nil, `{
  "format": %d,
  "server": %s,
  "findings": %s,
  "gaps": %s,
  "hosts": %s,
  "tools": %s
}
`, Format, line(f.Server), lines(findings), lines(f.Gaps), lines(f.Hosts), lines(f.Working))
}

func lines[T any](items []T) string {
	if len(items) == 0 {
		return "[]"
	}
	encoded := make([]string, len(items))
	for i, item := range items {
		encoded[i] = line(item)
	}
	return "[\n    " + strings.Join(encoded, ",\n    ") + "\n  ]"
}

func line(item any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(item) // strings and booleans always encode
	return strings.TrimSpace(text.String())
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
