package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func behindOAuth(run *history.Run) *history.Run {
	run.Server.Transport, run.Tools[0].Healthy.SignIn = "http", history.SignInAtHandshake
	return run
}

func TestCaller(t *testing.T) {
	refused, ran := history.Call{Status: 401, Failure: "HTTP 401"}, history.Call{Result: success}
	tokens := func(when history.SignIn, calls ...history.Call) *history.Run {
		h := withCalls(trialOf("bad-caller-tokens", nil), calls...)
		h.SignIn, h.EndedBy = when, history.EndedByResult
		return behindOAuth(readRun(h))
	}
	lapsing := func(end history.Ending, calls ...history.Call) *history.Run {
		h := withCalls(trialOf("caller-token-expires", nil), calls...)
		h.SignIn, h.EndedBy = history.SignInAtHandshake, end
		return behindOAuth(readRun(h))
	}
	const always, lazily = history.SignInAtHandshake, history.SignInAtCall
	carries := func(e *exchange) { e.CallerToken = true }
	trades := func(e *exchange) { e.CallerToken, e.TokenRequest = true, true }
	outage := trialOf("refused-at-start", success, request(0))
	outage.RefusedValidToken = true
	assertRows(t, "auth.caller", []verdictRow{
		{Pass, "each bad token", tokens(always, refused, refused, refused, refused, refused, refused)},
		{Fail, "unsigned", tokens(always, refused, refused, refused, refused, ran, refused)},
		{Fail, "does not have", tokens(always, refused, refused, refused, refused, refused, ran)},
		{Pass, "each bad token", lapsing(history.EndedByResult, refused, ran, refused)},
		{Fail, "has expired since", lapsing(history.EndedByResult, refused, ran, ran)},
		{Skip, "about to expire", lapsing(history.EndedByResult, refused, refused, refused)},
		{Skip, "shut down", lapsing(history.EndedSettled, refused, ran)},
		{Fail, "passed the caller's token", behindOAuth(readRun(trialOf("403-forever", success, request(0, refusedWith(403)), request(9, carries))))},
		{Fail, "no token", tokens(always, ran, refused, refused, refused)},
		{Fail, "expired", tokens(lazily, refused, ran, refused, refused)},
		{Fail, "another audience", tokens(always, refused, refused, ran, refused)},
		{Fail, "signature", tokens(always, refused, refused, refused, ran)},
		{Skip, "public", tokens(lazily, ran, ran, ran, ran)},
		{Warn, "not with 401", tokens(always, refused, history.Call{Status: 500}, refused, refused)},
		{Inconclusive, "neither", tokens(always, refused, history.Call{})},
		{Warn, "issuer", behindOAuth(readRun(outage))},
		{Fail, "passed the caller's token", behindOAuth(runOf(history.Reads, []exchange{request(0, carries)}))},
		{Skip, "No trial", behindOAuth(runOf(history.Reads, []exchange{request(0, trades)}))},
		{Skip, "no OAuth token", readRun()},
	})
}

func TestPerUserNeedsNoConfigWhereRequestsShowTheCaller(t *testing.T) {
	shared := func(first, other func(*exchange)) *history.Run {
		h := trialOf("two-users", success, request(100, first), request(2100, other))
		return behindOAuth(readRun(inTurn(h, success, success, success)))
	}
	with := func(key string) func(*exchange) { return func(e *exchange) { e.Secrets = []string{key} } }
	names := func(e *exchange) { e.Callers = []int{1} }
	assertRows(t, "cache.per-user", []verdictRow{
		{Fail, "first one's data", shared(names, names)},
		{Fail, "first one's data", shared(with("first"), with("second"))},
		{Warn, "Set per_user", shared(with("server"), with("server"))},
	})
}

// together is a call alone with the mark 12000, and then two at once with 12001 and 12002.
func together(results [3]string, exchanges ...exchange) history.History {
	var calls []history.Call
	for i, text := range results {
		call := history.Call{Mark: "1200" + string(rune('0'+i)), Sent: min(time.Duration(i), 1) * time.Second}
		if text != "" {
			call.Result = &history.Result{At: call.Sent + 500*ms, Text: text}
		}
		calls = append(calls, call)
	}
	return withCalls(trialOf("overlapping-calls", success, exchanges...), calls...)
}

func marked(marks ...string) func(*exchange) {
	return func(e *exchange) { e.Marks, e.ReplyMarks = marks, marks }
}

