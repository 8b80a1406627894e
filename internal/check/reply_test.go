package check

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func said(text string) *history.Result {
	return &history.Result{At: time.Minute, Text: text, Size: len(text)}
}

func spoiledBy(b history.Break) func(*exchange) { return func(e *exchange) { e.Fault.Break = b } }

func TestVerdictsOnSpoiledReplies(t *testing.T) {
	const whole = "Today: sunny morning, heavy storm"
	replied := func(e *exchange) { e.Reply = `{"early":"sunny morning","late":"heavy storm"}` }
	streamed := func(e *exchange) { e.Stream = true }
	cut, early := request(0, spoiledBy(history.Cut)), request(0, spoiledBy(history.EarlyEnd), streamed)
	split := request(0, spoiledBy(history.Split))
	for _, tc := range []struct {
		name, check, scenario string
		result                *history.Result
		seen                  []exchange
		want                  Verdict
	}{
		{"an error", "reply.complete", "cut-read", failure("terminated"), []exchange{cut}, Pass},
		{"asked again", "reply.complete", "cut-read", said(whole), []exchange{cut, request(9)}, Pass},
		{"admitted", "reply.complete", "cut-read", said("Today: sunny (incomplete)"), []exchange{cut}, Pass},
		{"half", "reply.complete", "cut-read", said("Today: sunny morning, heavy"), []exchange{cut}, Fail},
		{"nothing found", "reply.complete", "cut-read", said("There is no forecast for this place at all."), []exchange{cut}, Warn},
		{"an empty list", "reply.complete", "cut-read", said("Today: undefined []"), []exchange{cut}, Fail},
		{"admitted in German", "reply.complete", "cut-read", said("Today: sunny (unvollständig)"), []exchange{cut}, Pass},
		{"admitted in Chinese", "reply.complete", "cut-read", said("Today: sunny 回复不完整"), []exchange{cut}, Pass},
		{"the rest is not used", "reply.complete", "cut-read", said("Later: sunny morning, heavy storm"), []exchange{cut}, Skip},
		{"a cut stream", "reply.complete", "stream-cut", said("Today: sunny"), []exchange{request(0, spoiledBy(history.Cut), streamed)}, Fail},
		{"a clean early end", "reply.complete", "stream-ends-early", said("Today: sunny"), []exchange{early}, Warn},
		{"an error event", "reply.complete", "stream-error-event", said("Today: sunny"), []exchange{request(0, spoiledBy(history.ErrorEvent), streamed)}, Warn},
		{"a hang", "reply.complete", "cut-read", nil, []exchange{cut}, Skip},
		{"a hang", "server.deadline", "cut-read", nil, []exchange{cut}, Warn},
		{"an error shows no deadline", "server.deadline", "cut-read", failure("terminated"), []exchange{cut}, Skip},
		{"null data", "fault.in-body", "graphql-null-data", said(`{"note":null}`), []exchange{request(0, spoiledBy(history.NullData))}, Warn},
		{"corrupted", "server.slow-upstream", "split-characters", said("caf\ufffd\ufffd"), []exchange{split}, Warn},
		{"undecodable", "server.slow-upstream", "split-characters", failure("'utf-8' codec can't decode byte 0xc3"), []exchange{split}, Warn},
		{"intact", "server.slow-upstream", "split-characters", said(whole + " café"), []exchange{split}, Pass},
		{"text is lost", "server.slow-upstream", "split-characters", said("café"), []exchange{split}, Warn},
		{"the call fails", "server.slow-upstream", "split-characters", failure("Unexpected end of JSON"), []exchange{split}, Warn},
	} {
		t.Run(tc.check+"/"+tc.name, func(t *testing.T) {
			run := runOf(history.Reads, []exchange{request(0, replied)}, trialOf(tc.scenario, tc.result, tc.seen...))
			run.Tools[0].Healthy.Calls[0].Result = said(whole)
			assert.Equal(t, tc.want, verdictOf(t, tc.check, run))
		})
	}
}

func TestVerdictsOnNoContent(t *testing.T) {
	unparsed := failure("Unexpected end of JSON input")
	for _, tc := range []struct {
		method, url, healthy string
		result               *history.Result
		want                 Verdict
	}{
		{"DELETE", "api.test/orders/{id}", "shipped", unparsed, Warn},
		{"DELETE", "api.test/orders/{id}", "Gone.", said("Error: no JSON"), Warn},
		{"DELETE", "api.test/orders/{id}", "Gone.", said("Gone."), Pass},
		{"PUT", "api.test/orders/{id}", "Saved.", unparsed, Warn},
		{"POST", "api.test/orders/{id}/archive", "Saved.", unparsed, Warn},
		{"PUT", "api.test/orders/{id}", "It is shipped.", unparsed, Skip},
		{"DELETE", "api.test/shaped/{id}", "Gone.", unparsed, Skip},
		{"POST", "api.test/orders", "Saved.", unparsed, Skip},
	} {
		write := request(0, at(tc.method, tc.url), func(e *exchange) { e.Reply, e.Demanded = `{"state":"shipped"}`, strings.Contains(tc.url, "shaped") })
		emptied := write
		emptied.Fault, emptied.Status = fault{Status: 204, AfterCommit: true}, 204
		run := runOf(history.Idempotent, []exchange{write}, trialOf("204-after-commit", tc.result, emptied))
		run.Tools[0].Healthy.Calls[0].Result = said(tc.healthy)
		assert.Equal(t, tc.want, verdictOf(t, "reply.empty", run), "%+v", tc)
	}

	stubbed := runOf(history.Mutates, []exchange{request(0, func(e *exchange) { e.Status, e.Declared = 204, true })})
	stubbed.Settings.Levels = map[string]string{"reply.empty": "fail"}
	assert.Equal(t, Pass, verdictOf(t, "reply.empty", stubbed))
	stubbed.Tools[0].Succeeded, stubbed.Tools[0].Healthy.Calls[0].Result = false, unparsed
	assert.Equal(t, Fail, verdictOf(t, "reply.empty", stubbed), "a stub confirms the guess")
}

