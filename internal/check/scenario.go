package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func scenarioChecks() []Check {
	return []Check{{
		ID: "scenario.expect", Level: Must, Offline: true,
		combines: anyAttempt, OfRequests: true,
		reads:   func(s steps) bool { return s.Any(func(step history.Step) bool { return step.Expect != nil }) },
		Expects: "Each call in a scenario of your own does what its `expect` says.",
		Injects: "What the scenario says.",
		Why:     "You know things about your server and its API that no general check can.",
		Ground:  "Your scenario",
		Fix: Fix{
			Summary:    "Read the timeline, and mend the server or the expectation.",
			Go:         "Replay the scenario with --scenario ID, or from a test with suite.Options.Scenarios.",
			TypeScript: "Replay the scenario with --scenario ID, or serve its faults with `conform mock` and use a debugger.",
			Python:     "Replay the scenario with --scenario ID, or serve its faults with `conform mock` and use a debugger.",
		},
		idle: "No scenario of yours expects anything of the tool.", judge: judgeExpectations,
	}}
}

func judgeExpectations(s subject, h trial) outcome {
	verdict, lastMade := pass("Every expectation held."), 0
	sent, alone := h.DuringEach(), map[time.Duration]bool{}
	for _, part := range s.callsOf(h) {
		alone[part.Subject().Sent] = len(part.Calls) == 1
	}
	for n, call := range h.Subjects() {
		lastMade = call.Step
		expect := h.Steps[call.Step-1].Expect
		if expect == nil {
			continue
		}
		// Calls that run at once share their requests, so only their results can be judged.
		counted := alone[call.Sent]
		switch unmet := s.unmet(*expect, call, sent[n], counted); {
		case len(unmet) > 0:
			return broken("Step %d, the call of %s: %s.", call.Step, call.Tool, strings.Join(unmet, "; "))
		case !counted && (expect.Commits != nil || expect.Requests != nil):
			verdict = inconclusive("Step %d ran at the same time as another call, so its requests cannot be counted.", call.Step)
		case call.Result == nil && call.Cancelled == 0:
			verdict = noResult(h)
		}
	}
	if h.Steps[lastMade:].Any(func(step history.Step) bool { return step.Expect != nil }) && verdict.verdict == Pass {
		return inconclusive("The trial ended at step %d, before all expectations were tested.", lastMade)
	}
	return verdict
}

// unmet describes each expectation that a call broke. A count that is too low is broken only once the call is over.
func (s subject) unmet(expect history.Expectation, call history.Call, sent []exchange, counted bool) (problems []string) {
	result := call.Result
	switch {
	case expect.Result == "" && expect.Text == "":
	case result == nil || call.Overdue:
		problems = append(problems, "expected a result, but there was none within --call-timeout")
	case expect.Result == history.ExpectSuccess && !result.Succeeded():
		problems = append(problems, "expected success, but got the error "+quote(result.Text))
	case expect.Result == history.ExpectError && !result.Failed():
		problems = append(problems, "expected an error, but got the success "+quote(result.Text))
	case !result.HoldsExpected && !strings.Contains(result.Text+"\n"+result.Details, expect.Text):
		problems = append(problems, fmt.Sprintf("expected the text %s, but got %s", quote(expect.Text), quote(result.Text)))
	}
	requests, commits := s.count(call.Tool, sent)
	if call.Effects != nil && slices.ContainsFunc(sent, func(e exchange) bool { return e.Route.IsTCP() }) {
		commits = *call.Effects // not every request on a connection is a write
	}
	for _, count := range []struct {
		noun string
		want *history.Range
		got  int
	}{{"commits", expect.Commits, commits}, {"requests", expect.Requests, requests}} {
		if count.want == nil || !counted || count.want.Holds(count.got) {
			continue
		}
		if over := result != nil || call.Cancelled > 0; over || count.got > count.want.Min {
			problems = append(problems, fmt.Sprintf("expected %s: %s, but there were %d", count.noun, count.want, count.got))
		}
	}
	return problems
}

// count leaves out token requests, background traffic, and side requests that are not known to write. A commit is a write that took effect.
func (s subject) count(toolName string, sent []exchange) (requests, commits int) {
	tool := s.run.Tool(toolName)
	for _, e := range sent {
		route, known := tool.Route(e.Route)
		if e.TokenRequest || slices.Contains(tool.Background, e.Route) || route.Auxiliary && route.Safety != history.Mutates {
			continue
		}
		requests++
		if e.Committed && (known && route.Safety != history.Reads || !known && !e.Reads()) {
			commits++
		}
	}
	return requests, commits
}
