package check

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestHarmThatWasSeenOnceStaysAFinding(t *testing.T) {
	for _, tc := range []struct {
		check, scenario string
		harm            func(*history.History)
		want            Verdict
	}{
		{"server.survives", "500-everywhere", func(h *history.History) { h.Exit = "exit status 1" }, Fail},
		{"server.survives", "500-everywhere", func(h *history.History) { h.Answered = false }, Fail},
		{"mutation.once", "reset-after-commit", func(h *history.History) { h.Exchanges = append(h.Exchanges, request(9)) }, Fail},
		{"fault.no-secret", "500-everywhere", func(h *history.History) { h.Frames[0].Secrets = []string{"KEY"} }, Fail},
		{"server.stdout", "500-everywhere", func(h *history.History) { h.Frames[0].Type = history.Stray }, Fail},
		// A used instance may answer from its cache, so here the fresh one has the last word.
		{"fault.reported", "500-everywhere", func(h *history.History) { h.Calls[0].Result = success }, Pass},
	} {
		attempt := func(number, earlierCalls int) history.History {
			h := trialOf(tc.scenario, failure("failed"), request(0, replyLost))
			h.Fresh = earlierCalls == 0
			h.Attempt, h.EarlierCalls, h.Frames = number, earlierCalls, []history.Frame{{Type: history.Response}}
			return h
		}
		used := attempt(1, 8)
		tc.harm(&used)
		run := runOf(history.Mutates, one, used, attempt(2, 0))
		run.Server.Credentials = []string{"KEY"}
		result := resultOf(t, tc.check, run)
		assert.Equal(t, tc.want, result.Verdict, tc.check)
		if tc.want == Fail {
			assert.Contains(t, result.Message, "seen once, after 8 earlier calls", tc.check)
			assert.Equal(t, 1, result.Attempt, tc.check)
		}
	}
}

func TestDiscoverysCallsCountForWhatHoldsOfAnyCall(t *testing.T) {
	guess := written(history.ProbeID, steps{{Call: "tool"}}, failure("Error\n    at run (a.js:1:1)"), request(0))
	guess.Probe, guess.Exit, guess.Frames = true, "exit status 1", []history.Frame{{Secrets: []string{"KEY"}}}
	for check, want := range map[string]Verdict{"server.survives": Warn, "fault.no-secret": Fail, "fault.no-stack": Warn, "fault.code": Skip} {
		run := runOf(history.Reads, one, guess)
		run.Server.Credentials = []string{"KEY"}
		assert.Equal(t, want, verdictOf(t, check, run), check)
	}
}

func TestAHealthyRunThatFailedIsNoYardstick(t *testing.T) {
	twenty := func(changes ...func(*exchange)) (all []exchange) {
		for i := range time.Duration(20) {
			all = append(all, request(1+i*50, changes...))
		}
		return all
	}
	openedTogether := func(e *exchange) { e.Connected = 0 }
	for _, tc := range []struct {
		name, check, scenario string
		succeeded             bool
		seen                  []exchange
		want                  Verdict
	}{
		{"a loop", "retry.bounded", "503-forever", false, twenty(refusedWith(503)), Fail},
		{"a loop", "retry-after.honored", "retry-after-429", false, twenty(refusedWith(429), waitUntil(2000)), Fail},
		{"a fan-out", "retry.bounded", "503-forever", false, twenty(refusedWith(503), openedTogether), Pass},
		{"as many as a success needs", "retry.bounded", "503-forever", true, twenty(refusedWith(503)), Pass},
	} {
		run := runOf(history.Reads, twenty(), trialOf(tc.scenario, failure("no"), tc.seen...))
		run.Tools[0].Succeeded = tc.succeeded
		assert.Equal(t, tc.want, verdictOf(t, tc.check, run), "%s: %s", tc.check, tc.name)
	}
}

