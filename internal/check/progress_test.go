package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestAnotherSessionsResponseDoesNotEndACall(t *testing.T) {
	h := &history.History{
		Steps: steps{{Call: "tool"}},
		Calls: []history.Call{{ID: "2", Token: `"a"`, Sent: 1}, {ID: "2", Token: `"b"`, Sent: 3}},
		Frames: []history.Frame{
			{At: 2, Type: history.Response, ID: "2"},
			{At: 4, Type: history.Progress, Token: `"b"`},
			{At: 5, Type: history.Response, ID: "2"},
		},
	}
	assert.Equal(t, Pass, judgeStops(subject{}, h).verdict)
}

func TestALongCallSendsProgress(t *testing.T) {
	lasting := func(took time.Duration, frames ...history.Frame) *history.Run {
		late := request(0, func(e *exchange) { e.Fault, e.Replied = fault{Delay: history.Duration(took)}, took })
		h := trialOf("slow-upstream", &history.Result{At: took + ms}, late)
		h.Frames = frames
		return readRun(h)
	}
	assertRows(t, "progress.emitted", []verdictRow{
		{Pass, "sent progress", lasting(24*time.Second, history.Frame{Type: history.Progress, At: time.Second})},
		{Warn, "no progress", lasting(24 * time.Second)},
		{Warn, "no progress", lasting(24*time.Second, history.Frame{Type: history.Progress, At: 25 * time.Second})},
		{Skip, "too soon", lasting(19 * time.Second)},
	})
}

func TestProgressInAShortCallIsATraitUnlessItRacesTheResult(t *testing.T) {
	for _, tc := range []struct {
		progress []history.Frame
		verdict  Verdict
		basis    Basis
	}{
		{[]history.Frame{{Type: history.Progress, At: 3 * time.Second}}, Pass, Trait},
		{[]history.Frame{{Type: history.Progress, At: 9990 * ms}}, Pass, Observed},
		{nil, Skip, Trait},
	} {
		abandoned := request(0, func(e *exchange) { e.Fault, e.Replied = fault{Delay: history.Duration(24 * time.Second)}, 0 })
		h := trialOf("slow-upstream", &history.Result{At: 10 * time.Second, IsError: true}, abandoned)
		h.Frames = tc.progress
		result := resultOf(t, "progress.emitted", readRun(h))
		assert.Equal(t, tc.verdict, result.Verdict)
		assert.Equal(t, tc.basis, result.Basis)
	}
}
