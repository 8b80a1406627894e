// Package gate decides whether a judged run passes: from its findings, its gaps, and its changes since a baseline.
package gate

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/gate/hosts"
	"github.com/mcpconform/conform/internal/gate/trials"
	"github.com/mcpconform/conform/internal/history"
)

// Gate says which results fail a run. The zero value fails on every fail, and on nothing else.
type Gate struct {
	// FailOn is the mildest verdict that fails: Fail, Warn or Inconclusive. If it is empty, a new warning fails
	// wherever the baseline can tell that it is new.
	FailOn check.Verdict
	// Baseline is how the server behaved before, or nil.
	Baseline *baseline.File
}

// Result is a check's result with the gate's decision on it.
type Result struct {
	*check.Result
	// Blocks says that it fails the gate.
	Blocks bool `json:"blocks,omitempty"`
	// Known says that the baseline accepts it, and Reason is the one given there.
	Known  bool   `json:"known,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Routes are those that the fault met, for a finding whose fault was aimed at no single route.
	Routes []string `json:"routes,omitempty"`
	// Advice marks a warning that most servers get. SymptomOf names the check whose finding it follows from.
	Advice    bool   `json:"advice,omitempty"`
	SymptomOf string `json:"symptomOf,omitempty"`
}

// Judged reports whether the check came to a verdict.
func (r Result) Judged() bool {
	return r.Verdict == check.Pass || r.Verdict == check.Fail || r.Verdict == check.Warn
}

// Decision is a run with its results, and what the gate makes of them.
type Decision struct {
	// Gate has the FailOn that was applied.
	Gate
	Run     *history.Run
	Trials  *trials.Index
	Results []Result
	// Gaps are the tools that were not tested in full.
	Gaps  []Gap
	Hosts []hosts.Contact
	// Changes are the differences from the baseline.
	Changes []baseline.Change
	// Errors are the reasons why the server could not be tested.
	Errors []string
	// Complete says that the run went to its end and made every trial, so that a baseline may be written from it.
	Complete bool

	observed *baseline.Observed
	gapOf    map[string]Gap
}

// Decide applies the gate to the results of a run.
func (g Gate) Decide(run *history.Run, results []check.Result) *Decision {
	g.FailOn = g.threshold(run)
	d := &Decision{Gate: g, Run: run, Trials: trials.NewIndex(run), observed: baseline.Observe(run, results)}
	d.Hosts = d.observed.Hosts
	before := g.Baseline
	if before == nil {
		before = &baseline.File{}
	}
	comparison := before.Compare(d.observed)
	d.decideGaps(comparison)
	d.decideResults(results, comparison)

	d.Errors = slices.Clone(run.Errors)
	if run.Partial {
		d.Errors = append(d.Errors, "The run was interrupted, so this report is partial.")
	}
	// What a shard saw can be compared with a baseline, even if none of its own tools could be judged.
	ended := len(d.Errors) == 0 && (d.Sharded() || !d.nothingTested())
	if len(d.Errors) == 0 && d.nothingTested() {
		d.Errors = append(d.Errors, "Nothing was tested: no check gave a pass, a fail or a warning.")
	}
	d.Complete = ended && len(d.openGaps(gap.NotRun)) == 0
	if g.Baseline != nil {
		d.Changes = comparison.Changes(g.FailOn, ended)
	}
	if !run.Partial {
		d.Errors = append(d.Errors, d.gapErrors(ended)...)
	}
	return d
}

func (g Gate) threshold(run *history.Run) check.Verdict {
	switch {
	case g.FailOn != "":
		return g.FailOn
	// An exploration tries what the baseline's run did not, so its warnings are not signs of a change.
	case g.Baseline != nil && g.Baseline.RecordsAll() && run.Exploration == nil:
		return check.Warn
	}
	return check.Fail
}

func (d *Decision) decideResults(results []check.Result, comparison *baseline.Comparison) {
	d.Results = make([]Result, len(results))
	for i, result := range results {
		decided := Result{Result: &results[i], Advice: result.IsAdvice()}
		decided.Reason, decided.Known = comparison.Accepts(i)
		decided.Blocks = !decided.Known && result.Verdict.Severity() >= d.FailOn.Severity()
		if result.Route == "" && result.Verdict.Severity() > 0 {
			decided.Routes = d.Trials.Routes(result)
		}
		d.Results[i] = decided
	}
	MarkSymptoms(d.Results)
}

// MarkSymptoms names the cause of each warning that has one. A warning that fails the gate needs a cause that does too,
// or the reports would not show why the gate failed.
func MarkSymptoms(results []Result) {
	findings := map[string][]Result{}
	for _, result := range results {
		if result.Verdict.Severity() > 0 {
			findings[result.Tool] = append(findings[result.Tool], result)
		}
	}
	for i, result := range results {
		if result.Verdict != check.Warn {
			continue
		}
		for _, other := range findings[result.Tool] {
			if result.IsSymptomOf(*other.Result) && (other.Blocks || !result.Blocks) {
				results[i].SymptomOf = other.Check
				break
			}
		}
	}
}

// nothingTested reports whether no check judged anything. A shard may fairly be dealt no tool that a check must judge.
func (d *Decision) nothingTested() bool {
	switch {
	case slices.ContainsFunc(d.Results, Result.Judged):
		return false
	case !d.Sharded():
		return true
	case len(d.Results) == 0:
		return len(d.Run.Tools) > 0
	}
	return slices.ContainsFunc(d.Results, func(result Result) bool {
		return result.Verdict != check.Skip && !d.gapOf[result.Tool].Accepted
	})
}

// Sharded reports whether the run is one of several shards.
func (d *Decision) Sharded() bool { return d.Run.Settings.Shard.Count > 1 }

// Record returns a baseline that holds this run, and keeps what an earlier one says beyond it.
func (d *Decision) Record(earlier *baseline.File) *baseline.File {
	return earlier.Updated(d.observed, d.FailOn)
}

// ExitCode is 0 if the gate passed, 1 for findings, and 2 if there are none but the server could not be tested.
func (d *Decision) ExitCode() int {
	switch {
	case len(d.Drift()) > 0 || slices.ContainsFunc(d.Results, func(result Result) bool { return result.Blocks }):
		return 1
	case len(d.Errors) > 0:
		return 2
	}
	return 0
}

// Drift returns the changes that fail the gate and are not findings.
func (d *Decision) Drift() []baseline.Change {
	return slices.DeleteFunc(slices.Clone(d.Changes), func(change baseline.Change) bool { return change.Drift == "" })
}
