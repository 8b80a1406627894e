package report

import (
	"cmp"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/gap"
)

// gapGroup holds the tools that have one gap for one reason.
type gapGroup struct {
	Cause          gap.Cause
	Reason, Remedy string
	Tools          []string
}

func (r *Report) gapGroups(gaps []gate.Gap) []gapGroup {
	var groups []gapGroup
	for _, alike := range group(gaps, func(g gate.Gap) [3]string {
		return [3]string{string(g.Cause), r.whyGap(g), r.Trials.Tool(g.Tool).Remedy}
	}) {
		first := alike[0]
		groups = append(groups, gapGroup{Cause: first.Cause, Reason: r.whyGap(first), Remedy: r.Trials.Tool(first.Tool).Remedy, Tools: gate.Tools(alike)})
	}
	return groups
}

func (r *Report) whyGap(g gate.Gap) string {
	if g.Cause == gap.NotRun {
		return g.Detail
	}
	return cmp.Or(r.Trials.Tool(g.Tool).Reason, g.Detail)
}

// explainedByGap reports whether a result is inconclusive on a tool that the reports already name for its gap.
func (r *Report) explainedByGap(result gate.Result) bool {
	return result.Verdict == check.Inconclusive && r.GapOf(result.Tool).Cause != ""
}
