package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// Gap is a tool that was not tested in full, with the gate's decision on it.
type Gap struct {
	gap.Gap
	// Accepted says that the config skips the tool, or that the baseline lists the gap.
	Accepted bool
}

// Untested reports whether the tool went without some or all of its faults.
func (g Gap) Untested() bool { return g.Cause.Untested() }

// GapOf returns a tool's gap, or the zero Gap.
func (d *Decision) GapOf(tool string) Gap { return d.gapOf[tool] }

// decideGaps lists the gaps of the run, the most serious first.
func (d *Decision) decideGaps(comparison *baseline.Comparison) {
	d.gapOf = map[string]Gap{}
	for _, found := range gap.Find(d.Run) {
		decided := Gap{Gap: found, Accepted: found.Cause == gap.Skipped || comparison.AcceptsGap(found)}
		d.Gaps, d.gapOf[found.Tool] = append(d.Gaps, decided), decided
	}
	slices.SortStableFunc(d.Gaps, func(a, b Gap) int {
		return slices.Index(gap.Causes, a.Cause) - slices.Index(gap.Causes, b.Cause)
	})
}

// openGaps returns the gaps of these causes that nobody has accepted.
func (d *Decision) openGaps(causes ...gap.Cause) []Gap {
	return keep(d.Gaps, func(g Gap) bool { return !g.Accepted && slices.Contains(causes, g.Cause) })
}

const howToAccept = " To accept that, use skip: in conform.yaml, or run with --baseline FILE --update-baseline."

// gapErrors says why the gaps are too large for the gate to pass. The rules on a server as a whole apply only
// to a run that ended, and wait for shards to be merged.
func (d *Decision) gapErrors(ended bool) []string {
	var errors []string
	if unrun := d.openGaps(gap.NotRun); len(unrun) > 0 {
		errors = append(errors, fmt.Sprintf(
			"Not every trial of %s could be run: %s. If the machine is short of resources, lower --parallel.",
			toolsWith(unrun), strings.TrimSuffix(unrun[0].Detail, ".")))
	}
	for rest := d.openGaps(gap.NotCaptured); len(rest) > 0; {
		detail := rest[0].Detail
		alike := func(g Gap) bool { return g.Detail == detail }
		errors = append(errors, fmt.Sprintf("A request of %s did not come to the mock upstream: %s.%s",
			toolsWith(keep(rest, alike)), detail, howToAccept))
		rest = slices.DeleteFunc(rest, alike)
	}
	if ended && !d.Sharded() && len(errors) == 0 {
		if problem := d.tooFewTested(); problem != "" {
			return []string{problem + howToAccept}
		}
	}
	return errors
}

// tooFewTested judges the tools that are meant to be tested. Where faults are injected, a tool with no upstream is not one.
func (d *Decision) tooFewTested() string {
	needsUpstream := gap.NeedsUpstream(d.Run)
	// A resource or a prompt that made no request is most often static, and only refused the arguments.
	mayBeStatic := map[string]bool{}
	meant := keep(d.Run.Tools, func(tool history.Tool) bool {
		mayBeStatic[tool.Name] = needsUpstream && tool.Kind != history.KindTool && !tool.Reached
		return !d.gapOf[tool.Name].Accepted && (!needsUpstream || !gap.Local(tool)) && !mayBeStatic[tool.Name]
	})
	open := keep(d.openGaps(gap.Causes...), func(g Gap) bool { return !mayBeStatic[g.Tool] })
	switch untested := keep(open, Gap.Untested); {
	case needsUpstream && 2*len(untested) > len(meant):
		return fmt.Sprintf("Fewer than half of the tools that need an upstream were tested (%d of %d). Not tested: %s.",
			len(meant)-len(untested), len(meant), ByCause(untested, someOf))
	case len(meant) > 0 && !slices.ContainsFunc(meant, gap.Succeeded):
		return fmt.Sprintf("No tool under test succeeded, even with no fault injected: %s.", ByCause(open, someOf))
	}
	return ""
}

// ByCause names the tools of some gaps through list, as in "a, b (not reached), c (skipped)".
func ByCause(gaps []Gap, list func([]string) string) string {
	var parts []string
	for _, cause := range gap.Causes {
		if alike := keep(gaps, func(g Gap) bool { return g.Cause == cause }); len(alike) > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", list(Tools(alike)), cause))
		}
	}
	return strings.Join(parts, ", ")
}

// Tools names the tools that have the gaps.
func Tools(gaps []Gap) []string {
	names := make([]string, len(gaps))
	for i, g := range gaps {
		names[i] = g.Tool
	}
	return names
}

func toolsWith(gaps []Gap) string { return someOf(Tools(gaps)) }

func someOf(names []string) string {
	const shown = 6
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !wanted(item) })
}
