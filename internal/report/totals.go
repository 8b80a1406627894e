package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// counts are numbers of results. Known and Blocking are counted under their verdicts as well.
type counts struct {
	Pass         int `json:"pass"`
	Fail         int `json:"fail"`
	Warn         int `json:"warn"`
	Skip         int `json:"skip"`
	Inconclusive int `json:"inconclusive"`
	Known        int `json:"known"`
	Blocking     int `json:"blocking"`
}

func count(results []Result) counts {
	var c counts
	for _, result := range results {
		switch result.Verdict {
		case check.Pass:
			c.Pass++
		case check.Fail:
			c.Fail++
		case check.Warn:
			c.Warn++
		case check.Skip:
			c.Skip++
		case check.Inconclusive:
			c.Inconclusive++
		}
		if result.Known {
			c.Known++
		}
		if result.Blocks {
			c.Blocking++
		}
	}
	return c
}

func (c counts) String() string {
	text := fmt.Sprintf("%d pass, %d fail, %d warn, %d inconclusive, %d skip", c.Pass, c.Fail, c.Warn, c.Inconclusive, c.Skip)
	if c.Known > 0 {
		text += fmt.Sprintf(" (%d in the baseline)", c.Known)
	}
	return text
}

// coverage holds numbers of tools.
type coverage struct {
	Listed    int `json:"listed"`
	Selected  int `json:"selected"`
	Tested    int `json:"tested"`
	Reached   int `json:"reached"`
	Succeeded int `json:"succeeded"`
}

func (r *Report) coverage() coverage {
	// A tool that never met a fault has not been tested by passing the few checks that need none,
	// unless those are all that was asked for.
	needsUpstream := slices.ContainsFunc(check.Selected(r.Run.Settings), func(c check.Check) bool { return !c.Offline })
	judged := map[string]bool{}
	for _, result := range r.Results {
		judged[result.Tool] = judged[result.Tool] || result.judged()
	}
	c := coverage{Listed: len(r.Run.Server.Listed), Selected: len(r.Run.Tools)}
	for _, tool := range r.Run.Tools {
		if judged[tool.Name] && (tool.Reached || !needsUpstream) {
			c.Tested++
		}
		if tool.Reached {
			c.Reached++
		}
		if tool.Reached && tool.Succeeded {
			c.Succeeded++
		}
	}
	return c
}

func (c coverage) String() string {
	text := fmt.Sprintf("%d of %s tested: %d reached the upstream, %d succeeded with no fault",
		c.Tested, plural(c.Selected, "tool"), c.Reached, c.Succeeded)
	if c.Listed > c.Selected {
		text += fmt.Sprintf("; %d more not selected", c.Listed-c.Selected)
	}
	return text
}

// headline is the gate's decision in one sentence.
func (r *Report) headline() string {
	switch r.ExitCode() {
	case 2:
		if r.Run.Partial {
			return "Interrupted: the run is partial."
		}
		return "Could not test."
	case 1:
		return "Gate failed: " + strings.Join(r.reasonsToFail(), ", and ") + "."
	}
	if r.emptyShard() {
		return "Gate passed: this shard has no tools."
	}
	if count(r.Results).Known > 0 {
		return "Gate passed: nothing beyond the baseline."
	}
	return "Gate passed."
}

func (r *Report) reasonsToFail() []string {
	var reasons []string
	if blocking := where(r.Results, func(result Result) bool { return result.Blocks }); len(blocking) > 0 {
		checks := distinct(blocking, func(result Result) string { return result.Check })
		reason := list(checks, 3) + " on " + plural(len(toolsOf(blocking)), "tool")
		if r.gate.Baseline != nil {
			reason += ", not in the baseline"
		}
		reasons = append(reasons, reason)
	}
	if len(r.Drift) > 0 {
		reasons = append(reasons, "the baseline differs from this run in "+plural(len(r.Drift), "line"))
	}
	return reasons
}

// gap is a reason why tools were not fully tested.
type gap struct {
	State, Reason, Remedy string
	Tools                 []string
}

const (
	notReached = "not reached"
	notCalled  = "not called"
	noSuccess  = "no success"
	noUpstream = "no upstream"
)

var states = []string{notReached, notCalled, noSuccess, noUpstream}

func stateOf(tool history.Tool) string {
	switch {
	case !tool.Called:
		return notCalled
	case !tool.Reached && tool.Succeeded:
		return noUpstream
	case !tool.Reached:
		return notReached
	case !tool.Succeeded:
		return noSuccess
	}
	return ""
}

func (r *Report) gaps() []gap {
	var gaps []gap
	incomplete := where(r.Run.Tools, func(tool history.Tool) bool { return stateOf(tool) != "" })
	for _, tools := range group(incomplete, func(t history.Tool) [3]string { return [3]string{stateOf(t), t.Reason, t.Remedy} }) {
		names := distinct(tools, func(tool history.Tool) string { return tool.Name })
		gaps = append(gaps, gap{State: stateOf(tools[0]), Reason: tools[0].Reason, Remedy: tools[0].Remedy, Tools: names})
	}
	// A tool that met no fault at all matters more than one that only lacks a success.
	slices.SortStableFunc(gaps, func(a, b gap) int { return slices.Index(states, a.State) - slices.Index(states, b.State) })
	return gaps
}

// explainedByGap reports whether a cause only repeats why its tools did not run well, which [Report.gaps] says.
func (r *Report) explainedByGap(c cause) bool {
	return !slices.ContainsFunc(c, func(result Result) bool {
		if result.Verdict != check.Inconclusive {
			return true
		}
		tool := r.tool(result.Tool)
		return stateOf(tool) == "" || tool.Reason == "" || !strings.Contains(result.Message, strings.TrimSuffix(tool.Reason, "."))
	})
}

// notes are the run's own, and what was filtered out or sampled.
func (r *Report) notes() []string {
	notes, filter := slices.Clone(r.Run.Notes), r.Run.Settings.Filter
	var flags []string
	for _, flag := range []struct {
		name  string
		globs []string
	}{{"--only", filter.Only}, {"--skip", filter.Skip}, {"--scenario", filter.Scenarios}} {
		if len(flag.globs) > 0 {
			flags = append(flags, flag.name, strings.Join(flag.globs, ","))
		}
	}
	if len(flags) > 0 {
		notes = append(notes, "This run was narrowed by "+strings.Join(flags, " ")+".")
	}
	if spared := where(r.Run.Tools, func(tool history.Tool) bool { return tool.StandIn != "" }); len(spared) > 0 {
		standIns := distinct(spared, func(tool history.Tool) string { return tool.StandIn })
		notes = append(notes, fmt.Sprintf(
			"Scenarios that must wait were sampled: %s stood in for %s that behaved alike. --thorough sends them to every tool.",
			list(standIns, 4), plural(len(spared), "other tool")))
	}
	return notes
}
