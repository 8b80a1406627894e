package check

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestASharedKeyFailsUnlessArgumentsMayExplainIt(t *testing.T) {
	const digest, other = "9f86d081884c7d659a2feaa0c55ad015", "60303ae22b998861bce3b28f33eec1be"
	for _, tc := range []struct {
		name, healthyKey, key, secondOrder string
		want                               Verdict
	}{
		{"a literal", "my_static_idempotency_key", "my_static_idempotency_key", "A-1001", Fail},
		{"drawn once per process", other, digest, "A-1001", Fail},
		{"the same for any arguments", digest, digest, "B-2002", Fail},
		{"perhaps a hash of the order", digest, digest, "A-1001", Warn},
		{"made of the order", "refund-A-1001", "refund-A-1001", "A-1001", Warn},
	} {
		keyed := func(key string) func(*exchange) { return func(e *exchange) { e.Key = key } }
		h := trialOf("two-different-calls", success, request(1, keyed(tc.key)), request(20, keyed(tc.key), otherBody))
		h = withCalls(h, []history.Call{
			{Role: history.Subject, Result: success, Arguments: json.RawMessage(`{"order":"A-1001","note":"first"}`)},
			{Role: history.Subject, Result: success, Sent: 10 * ms, Arguments: json.RawMessage(`{"order":"` + tc.secondOrder + `","note":"second"}`)},
		}...)
		h.Steps[1].Arguments = h.Calls[1].Arguments
		run := runOf(history.Mutates, []exchange{request(0, keyed(tc.healthyKey))}, h)
		assert.Equal(t, tc.want, verdictOf(t, "mutation.key-unique", run), tc.name)
	}
}

func TestAHealthCheckMayReportAnOutageAsItsAnswer(t *testing.T) {
	for _, tc := range []struct {
		tool, text string
		want       Verdict
	}{
		{"health_check", "The API is unavailable", Warn},
		{"shop_ping", "Failed: 500", Warn},
		{"testConnection", "Failed: 500", Warn},
		{"health_check", "done", Fail},
		{"get_patient_health", "Failed: 500", Fail},
		{"get_latest_connections", "Failed: 500", Fail},
		{"get_shipping", "Failed: 500", Fail},
		{"list_health_records", "Failed: 500", Fail},
	} {
		h := trialOf("500-everywhere", &history.Result{At: time.Minute, Text: tc.text}, request(0, refusedWith(500)))
		run := runOf(history.Reads, one, h)
		run.Tools[0].Name, run.Histories[0].Tool, run.Histories[0].Calls[0].Tool = tc.tool, tc.tool, tc.tool
		assert.Equal(t, tc.want, verdictOf(t, "fault.reported", run), "%+v", tc)
	}
}

func TestParallelCallsLoopOn401WhetherOrNotTheyShareAURL(t *testing.T) {
	for _, urls := range []string{"aaa", "aab", "abc"} {
		for attempts, want := range map[time.Duration]Verdict{2: Pass, 3: Warn} {
			var seen []exchange
			for attempt := range attempts {
				for _, url := range urls {
					seen = append(seen, request(100*attempt, refusedWith(401), func(e *exchange) { e.URL = string(url) }))
				}
			}
			h := trialOf("401-parallel", &history.Result{IsError: true, Text: "401"}, seen...)
			h.Calls = slices.Repeat(h.Calls, len(urls))
			run := runOf(history.Reads, one, h)
			run.Tools[0].SignedURL = &history.Download{Fetch: h.Route}
			assert.Equal(t, want, verdictOf(t, "auth.refresh", run), "%s, %d attempts", urls, attempts)
		}
	}
}

func TestAnArgumentWhoseCallNeverEndedIsNotCleared(t *testing.T) {
	h := trialOf("shell-text", success, request(0))
	h.Calls, h.EndedBy = append(h.Calls, history.Call{Role: history.Subject}), history.EndedByTimeout
	run := runOf(history.Reads, one, h)
	run.Tools[0].TextArguments = []string{"a", "b"}
	assert.Equal(t, Inconclusive, verdictOf(t, "input.no-shell", run))
}

func TestAChanceHeartbeatAddsNoResultUnlessItIsLate(t *testing.T) {
	beat, response := history.Frame{Type: history.Progress, Token: "7"}, history.Frame{Type: history.Response, ID: "1"}
	for want, frames := range map[Verdict][]history.Frame{Skip: {beat, response}, Fail: {response, beat}} {
		h := trialOf("503-once", success)
		h.Frames = frames
		assert.Equal(t, want, verdictOf(t, "progress.stops", runOf(history.Reads, one, h)))
	}
}
