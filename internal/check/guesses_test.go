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
		h := trialOf(history.TwoCalls, "s", success, request(1, keyed(tc.key)), request(20, keyed(tc.key), otherBody))
		h.Calls = []history.Call{
			{Role: history.Subject, Result: success, Arguments: json.RawMessage(`{"order":"A-1001","note":"first"}`)},
			{Role: history.Subject, Result: success, Sent: 10 * ms, Arguments: json.RawMessage(`{"order":"` + tc.secondOrder + `","note":"second"}`)},
		}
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
		h := trialOf(history.Outage, "500-everywhere", &history.Result{At: time.Minute, Text: tc.text}, request(0, refusedWith(500)))
		run := runOf(history.Reads, one, h)
		run.Tools[0].Name, run.Histories[0].Tool = tc.tool, tc.tool
		assert.Equal(t, tc.want, verdictOf(t, "fault.reported", run), "%+v", tc)
	}
}

func TestShortPausesConvictOnlyTogetherAndPassOnlyNarrowly(t *testing.T) {
	for _, tc := range []struct {
		name, check string
		starts      []time.Duration
		want        Verdict
		narrow      bool
		luck        float64
	}{
		{"at once", "retry-after.malformed", []time.Duration{0, 5, 10, 15}, Warn, false, 0.05 * 0.05 * 0.05},
		{"at once, but held up", "retry-after.malformed", []time.Duration{0, 90, 95, 100}, Pass, true, 0},
		{"full jitter", "retry-after.malformed", []time.Duration{0, 5, 400, 1500}, Pass, false, 0},
		{"a hot loop", "retry.backoff", []time.Duration{0, 5, 10, 15}, Warn, false, 0.05 * 0.05 * 0.05},
		{"a hot loop, held up once", "retry.backoff", []time.Duration{0, 1, 2, 47}, Warn, false, 3 * 0.01 * 0.01},
		{"a hot loop, held up", "retry.backoff", []time.Duration{0, 70, 140, 210}, Pass, true, 0},
		{"short draws of full jitter", "retry.backoff", []time.Duration{0, 20, 60, 400}, Pass, true, 0},
		{"three unlucky draws", "retry.backoff", []time.Duration{0, 20, 60, 90}, Warn, false, 0.4 * 0.4 * 0.4},
		{"a fixed 100 ms", "retry.backoff", []time.Duration{0, 102, 204, 306}, Pass, false, 0},
		{"a backoff", "retry.backoff", []time.Duration{0, 100, 300, 700}, Pass, false, 0},
	} {
		var seen []exchange
		for _, start := range tc.starts {
			seen = append(seen, request(start, refusedWith(429)))
		}
		c, _ := ByID(tc.check)
		run := runOf(history.Reads, one, trialOf(c.Reads[0], "s", success, seen...))
		run.Tools[0].Routes[0].Backoff = time.Second
		assert.Equal(t, tc.want, verdictOf(t, tc.check, run), tc.name)
		assert.Equal(t, tc.narrow, Judge(run)[0].Timing.Narrow, tc.name)
		assert.InDelta(t, tc.luck, Judge(run)[0].Timing.Luck, 1e-7, tc.name)
	}
}

func TestPausesThatDifferOnABusyMachineProveNothing(t *testing.T) {
	for lag, luck := range map[time.Duration]float64{ms: 0, 30 * ms: 1} {
		var samples []history.History
		for i := range time.Duration(8) {
			h := trialOf(history.BackoffSample, "s", success, request(0, refusedWith(503)), request(200+20*i, refusedWith(503)))
			h.Lag = lag
			samples = append(samples, h)
		}
		run := runOf(history.Reads, one, samples...)
		assert.Equal(t, Pass, verdictOf(t, "retry.jitter", run))
		assert.Equal(t, Timing{Measured: true, Luck: luck}, Judge(run)[0].Timing, lag)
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
			h := trialOf(history.Unauthorized, "s", &history.Result{IsError: true, Text: "401"}, seen...)
			h.Calls = slices.Repeat(h.Calls, len(urls))
			run := runOf(history.Reads, one, h)
			run.Tools[0].SignedURL = &history.Download{Fetch: h.Route}
			assert.Equal(t, want, verdictOf(t, "auth.refresh", run), "%s, %d attempts", urls, attempts)
		}
	}
}

func TestAnArgumentWhoseCallNeverEndedIsNotCleared(t *testing.T) {
	h := trialOf(history.ShellArguments, "s", success, request(0))
	h.Calls, h.EndedBy = append(h.Calls, history.Call{Role: history.Subject}), history.EndedByTimeout
	run := runOf(history.Reads, one, h)
	run.Tools[0].TextArguments = []string{"a", "b"}
	assert.Equal(t, Inconclusive, verdictOf(t, "input.no-shell", run))
}

func TestAChanceHeartbeatAddsNoResultUnlessItIsLate(t *testing.T) {
	beat, response := history.Frame{Type: history.Progress, Token: "7"}, history.Frame{Type: history.Response, ID: "1"}
	for want, frames := range map[Verdict][]history.Frame{Skip: {beat, response}, Fail: {response, beat}} {
		h := trialOf(history.Transient, "s", success)
		h.Frames = frames
		assert.Equal(t, want, verdictOf(t, "progress.stops", runOf(history.Reads, one, h)))
	}
}
