// Package compare holds saved runs and baselines against each other: two of one server for what changed, and any
// others side by side.
package compare

import (
	"reflect"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

// Side is one of the things compared. It has a Run, a Baseline or a Problem.
type Side struct {
	// Label is how the user named it.
	Label    string
	Run      *history.Run
	Baseline *baseline.File
	// Problem says why a server has no run.
	Problem string
}

// View is a way to compare.
type View string

// The views.
const (
	Changes View = "changes"
	Table   View = "table"
)

// Comparison is the outcome of Of.
type Comparison struct {
	View    View              `json:"view"`
	Servers []Server          `json:"servers"`
	Changes []baseline.Change `json:"changes"`
	Notes   []string          `json:"notes"`
}

// Of compares the sides. With no view, two sides of one server give their changes, and any others the table.
func Of(sides []Side, view View) *Comparison {
	c := &Comparison{View: view, Changes: []baseline.Change{}, Notes: []string{}}
	var judged []judgedSide
	for _, side := range sides {
		judged = append(judged, judge(side))
		c.Servers = append(c.Servers, judged[len(judged)-1].summary())
	}
	if view == "" {
		c.View = Table
		if len(judged) == 2 && sameServer(judged[0].record, judged[1].record) {
			c.View = Changes
		}
	}
	if c.View == Changes {
		c.findChanges(judged[0], judged[1])
	}
	return c
}

// judgedSide has a side's behaviour as a baseline would record it, and for a run the gate's decision too.
type judgedSide struct {
	Side
	record   *baseline.File
	results  []check.Result
	decision *gate.Decision
}

func judge(side Side) judgedSide {
	judged := judgedSide{Side: side, record: &baseline.File{}}
	switch {
	case side.Baseline != nil:
		judged.record = side.Baseline
	case side.Run != nil:
		judged.results = check.Judge(side.Run)
		judged.decision = gate.Gate{}.Decide(side.Run, judged.results)
		judged.record = judged.decision.Record(&baseline.File{})
	}
	return judged
}

// sameServer goes by the names that the servers give themselves. An old baseline has none, and must share a tool.
func sameServer(a, b *baseline.File) bool {
	if a.Server != "" && b.Server != "" {
		return a.Server == b.Server
	}
	return slices.ContainsFunc(a.Following(b.Observed()).Working, func(ours baseline.Tool) bool {
		return slices.ContainsFunc(b.Working, func(theirs baseline.Tool) bool { return ours.Name == theirs.Name })
	})
}

func (c *Comparison) findChanges(before, after judgedSide) {
	if before.decision != nil && !before.decision.Complete {
		c.Notes = append(c.Notes, "The first run is not complete, so nothing can be called a change from it.")
		return
	}
	if before.Problem != "" || after.Problem != "" {
		return // the exit code and the remarks say that there is no run
	}
	if !before.record.RecordsAll() {
		c.Notes = append(c.Notes, "The first baseline is of an older format, so new warnings and hosts cannot be told.")
	}
	failOn := check.Fail
	if before.record.RecordsAll() {
		failOn = check.Warn
	}
	now, ended := after.record.Observed(), true
	if after.Run != nil {
		run, results := after.Run, after.results
		if before.Run != nil {
			run, results = within(before.Run, run, results)
		}
		if len(results) < len(after.results) {
			c.Notes = append(c.Notes, "The first run tried less than the second. Only what both tried is compared.")
		}
		now, ended = baseline.Observe(run, results), after.decision.Complete
	}
	for _, change := range before.record.Compare(now).Changes(failOn, ended) {
		change.Blocks = change.IsWorse() // there is no file to bring up to date
		c.Changes = append(c.Changes, change)
	}
}

// within leaves out of a run what an earlier one was not asked to try, since a finding there need not be new.
func within(earlier, run *history.Run, results []check.Result) (*history.Run, []check.Result) {
	settings, selected := earlier.Settings, map[string]bool{}
	for _, c := range check.Selected(settings) {
		selected[c.ID] = true
	}
	called, ran := map[string]bool{}, map[string]bool{"": true, history.HealthyID: true}
	untried := map[string]bool{}
	for _, tool := range earlier.Tools {
		called[tool.Name] = !tool.Skipped
		for _, omitted := range tool.Omitted {
			for _, id := range omitted.Scenarios {
				untried[history.TrialID(tool.Name, id, omitted.Route)] = omitted.Kind == history.NotTried
			}
		}
	}
	for _, h := range earlier.Histories {
		ran[h.Scenario] = true
	}
	leftOut := func(name string) bool {
		tool := history.ToolOf(name)
		return !called[name] && !called[tool] && slices.Contains(earlier.Server.Listed, tool)
	}
	explored := earlier.Exploration != nil || run.Exploration != nil
	someScenarios := len(settings.Filter.Scenarios) > 0 || settings.Quick || explored

	narrow := *run
	// Two runs that were narrowed alike tried the same, so what the second does not find has gone.
	if reflect.DeepEqual(settings.Filter, run.Settings.Filter) && settings.Quick == run.Settings.Quick {
		narrow.Settings.Filter.Scenarios, narrow.Settings.Quick = nil, false
	}
	narrow.Tools = slices.DeleteFunc(slices.Clone(run.Tools), func(t history.Tool) bool { return leftOut(t.Name) })
	narrow.Histories = slices.DeleteFunc(slices.Clone(run.Histories), func(h history.History) bool {
		return leftOut(h.Tool) || someScenarios && !ran[h.Scenario]
	})
	return &narrow, slices.DeleteFunc(slices.Clone(results), func(r check.Result) bool {
		onlyThorough := !settings.Thorough && run.Settings.Thorough &&
			(untried[r.Trial()] || untried[history.TrialID(r.Tool, r.Scenario, history.Route{})])
		return leftOut(r.Tool) || !selected[r.Check] || someScenarios && !ran[r.Scenario] || onlyThorough
	})
}

// ExitCode is 1 if the second of two is worse, or else 2 if a server could not be tested, or else 0.
func (c *Comparison) ExitCode() int {
	switch {
	case slices.ContainsFunc(c.Changes, baseline.Change.IsWorse):
		return 1
	case slices.ContainsFunc(c.Servers, func(s Server) bool { return len(s.Errors) > 0 }):
		return 2
	}
	return 0
}
