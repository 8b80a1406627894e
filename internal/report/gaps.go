package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// Gap is a tool that was not tested in full, with the gate's decision on it.
type Gap struct {
	gap.Gap
	// Accepted says that the config skips the tool, or that the baseline lists the gap.
	Accepted bool
}

// gaps returns the gaps of a run, the most serious first.
func (g Gate) gaps(run *history.Run) []Gap {
	var gaps []Gap
	for _, found := range gap.Find(run) {
		accepted := found.Cause == gap.Skipped || g.Baseline != nil && g.Baseline.AcceptsGap(found)
		gaps = append(gaps, Gap{Gap: found, Accepted: accepted})
	}
	slices.SortStableFunc(gaps, func(a, b Gap) int { return slices.Index(gap.Causes, a.Cause) - slices.Index(gap.Causes, b.Cause) })
	return gaps
}

// openGaps returns the gaps of these causes that nobody has accepted.
func (r *Report) openGaps(causes ...gap.Cause) []Gap {
	return where(r.Gaps, func(g Gap) bool { return !g.Accepted && slices.Contains(causes, g.Cause) })
}

const howToAccept = " To accept that, use skip: in conform.yaml, or run with --baseline FILE --update-baseline."

// gapErrors says why the gaps are too large for the gate to pass. The rules on a server as a whole apply only
// to a run that ended, and wait for shards to be merged.
func (r *Report) gapErrors(ended bool) []string {
	var errors []string
	if unrun := r.openGaps(gap.NotRun); len(unrun) > 0 {
		errors = append(errors, fmt.Sprintf("Not every trial of %s could be run: %s. If the machine is short of resources, lower --parallel.",
			list(toolsWith(unrun), terminalNames), strings.TrimSuffix(clip(oneLine(unrun[0].Detail), maxMessage), ".")))
	}
	for _, alike := range group(r.openGaps(gap.NotCaptured), func(g Gap) string { return g.Detail }) {
		errors = append(errors, fmt.Sprintf("A request of %s did not come to the mock upstream: %s.%s",
			list(toolsWith(alike), terminalNames), name(alike[0].Detail), howToAccept))
	}
	if ended && !r.sharded() && len(errors) == 0 {
		if problem := r.tooFewTested(); problem != "" {
			return []string{problem + howToAccept}
		}
	}
	return errors
}

// tooFewTested judges the tools that are meant to be tested. Where faults are injected, a tool with no upstream is not one.
func (r *Report) tooFewTested() string {
	needsUpstream := gap.NeedsUpstream(r.Run)
	meant := where(r.Run.Tools, func(tool history.Tool) bool {
		return !r.gapOf[tool.Name].Accepted && (!needsUpstream || !gap.Local(tool))
	})
	open := r.openGaps(gap.Causes...)
	switch untested := where(open, Gap.untested); {
	case needsUpstream && 2*len(untested) > len(meant):
		return fmt.Sprintf("Fewer than half of the tools that need an upstream were tested (%d of %d). Not tested: %s.",
			len(meant)-len(untested), len(meant), byCause(untested, asIs))
	case len(meant) > 0 && !slices.ContainsFunc(meant, gap.Succeeded):
		return fmt.Sprintf("No tool under test succeeded, even with no fault injected: %s.", byCause(open, asIs))
	}
	return ""
}

func (g Gap) untested() bool { return g.Cause.Untested() }

func toolsWith(gaps []Gap) []string { return distinct(gaps, func(g Gap) string { return g.Tool }) }

// byCause names the tools of some gaps, as in "a, b (not reached), c (skipped)".
func byCause(gaps []Gap, quote func(string) string) string {
	var parts []string
	for _, alike := range group(gaps, func(g Gap) gap.Cause { return g.Cause }) {
		parts = append(parts, fmt.Sprintf("%s (%s)", quote(list(toolsWith(alike), terminalNames)), alike[0].Cause))
	}
	return strings.Join(parts, ", ")
}

// gapGroup holds the tools that have one gap for one reason.
type gapGroup struct {
	Cause          gap.Cause
	Reason, Remedy string
	Tools          []string
}

func (r *Report) gapGroups(gaps []Gap) []gapGroup {
	var groups []gapGroup
	for _, alike := range group(gaps, func(g Gap) [3]string { return [3]string{string(g.Cause), r.whyGap(g), r.tool(g.Tool).Remedy} }) {
		first := alike[0]
		groups = append(groups, gapGroup{Cause: first.Cause, Reason: r.whyGap(first), Remedy: r.tool(first.Tool).Remedy, Tools: toolsWith(alike)})
	}
	return groups
}

func (r *Report) whyGap(g Gap) string {
	if g.Cause == gap.NotRun {
		return g.Detail
	}
	return cmp.Or(r.tool(g.Tool).Reason, g.Detail)
}

// explainedByGap reports whether a result is inconclusive on a tool that the reports already name for its gap.
func (r *Report) explainedByGap(result Result) bool {
	return result.Verdict == check.Inconclusive && r.gapOf[result.Tool].Cause != ""
}
