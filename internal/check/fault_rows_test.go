package check

import (
	"testing"

	"github.com/mcpconform/conform/internal/history"
)

func TestAnErrorThatComesWithNoFaultTooIsNotJudged(t *testing.T) {
	refusal := failure("Invalid URL")
	run := runOf(history.Reads, one, trialOf("429-forever", refusal, request(1, refusedWith(429))))
	assertRows(t, "fault.actionable", []verdictRow{{Warn, "does not name", run}})
	run.Tools[0].Succeeded, run.Tools[0].Healthy.Calls[0].Result = false, refusal
	assertRows(t, "fault.actionable", []verdictRow{{Inconclusive, "", run}})
}

func TestAFailureIsReportedAsOne(t *testing.T) {
	under := func(scenario string, status int, result *history.Result) *history.Run {
		return readRun(trialOf(scenario, result, request(0, refusedWith(status))))
	}
	withFallback := func(tool *history.Tool) { tool.Fallback = true }
	assertRows(t, "fault.reported", []verdictRow{
		{Pass, "reported an error", under("500-everywhere", 500, failure("500"))},
		{Fail, "no isError", under("500-everywhere", 500, success)},
		{Skip, "fallback", toolThat(withFallback, under("500-everywhere", 500, success))},
		{Warn, "the call then hung", under("500-everywhere", 500, nil)},
		{Inconclusive, "no result", readRun(trialOf("500-everywhere", nil, request(0, refusedWith(500)), request(9000, refusedWith(500))))},
	})
	assertRows(t, "fault.is-error", []verdictRow{
		{Pass, "isError", under("500-everywhere", 500, failure("500"))},
		{Warn, "-32603", under("500-everywhere", 500, &history.Result{RPCError: true, RPCCode: -32603})},
		{Skip, "no error", under("500-everywhere", 500, success)},
	})
	const page, forwarded = `{"id":"a"}`, `api.test/orders?page=https%3A%2F%2Fsite.test%2Fa`
	fetching := func(id, target, result string, changes ...func(*exchange)) *history.Run {
		return toolThat(func(tool *history.Tool) {
			call, sent := &tool.Healthy.Calls[0], request(0, changes...)
			call.Arguments, call.Result = []byte(`{"url":"https://site.test/a"}`), &history.Result{Text: result}
			sent.URL, sent.Reply = target, page
			tool.Healthy.Exchanges = []exchange{sent}
		}, under(id, 200, success))
	}
	assertRows(t, "fault.in-body", []verdictRow{
		{Pass, "reported an error", under("html-200", 200, failure("Not JSON"))},
		{Warn, "an HTML error page", under("html-200", 200, success)},
		{Skip, "a file may hold anything", toolThat(func(tool *history.Tool) { tool.Healthy.Calls[0].Result = &history.Result{} }, under("html-200", 200, success))},
		{Warn, "an error in the body", under("not-ok-200", 200, success)},
		{Skip, "a page may hold anything", fetching("html-200", "site.test/a", "Its id is a")},
		{Skip, "a page may hold anything", fetching("html-200", forwarded, page)},
		{Warn, "an HTML error page", fetching("html-200", forwarded, "Its id is a")},
		{Warn, "an HTML error page", fetching("html-200", forwarded, page, func(e *exchange) { e.Declared = true })},
		{Warn, "an HTML error page", fetching("html-200", "api.test/orders", page)},
		{Warn, "an error in the body", fetching("not-ok-200", forwarded, page)},
	})
	assertRows(t, "fault.size", []verdictRow{
		{Pass, "small", under("big-error-page", 502, &history.Result{IsError: true, Size: 8000})},
		{Warn, "100 KB", under("big-error-page", 502, &history.Result{IsError: true, Size: 100 << 10})},
	})

	secondPageFails := func(result *history.Result) *history.Run {
		return runOf(history.Reads, twoWrites, trialOf("later-step-fails", result, request(0), request(5, otherBody, refusedWith(500))))
	}
	assertRows(t, "fault.partial", []verdictRow{
		{Pass, "reported an error", secondPageFails(failure("500"))},
		{Pass, "something is missing", secondPageFails(&history.Result{Text: "This list is incomplete"})},
		{Warn, "without saying", secondPageFails(success)},
		{Skip, "next_page", readRun()},
	})
}

func TestOnlyACredentialIsALeak(t *testing.T) {
	leaked := func(logged []string, sent ...string) *history.Run {
		h := trialOf("500-everywhere", failure("500"), request(0, refusedWith(500)))
		h.Frames, h.StderrSecrets = []history.Frame{{Secrets: sent}}, logged
		run := readRun(h)
		run.Server.Credentials, run.Server.PlainWords = []string{"PASSWORD", "TOKEN"}, []string{"PASSWORD"}
		return run
	}
	assertRows(t, "fault.no-secret", []verdictRow{
		{Fail, "TOKEN", leaked(nil, "TOKEN")},
		{Fail, "TOKEN", leaked(nil, "PASSWORD", "TOKEN")},
		{Warn, "ordinary text", leaked(nil, "PASSWORD")},
		{Warn, "stderr", leaked([]string{"TOKEN"})},
		{Pass, "No credential", leaked([]string{"PROJECT_KEY"}, "PROJECT_KEY")}, // it was only masked
		{Skip, "no credential", readRun()},
	})
}

func TestAMisspelledErrorFlagIsNamed(t *testing.T) {
	answered := func(raw string) *history.Run {
		h := trialOf("500-everywhere", success, request(0, refusedWith(500)))
		h.Frames = []history.Frame{{Type: history.Response, ID: "1", Raw: raw}}
		return readRun(h)
	}
	assertRows(t, "fault.reported", []verdictRow{
		{Fail, "Rename that field", answered(`{"result":{"content":[],"is_error":true}}`)},
		{Fail, "has no isError", answered(`{"result":{"content":[{"text":"{\"is_error\":true}"}]}}`)},
	})
}
