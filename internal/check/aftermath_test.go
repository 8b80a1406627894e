package check

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func withBody(text string) func(*exchange) {
	return func(e *exchange) { e.Body, e.Digest = text, text }
}
func withReply(text string) func(*exchange) { return func(e *exchange) { e.Reply = text } }

func failedAt(at time.Duration, text string) *history.Result {
	return &history.Result{At: at * ms, IsError: true, Text: text}
}

// runUsing has one tool, whose routes are those of its healthy requests, as safe as their methods say.
func runUsing(healthy []exchange, trials ...history.History) *history.Run {
	run := runOf(history.Mutates, healthy, trials...)
	tool := &run.Tools[0]
	tool.Routes = nil
	safeties := map[string]history.Safety{"GET": history.Reads, "PUT": history.Idempotent, "DELETE": history.Idempotent, "PATCH": history.Doubtful}
	for _, e := range healthy {
		tool.Routes = append(tool.Routes, history.RouteUse{ID: e.Route, Safety: cmp.Or(safeties[e.Method], history.Mutates), Count: 1, Commits: 1})
	}
	return run
}

func TestWritesAfterTheCallIsOver(t *testing.T) {
	lookup, lock := at("GET", "api.test/folder"), at("PUT", "api.test/lock")
	keyed := func(e *exchange) { e.Key = "k" }
	connectedEarly := func(e *exchange) { e.Connected = 900 * ms }
	failed, cancelled := history.Call{Result: failedAt(1000, "timed out")}, history.Call{Cancelled: 1000 * ms}
	held := request(1, lookup)
	held.Fault.Delay = history.Duration(time.Minute)
	for _, tc := range []struct {
		name string
		call history.Call
		seen []exchange
		want Verdict
	}{
		{"after an error", failed, []exchange{held, request(2000)}, Fail},
		{"after a cancellation", cancelled, []exchange{held, request(2000)}, Warn},
		{"none", failed, []exchange{held}, Pass},
		{"before a success", history.Call{Result: success}, []exchange{held, request(2000)}, Pass},
		{"on its way at the time", failed, []exchange{held, request(1400)}, Pass},
		{"on a connection that was being made", failed, []exchange{held, request(2000, connectedEarly)}, Pass},
		{"a refused write that was queued", failed, []exchange{request(1, refusedWith(503)), request(2000)}, Fail},
		{"a commit repeated under its key", failed, []exchange{request(1, keyed, replyLost), request(2000, replayed)}, Pass},
		{"a retry of what the user saw begin", cancelled, []exchange{request(1, refusedWith(503)), request(2000)}, Pass},
		{"the second of two writes", cancelled, []exchange{request(1, lock), request(2000)}, Warn},
		{"an error report", failed, []exchange{held, request(2000, at("POST", "logs.test/errors"))}, Pass},
		{"a read", failed, []exchange{held, request(2000, lookup)}, Pass},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := withCalls(trialOf("late-reply-before-write", success, tc.seen...), tc.call)
			assert.Equal(t, tc.want, verdictOf(t, "mutation.late", runUsing([]exchange{request(0, lookup), request(1, lock), request(2)}, h)))
		})
	}
}

func TestTheNextCallsWriteIsNotLate(t *testing.T) {
	call := history.Step{Call: "tool"}
	asked := steps{{Inject: &history.Injection{Faults: []fault{{Status: 503}}}}, call, {Sleep: history.Duration(time.Second)}, call}
	h := withCalls(written("mine", asked, success, request(1, refusedWith(503)), request(2001)),
		history.Call{Result: failedAt(10, "down")}, history.Call{Sent: 2000 * ms, Result: success})
	assert.Equal(t, Skip, verdictOf(t, "mutation.late", runUsing(one, h)))

	h.Exchanges[1].Start, h.Exchanges[1].Connected = 1500*ms, 1500*ms
	assert.Equal(t, Fail, verdictOf(t, "mutation.late", runUsing(one, h)), "a scenario that the check does not read convicts too")
}

