package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestExpectations(t *testing.T) {
	type expect = history.Expectation
	resent := []exchange{request(0, replyLost), request(9)}
	signIn := request(1, at("POST", "login.test/token"), func(e *exchange) { e.TokenRequest = true })
	for _, tc := range []struct {
		name   string
		expect expect
		result *history.Result
		seen   []exchange
		want   Verdict
	}{
		{"all hold", expect{Result: "error", Text: "may have", Commits: history.Exactly(1)}, failure("It may have happened."), resent[:1], Pass},
		{"a success", expect{Result: "error"}, success, one, Fail},
		{"an error", expect{Result: "success"}, failure("no"), one, Fail},
		{"other words", expect{Text: "may have"}, failure("no"), one, Fail},
		{"a commit too many", expect{Commits: history.Exactly(1)}, success, resent, Fail},
		{"too few requests", expect{Requests: &history.Range{Min: 3}}, success, resent, Fail},
		{"a token request", expect{Requests: history.Exactly(1), Commits: history.Exactly(1)}, success, []exchange{signIn, request(5)}, Pass},
		{"no result", expect{Result: "error"}, nil, one, Fail},
		{"too few so far", expect{Requests: history.Exactly(2)}, nil, one, Inconclusive},
	} {
		h := written("mine", steps{{Call: "tool", Expect: &tc.expect}}, tc.result, tc.seen...)
		assert.Equal(t, tc.want, verdictOf(t, "scenario.expect", runOf(history.Mutates, one, h)), tc.name)
	}
}

func TestWhatWasNotTestedIsNoPass(t *testing.T) {
	expecting := history.Step{Call: "tool", Expect: &history.Expectation{Result: "success"}}
	unfired := written("mine", steps{expecting}, success, one...)
	unfired.Fired = false
	cutShort := written("mine", steps{expecting, expecting}, success, one...)
	for _, h := range []history.History{unfired, cutShort} {
		assert.Equal(t, Inconclusive, verdictOf(t, "scenario.expect", runOf(history.Mutates, one, h)))
	}
}

func TestRequestsAreCountedForTheirOwnCall(t *testing.T) {
	call := history.Step{Call: "tool", Expect: &history.Expectation{Requests: history.Exactly(1)}}
	h := written("mine", steps{call, call}, nil, request(0), request(100))
	for firstEnds, want := range map[time.Duration]Verdict{50 * ms: Pass, 150 * ms: Inconclusive} {
		h = withCalls(h, history.Call{Result: &history.Result{At: firstEnds}}, history.Call{Sent: 100 * ms, Result: success})
		assert.Equal(t, want, verdictOf(t, "scenario.expect", runOf(history.Mutates, one, h)))
	}
}