func TestParallel(t *testing.T) {
	const alone, a, b = "12000", "12001", "12002"
	own := [3]string{"sample" + alone, "sample" + a, "sample" + b}
	each := []exchange{request(0, marked(alone)), request(1000, marked(a)), request(1001, marked(b))}
	sharedList := request(1002, func(e *exchange) { e.ReplyMarks = []string{a, b} })
	run := func(results [3]string, exchanges ...exchange) *history.Run {
		return readRun(together(results, exchanges...))
	}
	repeated := together(own, each...)
	repeated.Frames = []history.Frame{{Type: history.Response, Repeat: true}}
	failing := func(call int, text string) *history.Run {
		h := together(own, each...)
		h.Calls[call].Result = failure(text)
		return readRun(h)
	}
	assertRows(t, "server.parallel", []verdictRow{
		{Warn, "failed while others ran", failing(2, "The client has been closed")},
		{Skip, "own rate limit", failing(2, "Rate limit exceeded")},
		{Inconclusive, "even alone", failing(0, "No such note")},
		{Warn, "an earlier one", run([3]string{own[0], own[0], own[0]}, each...)},
		{Pass, "own data", run(own, each...)},
		{Fail, "returned the data", run([3]string{own[0], own[2], own[2]}, each...)},
		{Fail, "sent the data", run([3]string{"ok", "ok", "ok"}, each[0], request(1000, marked(b)), each[2])},
		{Fail, "no response", run([3]string{own[0], "", own[2]}, each...)},
		{Fail, "two responses", readRun(repeated)},
		{Pass, "own data", run([3]string{own[0], "took " + b + " ms", own[2]}, each...)},
		{Pass, "earlier calls", run([3]string{own[0], strings.Join(own[:], " "), own[2]}, each...)},
		{Pass, "own data", run([3]string{own[0], own[1] + " " + own[2], own[2]}, append(slices.Clone(each), sharedList)...)},
		{Pass, "own data", run([3]string{own[0], own[1] + " " + own[2], own[2]}, each[0], request(1000, marked(a, b)))},
		{Inconclusive, "whose data", run([3]string{"ok", "ok", "ok"}, request(0), request(1000), request(1001))},
	})
}

func TestNoOverlappingWriteIsDropped(t *testing.T) {
	const alone, a, b = "12000", "12001", "12002"
	run := func(safety history.Safety, last string, marks ...string) *history.Run {
		return runOf(safety, one, together([3]string{"Saved.", "Saved.", last}, request(0, marked(alone)), request(1000, marked(marks...))))
	}
	assertRows(t, "server.parallel", []verdictRow{
		{Fail, "never sent", run(history.Mutates, "Saved.", a)},
		{Warn, "replaces the one before", run(history.Idempotent, "Saved.", a)},
		{Pass, "own data", run(history.Mutates, "Saved.", a, b)},
		{Pass, "own data", run(history.Mutates, "Another save is under way.", a)},
	})
}

func TestMarkedCallsAreJudgedOneByOne(t *testing.T) {
	requests := func(exchanges ...exchange) (counts []int) {
		h := together([3]string{"ok", "ok", "ok"}, exchanges...)
		for _, part := range h.ByCall() {
			counts = append(counts, len(part.Exchanges))
		}
		return counts
	}
	first, second := marked("12001"), marked("12002")
	assert.Equal(t, []int{0, 2, 1}, requests(request(1000, first), request(1001, second), request(1002, first)))
	assert.Equal(t, []int{0, 3}, requests(request(1000, first), request(1001, second), request(1002)))
}

func TestReplySize(t *testing.T) {
	giving := func(result history.Result) *history.Run {
		large := func(e *exchange) { e.Fault = fault{Break: history.Large} }
		return readRun(trialOf("large-reply", &result, request(0, large)))
	}
	whole := history.Result{Size: 5_800_000}
	writing := func(tool *history.Tool) { tool.Routes[0].Safety = history.Mutates }
	stubbed := func(tool *history.Tool) { tool.Healthy.Exchanges[0].Declared = true }
	assertRows(t, "reply.size", []verdictRow{
		{Pass, "small", giving(history.Result{})},
		{Pass, "only a part", giving(history.Result{Size: maxResultBytes})},
		{Warn, "5.8 MB", giving(whole)},
		{Pass, "too large", giving(*failure("The reply is too large. Ask for fewer rows."))},
		{Warn, "does not say why", giving(*failure("Unexpected end of JSON input"))},
		{Warn, "5.8 MB", toolThat(func(tool *history.Tool) { tool.Routes[0].Safety = history.Doubtful }, giving(whole))},
		{Skip, "one record", toolThat(writing, giving(whole))},
		{Warn, "5.8 MB", toolThat(stubbed, toolThat(writing, giving(whole)))},
	})
}

