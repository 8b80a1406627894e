package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestACrashAfterRepeatsOfTheHealthyCallIsNoGuess(t *testing.T) {
	crashed := func(calls ...history.Call) *history.Run {
		h := withCalls(written(history.ProbeID, steps{{Call: "tool", Times: len(calls)}}, success, one...), calls...)
		h.Probe, h.Exit = true, "exit status 1"
		return runOf(history.Reads, one, h)
	}
	call := history.Call{Result: success}
	assertRows(t, "server.survives", []verdictRow{{Warn, "guessing", crashed(call)}, {Fail, "ended", crashed(call, call)}})
}

func TestTheServerSurvivesAndKeepsStdoutClean(t *testing.T) {
	after := func(change func(*history.History)) *history.Run {
		h := trialOf("500-everywhere", failure("500"), request(0, refusedWith(500)))
		change(&h)
		return readRun(h)
	}
	assertRows(t, "server.survives", []verdictRow{
		{Pass, "answered", after(func(*history.History) {})},
		{Fail, "exit status 3", after(func(h *history.History) { h.Exit, h.Answered = "exit status 3", false })},
		{Fail, "did not answer", after(func(h *history.History) { h.Answered = false })},
	})
	wrote := func(frame history.Frame) *history.Run {
		return after(func(h *history.History) { h.Frames = []history.Frame{frame} })
	}
	assertRows(t, "server.stdout", []verdictRow{
		{Pass, "Only JSON-RPC", wrote(history.Frame{Type: history.Response})},
		{Pass, "Only JSON-RPC", wrote(history.Frame{Type: history.Request})}, // as in a run that was saved without violations
		{Fail, "Listening", wrote(history.Frame{Type: history.Stray, Raw: "Listening"})},
		{Fail, "a batch", wrote(history.Frame{Type: history.Response, Violation: "a batch"})},
		{Fail, "twice", wrote(history.Frame{Type: history.Response, Repeat: true})},
	})
	banner := history.Frame{Type: history.Stray, Raw: "Listening", At: -ms}
	assert.Equal(t, OutsideCalls, resultOf(t, "server.stdout", wrote(banner)).Basis)
	both := after(func(h *history.History) { h.Frames = []history.Frame{banner, {Type: history.Stray, Raw: "Retrying"}} })
	assertRows(t, "server.stdout", []verdictRow{{Fail, "Retrying", both}})
}

func TestTheServerCopesWithAnUpstreamThatKeepsItWaiting(t *testing.T) {
	held := request(0, func(e *exchange) { e.Fault, e.Replied = fault{Break: history.Silence}, 0 })
	silence := func(result *history.Result, frames ...history.Frame) *history.Run {
		h := trialOf("silence", result, held)
		h.Frames = frames
		return readRun(h)
	}
	endless := silence(nil, history.Frame{Type: history.Progress, At: 5 * time.Second})
	endless.Histories[0].Ended = history.LongestCall + time.Second
	assertRows(t, "server.deadline", []verdictRow{
		{Warn, "never gave up", endless},
		{Pass, "answered", silence(failure("Timed out"))},
		{Pass, "sent progress", silence(nil, history.Frame{Type: history.Progress, At: 5 * time.Second})},
		{Warn, "neither", silence(nil, history.Frame{Type: history.Progress, At: 10 * ms})},
		{Warn, "neither", silence(nil)},
	})

	slow := func(result *history.Result) *history.Run {
		run := readRun(trialOf("sliced-packets", result, request(0)))
		run.Tools[0].Healthy.Calls[0].Result = &history.Result{Size: 100}
		return run
	}
	assertRows(t, "server.slow-upstream", []verdictRow{
		{Pass, "succeeded", slow(&history.Result{Size: 90})},
		{Warn, "lacks much", slow(&history.Result{Size: 48})},
		{Warn, "failed on a slow", slow(failure("Unexpected end of JSON"))},
	})

	listed := func(call, list *history.Result) *history.Run {
		h := trialOf("held-call", call, held)
		h.Calls = append(h.Calls, history.Call{Role: history.Bystander, Sent: time.Second, Result: list})
		return readRun(h)
	}
	assertRows(t, "server.responsive", []verdictRow{
		{Pass, "meanwhile", listed(nil, &history.Result{At: 2 * time.Second})},
		{Warn, "no answer", listed(nil, nil)},
		{Warn, "no answer", listed(success, &history.Result{At: success.At + ms})},
		{Skip, "did not wait", listed(&history.Result{At: ms}, nil)},
	})
}

func TestNoRequestFollowsACancellation(t *testing.T) {
	cancelled := func(sent ...exchange) *history.Run {
		h := trialOf("cancel-during-backoff", nil, append([]exchange{request(0, refusedWith(503))}, sent...)...)
		return readRun(withCalls(h, history.Call{Cancelled: 100 * ms}))
	}
	assertRows(t, "server.cancel", []verdictRow{
		{Pass, "stopped", cancelled()},
		{Pass, "stopped", cancelled(request(110))}, // it was on its way
		{Warn, "another request", cancelled(request(1000))},
	})
}
