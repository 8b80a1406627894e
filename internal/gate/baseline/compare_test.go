package baseline

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

const (
	once = "mutation.once"
	me   = "GET api.test/me"
)

func entry(id, tool string, verdict check.Verdict, reason string) Entry {
	return Entry{Check: id, Tool: tool, Verdict: verdict, Reason: reason}
}

// drift returns the changes that fail the gate and are not findings.
func drift(file *File, run *history.Run, results []check.Result) []Change {
	changes := file.Compare(Observe(run, results)).Changes(check.Fail, true)
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Drift == "" })
}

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
	file := &File{Findings: []Entry{entry(once, "a", check.Fail, ""), entry(once, "b", check.Warn, "")}}
	for finding, want := range map[check.Result]bool{
		result(once, "a", "any", check.Fail):         true,
		result(once, "a", "", check.Warn):            true,
		result(once, "a", "", check.Pass):            false,
		result(once, "b", "", check.Warn):            true,
		result(once, "b", "", check.Fail):            false,
		result(once, "c", "", check.Fail):            false,
		result("retry.bounded", "a", "", check.Fail): false,
	} {
		_, accepted := file.Compare(Observe(twoTools(), []check.Result{finding})).Accepts(0)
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
		"an old run that sampled": {results: passes, change: func(r *history.Run) { r.Tools[0].StandIn = "b" }},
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
			drifted, updated := drift(file, run, c.results), file.Updated(Observe(run, c.results), check.Fail)
			if c.want == "" {
				assert.Empty(t, drifted)
				assert.Contains(t, updated.Findings, c.entry)
				return
			}
			require.Len(t, drifted, 1)
			assert.Contains(t, drifted[0].Message, c.want)
			assert.NotContains(t, updated.Findings, c.entry)
		})
	}
}

func TestUpdateSortsAndKeepsReasons(t *testing.T) {
	file := &File{Findings: []Entry{entry("retry.bounded", "b", check.Fail, "next quarter"), entry(once, "b", check.Warn, "no keys")}}
	updated := file.Updated(Observe(twoTools(), []check.Result{
		result("retry.bounded", "b", "x", check.Fail),
		result(once, "b", "x", check.Fail),
		result(once, "a", "x", check.Warn),
		result(once, "a", "y", check.Fail),
		result("retry.transient", "a", "x", check.Inconclusive),
	}), check.Fail)
	assert.Equal(t, []Entry{
		entry(once, "a", check.Fail, ""),
		entry(once, "b", check.Fail, "no keys"),
		entry("retry.bounded", "b", check.Fail, "next quarter"),
	}, updated.Findings)
}
