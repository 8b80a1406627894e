package rig

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/wait"
)

const (
	// linger is how long recording goes on after a result.
	linger = 250 * time.Millisecond
	// maxLinger bounds that for a server that is still busy.
	maxLinger = 3 * time.Second
	// glance spaces the looks at a trial under way, so that a flood cannot keep the harness busy.
	glance = 10 * time.Millisecond
)

// outline is the History so far, without bodies.
func (t *trialRun) outline() *history.History {
	h := &history.History{Frames: t.frames(t.tap.Peek().Frames, t.origin), Calls: t.recordedCalls()}
	for _, exchange := range t.exchanges() {
		h.Exchanges = append(h.Exchanges, t.Rig.outline(exchange, t.origin))
	}
	h.Exchanges = t.withServices(h.Exchanges, t.origin)
	return h
}

func (t *trialRun) recordedCalls() (calls []history.Call) {
	for _, c := range t.calls {
		recorded := c.Call
		recorded.ID, recorded.Result = c.request.ID(), c.request.Result(t.origin)
		recorded.Failure = t.target.Secrets.Keep(c.request.Failure(), keptOfURL)
		calls = append(calls, recorded)
	}
	return calls
}

// over reports whether nothing more is to be expected of a call.
func (c *call) over() bool { return c.Cancelled > 0 || c.request.Over() }

func allOver(calls []*call) bool {
	return !slices.ContainsFunc(calls, func(c *call) bool { return !c.over() })
}

// await waits until the calls are over, or until waiting on would change no verdict.
func (t *trialRun) await(calls ...*call) {
	t.watch(t.Patience, func(h *history.History) bool {
		if allOver(calls) {
			return true
		}
		if t.Settled(h, t.target.Config.Thresholds) {
			t.endedBy = history.EndedSettled
		}
		return !t.goesOn()
	})
}

// watchFor is a watch for which running out of time is the expected end.
func (t *trialRun) watchFor(length time.Duration, done func(*history.History) bool) {
	if t.watch(length, done); t.endedBy == history.EndedByTimeout {
		t.endedBy = history.EndedByResult
	}
}

// watch waits until done holds. If it never does, endedBy says why the trial is over.
func (t *trialRun) watch(patience time.Duration, done func(*history.History) bool) {
	timeout := time.After(patience)
	for looks := 0; ; looks++ {
		if done(t.outline()) {
			return
		}
		if t.limitPassed() != "" {
			t.endedBy = history.EndedByLimit
			return
		}
		if looks > 8 {
			wait.For(t.ctx, glance)
		}
		select {
		case <-t.tap.Changed():
		case <-t.mock.Changed():
		case <-time.After(10 * glance): // a request that fails changes neither
		case <-t.exited():
			wait.For(t.ctx, 5*glance) // for what it wrote last
			t.endedBy = history.EndedByExit
			return
		case <-timeout:
			t.endedBy = history.EndedByTimeout
			return
		case <-t.ctx.Done():
			return
		}
	}
}

// lingerAfter is how long to record after a result: at least one more beat of the call's progress.
func lingerAfter(h *history.History) time.Duration {
	length, previous := linger, h.Subject().Sent
	for _, frame := range h.FramesOf(history.Progress) {
		length, previous = max(length, (frame.At-previous)*5/4), frame.At
	}
	return min(length, maxLinger)
}

// linger records what follows the result, and goes on while faulted requests keep coming.
func (t *trialRun) linger() {
	h := t.outline()
	for length, deadline := lingerAfter(h), time.Now().Add(maxLinger); ; length = linger {
		faulted := len(h.Faulted())
		wait.For(t.ctx, min(length, time.Until(deadline)))
		if h = t.outline(); len(h.Faulted()) == faulted {
			return
		}
		t.spent = true
		if time.Now().After(deadline) {
			return
		}
	}
}
