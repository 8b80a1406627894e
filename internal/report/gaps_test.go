package report

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

// Tools in each state that discovery leaves them in.
var (
	sound      = history.Tool{Called: true, Reached: true, Succeeded: true}
	local      = history.Tool{Called: true, Succeeded: true}
	failing    = history.Tool{Called: true, Reached: true, Healthy: &history.History{}}
	unreached  = history.Tool{Called: true}
	uncaptured = history.Tool{Called: true, Healthy: &history.History{Refusals: []history.Refusal{{Port: 8443}}}}
	skipped    = history.Tool{Skipped: true}
	unrun      = history.Tool{Unrun: "too many open files"}
)

// sampleOf names the tools a, b, c and so on.
func sampleOf(tools ...history.Tool) *sample {
	s := newSample(strings.Split("abcdefgh"[:len(tools)], "")...)
	for i, tool := range tools {
		tool.Name = s.Tools[i].Name
		s.Tools[i] = tool
	}
	return s
}

func TestGapsDecideTheGate(t *testing.T) {
	sharded := func(s *sample) *sample { s.Settings.Shard = history.Shard{Index: 1, Count: 2}; return s }
	offline := func(s *sample) *sample { s.Settings.Filter.Only = []string{"server.survives"}; return s }
	unjudged := func(s *sample) *sample { s.results[0].Verdict = check.Inconclusive; return s }
	trialNotRun := func(s *sample) *sample {
		s.Histories = []history.History{{Tool: "a", Scenario: "reset", EndedBy: history.EndedUnrun, Problem: "no memory"}}
		return s
	}
	for name, c := range map[string]struct {
		*sample
		code int
		// says is in the errors, or else is the headline.
		says string
		// lasting says that a baseline can accept it.
		lasting bool
	}{
		"a local tool is no gap": {sampleOf(sound, local, local), 0, "Gate passed.", true},
		"half tested":            {sampleOf(sound, sound, unreached, unreached), 0, "Gate passed, but 2 of 4 tools were not tested: c, d (not reached).", true},
		"skipped":                {sampleOf(sound, skipped, skipped), 0, "Gate passed, but 2 of 3 tools were not tested: b, c (skipped).", true},
		"two kinds": {sampleOf(sound, failing, skipped, unreached), 0,
			"Gate passed, but 2 of 4 tools were not tested: d (not reached), c (skipped). 1 of 4 tools did not succeed, even with no fault: b.", true},
		"inconclusive": {sampleOf(sound, unreached).add("job.polling", "a", "", check.Inconclusive, "").add("fault.code", "b", "", check.Inconclusive, ""), 0,
			"Gate passed, but 1 of 2 tools was not tested: b (not reached). 1 check was inconclusive on 1 tool: job.polling.", true},
		"fewer than half":         {sampleOf(sound, unreached, unreached), 2, "were tested (1 of 3). Not tested: b, c (not reached).", true},
		"local tools do not pad":  {sampleOf(sound, unreached, unreached, local, local), 2, "(1 of 3)", true},
		"none succeeds":           {sampleOf(failing, failing), 2, "No tool under test succeeded, even with no fault injected: a, b (no success).", true},
		"only a local one does":   {sampleOf(failing, local), 2, "No tool under test succeeded", true},
		"not captured":            {sampleOf(sound, sound, uncaptured), 2, "A request of c did not come to the mock upstream: nothing answered on port 8443.", true},
		"a trial not run":         {trialNotRun(sampleOf(sound, sound)), 2, "Not every trial of a could be run: no memory.", false},
		"a healthy call not run":  {sampleOf(sound, sound, unrun), 2, "Not every trial of c could be run: too many open files.", false},
		"a finding wins":          {sampleOf(sound, uncaptured).duplicate("a", "reset"), 1, "port 8443", true},
		"a shard waits for all":   {sharded(sampleOf(unreached)), 0, "Gate passed, but 1 of 1 tool was not tested: a (not reached).", true},
		"a shard with only a gap": {sharded(unjudged(sampleOf(unreached))), 2, "Nothing was tested", true},
		"a run with only a gap":   {unjudged(sampleOf(unreached)), 2, "Nothing was tested", false},
		"a shard fails capture":   {sharded(sampleOf(uncaptured)), 2, "port 8443", true},
		"no fault is asked for":   {offline(sampleOf(local, uncaptured, unreached)), 0, "Gate passed, but 2 of 3 tools did not succeed, even with no fault: b, c.", true},
		"no fault, and none work": {offline(sampleOf(unreached)), 2, "No tool under test succeeded", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.report(Gate{})
			assert.Equal(t, c.code, r.ExitCode())
			if c.code == 0 {
				assert.Equal(t, c.says, r.Headline())
			} else {
				assert.Contains(t, strings.Join(r.Errors, "\n"), c.says)
			}
			assert.Equal(t, c.lasting, r.Complete)

			accepted := c.report(Gate{Baseline: r.Record(&baseline.File{})})
			assert.Equal(t, c.lasting, accepted.ExitCode() == 0, accepted.Errors)
			assert.Equal(t, r.shortfalls(asIs), accepted.shortfalls(asIs), "an accepted gap is still named")
		})
	}
}

func TestEveryReportNamesAGapInItsVerdict(t *testing.T) {
	s := sampleOf(sound, unreached)
	for _, gate := range []Gate{{}, {Baseline: s.report(Gate{}).Record(&baseline.File{})}} {
		r := s.report(gate)
		for format, write := range map[string]func(io.Writer) error{
			"terminal": func(w io.Writer) error { return r.Print(w, Terminal{}) },
			"GitHub":   func(w io.Writer) error { return r.Publish(GitHubStep{Log: w}) },
			"markdown": r.writeMarkdown, "HTML": r.writeHTML, "JUnit": r.writeJUnit, "JSON": r.writeJSON,
		} {
			assert.Regexp(t, "Gate passed, but 1 of 2 tools was not tested: `?b`? \\(not reached\\)", render(t, write), format)
		}
	}
}

func TestARemedyIsShownOnce(t *testing.T) {
	s := sampleOf(sound, uncaptured)
	s.Tools[1].Remedy = "ports: [8443]"
	for _, gate := range []Gate{{}, {Baseline: &baseline.File{Format: baseline.Format}}} {
		assert.Equal(t, 1, strings.Count(printed(t, s.report(gate), Terminal{}), "ports: [8443]"))
	}
}

func TestRoutesPastTheLimitAreInTheVerdict(t *testing.T) {
	tool := sound
	tool.Healthy = &history.History{Exchanges: []history.Exchange{{Route: history.ParseRoute(jobsRoute)}}}
	stored := &history.Run{Tools: []history.Tool{tool}}
	noteRouteLimits(stored)
	tool = stored.Tools[0]
	assert.Equal(t, "Gate passed, but 1 of 1 tool was tested only in part, because of a limit: a.", sampleOf(tool).report(Gate{}).Headline())
}
