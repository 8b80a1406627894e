package baseline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// AcceptsGap reports whether the baseline covers a gap. Accepting that a tool never succeeded does not accept that it
// was not tested at all.
func (f *File) AcceptsGap(found gap.Gap) bool {
	return slices.Contains(gap.Lasting, found.Cause) && slices.ContainsFunc(f.Gaps, func(accepted Gap) bool {
		return accepted.Tool == found.Tool && (accepted.Cause.Untested() || !found.Cause.Untested())
	})
}

// toolDrift lists the tools that do less than they did, the gaps that have closed, and the gaps that are new.
func (f *File) toolDrift(seen observed) []Drift {
	var drift []Drift
	lost := map[string]bool{}
	for _, before := range f.Working {
		if why := seen.lost(before); why != "" {
			drift, lost[before.Name] = append(drift, Drift{Kind: Lost, Tool: before.Name, Message: why}), true
		}
	}
	for _, accepted := range f.Gaps {
		if why := seen.closed(accepted); why != "" && !lost[accepted.Tool] {
			drift = append(drift, Drift{Kind: Stale, Tool: accepted.Tool, Message: why})
		}
	}
	if f.Format < Format {
		return drift
	}
	for _, found := range gap.Find(seen.Run) {
		if !f.AcceptsGap(found) && !lost[found.Tool] && slices.Contains(gap.Lasting, found.Cause) {
			why := fmt.Sprintf("It was not tested in full (%s), and the baseline does not accept that.", found.Cause)
			drift = append(drift, Drift{Kind: Untested, Tool: found.Tool, Message: why})
		}
	}
	return drift
}

// updatedTools returns the gaps and tools that the run found, and keeps the entries of tools that it did not try.
func (f *File) updatedTools(seen observed) ([]Gap, []Tool) {
	gaps, working := map[string]Gap{}, map[string]Tool{}
	for _, accepted := range f.Gaps {
		if seen.closed(accepted) == "" {
			gaps[accepted.Tool] = accepted
		}
	}
	for _, before := range f.Working {
		if seen.lost(before) == "" {
			working[before.Name] = before
		}
	}
	for name := range seen.tools {
		tool, tried := seen.tried(name)
		if !tried {
			continue
		}
		if cause := gap.Of(tool).Cause; cause != "" {
			gaps[name] = Gap{Tool: name, Cause: cause, Reason: gaps[name].Reason}
		}
		if now := describe(tool); now.Reached || now.Succeeded {
			working[name] = now
		}
	}
	return slices.SortedFunc(maps.Values(gaps), func(a, b Gap) int { return cmp.Compare(a.Tool, b.Tool) }),
		slices.SortedFunc(maps.Values(working), func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
}

func describe(tool history.Tool) Tool {
	described := Tool{Name: tool.Name, Reached: tool.Reached, Succeeded: gap.Succeeded(tool)}
	for _, route := range tool.Routes {
		if route.Safety != history.Reads && !route.Auxiliary {
			described.Writes = append(described.Writes, route.ID.String())
		}
	}
	slices.Sort(described.Writes)
	return described
}

// tried returns a tool of the run, unless the config skips it or the machine kept it from being called.
func (o observed) tried(name string) (history.Tool, bool) {
	tool, selected := o.tools[name]
	cause := gap.Of(tool).Cause
	return tool, selected && cause != gap.Skipped && cause != gap.NotRun
}

// gone reports whether the server no longer lists a tool that the run would have selected.
func (o observed) gone(name string) bool {
	return !o.sharded() && o.Settings.Filter.Tool(name) && !slices.Contains(o.Server.Listed, name)
}

// lost says what a tool no longer does. It is empty if the tool works as before, or was not tried.
func (o observed) lost(before Tool) string {
	tool, tried := o.tried(before.Name)
	switch now := describe(tool); {
	case o.gone(before.Name):
		return "It used to be tested, and the server no longer lists it."
	case !tried:
		return ""
	case before.Reached && !now.Reached:
		return "It used to reach the upstream and no longer does, so its faults go untested."
	case before.Succeeded && !now.Succeeded:
		return "It used to succeed with no fault injected, and no longer does."
	// Writes are counted, because a route's name changes with the API's version and with the seed of the arguments.
	case len(now.Writes) < len(before.Writes):
		return "It no longer writes to " + strings.Join(without(before.Writes, now.Writes), " or ") + ", so that write goes untested."
	}
	return ""
}

// closed says why an accepted gap should be removed. It is empty unless the run proves that it should.
func (o observed) closed(accepted Gap) string {
	switch tool, tried := o.tried(accepted.Tool); {
	case o.gone(accepted.Tool):
		return "The server no longer lists this tool."
	case tried && gap.Of(tool).Cause == "":
		return "It is tested in full now, so the baseline need not accept a gap."
	}
	return ""
}
