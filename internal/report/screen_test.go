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

// noisy has no failure, and much of everything else.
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

func TestNoDefectIsHidden(t *testing.T) {
	r := noisy().add("cache.errors", "tool_1", "other", check.Warn, "It went wrong in another way.").report(Gate{})
	text := printed(t, r, Terminal{})
	for _, result := range r.Results {
		switch {
		case result.Verdict != check.Warn || result.SymptomOf != "":
		case result.Advice:
			assert.Regexp(t, "\nADVICE .*"+result.Check, text)
		default:
			assert.Contains(t, text, "WARN  "+result.Check+"  "+result.Tool+"  "+result.Scenario+"\n      It went wrong")
		}
	}
	assert.Regexp(t, `(?s)Describe x{19}.*It refused tool_19.*A note on tool_19`, printed(t, r, Terminal{Verbose: true}))
}

func TestWarningsAboutTelemetryTakeOneLine(t *testing.T) {
	const beacon, lookup = "POST stats.test/collect", "GET api.test/items"
	s := newSample("a")
	s.Tools[0].Routes = []history.RouteUse{{ID: history.ParseRoute(beacon), Telemetry: true}, {ID: history.ParseRoute(lookup)}}
	for _, found := range [][2]string{{"retry.permanent", beacon}, {"retry.permanent", lookup}, {"retry-after.honored", beacon}} {
		s.add(found[0], "a", "403", check.Warn, "It went wrong.")
		s.results[len(s.results)-1].Route = found[1]
	}
	text := printed(t, s.report(Gate{}), Terminal{})
	assert.Equal(t, []string{"WARN  retry.permanent"}, headings(text))
	assert.Contains(t, text, "WARN  retry.permanent  a  403  "+lookup)
	assert.Contains(t, text, "TELEMETRY  "+beacon+" gets warnings of retry-after.honored, retry.permanent.")
	assert.Contains(t, headings(printed(t, s.report(Gate{FailOn: check.Warn}), Terminal{})), "WARN  retry-after.honored", "what fails the gate is shown in full")
}

func TestOneDefectIsShownOnce(t *testing.T) {
	s := newSample("a", "b", "c").
		add("mutation.late", "a", "cancel", check.Fail, "It sent POST api.test/refs.").add("mutation.late", "b", "cancel", check.Fail, "It sent PUT api.test/files/{id}.").
		add("mutation.late", "c", "cancel", check.Warn, "It may have.").add("mutation.late", "a", "slow", check.Inconclusive, "Too busy.")
	text := printed(t, s.report(Gate{}), Terminal{})
	assert.Equal(t, []string{"FAIL  mutation.late", "WARN  mutation.late"}, headings(text))
	assert.Contains(t, text, "In:     a, b under cancel")
	assert.NotContains(t, text, "was inconclusive", "another trial has settled that check")
}

func TestWhatWasObservedComesBeforeWhatWasGuessed(t *testing.T) {
	s := newSample("a", "b")
	for id, basis := range map[string]check.Basis{"mutation.once": check.Guessed, "job.failure": check.Speculative, "path.home": check.Observed} {
		s.add(id, "a", id, check.Warn, "It went wrong.")
		s.results[len(s.results)-1].Basis = basis
	}
	s.add("path.home", "b", "path.home", check.Warn, "It went wrong.")
	assert.Equal(t, []string{"WARN  path.home", "WARN  mutation.once", "ADVICE  job.failure"}, headings(printed(t, s.report(Gate{}), Terminal{})))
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
	s.Tools[0].Remedy = strings.Repeat("a long remedy\n", 25)
	assert.Equal(t, 25, strings.Count(printed(t, s.report(Gate{}), Terminal{}), "a long remedy"))
}

func TestASymptomIsNotShownBesideItsCause(t *testing.T) {
	s := newSample("a", "b").add("fault.reported", "a", "outage", check.Fail, "No error.").add("fault.partial", "a", "html", check.Warn, "No error.")
	for _, failOn := range []check.Verdict{check.Fail, check.Warn} {
		r := s.report(Gate{FailOn: failOn})
		assert.NotContains(t, printed(t, r, Terminal{})+render(t, r.writeMarkdown), "fault.partial")
		assert.Regexp(t, `(?s)WARN  fault.partial.*Cause:  fault.reported`, printed(t, r, Terminal{Verbose: true}))
	}

	alone := s.report(Gate{FailOn: check.Warn, Baseline: accepting("fault.reported", "a")})
	assert.Equal(t, []string{"WARN  fault.partial"}, headings(printed(t, alone, Terminal{})), "it alone fails the gate")

	s.add("fault.partial", "b", "html", check.Warn, "No error.")
	assert.Contains(t, printed(t, s.report(Gate{}), Terminal{}), "WARN  fault.partial  b  html\n", "on another tool it is a defect")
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

func TestAWriteIsTheExampleOfItsCause(t *testing.T) {
	s := newSample("a")
	for _, route := range []string{"GET api.test/a", "POST api.test/a"} {
		s.add("fault.partial", "a", "later", check.Warn, route+" failed.")
		s.results[len(s.results)-1].Route = route
	}
	assert.Contains(t, printed(t, s.report(Gate{}), Terminal{}), "POST api.test/a failed.")
	assert.Contains(t, printed(t, s.report(Gate{}), Terminal{Verbose: true}), "Routes: POST api.test/a, GET api.test/a")
}
