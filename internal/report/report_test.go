package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

func accepting(id, tool string) *baseline.File {
	return &baseline.File{Findings: []baseline.Entry{{Check: id, Tool: tool, Verdict: check.Fail, Reason: "no keys yet"}}}
}

func TestExitCodeAndHeadline(t *testing.T) {
	with := func(verdict check.Verdict) func(*sample) {
		return func(s *sample) { s.add("mutation.once", "a", "reset", verdict, "") }
	}
	known := Gate{Baseline: accepting("mutation.once", "a")}
	setupError := func(s *sample) { s.Errors = []string{"No tool called an upstream."} }
	interrupt := func(s *sample) { s.Partial = true }
	untested := func(s *sample) { s.results = nil }
	shard := func(s *sample) { s.Settings.Shard = history.Shard{Index: 2, Count: 2} }
	noTools := func(s *sample) { s.Tools = nil }
	type changes = []func(*sample)

	for name, c := range map[string]struct {
		changes  changes
		gate     Gate
		code     int
		headline string
	}{
		"passes":                     {nil, Gate{}, 0, "Gate passed."},
		"fails":                      {changes{with(check.Fail)}, Gate{}, 1, "Gate failed: mutation.once did not pass on 1 tool."},
		"warns":                      {changes{with(check.Warn)}, Gate{}, 0, "passed"},
		"warns, failing on warn":     {changes{with(check.Warn)}, Gate{FailOn: check.Warn}, 1, "failed"},
		"unsure, failing on warn":    {changes{with(check.Inconclusive)}, Gate{FailOn: check.Warn}, 0, "passed"},
		"unsure, failing on that":    {changes{with(check.Inconclusive)}, Gate{FailOn: check.Inconclusive}, 1, "failed"},
		"warns, failing on unsure":   {changes{with(check.Warn)}, Gate{FailOn: check.Inconclusive}, 1, "failed"},
		"known":                      {changes{with(check.Fail)}, known, 0, "nothing is worse than the baseline"},
		"stale":                      {changes{with(check.Pass)}, known, 1, "baseline is out of date in 1 place"},
		"setup error":                {changes{setupError}, Gate{}, 2, "Could not test."},
		"findings win over an error": {changes{setupError, with(check.Fail)}, Gate{}, 1, "failed"},
		"an error is not excused":    {changes{setupError, with(check.Fail)}, known, 2, "Could not test."},
		"interrupted":                {changes{interrupt}, Gate{}, 2, "partial"},
		"interrupted is not stale":   {changes{interrupt, with(check.Pass)}, known, 2, "partial"},
		"only skips and unsure":      {changes{untested, with(check.Skip), with(check.Inconclusive)}, Gate{}, 2, "Could not test."},
		"no tools":                   {changes{untested, noTools}, Gate{}, 2, "Could not test."},
		"an empty shard":             {changes{untested, noTools, shard}, known, 0, "no tools"},
		"a shard of skips":           {changes{untested, shard, with(check.Skip)}, Gate{}, 0, "Gate passed."},
		"a run of skips":             {changes{untested, with(check.Skip)}, Gate{}, 2, "Could not test."},
		"an untested shard":          {changes{untested, shard}, Gate{}, 2, "Could not test."},
	} {
		s := newSample("a")
		for _, change := range c.changes {
			change(s)
		}
		r := s.report(c.gate)
		assert.Equal(t, c.code, r.ExitCode(), name)
		assert.Contains(t, r.Headline(), c.headline, name)
	}
}

func TestAToolThatMetNoFaultCountsAsTestedOnlyIfNoneWasAskedFor(t *testing.T) {
	s := newSample("a", "b", "c")
	s.Tools = s.Tools[:2]
	s.Tools[1].Reached = false
	assert.Equal(t, coverage{Listed: 3, Selected: 2, Tested: 1, Reached: 1, Succeeded: 1, exempt: 1}, s.report(Gate{}).coverage())

	s.Settings.Filter.Only = []string{"path.*"}
	assert.Equal(t, 2, s.report(Gate{}).coverage().Tested)
}
