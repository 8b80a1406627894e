package report

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

func headings(text string) []string {
	return regexp.MustCompile(`(?m)^(FAIL|WARN|ADVICE)  [\w.-]+`).FindAllString(text, -1)
}

// noisy has no failure, and too much of everything else for one screen.
func noisy() *sample {
	s := largeSample(1)
	for i := range 20 {
		tool := fmt.Sprint("tool_", i)
		s.Tools = append(s.Tools, history.Tool{Name: tool, Called: true, Reached: true, Healthy: &history.History{},
			Reason: "It refused " + tool, Remedy: "tools:\n  x:\n    stubs:\n      - route: y\n        body: z"})
		s.Notes = append(s.Notes, "A note on "+tool)
		s.add("job.failure", "tool_000", "", check.Inconclusive, "Describe "+strings.Repeat("x", i))
	}
	for _, c := range check.All() {
		if c.Level == check.Should {
			s.add(c.ID, "tool_000", c.ID, check.Warn, strings.Repeat("It went wrong. ", 10))
		}
	}
	return s
}

func TestFailuresComeFirstThenDefectsThenAdvice(t *testing.T) {
	s := largeSample(120).add("retry.transient", "tool_000", "once", check.Warn, "No retry.").add("job.polling", "tool_007", "cancel", check.Warn, "It polled on.")
	r := s.report(Gate{})
	text := printed(t, r, Terminal{})
	assert.Equal(t, []string{"FAIL  mutation.once", "FAIL  retry-after.honored", "WARN  job.polling", "ADVICE  fault.code"}, headings(text))
	assert.Contains(t, text, "\nADVICE  fault.code, retry.transient\n")
	assert.Regexp(t, `\n120 of 120 tools tested.*\nGate failed.*\n$`, text)
	assert.Equal(t, 92, count(r.Results).Warn, "advice is still a warning")

	assert.Contains(t, headings(printed(t, s.report(Gate{FailOn: check.Warn}), Terminal{})), "WARN  fault.code", "what fails the gate is shown in full")
}

func TestAServerWithNoFailureFitsOneScreen(t *testing.T) {
	r := noisy().report(Gate{})
	for _, width := range []int{0, 80, 160} {
		text := printed(t, r, Terminal{Width: width, Footer: []string{"Report: report.html"}})
		assert.LessOrEqual(t, strings.Count(text, "\n"), screenLines, text)
		assert.Contains(t, text, "      Fix:", "a defect is shown in full")
		for _, result := range r.Results {
			if result.Verdict == check.Warn && result.SymptomOf == "" {
				assert.Contains(t, text, result.Check, "every warning is at least named")
			}
		}
	}
	assert.Regexp(t, `--verbose shows every warning in full, how to close each gap, what was inconclusive, \d+ more notes;`, printed(t, r, Terminal{}))
	assert.Regexp(t, `(?s)Describe x{19}.*It refused tool_19.*A note on tool_19`, printed(t, r, Terminal{Verbose: true}))
}

func TestOneDefectIsShownOnce(t *testing.T) {
	s := newSample("a", "b", "c").
		add("mutation.late", "a", "cancel", check.Fail, "It sent POST api.test/refs.").add("mutation.late", "b", "cancel", check.Fail, "It sent PUT api.test/files/{id}.").
		add("mutation.late", "c", "cancel", check.Warn, "It may have.").add("mutation.late", "a", "slow", check.Inconclusive, "Too busy.")
	text := printed(t, s.report(Gate{}), Terminal{})
	assert.Equal(t, []string{"FAIL  mutation.late", "WARN  Not"}, headings(text))
	assert.Contains(t, text, "In:     a, b under cancel")
	assert.NotContains(t, text, "1 check inconclusive", "another trial has settled that check")
}

func TestWhatWasObservedComesBeforeWhatWasGuessed(t *testing.T) {
	s := newSample("a", "b")
	for id, basis := range map[string]check.Basis{"mutation.once": check.Guessed, "job.failure": check.Speculative, "fault.size": check.Observed} {
		s.add(id, "a", id, check.Warn, "It went wrong.")
		s.results[len(s.results)-1].Basis = basis
	}
	s.add("fault.size", "b", "fault.size", check.Warn, "It went wrong.")
	assert.Equal(t, []string{"WARN  fault.size", "WARN  mutation.once", "ADVICE  job.failure"}, headings(printed(t, s.report(Gate{}), Terminal{})))
}

func TestTheTimelineShowsALineWrittenAtStartUp(t *testing.T) {
	s := newSample("a").add("server.stdout", "a", "healthy", check.Fail, "It wrote a line.")
	s.Tools[0].Healthy = &history.History{
		Scenario: "healthy", Calls: []history.Call{{Role: history.Subject, Result: &history.Result{At: ms}}},
		Frames: []history.Frame{{At: -40 * ms, Type: history.Stray, Raw: "Listening"}},
	}
	assert.Regexp(t, `(?s) 0 ms  server wrote on stdout: Listening.* 40 ms  client ->`, printed(t, s.report(Gate{}), Terminal{}))
}

func TestTheRemedyForAnErrorIsAlwaysShown(t *testing.T) {
	s := noisy()
	s.Tools[0] = uncaptured
	s.Tools[0].Remedy = strings.Repeat("a long remedy\n", screenLines)
	assert.Equal(t, screenLines, strings.Count(printed(t, s.report(Gate{}), Terminal{}), "a long remedy"))
}

func TestASymptomIsNotShownBesideItsCause(t *testing.T) {
	s := newSample("a", "b").add("fault.reported", "a", "outage", check.Fail, "No error.").add("fault.in-body", "a", "html", check.Warn, "No error.")
	for _, failOn := range []check.Verdict{check.Fail, check.Warn} {
		r := s.report(Gate{FailOn: failOn})
		assert.NotContains(t, printed(t, r, Terminal{})+render(t, r.writeMarkdown), "fault.in-body")
		assert.Regexp(t, `(?s)WARN  fault.in-body.*Cause:  fault.reported`, printed(t, r, Terminal{Verbose: true}))
	}

	alone := s.report(Gate{FailOn: check.Warn, Baseline: accepting("fault.reported", "a")})
	assert.Equal(t, []string{"WARN  fault.in-body"}, headings(printed(t, alone, Terminal{})), "it alone fails the gate")

	s.add("fault.in-body", "b", "html", check.Warn, "No error.")
	assert.Contains(t, printed(t, s.report(Gate{}), Terminal{}), "WARN  fault.in-body  b  html\n", "on another tool it is a defect")
}

func TestTotalsCountChecksAndNotTrials(t *testing.T) {
	s := sampleOf(sound, sound, unreached).duplicate("a", "reset").duplicate("a", "cut").duplicate("b", "reset").
		add("fault.code", "a", "outage", check.Warn, "").add("fault.code", "b", "outage", check.Pass, "").
		add("retry.bounded", "a", "outage", check.Pass, "").add("retry.bounded", "c", "", check.Inconclusive, "").
		add("job.polling", "c", "", check.Inconclusive, "").add("url.refresh", "a", "", check.Skip, "")
	r := s.report(Gate{})
	for _, text := range []string{printed(t, r, Terminal{}), render(t, r.writeMarkdown)} {
		assert.Contains(t, text, "5 checks: 2 pass, 1 fail, 1 warn, 1 inconclusive; 1 more did not apply")
	}
}