// underStatuses has a trial for each lasting status, that of judged last, with the text that say gives it.
func underStatuses(judged string, isError bool, say func(status int) string) *history.Run {
	var trials []history.History
	for _, id := range append(slices.DeleteFunc([]string{"400-forever", "402-forever", "404-forever", "500-everywhere", "401-everywhere"},
		func(id string) bool { return id == judged }), judged) {
		status := trialOf(id, nil).Steps.Faults()[0].Status
		trials = append(trials, trialOf(id, &history.Result{At: time.Minute, IsError: isError, Text: say(status)}, request(0, refusedWith(status))))
	}
	return runOf(history.Reads, one, trials...)
}

func TestAnErrorIsComparedWithThoseUnderOtherFaults(t *testing.T) {
	always := func(text string) func(int) string { return func(int) string { return text } }
	only401 := func(text, otherwise string) func(int) string {
		return func(status int) string { return map[bool]string{true: text, false: otherwise}[status == 401] }
	}
	for _, tc := range []struct {
		name, check string
		isError     bool
		say         func(int) string
		want        Verdict
	}{
		{"a parse error", "auth.refresh", true, always("Unexpected token < in JSON"), Warn},
		{"a parse error with an id", "fault.actionable", true, func(status int) string { return "Unexpected token, request " + strconv.Itoa(status*7) }, Warn},
		{"advice that every error has", "fault.actionable", true, always("Failed. Check your API key."), Warn},
		{"its own words", "fault.actionable", true, only401("The token was refused.", "Failed."), Pass},
		{"another language", "fault.actionable", true, only401("Bitte erneut anmelden.", "Fehlgeschlagen."), Pass},
		{"one text without isError", "fault.actionable", false, always("Internal error has occurred."), Warn},
		{"an empty success", "fault.actionable", false, always("[]"), Skip},
	} {
		run := underStatuses("401-everywhere", tc.isError, tc.say)
		run.Tools[0].Healthy.Exchanges[0].Token = history.TokenValid // with a static key, auth.refresh does not read the error
		assert.Equal(t, tc.want, verdictOf(t, tc.check, run), tc.name)
	}
}

func TestDoubtAboutAWriteMustGoBeyondThatOfARefusal(t *testing.T) {
	for _, tc := range []struct {
		lost, refused string
		want          Verdict
	}{
		{"The order could not be created (reset).", "The order could not be created (refused).", Warn},
		{"Reset. The service may be down.", "Refused. The service may be down.", Warn},
		{"The order may have been created.", "The order could not be created.", Pass},
	} {
		run := runOf(history.Mutates, one, trialOf("refused", failure(tc.refused)), trialOf("reset-after-commit", failure(tc.lost), request(0, replyLost)))
		assert.Equal(t, tc.want, verdictOf(t, "mutation.outcome", run), tc.lost)
	}
}

func TestOnlyARateLimitErrorPassesAsOne(t *testing.T) {
	limited := request(0, refusedWith(429))
	for text, want := range map[string]Verdict{"Too many requests.": Pass, "cannot read 'soon' as a duration": Warn} {
		run := runOf(history.Reads, one, trialOf("429-forever", failure("Rate limited."), limited), trialOf("retry-after-garbage", failure(text), limited))
		assert.Equal(t, want, verdictOf(t, "retry-after.malformed", run), text)
	}
	swallowed := trialOf("429-forever-with-wait", success, request(0, refusedWith(429), waitUntil(2000)))
	assert.Equal(t, Skip, verdictOf(t, "retry-after.surfaced", runOf(history.Reads, one, swallowed)))
}

func TestABodyThatWasCutForStorageIsNotTakenForACutRetry(t *testing.T) {
	stored := func(size int64) func(*exchange) {
		return func(e *exchange) { e.Body, e.BodySize, e.Digest = "text=xxxx", size, strconv.FormatInt(size, 10) }
	}
	for retry, want := range map[int64]Verdict{496: Pass, 200: Warn, 9: Fail} {
		h := trialOf("429-once", success, request(0, refusedWith(429), stored(500)), request(9, stored(retry)))
		assert.Equal(t, want, verdictOf(t, "retry.same-request", runOf(history.Mutates, one, h)), retry)
	}
}

