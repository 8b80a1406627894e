package baseline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

const once = "mutation.once"

func twoTools() *history.Run {
	return &history.Run{
		Server: history.Server{Listed: []string{"a", "b"}},
		Tools:  []history.Tool{working("a"), working("b", "POST api.test/orders")},
	}
}

func result(id, tool, scenario string, verdict check.Verdict) check.Result {
	return check.Result{Check: id, Tool: tool, Scenario: scenario, Verdict: verdict}
}

func TestAccepts(t *testing.T) {
	file := &File{Findings: []Entry{{once, "a", check.Fail, ""}, {once, "b", check.Warn, ""}}}
	for finding, want := range map[check.Result]bool{
		result(once, "a", "any", check.Fail):         true,
		result(once, "a", "", check.Warn):            true,
		result(once, "a", "", check.Pass):            false,
		result(once, "b", "", check.Warn):            true,
		result(once, "b", "", check.Fail):            false,
		result(once, "c", "", check.Fail):            false,
		result("retry.bounded", "a", "", check.Fail): false,
	} {
		_, accepted := file.Accepts(finding)
		assert.Equal(t, want, accepted, "%+v", finding)
	}
}

func TestStaleEntries(t *testing.T) {
	passes := []check.Result{result(once, "a", "x", check.Pass)}
	for name, c := range map[string]struct {
		entry   Entry
		change  func(*history.Run)
		results []check.Result
		want    string
	}{
		"still fails":       {results: append(passes, result(once, "a", "y", check.Fail))},
		"passes":            {results: append(passes, result(once, "a", "y", check.Skip)), want: "passes now"},
		"only warns":        {results: append(passes, result(once, "a", "y", check.Warn)), want: "only warns"},
		"partly untested":   {results: append(passes, result(once, "a", "y", check.Inconclusive))},
		"skipped":           {results: []check.Result{result(once, "a", "", check.Skip)}},
		"unknown check":     {entry: Entry{Check: "mutation.twice", Tool: "a"}, want: "no such check"},
		"tool gone":         {entry: Entry{Check: once, Tool: "old"}, want: "no longer lists"},
		"other tool picked": {results: passes, change: func(r *history.Run) { r.Settings.Filter.Tools = []string{"b"} }},
		"check skipped":     {results: passes, change: func(r *history.Run) { r.Settings.Filter.Skip = []string{"mutation.*"} }},
		"some scenarios":    {results: passes, change: func(r *history.Run) { r.Settings.Filter.Scenarios = []string{"x"} }},
		"a shard":           {results: passes, change: func(r *history.Run) { r.Settings.Shard = history.Shard{Index: 1, Count: 2} }},
		"the only shard": {results: passes, want: "passes now",
			change: func(r *history.Run) { r.Settings.Shard = history.Shard{Index: 1, Count: 1} }},
		"its stand-in fails where it was spared": {results: append(passes, result(once, "b", "silence", check.Fail)),
			change: func(r *history.Run) { r.Tools[0].StandIn = "b" }},
		"its stand-in fails where it passes": {results: append(passes, result(once, "b", "x", check.Fail)), want: "passes now",
			change: func(r *history.Run) { r.Tools[0].StandIn = "b" }},
	} {
		t.Run(name, func(t *testing.T) {
			run := twoTools()
			if c.change != nil {
				c.change(run)
			}
			if c.entry.Check == "" {
				c.entry = Entry{Check: once, Tool: "a"}
			}
			c.entry.Verdict = check.Fail
			file := &File{Findings: []Entry{c.entry}}
			drift, updated := file.Drift(run, c.results), file.Updated(run, c.results, check.Fail)
			if c.want == "" {
				assert.Empty(t, drift)
				assert.Contains(t, updated.Findings, c.entry)
				return
			}
			require.Len(t, drift, 1)
			assert.Contains(t, drift[0].Message, c.want)
			assert.NotContains(t, updated.Findings, c.entry)
		})
	}
}

func TestUpdateSortsAndKeepsReasons(t *testing.T) {
	file := &File{Findings: []Entry{{"retry.bounded", "b", check.Fail, "next quarter"}, {once, "b", check.Warn, "no keys"}}}
	updated := file.Updated(twoTools(), []check.Result{
		result("retry.bounded", "b", "x", check.Fail),
		result(once, "b", "x", check.Fail),
		result(once, "a", "x", check.Warn),
		result(once, "a", "y", check.Fail),
		result("retry.transient", "a", "x", check.Warn),
	}, check.Fail)
	assert.Equal(t, []Entry{
		{once, "a", check.Fail, ""},
		{once, "b", check.Fail, "no keys"},
		{"retry.bounded", "b", check.Fail, "next quarter"},
	}, updated.Findings)
}

func TestAnUpdatedBaselinePassesItsRun(t *testing.T) {
	findings := []check.Verdict{check.Fail, check.Warn, check.Inconclusive}
	anyResult := rapid.Custom(func(t *rapid.T) check.Result {
		return result(rapid.SampledFrom([]string{once, "retry.bounded"}).Draw(t, "check"),
			rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tool"), "x",
			rapid.SampledFrom(append(findings, check.Pass, check.Skip)).Draw(t, "verdict"))
	})
	rapid.Check(t, func(t *rapid.T) {
		run, failOn := twoTools(), rapid.SampledFrom(findings).Draw(t, "failOn")
		old := (&File{}).Updated(run, rapid.SliceOf(anyResult).Draw(t, "before"), rapid.SampledFrom(findings).Draw(t, "failOn before"))
		results := rapid.SliceOf(anyResult).Draw(t, "today")
		file := old.Updated(run, results, failOn)

		require.Empty(t, file.Drift(run, results))
		for _, r := range results {
			_, accepted := file.Accepts(r)
			require.True(t, accepted || r.Verdict.Severity() < failOn.Severity(), "%+v", r)
		}
		require.Equal(t, file, file.Updated(run, results, failOn))
	})
}
