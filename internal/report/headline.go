package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
)

// Headline is the gate's decision on one line of plain text, with all that the run left untested.
func (r *Report) Headline() string { return r.headline(asIs) }

func asIs(text string) string { return text }

// headline passes the names that the server chose through quote.
func (r *Report) headline(quote func(string) string) string {
	shortfalls := r.shortfalls(quote)
	decision := "Gate passed"
	switch code := r.ExitCode(); {
	case code == 1:
		decision = "Gate failed: " + strings.Join(r.reasonsToFail(), ", and ")
	case code == 2 && r.Run.Partial:
		decision = "Interrupted: the run is partial"
	case code == 2:
		decision = "Could not test"
	case len(shortfalls) > 0:
		decision, shortfalls = "Gate passed, but "+shortfalls[0], shortfalls[1:]
	case len(r.Run.Tools) == 0:
		decision = "Gate passed: this shard has no tools"
	case count(r.Results).Known > 0 && !slices.ContainsFunc(r.Changes, isWorse):
		decision = "Gate passed: nothing is worse than the baseline"
	}
	for _, clause := range shortfalls {
		decision += ". " + strings.ToUpper(clause[:1]) + clause[1:]
	}
	return decision + "."
}

func isWorse(change baseline.Change) bool { return change.Kind == baseline.Worse }

// agree picks the form of a verb for a number of subjects.
func agree(n int, singular, plural string) string {
	if n == 1 {
		return singular
	}
	return plural
}

func (r *Report) reasonsToFail() []string {
	var reasons []string
	blocking := where(r.Results, func(result gate.Result) bool { return result.Blocks && result.SymptomOf == "" })
	if len(blocking) > 0 {
		checks, state := checksOf(blocking), "did not pass"
		if r.Baseline != nil {
			state = agree(len(checks), "is", "are") + " worse than in the baseline"
		}
		reasons = append(reasons, list(checks, 3)+" "+state+" on "+plural(len(toolsOf(blocking)), "tool"))
	}
	for _, alike := range group(r.Drift(), func(change baseline.Change) baseline.Drift { return change.Drift }) {
		switch n := len(alike); alike[0].Drift {
		case baseline.Lost:
			reasons = append(reasons, plural(n, "tool")+" no longer "+agree(n, "works", "work")+" as before")
		case baseline.Untested:
			reasons = append(reasons, plural(n, "tool")+agree(n, " has", " have")+" a gap that is not in the baseline")
		case baseline.Contacted:
			reasons = append(reasons, plural(n, "host")+agree(n, " is", " are")+" sent more than in the baseline")
		case baseline.Stale:
			reasons = append(reasons, "the baseline is out of date in "+plural(n, "place"))
		}
	}
	return reasons
}

// shortfalls has a clause for each way in which the run tested less than it was asked to.
func (r *Report) shortfalls(quote func(string) string) []string {
	var clauses []string
	names := func(tools []string) string { return quote(list(tools, terminalNames)) }
	add := func(n int, state, which string) {
		if n > 0 {
			clauses = append(clauses, fmt.Sprintf("%d of %s %s: %s", n, plural(len(r.Run.Tools), "tool"), state, which))
		}
	}
	untested := where(r.Gaps, gate.Gap.Untested)
	add(len(untested), agree(len(untested), "was", "were")+" not tested", gate.ByCause(untested, names))
	failing := gate.Tools(where(r.Gaps, func(g gate.Gap) bool { return g.Cause == gap.NoSuccess }))
	add(len(failing), "did not succeed, even with no fault", names(failing))
	partly := gate.Tools(where(r.Gaps, func(g gate.Gap) bool { return g.Cause == gap.Limited }))
	add(len(partly), agree(len(partly), "was", "were")+" tested only in part, because of a limit", names(partly))

	if r.Run.Settings.Quick {
		clauses = append(clauses, "this was a quick run, which leaves out slow scenarios")
	}
	unsure := where(r.Results, func(result gate.Result) bool {
		return result.Verdict == check.Inconclusive && !result.Blocks && r.leavesOpen(result)
	})
	if checks := checksOf(unsure); len(checks) > 0 {
		clauses = append(clauses, fmt.Sprintf("%s %s inconclusive on %s: %s", plural(len(checks), "check"),
			agree(len(checks), "was", "were"), plural(len(toolsOf(unsure)), "tool"), list(checks, 3)))
	}
	return clauses
}