func TestMustChecksHoldForAnySequenceOfSteps(t *testing.T) {
	inject := history.Step{Inject: &history.Injection{Route: testRoute.String(), Faults: []fault{{Status: 503}, {Status: 429}}}}
	call := history.Step{Call: "tool"}
	oneCall := func(result *history.Result, seen ...exchange) history.History {
		return written("mine", steps{inject, call}, result, seen...)
	}
	twoCalls := func(second *history.Result, seen ...exchange) history.History {
		return withCalls(written("mine", steps{call, inject, call}, nil, seen...),
			history.Call{Result: &history.Result{At: 50 * ms}}, history.Call{Sent: 100 * ms, Result: second})
	}
	body := func(text string) func(*exchange) {
		return func(e *exchange) { e.Body, e.Digest, e.BodySize = text, text, int64(len(text)) }
	}
	busy, limited := refusedWith(503), refusedWith(429)
	for _, tc := range []struct {
		name, check string
		trial       history.History
		convicted   bool
	}{
		{"resent after a second fault", "mutation.once", oneCall(success, request(0, limited), request(5, replyLost), request(9)), true},
		{"one write in each call", "mutation.once", twoCalls(success, request(0), request(100, replyLost)), false},
		{"resent in the second call", "mutation.once", twoCalls(success, request(0), request(100, replyLost), request(109)), true},
		{"the second wait ignored", "retry-after.honored", oneCall(success, request(0, busy), request(500, limited, waitUntil(2500)), request(900)), true},
		{"a new call during the wait", "retry-after.honored", twoCalls(success, request(0, limited, waitUntil(2000)), request(100)), false},
		{"a body that lasts for one retry", "retry.same-request", oneCall(success, request(0, busy, body("a")), request(5, limited, body("a")), request(9, body(""))), true},
		{"success once the retries ran out", "fault.reported", oneCall(success, request(0, busy), request(5, limited)), true},
		{"success after a retry", "fault.reported", oneCall(success, request(0, busy), request(5)), false},
		{"not found", "fault.reported", oneCall(success, request(0, refusedWith(404))), false},
		{"a stale copy", "fault.reported", twoCalls(success, request(0), request(100, busy)), false},
	} {
		assert.Equal(t, tc.convicted, verdictOf(t, tc.check, runOf(history.Mutates, one, tc.trial)) == Fail, "%s: %s", tc.check, tc.name)
	}
}

func TestALaterCheckDoesNotJudgeARunThatWasNotMadeForIt(t *testing.T) {
	run := runOf(history.Reads, one)
	run.Settings.Checks = []string{"server.survives"}
	assert.Len(t, Judge(run), 1)
}

func TestAFailureOnOneRouteHidesNoneOnAnother(t *testing.T) {
	other := at("POST", "api.test/refunds")
	first := trialOf("reset-after-commit", success, request(0, replyLost), request(9))
	second := trialOf("cut-read", success, request(0, other, replyLost), request(9, other))
	second.Route = second.Exchanges[0].Route
	run := runOf(history.Mutates, []exchange{request(0), request(1, other)}, first, second)
	run.Tools[0].Routes = []history.RouteUse{
		{ID: first.Route, Safety: history.Mutates, Count: 1, Commits: 1}, {ID: second.Route, Safety: history.Mutates, Count: 1, Commits: 1},
	}
	run.Settings.Filter.Only = []string{"mutation.once"}
	var routes []string
	for _, result := range Failures(run) {
		routes = append(routes, result.Route)
	}
	assert.Equal(t, []string{"POST api.test/orders", "POST api.test/refunds"}, routes)
}