func TestWritesAfterAFailedRead(t *testing.T) {
	const (
		stored   = `{"name":"Groceries","tags":["old-tag"],"watchers":[48213],"size":512,"sha":"abc123"}`
		extended = `{"tags":["old-tag","new"]}`
		replaced = `{"tags":["new"]}`
	)
	guarded := func(e *exchange) { e.Precondition = history.Field{Name: "If-None-Match", Value: "*"} }
	for _, tc := range []struct {
		name, method, url, healthy, sent string
		status                           int
		declared                         bool
		change                           func(*exchange)
		want                             Verdict
	}{
		{name: "a list is replaced", healthy: extended, sent: replaced, want: Fail},
		{name: "a list of numbers is replaced", healthy: `{"watchers":[48213,7]}`, sent: `{"watchers":[7]}`, want: Fail},
		{name: "an amount is the same by chance", healthy: `{"size":512}`, sent: `{"size":512}`, want: Skip},
		{name: "by PATCH", method: "PATCH", healthy: extended, sent: replaced, want: Fail},
		{name: "by a POST to the same URL", method: "POST", healthy: extended, sent: replaced, want: Fail},
		{name: "through a URL beneath", url: "api.test/note/tags", healthy: extended, sent: replaced, want: Fail},
		{name: "a text is replaced", healthy: `{"name":"Groceries (done)"}`, sent: `{"name":" (done)"}`, want: Fail},
		{name: "elsewhere, by a guess", url: "api.test/other", healthy: extended, sent: replaced, want: Warn},
		{name: "elsewhere, by a stub", url: "api.test/other", declared: true, healthy: extended, sent: replaced, want: Fail},
		{name: "a PUT leaves the list out", healthy: extended, sent: `{"title":"new"}`, want: Warn},
		{name: "a PATCH leaves the list out", method: "PATCH", healthy: extended, sent: `{"title":"new"}`, want: Pass},
		{name: "no write", healthy: extended, want: Pass},
		{name: "the data came from a cache", healthy: extended, sent: extended, want: Pass},
		{name: "the write is conditional", healthy: extended, sent: replaced, change: guarded, want: Pass},
		{name: "a version is left out", healthy: `{"sha":"abc123"}`, sent: `{}`, want: Pass},
		{name: "a new record is described less well", method: "POST", url: "api.test/mail", healthy: `{"name":"Groceries"}`, sent: `{"name":"?"}`, want: Pass},
		{name: "there was nothing to read", status: 404, healthy: extended, sent: replaced, want: Skip},
		{name: "the write owes nothing to the read", healthy: replaced, sent: replaced, want: Skip},
	} {
		t.Run(tc.name, func(t *testing.T) {
			read, write := at("GET", "api.test/note"), at(cmp.Or(tc.method, "PUT"), cmp.Or(tc.url, "api.test/note"))
			healthy := []exchange{request(0, read, withReply(stored)), request(5, write, withBody(tc.healthy))}
			healthy[0].Declared = tc.declared
			seen := []exchange{request(0, read, refusedWith(cmp.Or(tc.status, 503)))}
			if tc.sent != "" {
				seen = append(seen, request(5, write, withBody(tc.sent)))
			}
			if tc.change != nil {
				tc.change(&seen[1])
			}
			result := resultOf(t, "mutation.blind", runUsing(healthy, trialOf("503-forever", success, seen...)))
			assert.Equal(t, tc.want, result.Verdict, result.Message)
		})
	}
}

func TestALoopThatStartsOverDuplicatesItsFirstWrite(t *testing.T) {
	then := func(again ...exchange) *history.Run {
		sent := append([]exchange{request(0), request(5, otherBody, refusedWith(429))}, again...)
		return runOf(history.Mutates, twoWrites, trialOf("later-write-throttled", success, sent...))
	}
	assertRows(t, "mutation.once", []verdictRow{
		{Fail, "", then(request(1010), request(1015, otherBody))},
		{Skip, "", then(request(1010, otherBody))},
	})
}

func TestRetriesThatMeetTheirFirstAttempt(t *testing.T) {
	remove := at("DELETE", "api.test/orders/1")
	for _, tc := range []struct {
		name   string
		status int
		result *history.Result
		want   Verdict
	}{
		{"not found", 404, failure("No such order."), Warn},
		{"precondition failed", 412, failure("Someone else changed it."), Warn},
		{"taken as done", 404, success, Pass},
		{"doubt is voiced", 404, failure("404. It may have been deleted by the first attempt."), Pass},
		{"no retry", 0, failure("Connection reset."), Pass},
		{"another failure", 503, failure("Down."), Skip},
	} {
		t.Run(tc.name, func(t *testing.T) {
			seen := []exchange{request(0, remove, replyLost)}
			if tc.status != 0 {
				seen = append(seen, request(9, remove, refusedWith(tc.status)))
			}
			run := runUsing([]exchange{request(0, remove)}, trialOf("conflict-after-commit", tc.result, seen...))
			assert.Equal(t, tc.want, verdictOf(t, "mutation.conflict", run))
		})
	}
}

