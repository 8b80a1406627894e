package report

import (
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// Headline is the gate's decision on one line of plain text, with all that the run left untested.
func (r *Report) Headline() string { return r.headline(asIs) }

func asIs(text string) string { return text }

// headline passes the names that the server chose through quote.
func (r *Report) headline(quote func(string) string) string {
	shortfalls := strings.Join(r.shortfalls(quote), "; ")
	decision := "Gate passed."
	switch code := r.ExitCode(); {
	case code == 1:
		decision = "Gate failed: " + strings.Join(r.reasonsToFail(), ", and ") + "."
	case code == 2 && r.Run.Partial:
		decision = "Interrupted: the run is partial."
	case code == 2:
		decision = "Could not test."
	case shortfalls != "":
		return "Gate passed, with " + shortfalls + "."
	case len(r.Run.Tools) == 0:
		decision = "Gate passed: this shard has no tools."
	case count(r.Results).Known > 0:
		decision = "Gate passed: nothing beyond the baseline."
	}
	if shortfalls == "" {
		return decision
	}
	return decision + " " + shortfalls + "."
}

func (r *Report) reasonsToFail() []string {
	var reasons []string
	if blocking := where(r.Results, func(result Result) bool { return result.Blocks && result.SymptomOf == "" }); len(blocking) > 0 {
		reason := list(checksOf(blocking), 3) + " on " + plural(len(toolsOf(blocking)), "tool")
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

// shortfalls has a phrase for each way in which the run tested less than it was asked to.
func (r *Report) shortfalls(quote func(string) string) []string {
	var phrases []string
	add := func(n int, state, names string) {
		if n > 0 {
			phrases = append(phrases, fmt.Sprintf("%d of %s %s: %s", n, plural(len(r.Run.Tools), "tool"), state, names))
		}
	}
	addTools := func(tools []string, state string) { add(len(tools), state, quote(list(tools, terminalNames))) }

	untested := where(r.Gaps, Gap.untested)
	add(len(untested), "not tested", byCause(untested, quote))
	addTools(toolsWith(where(r.Gaps, func(g Gap) bool { return !g.untested() })), "never succeeding")
	addTools(namesOf(where(r.Run.Tools, func(t history.Tool) bool { return t.Healthy != nil && len(t.UnjudgedRoutes()) > 0 })), "tested on only some routes")

	if r.Run.Settings.Quick {
		phrases = append(phrases, "--quick leaving out the scenarios that wait")
	}

	unsure := where(r.Results, func(result Result) bool {
		return result.Verdict == check.Inconclusive && !result.Blocks && r.leavesOpen(result)
	})
	if checks := checksOf(unsure); len(checks) > 0 {
		phrases = append(phrases, fmt.Sprintf("%s inconclusive on %s: %s", plural(len(checks), "check"), plural(len(toolsOf(unsure)), "tool"), list(checks, 3)))
	}
	return phrases
}
