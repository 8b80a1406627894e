package baseline

import (
	"cmp"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
)

// Comparison holds a baseline against how the server behaves now.
type Comparison struct {
	// before is the baseline under today's names.
	before  *File
	now     *Observed
	renames []Change
	known   map[string]bool
	tools   map[string]Tool
	entries map[subject][]Entry
	// warned holds the checks that have a warning or a failure on any tool of the baseline.
	warned map[string]bool
}

// Compare holds the baseline against a later run or baseline.
func (f *File) Compare(now *Observed) *Comparison {
	c := &Comparison{now: now, entries: map[subject][]Entry{}, warned: map[string]bool{}}
	c.before, c.renames = f.follow(now)
	c.known, c.tools = setOf(c.before.names()), c.before.toolsByName()
	for _, entry := range c.before.Findings {
		c.entries[entry.subject()] = append(c.entries[entry.subject()], entry)
		c.warned[entry.Check] = c.warned[entry.Check] || entry.Verdict.Severity() >= check.Warn.Severity()
	}
	return c
}

// Accepts reports whether the run's result with this index is no worse than the baseline, and gives the entry's reason.
func (c *Comparison) Accepts(result int) (reason string, accepted bool) {
	return c.accepts(c.now.outcomes[result])
}

func (c *Comparison) accepts(found outcome) (reason string, accepted bool) {
	if found.Verdict.Severity() == 0 {
		return "", false
	}
	entry, listed := c.entryFor(found)
	return entry.Reason, listed || found.Verdict == check.Warn && c.before.RecordsAll() && (c.expected(found) || c.neverHad(found))
}

// entryFor returns the entry that accepts a finding. An accepted warning does not cover a failure.
func (c *Comparison) entryFor(found outcome) (Entry, bool) {
	entries := c.entries[found.subject()]
	if found.ofServer {
		entries = slices.Concat(c.entries[subject{found.Check, wholeServer}], entries)
	}
	for _, entry := range entries {
		if c.covers(entry, found) && found.Verdict.Severity() <= entry.Verdict.Severity() {
			return entry, true
		}
	}
	return Entry{}, false
}

// covers reports whether an entry is about a finding, whatever their verdicts.
func (c *Comparison) covers(entry Entry, found outcome) bool {
	switch {
	case entry.Scenario != "" && entry.Scenario != found.Scenario:
		return false
	case entry.Route != "":
		return slices.Contains(found.routes, entry.Route)
	}
	anyRoute := !c.before.RecordsAll() || len(c.tools[entry.Tool].requests()) == 0
	return anyRoute || len(found.routes) == 0 || c.onKnownRoute(found)
}

func (c *Comparison) onKnownRoute(found outcome) bool {
	recorded := c.tools[found.Tool].requests()
	return slices.ContainsFunc(found.routes, func(route string) bool { return slices.Contains(recorded, route) })
}

// expected reports whether a warning is advice that the server already gets, on a new tool or on a new route of a tool.
func (c *Comparison) expected(found outcome) bool {
	if !found.advice || found.ofServer {
		return false
	}
	if !c.known[found.Tool] {
		return c.warned[found.Check]
	}
	newRoute := len(found.routes) > 0 && !c.onKnownRoute(found)
	return newRoute && len(c.entries[found.subject()]) > 0
}

// Changes lists the differences by kind. Findings fail the gate from the verdict failOn up. If the run did not end,
// only what it saw is listed, and not what it missed.
func (c *Comparison) Changes(failOn check.Verdict, ended bool) []Change {
	changes := slices.Concat(c.newFindings(failOn), c.lostTraits(failOn), c.renames, c.newHosts())
	if ended {
		changes = slices.Concat(changes, c.oldFindings(), c.toolChanges(), c.goneHosts())
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		byKind := slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind)
		return cmp.Or(byKind, b.urgency()-a.urgency())
	})
	return changes
}