func TestRedirects(t *testing.T) {
	withBody := func(e *exchange) { e.BodySize = 100 }
	moved := request(0, refusedWith(307), withBody)
	to := func(method, host string, changes ...func(*exchange)) exchange {
		return request(5, append(changes, at(method, host+"/orders?"+history.RedirectField+"=1"))...)
	}
	same := func(result *history.Result, next ...exchange) *history.Run {
		return readRun(trialOf("307-same-host", result, append([]exchange{moved}, next...)...))
	}
	fromMCP := same(failure("HTTP 307"))
	fromMCP.Histories[0].Exchanges[0].Route.Operation = "tools/call"
	assertRows(t, "reply.redirect", []verdictRow{
		{Pass, "followed", same(success, to("POST", "api.test", withBody))},
		{Skip, "temporary", same(failure("HTTP 307"))},
		{Warn, "the call failed", readRun(trialOf("308-same-host", failure("HTTP 308"), request(0, refusedWith(308))))},
		{Warn, "the call failed", fromMCP},
		{Warn, "reported success", same(success)},
		{Skip, "another host", same(success, request(5, at("POST", "mirror.test/orders")))},
		{Warn, "old address", same(success, request(5))},
		{Warn, "with GET", same(success, to("GET", "api.test"))},
		{Warn, "without the request's body", same(success, to("POST", "api.test"))},
	})
	away := func(carried string) *history.Run {
		h := trialOf("307-other-host", success, moved,
			to("POST", history.OtherHost, func(e *exchange) { e.Secrets = []string{carried} }))
		h.Frames = []history.Frame{{Type: history.Response}}
		run := readRun(h)
		run.Server.Credentials = []string{"API_KEY"}
		return run
	}
	assertRows(t, "fault.no-secret", []verdictRow{{Fail, "followed a redirect", away("API_KEY")},
		{Pass, "", away("PROJECT_KEY")}})
}

func TestTokensThatEnd(t *testing.T) {
	token := func(state history.TokenState) func(*exchange) { return func(e *exchange) { e.Token = state } }
	grant := func(e *exchange) { e.TokenRequest, e.Replied = true, e.Start+200*ms }
	byRefresh := func(e *exchange) { e.TokenRequest, e.RefreshGrant = true, true }
	denied := failure("401")
	revoked := func(last *history.Result, exchanges ...exchange) *history.Run {
		return readRun(inTurn(trialOf("token-revoked", nil, exchanges...), success, denied, last))
	}
	expired := inTurn(trialOf("token-already-expired", nil, request(1100, token(history.TokenExpired))), denied, denied)
	atExpiry := func(exchanges ...exchange) *history.Run {
		h := trialOf("parallel-at-expiry", nil, append([]exchange{request(100, grant)}, exchanges...)...)
		at := history.Call{Sent: 3 * time.Second, Result: success}
		return readRun(withCalls(h, history.Call{Result: &history.Result{At: time.Second}}, at, at, at))
	}
	signedInTwiceAtStart := atExpiry(request(101, grant), request(3000, grant), request(3001, grant))
	signedInTwiceAtStart.Histories[0].Calls[0].Sent = 500 * ms
	assertRows(t, "auth.refresh", []verdictRow{
		{Pass, "signed in again", revoked(success, request(2100, token(history.TokenValid)))},
		{Warn, "revoked", revoked(denied, request(2100, token(history.TokenRejected)))},
		{Skip, "a user's", revoked(denied, request(0, byRefresh), request(2100, token(history.TokenRejected)))},
		{Warn, "had expired", readRun(expired)},
		{Pass, "shared one", atExpiry(request(3000, grant))},
		{Warn, "each refreshed", atExpiry(request(3000, grant), request(3001, grant))},
		{Warn, "each refreshed", atExpiry(request(3000, grant), request(3300, grant))},
		{Pass, "shared one", signedInTwiceAtStart},
		{Warn, "only once", atExpiry(request(3000, grant, refusedWith(400)))},
	})
}
