// Package report decides whether a judged run passes the gate, and renders it for people and for machines.
package report

import (
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/baseline"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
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
}

// Report is a run with its results and the gate's decision.
type Report struct {
	Run     *history.Run
	Results []Result
	// Drift is what is out of date in the baseline. Any of it fails the gate.
	Drift []baseline.Drift
	// Errors are the reasons why the server could not be tested. No baseline excuses them.
	Errors []string

	gate Gate
	// trials holds the Histories of each tool, its healthy run first.
	trials map[string][]*history.History
}

// New applies a gate to the results of a run.
func New(run *history.Run, results []check.Result, gate Gate) *Report {
	if gate.FailOn == "" {
		gate.FailOn = check.Fail
	}
	r := &Report{Run: run, Results: make([]Result, len(results)), Errors: slices.Clone(run.Errors), gate: gate}
	for i, result := range results {
		r.Results[i] = gate.decide(result)
	}
	switch {
	case run.Partial:
		r.Errors = append(r.Errors, "The run was interrupted, so this report is partial.")
	case len(r.Errors) == 0 && !r.emptyShard() && !slices.ContainsFunc(r.Results, Result.judged):
		r.Errors = append(r.Errors, "Nothing was tested: no check gave a pass, a fail or a warning.")
	}
	if gate.Baseline != nil && len(r.Errors) == 0 {
		r.Drift = gate.Baseline.Drift(run, results)
	}

	r.trials = map[string][]*history.History{}
	for _, tool := range run.Tools {
		if tool.Healthy != nil {
			r.trials[tool.Name] = []*history.History{tool.Healthy}
		}
	}
	for i := range run.Histories {
		h := &run.Histories[i]
		r.trials[h.Tool] = append(r.trials[h.Tool], h)
	}
	return r
}

func (g Gate) decide(result check.Result) Result {
	if g.Baseline != nil {
		if entry, accepted := g.Baseline.Accepts(result); accepted {
			return Result{Result: result, Known: true, Reason: entry.Reason}
		}
	}
	return Result{Result: result, Blocks: result.Verdict.Severity() >= g.FailOn.Severity()}
}

func (r Result) judged() bool {
	return r.Verdict == check.Pass || r.Verdict == check.Fail || r.Verdict == check.Warn
}

func (r *Report) emptyShard() bool { return r.Run.Settings.Shard.Count > 1 && len(r.Run.Tools) == 0 }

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
		if h.Scenario == result.Scenario && h.Route.String() == result.Route {
			return h
		}
	}
	return nil
}

// subject names the server, and how it was tested.
func (r *Report) subject() string {
	server, settings := r.Run.Server, r.Run.Settings
	text := fmt.Sprintf("%s, MCP %s over %s, capture %s, seed %d", r.serverName(), server.Protocol, server.Transport, server.Capture, settings.Seed)
	if settings.Shard.Count > 1 {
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