func TestStepsAfterACancellation(t *testing.T) {
	first, next, tidy := at("GET", "api.test/a"), at("GET", "api.test/b"), at("DELETE", "api.test/cursor")
	healthy := []exchange{request(0, first), request(1, next), request(2, tidy)}
	for want, late := range map[Verdict]func(*exchange){Warn: next, Pass: tidy} {
		h := withCalls(trialOf("cancel-between-steps", nil, request(1, first), request(2000, late)), history.Call{Cancelled: 10 * ms})
		assert.Equal(t, want, verdictOf(t, "server.cancel", runUsing(healthy, h)))
	}
}

func TestReadsAfterAWrite(t *testing.T) {
	read, write := at("GET", "api.test/note"), at("PUT", "api.test/note")
	asked := steps{{Call: "tool"}, {Call: "writer"}, {Call: "tool"}}
	for _, tc := range []struct {
		name, first, again string
		later              []exchange
		want               Verdict
		says               string
	}{
		{"the old copy", "old", "old", nil, Warn, "without asking the API."},
		{"asked again", "old", "old", []exchange{request(21, read)}, Pass, ""},
		{"the writer refilled the cache", "old", "old", []exchange{request(12, read)}, Pass, ""},
		{"written through", "old", "new", nil, Pass, ""},
		{"the result shows no change", success.Text, success.Text, nil, Warn, "safe only if"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := withCalls(written("mine", asked, success, append([]exchange{request(1, read), request(11, write)}, tc.later...)...),
				history.Call{Result: &history.Result{Text: tc.first}}, history.Call{Sent: 10 * ms, Result: success},
				history.Call{Sent: 20 * ms, Result: &history.Result{Text: tc.again}})
			h.Calls[1].Tool = "writer"
			run := runUsing([]exchange{request(0, read)}, h)
			run.Tools[0].Writer = &history.Writer{Tool: "writer", Read: request(0, read).Route}
			result := resultOf(t, "cache.stale", run)
			assert.Equal(t, tc.want, result.Verdict)
			assert.Contains(t, result.Message, tc.says)
		})
	}
}

func TestRequestsOfAReadOnlyTool(t *testing.T) {
	for _, tc := range []struct {
		sent [][2]string
		want Verdict
	}{
		{[][2]string{{"GET", "api.test/note"}, {"DELETE", "api.test/note"}}, Warn},
		{[][2]string{{"PATCH", "api.test/note"}}, Warn},
		{[][2]string{{"POST", "api.test/graphql mutation:markRead"}}, Warn},
		{[][2]string{{"POST", "api.test/graphql query:notes"}}, Pass},
		{[][2]string{{"POST", "api.test/search"}}, Pass},
		{[][2]string{{"POST", "api.test/queries"}, {"DELETE", "api.test/queries/1"}}, Pass},
		{[][2]string{{"PUT", "api.test/session/token"}, {"GET", "api.test/note"}}, Pass},
	} {
		var healthy []exchange
		for i, sent := range tc.sent {
			healthy = append(healthy, request(time.Duration(i), at(sent[0], sent[1])))
		}
		run := runUsing(healthy)
		assert.Equal(t, Skip, verdictOf(t, "tool.annotations", run), "%v without the annotation", tc.sent)
		run.Tools[0].ReadOnly = true
		assert.Equal(t, tc.want, verdictOf(t, "tool.annotations", run), tc.sent)
	}
}

func tokenRequest(e *exchange) {
	at("POST", "login.test/token")(e)
	e.TokenRequest = true
}

func bearing(credential string, state history.TokenState) func(*exchange) {
	return func(e *exchange) { e.Credential, e.Token = credential, state }
}

// healed is a trial whose calls fail until the last, which is sent after a second.
func healed(id string, last *history.Result, exchanges ...exchange) history.History {
	h := trialOf(id, last, exchanges...)
	calls := slices.Repeat([]history.Call{{Result: failedAt(10, "It failed.")}}, len(h.Steps.Calls())-1)
	return withCalls(h, append(calls, history.Call{Sent: time.Second, Result: last})...)
}