var verbs = map[check.Verdict]string{check.Fail: "fails", check.Warn: "warns", check.Inconclusive: "is inconclusive"}

func (c *Comparison) newFindings(failOn check.Verdict) (changes []Change) {
	listed := map[place]int{}
	for _, found := range c.now.outcomes {
		blocks := found.Verdict.Severity() >= failOn.Severity()
		recorded := found.Verdict == check.Warn && c.before.RecordsAll()
		if _, accepted := c.accepts(found); accepted || !blocks && !recorded {
			continue
		}
		change := Change{
			Kind: Worse, Check: found.Check, Verdict: found.Verdict, Tool: found.Tool, Scenario: found.ownScenario(),
			Message: "It " + verbs[found.Verdict] + " now.", Advice: found.advice, Blocks: blocks,
		}
		if len(found.routes) == 1 {
			change.Route = found.routes[0]
		}
		milder := slices.IndexFunc(c.entries[found.subject()], func(entry Entry) bool { return c.covers(entry, found) })
		switch {
		case milder >= 0 && c.entries[found.subject()][milder].Verdict == check.Warn:
			change.Message = "It used to warn, and fails now."
		case found.ofServer:
			change.Tool, change.Route = wholeServer, ""
		case !c.known[found.Tool] && len(c.known) > 0:
			change.Message = "It " + verbs[found.Verdict] + " on a new tool."
		case c.AcceptsGap(gap.Gap{Tool: found.Tool, Cause: gap.NotReached}):
			change.Message = "It " + verbs[found.Verdict] + " on a tool that was not tested before."
		}
		at := place{subject{change.Check, change.Tool}, change.Route, change.Scenario}
		if i, seen := listed[at]; !seen {
			listed[at], changes = len(changes), append(changes, change)
		} else if change.urgency() > changes[i].urgency() {
			changes[i] = change
		}
	}
	return changes
}

// oldFindings lists the entries that no longer hold. Those of a tool that is gone are left to toolChanges.
func (c *Comparison) oldFindings() (changes []Change) {
	for _, entry := range c.before.Findings {
		change := Change{
			Kind: Better, Check: entry.Check, Verdict: entry.Verdict, Tool: entry.Tool, Route: entry.Route,
			Scenario: entry.Scenario, Message: c.improvement(entry),
		}
		switch {
		case c.now.gone(entry.Tool):
		case c.unknownCheck(entry):
			change.Kind, change.Message = Gone, "There is no such check."
			changes = append(changes, change.blocking(Stale))
		case change.Message != "" && entry.Verdict == check.Fail:
			changes = append(changes, change.blocking(Stale))
		case change.Message != "":
			changes = append(changes, change)
		}
	}
	return changes
}

func (c *Comparison) unknownCheck(entry Entry) bool {
	_, exists := check.ByID(entry.Check)
	return !exists && !c.now.sharded && c.now.filter.Tool(entry.Tool) && c.now.filter.Check(entry.Check)
}

// improvement says why an entry should be removed. It is empty unless the run proves that it should.
func (c *Comparison) improvement(entry Entry) string {
	if !c.now.settles(entry) {
		return ""
	}
	verdicts := map[check.Verdict]bool{}
	for _, one := range c.now.about(entry) {
		if one.Verdict.Severity() >= entry.Verdict.Severity() {
			return ""
		}
		verdicts[one.Verdict] = true
	}
	tool := c.now.tools[entry.Tool]
	dropped := slices.Contains(without(c.tools[entry.Tool].requests(), tool.requests()), entry.Route)
	switch {
	case tool.gap.Untested():
		return ""
	case dropped && tool.Succeeded && !c.now.oldFormat():
		return "The tool no longer makes this request."
	case verdicts[check.Warn]:
		return "It no longer fails, and only warns."
	case verdicts[check.Pass]:
		return "It passes now."
	case c.now.file != nil:
		return "It is no longer found."
	}
	return ""
}
