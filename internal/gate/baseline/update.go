package baseline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// Updated returns a baseline that records a complete run: its failures and warnings, and with failOn Inconclusive those
// results too. Entries keep their reasons, and what the run did not test stays as it is.
func (f *File) Updated(now *Observed, failOn check.Verdict) *File {
	c := f.Compare(now)
	updated := &File{Format: Format, Server: cmp.Or(now.server, f.Server), Hosts: c.updatedHosts()}
	updated.Gaps, updated.Working = c.updatedTools()

	entries := map[place]Entry{}
	for _, entry := range c.before.Findings {
		if c.keeps(entry) {
			entries[entry.place()] = entry
		}
	}
	common := shared(c.before.Findings, c.before.reaching())
	mildest := min(failOn.Severity(), check.Warn.Severity())
	for _, found := range now.outcomes {
		if found.Verdict.Severity() < mildest {
			continue
		}
		for _, entry := range entriesFor(found) {
			entry.Reason = c.reasonFor(entry, common)
			earlier, exists := entries[entry.place()]
			_, known := c.entryFor(found)
			entry.Explored = now.explored
			switch gain := entry.Verdict.Severity() - earlier.Verdict.Severity(); {
			case now.explored && known: // a run need not find it on this route
			case !exists, gain > 0, gain == 0 && (earlier.Explored || !entry.Advice):
				entries[entry.place()] = entry
			}
		}
	}
	updated.Findings = updated.folded(slices.SortedFunc(maps.Values(entries), byPlace), now)
	return updated
}

func byPlace(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Tool, b.Tool),
		cmp.Compare(a.Scenario, b.Scenario), cmp.Compare(a.Route, b.Route))
}

// keeps reports whether an entry stays in an update. One that the run finds again is written anew, by route.
func (c *Comparison) keeps(entry Entry) bool {
	if c.now.gone(entry.Tool) || c.unknownCheck(entry) || c.improvement(entry) != "" {
		return false
	}
	again := func(one outcome) bool { return one.Verdict.Severity() >= entry.Verdict.Severity() }
	return !c.now.settles(entry) || !slices.ContainsFunc(c.now.about(entry), again)
}

func entriesFor(found outcome) []Entry {
	entry := Entry{
		Check: found.Check, Tool: found.Tool, Scenario: found.ownScenario(),
		Verdict: found.Verdict, Advice: found.advice, Intermittent: found.intermittent,
	}
	if found.ofServer {
		entry.Tool = wholeServer
	}
	if len(found.routes) == 0 || found.ofServer {
		return []Entry{entry}
	}
	entries := make([]Entry, len(found.routes))
	for i, route := range found.routes {
		entry.Route = route
		entries[i] = entry
	}
	return entries
}

// reasonFor takes the reason from the same entry, or else from a wider one of the tool, or else from a shared one.
func (c *Comparison) reasonFor(entry Entry, common map[Entry]map[string]bool) string {
	var wider, general string
	for _, old := range c.entries[entry.subject()] {
		switch {
		case old.place() == entry.place():
			return old.Reason
		case (old.Route == "" || entry.Route == "") && (old.Scenario == "" || old.Scenario == entry.Scenario):
			wider = cmp.Or(wider, old.Reason)
		}
	}
	if entry.Tool == wholeServer && !c.before.RecordsAll() { // formats 1 and 2 had it under a tool
		wider = c.reasonOfAnyTool(entry.Check)
	}
	for old := range common {
		if old.Check == entry.Check && old.Scenario == entry.Scenario && old.Verdict == entry.Verdict {
			general = old.Reason
		}
	}
	return cmp.Or(wider, general)
}

func (c *Comparison) reasonOfAnyTool(checkID string) string {
	for _, old := range c.before.Findings {
		if old.Check == checkID && old.Reason != "" {
			return old.Reason
		}
	}
	return ""
}