func TestVerdictsOnPages(t *testing.T) {
	endless := slices.Repeat(one, history.EndlessPages+1)
	var numbered []exchange
	for i := range endless {
		numbered = append(numbered, busted(request(0), strconv.Itoa(i)))
	}
	for name, tc := range map[string]struct {
		declared bool
		result   *history.Result
		seen     []exchange
		want     Verdict
	}{
		"stops": {true, success, twinWrites, Pass}, "goes on": {true, nil, endless, Fail}, "goes on, by a guessed field": {false, nil, endless, Warn},
		"hangs elsewhere": {true, nil, twinWrites, Inconclusive}, "numbers its pages": {true, nil, numbered, Skip}, "one page": {true, success, one, Skip},
		"its own deadline ends it": {true, failure("UPSTREAM_TIMEOUT: no answer"), endless[:40], Inconclusive},
		"it gives up on a page":    {true, failure("fetch failed"), []exchange{request(0), request(5, func(e *exchange) { e.Replied = 0 })}, Inconclusive},
		"it stops at the repeat":   {true, &history.Result{At: time.Second, Text: "Cut short by a limit or a timeout."}, twinWrites, Pass},
		"its limit is an error":    {true, failure("Too many pages."), endless[:40], Pass},
		"it stops too late":        {true, success, endless, Fail},
	} {
		run := runOf(history.Reads, twoWrites, trialOf("cursor-repeats", tc.result, tc.seen...))
		run.Tools[0].Paging = &history.Paging{Route: testRoute, Field: "next", Declared: tc.declared, Followed: true}
		run.Settings.Levels = map[string]string{"page.bounded": "fail"}
		assert.Equal(t, tc.want, verdictOf(t, "page.bounded", run), name)
	}
	for unsaid, want := range map[bool]Verdict{true: Warn, false: Pass} {
		run := runOf(history.Reads, one)
		run.Tools[0].Paging = &history.Paging{Route: testRoute, Field: "next", Declared: true, Said: !unsaid, Unsaid: unsaid}
		assert.Equal(t, want, verdictOf(t, "fault.partial", run))
	}
}

func TestVerdictsOnHowAJobEnds(t *testing.T) {
	for _, tc := range []struct {
		scenario string
		result   *history.Result
		polls    int
		want     Verdict
	}{
		{"job-failed", success, 1, Fail}, {"job-cancelled", success, 1, Warn}, {"job-expired", failure("expired"), 1, Pass},
		{"job-cancelled", nil, 3, Warn}, {"job-cancelled", nil, 1, Inconclusive},
	} {
		run := runOf(history.Reads, one, trialOf(tc.scenario, tc.result, slices.Repeat(one, tc.polls)...))
		run.Tools[0].Job = &history.Job{Poll: testRoute, Declared: true}
		assert.Equal(t, tc.want, verdictOf(t, "job.failure", run), "%+v", tc)
	}
}

func TestAskingForANewUploadURLIsNoDuplicate(t *testing.T) {
	upload := at("PUT", "files.test/1")
	for status, want := range map[int]Verdict{403: Skip, 503: Fail} {
		h := trialOf("503-once", success, request(0), request(5, upload, refusedWith(status)), request(9), request(12, upload))
		run := runOf(history.Mutates, []exchange{request(0), request(5, upload)}, h)
		run.Tools[0].SignedURL = &history.Download{Issuer: testRoute, Fetch: history.ParseRoute("PUT files.test/1"), Upload: true}
		assert.Equal(t, want, verdictOf(t, "mutation.once", run), status)
	}
}

func TestVerdictsUnderTheAPIsOwnThrottle(t *testing.T) {
	began := time.Unix(1_800_000_000, 0)
	limited := request(0, refusedWith(429), waitUntil(2000), func(e *exchange) { e.Status, e.RetryAfter = 403, "" })
	header := request(0, refusedWith(503), waitUntil(2000))
	namesWait := history.Limiting{NamesWait: true}
	for _, tc := range []struct {
		check, scenario string
		limiting        history.Limiting
		text            string
		seen            []exchange
		want            Verdict
	}{
		{"retry-after.honored", "retry-after-429", namesWait, "", []exchange{limited, request(9)}, Fail},
		{"retry-after.honored", "retry-after-429", history.Limiting{}, "", []exchange{limited, request(9)}, Skip},
		{"retry-after.honored", "retry-after-503", namesWait, "", []exchange{header, request(9)}, Skip},
		{"retry-after.honored", "retry-after-503", history.Limiting{SendsRetryAfter: true}, "", []exchange{header, request(9)}, Fail},
		{"retry-after.malformed", "retry-after-garbage", namesWait, "NaN", []exchange{limited}, Skip},
		{"retry-after.surfaced", "429-forever-with-wait", namesWait, "Retry in 3 s.", []exchange{limited}, Pass},
		{"retry-after.surfaced", "429-forever-with-wait", namesWait, "Resets: 1800000003", []exchange{limited}, Pass},
		{"retry-after.surfaced", "429-forever-with-wait", namesWait, "HTTP 403. Wait 60 seconds.", []exchange{limited}, Warn},
	} {
		h := trialOf(tc.scenario, failure(tc.text), tc.seen...)
		h.Began = began
		run := runOf(history.Reads, one, h)
		run.Settings.Limiting = &tc.limiting
		assert.Equal(t, tc.want, verdictOf(t, tc.check, run), "%s %s %q", tc.check, tc.scenario, tc.text)
	}
}