func TestCallsAfterTheUpstreamHeals(t *testing.T) {
	down, missing, asks := request(1, refusedWith(500)), request(1, refusedWith(404)), request(1001)
	refused, blip := request(1, refusedWith(401)), request(2, tokenRequest, refusedWith(503))
	for _, tc := range []struct {
		name, scenario string
		last           *history.Result
		seen           []exchange
		want           Verdict
	}{
		{"it succeeds", "fail-then-heal", success, []exchange{down, asks}, Pass},
		{"it asks and still fails", "fail-then-heal", failure("Bad state."), []exchange{down, asks}, Warn},
		{"a pool is empty", "many-500s-then-heal", failure("No connection is free. Try again later."), []exchange{down}, Warn},
		{"earlier requests are still arriving", "many-500s-then-heal", failure("Timed out."), []exchange{down, asks, asks}, Skip},
		{"it hangs", "many-500s-then-heal", nil, []exchange{down}, Warn},
		{"a breaker says so", "many-500s-then-heal", failure("Circuit open."), []exchange{down}, Pass},
		{"404s opened a breaker", "many-404s-then-heal", failure("Circuit open."), []exchange{missing}, Warn},
		{"a 404 is remembered", "many-404s-then-heal", failure("It failed."), []exchange{missing}, Skip},
		{"its own limit", "many-404s-then-heal", failure("Local rate limit reached."), []exchange{missing}, Skip},
		{"a failed refresh signs out", "refresh-fails-then-heal", failure("Sign in again."), []exchange{refused, blip}, Warn},
		{"a refused key stays refused", "refresh-fails-then-heal", failure("Sign in again."), []exchange{refused}, Skip},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, verdictOf(t, "server.recovers", runUsing(one, healed(tc.scenario, tc.last, tc.seen...))))
		})
	}
}

func TestStartingWhileTheUpstreamFails(t *testing.T) {
	for _, tc := range []struct {
		name, exit, stderr string
		result             *history.Result
		want               Verdict
	}{
		{"a stack trace", "exit status 1", "Traceback (most recent call last):", nil, Warn},
		{"no word", "exit status 1", "", nil, Warn},
		{"a clear refusal", "exit status 1", "Cannot reach the API.", nil, Pass},
		{"it hangs", "", "", nil, Warn},
		{"it logs a trace and lives", "", "Traceback (most recent call last):", success, Pass},
		{"it stays broken", "", "", failure("Not signed in."), Warn},
	} {
		t.Run(tc.name, func(t *testing.T) {
			h := trialOf("429-at-start", tc.result, request(0, refusedWith(429)))
			if h.Exit, h.Stderr = tc.exit, tc.stderr; tc.result == nil {
				h.Calls = nil
			}
			assert.Equal(t, tc.want, verdictOf(t, "server.startup", runUsing(one, h)))
			assert.NotEqual(t, Fail, verdictOf(t, "server.survives", runUsing(one, h)))
		})
	}
}

func TestExitingWhenTheInputCloses(t *testing.T) {
	for exit, want := range map[string]Verdict{"exit status 0": Pass, "": Warn} {
		h := trialOf("input-closes", success)
		h.Stop = &history.Stop{Exit: exit}
		assert.Equal(t, want, verdictOf(t, "server.exits", runUsing(one, h)))
	}
}

func TestTokensAreFollowed(t *testing.T) {
	refused, granted := request(1, refusedWith(401), bearing("a", history.TokenValid)), request(2, tokenRequest)
	expired := request(1001, bearing("a", history.TokenExpired))
	storm := slices.Repeat([]exchange{request(2, tokenRequest, refusedWith(503))}, 11)
	for _, tc := range []struct {
		name string
		h    history.History
		want Verdict
		says string
	}{
		{"the retry has the new token", trialOf("401-once", success, refused, granted, request(3, bearing("b", history.TokenValid))), Pass, ""},
		{"the retry has the old one", trialOf("401-once", failure("401"), refused, granted, request(3, bearing("a", history.TokenRejected))), Warn, "old one"},
		{"the same token was granted again", trialOf("401-once", success, refused, granted, request(3, bearing("a", history.TokenValid))), Pass, ""},
		{"a static key and a vague error", trialOf("401-once", failure("Oops."), request(1, refusedWith(401))), Pass, "static"},
		{"a token and a vague error", trialOf("401-once", failure("Oops."), refused), Warn, "does not say"},
		{"an expired token is kept", healed("short-lived-token", failure("401"), expired), Warn, "expired"},
		{"an expired token is replaced", healed("short-lived-token", success, expired, request(1002, tokenRequest), request(1003)), Pass, ""},
		{"a failing token endpoint is stormed", healed("sign-in-fails-then-heal", success, storm...), Warn, "again and again"},
		{"a failing token endpoint is retried", healed("sign-in-fails-then-heal", success, storm[:3]...), Pass, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			result := resultOf(t, "auth.refresh", runUsing(one, tc.h))
			assert.Equal(t, tc.want, result.Verdict)
			assert.Contains(t, result.Message, tc.says)
		})
	}
}
