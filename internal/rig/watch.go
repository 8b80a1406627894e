package rig

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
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
	h := &history.History{Frames: t.frames(t.tap.Peek().Frames, t.origin)}
	for _, c := range t.calls {
		recorded := c.Call
		recorded.ID, recorded.Result = c.request.ID(), c.request.Result(t.origin)
		h.Calls = append(h.Calls, recorded)
	}
	for _, exchange := range t.exchanges() {
		h.Exchanges = append(h.Exchanges, outline(exchange, t.origin))
	}
	return h
}

func (t *trialRun) allAnswered() bool {
	return !slices.ContainsFunc(t.calls, func(c *call) bool { return !c.request.Answered() })
}

// await waits until every call has its result, and reports whether the trial goes on.
func (t *trialRun) await() bool {
	t.watch(t.patience, func(h *history.History) bool {
		if !t.allAnswered() && t.Settled(h, t.target.Config.Thresholds) {
			t.endedBy = history.EndedSettled
			return true
		}
		return t.allAnswered()
	})
	return t.endedBy == history.EndedByResult && t.ctx.Err() == nil
}

// watch waits until done holds, and reports whether it did. Otherwise endedBy says why the trial is over.
func (t *trialRun) watch(patience time.Duration, done func(*history.History) bool) bool {
	timeout := time.After(patience)
	for looks := 0; ; looks++ {
		if done(t.outline()) {
			return true
		}
		if t.limitPassed() != "" {
			t.endedBy = history.EndedByLimit
			return false
		}
		if looks > 8 {
			sleep(t.ctx, glance)
		}
		select {
		case <-t.tap.Changed():
		case <-t.mock.Changed():
		case <-t.exited():
			sleep(t.ctx, 5*glance) // for what it wrote last
			t.endedBy = history.EndedByExit
			return false
		case <-timeout:
			t.endedBy = history.EndedByTimeout
			return false
		case <-t.ctx.Done():
			return false
		}
	}
}

// linger records what follows the result: for one more beat of its progress, and while faulted requests keep coming.
func (t *trialRun) linger() {
	h := t.outline()
	wait, previous := max(linger, t.Linger), h.Subject().Sent
	for _, frame := range h.FramesOf(history.Progress) {
		wait, previous = max(wait, (frame.At-previous)*5/4), frame.At
	}
	for deadline := time.Now().Add(maxLinger); ; wait = linger {
		faulted := len(h.Faulted())
		sleep(t.ctx, min(wait, time.Until(deadline)))
		if h = t.outline(); len(h.Faulted()) == faulted {
			return
		}
		t.spent = true
		if time.Now().After(deadline) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