// folded drops the routes from a finding that most tools have on every route that was judged, so that the file can hold
// it as one entry. It also drops what an entry without a route makes needless.
func (f *File) folded(entries []Entry, now *Observed) []Entry {
	bySubject := map[subject][]Entry{}
	for _, entry := range entries {
		bySubject[entry.subject()] = append(bySubject[entry.subject()], entry)
	}
	tools := f.toolsByName()
	var candidates []Entry
	for _, ofSubject := range bySubject {
		if whole, uniform := uniformEntry(ofSubject, now); uniform {
			candidates = append(candidates, whole)
		}
	}
	common := shared(candidates, f.reaching())
	wide := map[place]Entry{}
	for _, entry := range entries {
		if entry.Route == "" {
			wide[entry.place()] = entry
		}
	}
	for _, whole := range candidates {
		if common[whole.forAnyTool()][whole.Tool] {
			wide[whole.place()] = whole
		}
	}
	kept := slices.Collect(maps.Values(wide))
	for _, entry := range entries {
		over, exists := wide[place{entry.subject(), "", entry.Scenario}]
		saysAsMuch := over.Verdict.Severity() >= entry.Verdict.Severity() && over.Explored == entry.Explored &&
			(entry.Reason == "" || entry.Reason == over.Reason)
		needless := exists && saysAsMuch && slices.Contains(tools[entry.Tool].requests(), entry.Route)
		if entry.Route != "" && !needless {
			kept = append(kept, entry)
		}
	}
	slices.SortFunc(kept, byPlace)
	return kept
}

// uniformEntry returns one entry for those of a check on a tool, if they differ only in their routes and no other route
// passed.
func uniformEntry(entries []Entry, now *Observed) (whole Entry, uniform bool) {
	whole = entries[0]
	whole.Route = ""
	var routes []string
	for _, entry := range entries {
		routes = append(routes, entry.Route)
		entry.Route = ""
		if entry != whole {
			return Entry{}, false
		}
	}
	if slices.Contains(routes, "") {
		return whole, true
	}
	passesElsewhere := func(one outcome) bool {
		return one.Verdict == check.Pass && len(without(one.routes, routes)) > 0
	}
	_, tried := now.tools[whole.Tool]
	judged := tried && !now.someScenarios && now.filter.Check(whole.Check)
	return whole, judged && !slices.ContainsFunc(now.bySubject[whole.subject()], passesElsewhere)
}

// updatedTools returns the gaps and tools that the run found, and keeps the entries of tools that it did not try.
func (c *Comparison) updatedTools() ([]Gap, []Tool) {
	gaps, working := map[string]Gap{}, map[string]Tool{}
	for _, accepted := range c.before.Gaps {
		if !c.now.gone(accepted.Tool) && !c.now.closed(accepted) {
			gaps[accepted.Tool] = accepted
		}
	}
	for _, before := range c.before.Working {
		if !c.now.gone(before.Name) && c.now.lost(before) == "" {
			working[before.Name] = before
		}
	}
	passes := c.updatedPasses()
	for name, tool := range c.now.tools {
		tool.Passes = passes[name]
		if tool.gap != "" {
			gaps[name] = Gap{Tool: name, Cause: tool.gap, Reason: gaps[name].Reason}
		}
		if tool.Reached || tool.Succeeded {
			working[name] = tool.Tool
		}
	}
	return slices.SortedFunc(maps.Values(gaps), func(a, b Gap) int { return cmp.Compare(a.Tool, b.Tool) }),
		slices.SortedFunc(maps.Values(working), func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
}

// Beyond returns the findings, gaps and hosts that f has and other does not.
func (f *File) Beyond(other *File) *File {
	theirs := map[subject][]Entry{}
	for _, entry := range other.Findings {
		theirs[entry.subject()] = append(theirs[entry.subject()], entry)
	}
	shares := func(ours Entry) bool {
		return slices.ContainsFunc(theirs[ours.subject()], func(entry Entry) bool {
			overlap := func(a, b string) bool { return a == b || a == "" || b == "" }
			samePlace := overlap(entry.Route, ours.Route) && overlap(entry.Scenario, ours.Scenario)
			return samePlace && entry.Verdict == ours.Verdict
		})
	}
	contacted := byHost(other.Hosts)
	contactsToo := func(c hosts.Contact) bool { return contacted[c.Host].Host != "" }
	return &File{
		Findings: slices.DeleteFunc(slices.Clone(f.Findings), shares),
		Gaps:     slices.DeleteFunc(slices.Clone(f.Gaps), func(g Gap) bool { return slices.Contains(other.Gaps, g) }),
		Hosts:    slices.DeleteFunc(slices.Clone(f.Hosts), contactsToo),
	}
}
