package baseline

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/mcpconform/conform/internal/history"
)

const (
	sameTool     = "It is taken for the same tool."
	sameEndpoint = "It is taken for the same request."
)

// names lists every tool that the file mentions, sorted.
func (f *File) names() []string {
	var names []string
	for _, entry := range f.Findings {
		names = append(names, entry.Tool)
	}
	for _, g := range f.Gaps {
		names = append(names, g.Tool)
	}
	for _, tool := range f.Working {
		names = append(names, tool.Name)
	}
	return without(slices.Sorted(maps.Keys(setOf(names))), []string{wholeServer})
}

func (f *File) toolsByName() map[string]Tool {
	tools := make(map[string]Tool, len(f.Working))
	for _, tool := range f.Working {
		tools[tool.Name] = tool
	}
	return tools
}

// Following returns the file under the names that its tools and routes have now.
func (f *File) Following(now *Observed) *File {
	followed, _ := f.follow(now)
	return followed
}

// follow is Following, with a Change for each new name.
func (f *File) follow(now *Observed) (*File, []Change) {
	renamed := f.renamedTools(now)
	toolName := func(old string) string { return cmp.Or(renamed[old], old) }
	var changes []Change
	for _, old := range slices.Sorted(maps.Keys(renamed)) {
		changes = append(changes, Change{Kind: Renamed, Tool: renamed[old], Was: old, Message: sameTool})
	}

	followed := &File{Format: f.Format, Server: f.Server, Hosts: f.Hosts}
	moved := map[string]map[string]string{}
	for _, tool := range f.Working {
		tool.Name = toolName(tool.Name)
		routes := pairUp(without(tool.requests(), now.tools[tool.Name].requests()),
			without(now.tools[tool.Name].requests(), tool.requests()), endpoint)
		for _, old := range slices.Sorted(maps.Keys(routes)) {
			change := Change{Kind: Renamed, Tool: tool.Name, Route: routes[old], Was: old, Message: sameEndpoint}
			changes = append(changes, change)
		}
		tool.Reads, tool.Writes, moved[tool.Name] = replaced(tool.Reads, routes), replaced(tool.Writes, routes), routes
		followed.Working = append(followed.Working, tool)
	}
	for _, entry := range f.Findings {
		entry.Tool = toolName(entry.Tool)
		entry.Route = cmp.Or(moved[entry.Tool][entry.Route], entry.Route)
		followed.Findings = append(followed.Findings, entry)
	}
	for _, g := range f.Gaps {
		g.Tool = toolName(g.Tool)
		followed.Gaps = append(followed.Gaps, g)
	}
	return followed, changes
}

// renamedTools maps tools that are no longer listed to new ones that make the same requests. A tool that makes none is
// known only by a name that differs in case or punctuation.
func (f *File) renamedTools(now *Observed) map[string]string {
	known, before := f.names(), f.toolsByName()
	missing := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !now.lacks(name) })
	added := without(slices.Sorted(maps.Keys(now.tools)), known)
	requestsOf := func(name string) []string {
		if tool, isNew := now.tools[name]; isNew {
			return tool.requests()
		}
		return before[name].requests()
	}
	renamed := map[string]string{}
	for _, likeness := range []func(string) string{
		func(name string) string { return strings.Join(requestsOf(name), "\n") },
		func(name string) string { return endpoints(requestsOf(name)) },
		lettersAndDigits,
	} {
		maps.Copy(renamed, pairUp(missing, added, likeness))
		missing = without(missing, slices.Collect(maps.Keys(renamed)))
		added = without(added, slices.Collect(maps.Values(renamed)))
	}
	// A tool whose requests are all made by its operations goes where they went.
	for _, old := range slices.Sorted(maps.Keys(renamed)) {
		tool, successor := history.ToolOf(old), history.ToolOf(renamed[old])
		if slices.Contains(missing, tool) && slices.Contains(added, successor) {
			renamed[tool] = successor
			missing, added = without(missing, []string{tool}), without(added, []string{successor})
		}
	}
	return renamed
}

// pairUp maps old names to new ones of the same likeness, which is not empty. Among several, the nearest names
// pair first.
func pairUp(old, added []string, likeness func(string) string) map[string]string {
	alike := map[string][]string{}
	for _, name := range added {
		if like := likeness(name); like != "" {
			alike[like] = append(alike[like], name)
		}
	}
	type pair struct {
		old, added string
		distance   int
	}
	var candidates []pair
	for _, name := range old {
		for _, other := range alike[likeness(name)] {
			candidates = append(candidates, pair{name, other, levenshtein.ComputeDistance(name, other)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	pairs, taken := map[string]string{}, map[string]bool{}
	for _, p := range candidates {
		if pairs[p.old] == "" && !taken[p.added] {
			pairs[p.old], taken[p.added] = p.added, true
		}
	}
	return pairs
}

var owner = regexp.MustCompile(`/\pL{2,}/\{id\}`)

// endpoint is what stays of a route when the API's host or version changes, or the seed of the arguments: the method,
// the operation, the names of what the path's ids stand for, and the path from its last name on, without digits.
func endpoint(text string) string {
	route := history.ParseRoute(text)
	named := route.Path
	for strings.HasSuffix(named, "/{id}") {
		named = strings.TrimSuffix(named, "/{id}")
	}
	tail := route.Path[strings.LastIndexByte(named, '/')+1:]
	tail = strings.Join(owner.FindAllString(named, -1), "/") + tail
	return route.Method + " " + strings.Join(strings.FieldsFunc(tail, unicode.IsDigit), "") + " " + route.Operation
}

func endpoints(routes []string) string {
	all := make([]string, len(routes))
	for i, route := range routes {
		all[i] = endpoint(route)
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

func lettersAndDigits(name string) string {
	separates := func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, separates), ""))
}

func replaced(routes []string, moved map[string]string) []string {
	routes = slices.Clone(routes)
	for i, route := range routes {
		routes[i] = cmp.Or(moved[route], route)
	}
	return routes
}

func without(all, others []string) []string {
	leftOut := setOf(others)
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return leftOut[name] })
}
