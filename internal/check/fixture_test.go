package check

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file builds the small Histories that the tables of this package judge.

const ms = time.Millisecond

var (
	testRoute = history.ParseRoute("POST api.test/orders")
	success   = &history.Result{At: time.Minute, Text: "done"}

	one        = []exchange{request(0)}
	twoWrites  = []exchange{request(0), request(5, otherBody)}
	twinWrites = []exchange{request(0), request(5)}
)

// request is an exchange on the test route at a time in milliseconds.
func request(at time.Duration, changes ...func(*exchange)) exchange {
	e := exchange{
		Route: testRoute, Method: "POST", URL: "api.test/orders", Connected: at * ms, Start: at * ms, Replied: at*ms + 1,
		Digest: "d", Committed: true, Status: 200,
	}
	for _, change := range changes {
		change(&e)
	}
	return e
}

func refusedWith(status int) func(*exchange) {
	return func(e *exchange) { e.Fault, e.Status, e.Committed = fault{Status: status}, status, false }
}
func replyLost(e *exchange) { e.Fault, e.Status = fault{Break: history.Reset, AfterCommit: true}, 0 }
func replayed(e *exchange)  { e.Key, e.Committed = "k", false }
func otherBody(e *exchange) { e.Digest = "other" }
func at(method, url string) func(*exchange) {
	return func(e *exchange) { e.Method, e.URL, e.Route = method, url, history.ParseRoute(method+" "+url) }
}
func busted(e exchange, nonce string) exchange { e.URL += "?_=" + nonce; return e }
func waitUntil(at time.Duration) func(*exchange) {
	return func(e *exchange) {
		e.NotBefore, e.RetryAfter, e.Fault.RetryAfter = at*ms, "2", history.Duration(2*time.Second)
	}
}

func failure(text string) *history.Result {
	return &history.Result{At: time.Minute, IsError: true, Text: text}
}

// trialOf is a built-in scenario on the test route, with one call.
func trialOf(id string, result *history.Result, exchanges ...exchange) history.History {
	s, known := scenario.ByID(id)
	if !known {
		panic("no scenario is named " + id)
	}
	tool := &history.Tool{Name: "tool", PathArgument: "path", TextArguments: []string{"text"}, CacheTTL: time.Second, Healthy: &history.History{}}
	tool.Writer = &history.Writer{Tool: "writer", Read: testRoute}
	route := history.RouteUse{ID: testRoute, RetriedStatus: 503}
	return written(id, s.On(tool, route, history.Settings{CallTimeout: time.Minute}).Steps, result, exchanges...)
}

// written is a trial of any steps, with one call.
func written(id string, asked steps, result *history.Result, exchanges ...exchange) history.History {
	h := history.History{
		Trial: id, Attempt: 1, Tool: "tool", Scenario: id, Steps: asked, Route: testRoute, Fired: true, Exchanges: slices.Clone(exchanges),
		Answered: true, EndedBy: history.EndedByResult, Ended: time.Minute,
	}
	if result == nil {
		h.EndedBy = history.EndedByTimeout
	}
	return withCalls(h, history.Call{Token: "7", Result: result})
}

// withCalls replaces a trial's calls. Each is of the test's tool, and is made by the next of the trial's call steps.
func withCalls(h history.History, calls ...history.Call) history.History {
	h.Calls, h.Exchanges = slices.Clone(calls), slices.Clone(h.Exchanges)
	step := 0
	for i := range h.Calls {
		if next := slices.IndexFunc(h.Steps[step:], func(s history.Step) bool { return s.Call != "" }); next >= 0 {
			step += next + 1
		}
		h.Calls[i].Role, h.Calls[i].Tool, h.Calls[i].ID, h.Calls[i].Step = history.Subject, "tool", strconv.Itoa(i+1), step
	}
	h.AssignCalls()
	return h
}

// firstScenarioOf names a built-in scenario that a check reads.
func firstScenarioOf(id string) string {
	c, _ := ByID(id)
	for _, s := range scenario.All() {
		if c.Needs(s.Steps) {
			return s.ID
		}
	}
	return "500-everywhere"
}

// runOf has one tool, whose healthy run sent the given requests.
func runOf(safety history.Safety, healthy []exchange, trials ...history.History) *history.Run {
	h := trialOf(history.HealthyID, success, healthy...)
	return &history.Run{
		Server:   history.Server{Transport: "stdio", Capture: "sandbox"},
		Settings: history.Settings{CallTimeout: time.Minute, Thresholds: history.DefaultThresholds()},
		Tools: []history.Tool{{
			Name: "tool", Called: true, Reached: true, Succeeded: true, Healthy: &h,
			Routes: []history.RouteUse{{ID: testRoute, Safety: safety, Count: len(healthy), Commits: len(healthy)}},
		}},
		Histories: trials,
	}
}

// resultOf returns the check's result on the last trial that it judged, or its one result without a trial.
func resultOf(t *testing.T, id string, run *history.Run) Result {
	t.Helper()
	run.Settings.Filter.Only = []string{id}
	results := Judge(run)
	require.NotEmpty(t, results)
	last := results[len(results)-1]
	noteCoverage(last)
	return last
}

func verdictOf(t *testing.T, id string, run *history.Run) Verdict {
	t.Helper()
	return resultOf(t, id, run).Verdict
}
