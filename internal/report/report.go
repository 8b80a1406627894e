// Package report decides whether a judged run passes the gate, and renders it for people and for machines.
package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report/fix"
)

// Gate says which results fail a run. The zero value fails on every fail, and on nothing else.
type Gate struct {
	// FailOn is the mildest verdict that fails: Fail, Warn or Inconclusive.
	FailOn check.Verdict
	// Baseline holds the accepted findings, or is nil.
	Baseline *baseline.File
}

// Result is a check's result with the gate's decision on it.
type Result struct {
	check.Result
	// Blocks says that it fails the gate.
	Blocks bool `json:"blocks,omitempty"`
	// Known says that the baseline accepts it, and Reason is the one given there.
	Known  bool   `json:"known,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Routes are those that the fault met, for a finding whose fault was aimed at no single route.
	Routes []string `json:"routes,omitempty"`
	// Advice marks a warning that nearly every server gets. SymptomOf names the check whose finding it follows from.
	Advice    bool   `json:"advice,omitempty"`
	SymptomOf string `json:"symptomOf,omitempty"`
}

// Report is a run with its results and the gate's decision.
type Report struct {
	Run     *history.Run
	Results []Result
	// Gaps are the tools that were not tested in full.
	Gaps []Gap
	// Drift is how the run differs from the baseline. Any of it fails the gate.
	Drift []baseline.Drift
	// Errors are the reasons why the server could not be tested.
	Errors []string
	// Complete says that the run went to its end and made every trial, so that a baseline may be written from it.
	Complete bool

	gate  Gate
	gapOf map[string]Gap
	// broken holds each check and tool that has a failure or a warning.
	broken map[[2]string]bool
	// language is the server's, or empty if it is not known.
	language fix.Language
	// scenariosPath is where an exploration's scenarios were saved, or empty.
	scenariosPath string
	// trials holds the Histories of each tool, its healthy run first.
	trials map[string][]*history.History
}

// New applies a gate to the results of a run.
func New(run *history.Run, results []check.Result, gate Gate) *Report {
	if gate.FailOn == "" {
		gate.FailOn = check.Fail
	}
	r := &Report{Run: run, Results: make([]Result, len(results)), Gaps: gate.gaps(run), gate: gate, trials: trialsByTool(run)}
	r.gapOf, r.broken, r.language = map[string]Gap{}, map[[2]string]bool{}, fix.LanguageOf(run)
	for _, g := range r.Gaps {
		r.gapOf[g.Tool] = g
	}
	for i, result := range results {
		r.Results[i] = gate.decide(result)
		if result.Verdict == check.Fail || result.Verdict == check.Warn {
			r.broken[checkAndTool(r.Results[i])] = true
		}
		if result.Route == "" && result.Verdict.Severity() > 0 {
			r.Results[i].Routes = r.routesMet(r.Results[i])
		}
	}
	markSymptoms(r.Results)

	r.Errors = slices.Clone(run.Errors)
	if run.Partial {
		r.Errors = append(r.Errors, "The run was interrupted, so this report is partial.")
	}
	// What a shard saw can be compared with a baseline, even if none of its own tools could be judged.
	ended := len(r.Errors) == 0 && (r.sharded() || !r.nothingTested())
	if len(r.Errors) == 0 && r.nothingTested() {
		r.Errors = append(r.Errors, "Nothing was tested: no check gave a pass, a fail or a warning.")
	}
	r.Complete = ended && len(r.openGaps(gap.NotRun)) == 0
	if gate.Baseline != nil && ended {
		r.Drift = gate.Baseline.Drift(run, results)
	}
	if !run.Partial {
		r.Errors = append(r.Errors, r.gapErrors(ended)...)
	}
	return r
}

// nothingTested reports whether no check judged anything. A shard may fairly be dealt no tool that a check must judge.
func (r *Report) nothingTested() bool {
	switch {
	case slices.ContainsFunc(r.Results, Result.judged):
		return false
	case !r.sharded():
		return true
	case len(r.Results) == 0:
		return len(r.Run.Tools) > 0
	}
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Verdict != check.Skip && !r.gapOf[result.Tool].Accepted })
}

func trialsByTool(run *history.Run) map[string][]*history.History {
	trials := map[string][]*history.History{}
	for _, tool := range run.Tools {
		if tool.Healthy != nil {
			trials[tool.Name] = []*history.History{tool.Healthy}
		}
	}
	for i := range run.Histories {
		h := &run.Histories[i]
		for _, tool := range h.Tools() {
			trials[tool] = append(trials[tool], h)
		}
	}
	return trials
}

func (g Gate) decide(result check.Result) Result {
	if g.Baseline != nil {
		if entry, accepted := g.Baseline.Accepts(result); accepted {
			return Result{Result: result, Known: true, Reason: entry.Reason, Advice: result.IsAdvice()}
		}
	}
	return Result{Result: result, Blocks: result.Verdict.Severity() >= g.FailOn.Severity(), Advice: result.IsAdvice()}
}

// markSymptoms names the cause of each warning that has one. A warning that fails the gate needs a cause that does too,
// or the reports would not show why the gate failed.
func markSymptoms(results []Result) {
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
			if result.IsSymptomOf(other.Result) && (other.Blocks || !result.Blocks) {
				results[i].SymptomOf = other.Check
				break
			}
		}
	}
}

func (r Result) judged() bool {
	return r.Verdict == check.Pass || r.Verdict == check.Fail || r.Verdict == check.Warn
}

func (r *Report) sharded() bool { return r.Run.Settings.Shard.Count > 1 }

// ExitCode is 0 if the gate passed, 1 for findings, and 2 if there are none but the server could not be tested.
func (r *Report) ExitCode() int {
	switch {
	case len(r.Drift) > 0 || slices.ContainsFunc(r.Results, func(result Result) bool { return result.Blocks }):
		return 1
	case len(r.Errors) > 0:
		return 2
	}
	return 0
}

// outcome names the exit code in reports for machines.
func (r *Report) outcome() string { return [...]string{"passed", "failed", "error"}[r.ExitCode()] }

// tool returns a tool of the run, or the zero Tool.
func (r *Report) tool(name string) history.Tool {
	if i := slices.IndexFunc(r.Run.Tools, func(tool history.Tool) bool { return tool.Name == name }); i >= 0 {
		return r.Run.Tools[i]
	}
	return history.Tool{}
}

// historyOf returns the trial behind a result, or nil.
func (r *Report) historyOf(result Result) *history.History {
	for _, h := range r.trials[result.Tool] {
		if h.Scenario == result.Scenario && h.Route.String() == result.Route && (result.Attempt == 0 || result.Attempt == h.Attempt) {
			return h
		}
	}
	return nil
}

// routesMet returns the routes on which the trial behind a result had its fault.
func (r *Report) routesMet(result Result) []string {
	h := r.historyOf(result)
	if h == nil {
		return nil
	}
	// A refused connection carries no request, so the healthy run says which one it was for.
	if refused := h.Steps.Refuses() || len(h.Refusals) > 0; refused && len(h.Exchanges) == 0 {
		first, _ := splitAt(r.tool(result.Tool).Routes, 1)
		return distinct(first, func(route history.RouteUse) string { return route.ID.String() })
	}
	return distinct(h.Faulted(), func(x history.Exchange) string { return x.Route.String() })
}

// Where names the route of a finding, or is empty if it was found with no fault.
func (r Result) Where() string { return cmp.Or(name(r.Route), list(r.Routes, 1)) }

// subject names the server, and how it was tested.
func (r *Report) subject() string {
	server, settings := r.Run.Server, r.Run.Settings
	text := fmt.Sprintf("%s, MCP %s over %s, capture %s, seed %d", r.serverName(), server.Protocol, server.Transport, server.Capture, settings.Seed)
	if r.sharded() {
		text += fmt.Sprintf(", shard %d/%d", settings.Shard.Index, settings.Shard.Count)
	}
	return oneLine(text)
}

func (r *Report) serverName() string {
	if r.Run.Server.Name == "" {
		return "unnamed server"
	}
	return clip(oneLine(r.Run.Server.Name+" "+r.Run.Server.Version), maxName)
}
