package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// counts are numbers of results, or of checks. Known and Blocking are counted under their verdicts as well.
type counts struct {
	Pass         int `json:"pass"`
	Fail         int `json:"fail"`
	Warn         int `json:"warn"`
	Skip         int `json:"skip"`
	Inconclusive int `json:"inconclusive"`
	Known        int `json:"known"`
	Blocking     int `json:"blocking"`
}

func count(results []gate.Result) counts {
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

// checkCounts counts each check once, under its worst verdict on any tool. A count of results would overstate
// the evidence, since one check has a result for every trial.
func (r *Report) checkCounts() counts {
	var verdicts []gate.Result
	for _, results := range group(r.Results, func(result gate.Result) string { return result.Check }) {
		// A tool that could not be tested is named as a gap, and does not undo what the others showed.
		if slices.ContainsFunc(results, r.explainedByGap) && slices.ContainsFunc(results, gate.Result.Judged) {
			results = where(results, func(result gate.Result) bool { return !r.explainedByGap(result) })
		}
		verdicts = append(verdicts, worst(results))
	}
	return count(verdicts)
}

// String describes counts of checks.
func (c counts) String() string {
	text := fmt.Sprintf("%s: %d pass, %d fail, %d warn, %d inconclusive",
		plural(c.Pass+c.Fail+c.Warn+c.Inconclusive, "check"), c.Pass, c.Fail, c.Warn, c.Inconclusive)
	if c.Known > 0 {
		text += fmt.Sprintf(" (%d in the baseline)", c.Known)
	}
	if c.Skip > 0 {
		text += fmt.Sprintf("; %d more did not apply", c.Skip)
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
	// exempt tools have no gap, and yet are not tested, since no selected fault applies to them.
	exempt int
	// operations are selected, but not listed.
	operations int
}

func (r *Report) coverage() coverage {
	needsUpstream := gap.NeedsUpstream(r.Run)
	judged, applies := map[string]bool{}, map[string]bool{}
	for _, result := range r.Results {
		judged[result.Tool] = judged[result.Tool] || result.Judged()
		applies[result.Tool] = applies[result.Tool] || result.Verdict != check.Skip
	}
	c := coverage{Listed: len(r.Run.Server.Listed), Selected: len(r.Run.Tools)}
	for _, tool := range r.Run.Tools {
		// A tool that never met a fault has not been tested by passing the few checks that need none,
		// unless those are all that was asked for.
		switch {
		case r.GapOf(tool.Name).Untested():
		case judged[tool.Name] && (tool.Reached || !needsUpstream):
			c.Tested++
		case !applies[tool.Name] || gap.Local(tool):
			c.exempt++
		}
		if history.ToolOf(tool.Name) != tool.Name {
			c.operations++
		}
		if tool.Reached {
			c.Reached++
		}
		if tool.Reached && gap.Succeeded(tool) {
			c.Succeeded++
		}
	}
	return c
}

func (c coverage) String() string {
	text := fmt.Sprintf("%d of %s tested: %d reached the upstream", c.Tested, plural(c.Selected, "tool"), c.Reached)
	if c.Reached > 0 {
		text += fmt.Sprintf(", %d succeeded with no fault", c.Succeeded)
	}
	if c.exempt > 0 {
		text += fmt.Sprintf("; no selected fault applies to %d", c.exempt)
	}
	if c.operations > 0 {
		text += fmt.Sprintf("; counted as tools: %s", plural(c.operations, "operation"))
	}
	if more := c.Listed - c.Selected + c.operations; more > 0 {
		text += fmt.Sprintf("; %d more not selected", more)
	}
	return text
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
	isLocal := func(tool history.Tool) bool { return gap.Local(tool) && len(tool.Operations) == 0 }
	if local := where(r.Run.Tools, isLocal); len(local) > 0 && gap.NeedsUpstream(r.Run) {
		notes = append(notes, "These tools call no upstream, so no fault was injected: "+list(namesOf(local), terminalNames)+".")
	}
	if spared := where(r.Run.Tools, func(tool history.Tool) bool { return tool.StandIn != "" }); len(spared) > 0 {
		standIns := distinct(spared, func(tool history.Tool) string { return tool.StandIn })
		notes = append(notes, fmt.Sprintf(
			"Slow scenarios and rare errors ran only on %s, and not on %s with similar requests. --thorough runs them on every tool.",
			list(standIns, 4), plural(len(spared), "other tool")))
	}
	return notes
}
