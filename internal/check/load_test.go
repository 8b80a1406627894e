package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestASilenceThatLoadCutShortIsInconclusive(t *testing.T) {
	silent := func(e *exchange) { e.Fault, e.Replied = fault{Break: history.Silence}, 0 }
	for id, trialFrom := range map[string]func(first time.Duration) history.History{
		"server.deadline": func(first time.Duration) history.History { return trialOf("silence", nil, request(first, silent)) },
		"retry-after.long": func(first time.Duration) history.History {
			return trialOf("retry-after-3600", nil, request(first, refusedWith(429), waitUntil(3_600_000)))
		},
		"retry.bounded": func(first time.Duration) history.History {
			return trialOf("503-forever", nil, request(first, refusedWith(503)), request(first+9000, refusedWith(503)))
		},
		"server.responsive": func(first time.Duration) history.History {
			h := trialOf("held-call", nil, request(first, silent))
			h.Calls = append(h.Calls, history.Call{Role: history.Bystander, Sent: first * ms})
			return h
		},
	} {
		stalled := trialFrom(100)
		stalled.Lag = 2 * time.Second
		assert.Equal(t, Warn, verdictOf(t, id, readRun(trialFrom(100))), id)
		assert.Equal(t, Warn, verdictOf(t, id, readRun(trialFrom(3000))), "%s, with most of its minute left", id)
		assert.Equal(t, Inconclusive, verdictOf(t, id, readRun(trialFrom(20_000))), "%s, with a late first request", id)
		assert.Equal(t, Inconclusive, verdictOf(t, id, readRun(stalled)), "%s, with the harness stalled", id)
	}
}

func TestAnUnansweredRequestOnAStalledMachineIsNoCrash(t *testing.T) {
	h := trialOf("500-everywhere", failure("500"), request(0, refusedWith(500)))
	h.Answered, h.Lag = false, 2*time.Second
	assert.Equal(t, Inconclusive, verdictOf(t, "server.survives", readRun(h)))

	h.Exit = "exit status 1"
	assert.Equal(t, Fail, verdictOf(t, "server.survives", readRun(h)))
}

func TestARetryIsEarlyOnlyIfTheServerCouldReadTheWait(t *testing.T) {
	connected := func(at time.Duration) func(*exchange) { return func(e *exchange) { e.Connected = at * ms } }
	retried := func(first, retry exchange) *history.Run {
		refusedWith(429)(&first)
		waitUntil(5000)(&first)
		return readRun(trialOf("retry-after-429", success, first, retry))
	}
	assertRows(t, "retry-after.honored", []verdictRow{
		{Fail, "retried after", retried(request(2000, connected(1900)), request(2500))},
		{Inconclusive, "given up", retried(request(2000, connected(100)), request(2500))},
		{Inconclusive, "given up", retried(request(2000, func(e *exchange) { e.Replied = 2400 * ms }), request(2500, connected(2300)))},
	})
}
