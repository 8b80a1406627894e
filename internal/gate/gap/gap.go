// Package gap says which tools a run could not test in full, and why. It reads only the typed facts of the run.
package gap

import (
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// Cause is why a tool was not tested in full. Reports and baselines hold these words.
type Cause string

// The causes of gaps.
const (
	// NotRun means that conform or the machine could not run the tool's healthy call, or one of its trials.
	NotRun Cause = "not run"
	// NotCaptured means that the tool tried to connect, and its request never came to the mock.
	NotCaptured Cause = "not captured"
	// NotReached means that the tool failed before it made a request.
	NotReached Cause = "not reached"
	// NotFinished means that it made a request, and then passed a limit or asked the client to go on.
	NotFinished Cause = "not finished"
	// NotCalled means that conform left it alone, as it does a write outside the sandbox.
	NotCalled Cause = "not called"
	// NoSuccess means that it met its faults, but never succeeded even without one.
	NoSuccess Cause = "no success"
	// Limited means that a limit of conform's left some of its routes or trials untested.
	Limited Cause = "hit a limit"
	// Skipped means that the config leaves it out.
	Skipped Cause = "skipped"
)

// Causes lists every Cause, the most serious first.
var Causes = []Cause{NotRun, NotCaptured, NotReached, NotFinished, NotCalled, NoSuccess, Limited, Skipped}

// Untested reports whether a tool with this gap went without some or all of its faults.
func (c Cause) Untested() bool { return c != "" && c != NoSuccess && c != Limited }

// Lasting lists the causes that a baseline may accept. A run that broke down says nothing of the next one,
// and the config accepts a skipped tool.
var Lasting = []Cause{NotCaptured, NotReached, NotFinished, NotCalled, NoSuccess, Limited}

// Gap is a tool that was not tested in full.
type Gap struct {
	Tool  string
	Cause Cause
	// Detail names the port, the host or the shortage behind NotCaptured and NotRun, and the limit behind Limited.
	Detail string
}

// Succeeded reports whether a tool's healthy call ended in a success that counts.
func Succeeded(tool history.Tool) bool { return tool.Succeeded && !tool.Hollow }

// Local reports whether a tool works without an upstream, so that there is no fault to give it.
func Local(tool history.Tool) bool { return !tool.Reached && Of(tool).Cause == "" }

// NeedsUpstream reports whether any check that the run selected injects faults.
func NeedsUpstream(run *history.Run) bool {
	return slices.ContainsFunc(check.Selected(run.Settings), func(c check.Check) bool { return !c.Offline })
}

// Of returns the gap that a tool's healthy call shows, whatever checks are selected. Its Cause is empty if there is none.
func Of(tool history.Tool) Gap {
	g := Gap{Tool: tool.Name}
	switch blocked := blockage(tool.Healthy); {
	case tool.Skipped:
		g.Cause = Skipped
	case tool.Healthy != nil && tool.Healthy.EndedBy == history.EndedUnrun:
		g.Cause, g.Detail = NotRun, tool.Healthy.Problem
	case tool.Unrun != "":
		g.Cause, g.Detail = NotRun, tool.Unrun
	case !tool.Called:
		g.Cause = NotCalled
	// A tool may get a lookup through and not its write, or hide the failed connection behind a success.
	case blocked != "":
		g.Cause, g.Detail = NotCaptured, blocked
	case Succeeded(tool) && tool.Limit != "":
		g.Cause, g.Detail = Limited, tool.Limit
	case Succeeded(tool):
	case !tool.Reached:
		g.Cause = NotReached
	case !tool.Testable():
		g.Cause = NotFinished
	default:
		g.Cause = NoSuccess
	}
	return g
}

// blockage says which connection of a healthy call did not get through to the mock, or is empty.
func blockage(h *history.History) string {
	switch {
	case h == nil:
		return ""
	case len(h.Refusals) > 0:
		return fmt.Sprint("nothing answered on port ", h.Refusals[0].Port)
	// A client that trusts the mock may still drop a spare connection during its handshake.
	case h.Distrusted != "" && !slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool { return e.Route.Host == h.Distrusted }):
		return "the server broke off TLS with " + h.Distrusted
	}
	return ""
}

// Find returns the gaps that matter to the checks that a run selected, in the order of its tools.
func Find(run *history.Run) []Gap {
	unrun, stopped := map[string]*history.History{}, map[string]*history.History{}
	for _, h := range run.Standing() {
		if h.EndedBy == history.EndedUnrun && unrun[h.Tool] == nil {
			unrun[h.Tool] = h
		}
		if h.EndedBy == history.EndedByLimit && stopped[h.Tool] == nil {
			stopped[h.Tool] = h
		}
	}
	needsUpstream := NeedsUpstream(run)
	var gaps []Gap
	for _, tool := range run.Tools {
		g := Of(tool)
		switch {
		case unrun[tool.Name] != nil:
			g = Gap{Tool: tool.Name, Cause: NotRun, Detail: unrun[tool.Name].Problem}
		case stopped[tool.Name] != nil && g.Cause == "":
			g.Cause, g.Detail = Limited, stopped[tool.Name].Problem
		case needsUpstream || !slices.Contains([]Cause{NotCaptured, NotReached, NotFinished}, g.Cause):
		// Checks that inject no fault can judge a tool that never came to the mock.
		case Succeeded(tool):
			g = Gap{}
		default:
			g = Gap{Tool: tool.Name, Cause: NoSuccess}
		}
		if g.Cause != "" {
			gaps = append(gaps, g)
		}
	}
	return gaps
}
