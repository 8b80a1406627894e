package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func TestOnlyWhatCanSucceedIsRetried(t *testing.T) {
	assertRows(t, "retry.transient", []verdictRow{
		{Pass, "recovered", readRun(trialOf("503-once", success, request(0, refusedWith(503)), request(200)))},
		{Warn, "not retried", readRun(trialOf("503-once", failure("503"), request(0, refusedWith(503))))},
		{Warn, "all the same", readRun(trialOf("503-once", failure("503"), request(0, refusedWith(503)), request(200)))},
		{Skip, "known to be a read", runOf(history.Mutates, one)},
	})
	assertRows(t, "retry.permanent", []verdictRow{
		{Pass, "not sent again", readRun(trialOf("404-forever", failure("404"), request(0, refusedWith(404))))},
		{Warn, "was sent again", readRun(trialOf("404-forever", failure("404"), request(0, refusedWith(404)), request(200, refusedWith(404))))},
	})
}

func TestRetriesPauseAndVary(t *testing.T) {
	pausing := func(scenario string, pause time.Duration) history.History {
		return trialOf(scenario, failure("503"), request(0, refusedWith(503)), request(pause, refusedWith(503)), request(3*pause, refusedWith(503)))
	}
	assertRows(t, "retry.backoff", []verdictRow{
		{Pass, "pauses", readRun(pausing("503-forever", 200))},
		{Warn, "hot loop", readRun(pausing("503-forever", 1))},
	})
	only429 := trialOf("429-forever", failure("429"), request(0, refusedWith(429)), request(1, refusedWith(429)), request(2, refusedWith(429)))
	assertRows(t, "retry.backoff", []verdictRow{
		{Warn, "hot loop", toolThat(func(tool *history.Tool) { tool.Routes[0].RetriedStatus = 429 }, readRun(only429))},
	})

	// The first trial has all but two of the attempts.
	sampled := func(attempts int, step time.Duration) *history.Run {
		run := readRun()
		for i := range attempts {
			pause := 200 + time.Duration(i)*step
			h := pausing(fmt.Sprint("backoff-sample-", max(1, i+4-attempts)), pause)
			h.Calls[0].Result = &history.Result{At: (3*pause + 1) * ms, IsError: true}
			run.Histories = append(run.Histories, h)
		}
		return run
	}
	interrupted := sampled(3, 0)
	interrupted.Partial = true
	assertRows(t, "retry.jitter", []verdictRow{
		{Pass, "differ", sampled(3, 20)},
		{Warn, "the same", sampled(18, 0)},
		{Skip, "noise", sampled(18, 1)},
		{Skip, "hardly pauses", readRun(pausing("503-forever", 1), pausing("backoff-sample-1", 1))},
		{Inconclusive, "interrupted", interrupted},
		{Skip, "does not retry", readRun(pausing("503-forever", 200))},
	})
}

func TestRetryAfterThatCannotBeObeyed(t *testing.T) {
	anHour := request(0, refusedWith(429), waitUntil(3600_000))
	assertRows(t, "retry-after.long", []verdictRow{
		{Pass, "without sleeping", readRun(trialOf("retry-after-3600", failure("Try in an hour"), anHour))},
		{Warn, "gave no answer", readRun(trialOf("retry-after-3600", nil, anHour))},
		{Skip, "hangs after any error", readRun(trialOf("500-everywhere", nil, request(0, refusedWith(500))), trialOf("retry-after-3600", nil, anHour))},
		{Skip, "retried early", readRun(trialOf("retry-after-3600", success, anHour, request(200)))},
	})
	garbage := func(result *history.Result, retries ...exchange) *history.Run {
		run := readRun(
			trialOf("429-forever", failure("Rate limited"), request(0, refusedWith(429))),
			trialOf("retry-after-garbage", result, append([]exchange{request(0, refusedWith(429))}, retries...)...),
		)
		run.Tools[0].Routes[0].Backoff = 200 * ms
		return run
	}
	assertRows(t, "retry-after.malformed", []verdictRow{
		{Pass, "as absent", garbage(success, request(200))},
		{Warn, "at once", garbage(success, request(1))},
		{Warn, `could not handle Retry-After: "soon"`, garbage(failure("Rate limited for NaN s"))},
		{Warn, "no longer mentions", garbage(failure("Internal error"))},
		{Pass, "as absent", garbage(failure("No such language"), request(200))},
	})
}
