package rig

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/wait"
	"github.com/mcpconform/conform/mockupstream"
)

// WaitingRoom is a rig that holds many calls at once, each waiting for a reply that never ends.
//
// Calls enter one at a time, so the requests up to a call's held one are its own. After that, a call that only waits
// or gives up sends nothing, and there is nothing to tell apart. Any further request disturbs the room.
type WaitingRoom struct {
	rig   *Rig
	calls []*waitingCall
	// explained counts the requests whose sender is known.
	explained int
	disturbed bool
	stopLag   func() time.Duration
}

type waitingCall struct {
	*trialRun
	h *history.History
	// held is the request that the call waits for.
	held history.Exchange
	left <-chan struct{}
	// over says that recording has ended, and stands that its History can be used.
	over, stands bool
}

var errDisturbed = errors.New("the server did something that may belong to any of the waiting calls")

// OpenWaitingRoom makes the rig one, until that is closed.
func (r *Rig) OpenWaitingRoom(ctx context.Context) (*WaitingRoom, error) {
	r.finishStarting(ctx)
	if err := r.upstream.Begin(r.target.Startup); err != nil {
		r.spent = true
		return nil, err
	}
	return &WaitingRoom{rig: r, stopLag: watchLag(ctx)}, nil
}

// Admit makes the call of a task that hangs, and returns once its request is held. If the call went any other way,
// it must run by itself, and the room can take no more. A call is dropped once left is closed.
func (w *WaitingRoom) Admit(ctx context.Context, task Task, left <-chan struct{}) bool {
	r, timeout := w.rig, w.rig.target.Config.CallTimeout
	task.Patience = timeout
	t := &trialRun{Rig: r, Task: task, ctx: ctx, origin: time.Now(), endedBy: history.EndedByResult}
	c := &waitingCall{trialRun: t, h: r.target.Blank(task.Trial), left: left, over: true}
	c.h.Began, c.h.EarlierCalls = t.origin, r.calls
	w.calls = append(w.calls, c)

	r.upstream.Forget(task.Recipes[0].Replies)
	t.inject(1, *task.Steps[0].Inject)
	step := task.Steps[1]
	step.Background = true
	if t.call(2, step) != nil {
		return false
	}
	// A server that serves one call at a time never gets that far.
	t.watch(min(timeout, maxLinger+4*task.Tool.Healthy.Ended), func(h *history.History) bool {
		return allOver(t.calls) || slices.ContainsFunc(h.Exchanges[min(w.explained, len(h.Exchanges)):], history.Exchange.Faulted)
	})
	wait.For(ctx, glance) // for the mock to commit, and for what the server logs of the request

	exchanges := r.exchanges()
	for _, e := range exchanges[w.explained:] {
		if seen := r.detailed(e, t.origin); seen.Start >= t.calls[0].Sent && (seen.TokenRequest || len(c.Tool.Healthy.On(seen.Route)) > 0) {
			c.h.Exchanges = append(c.h.Exchanges, seen)
		} else {
			w.disturbed = w.disturbed || !w.isHarmless(seen)
		}
	}
	w.explained = len(exchanges)
	seen := r.tap.Take()
	c.h.Stderr, c.h.StderrSecrets = seen.Stderr, seen.StderrSecrets
	for _, frame := range w.deliver(seen.Frames) {
		c.add(frame)
	}
	if c.beganAsUsual() {
		c.held, c.stands, c.over = c.h.Faulted()[0], true, false
		return true
	}
	// What was unusual may have been the doing of a call that came earlier.
	w.disturbed = w.disturbed || len(w.calls) > 1 && (c.h.Misbehaves() || slices.ContainsFunc(c.h.Exchanges, w.mayBeRetry))
	return false
}

// beganAsUsual reports whether the call got to its fault as its healthy run would have.
func (c *waitingCall) beganAsUsual() bool {
	h, healthy := c.h, c.Tool.Healthy
	faulted := h.Faulted()
	if len(faulted) != 1 || faulted[0].Fault.AfterCommit && !faulted[0].Committed {
		return false
	}
	repeated := func(e history.Exchange) bool { return !e.TokenRequest && len(h.On(e.Route)) > len(healthy.On(e.Route)) }
	return !slices.ContainsFunc(h.Exchanges, repeated) && (!h.ShowsIncident() || healthy.ShowsIncident()) && (!h.Misbehaves() || healthy.Misbehaves())
}

func (c *waitingCall) add(frame client.Frame) {
	frame.At = frame.Time.Sub(c.origin)
	c.h.Frames = append(c.h.Frames, frame.Frame)
}

// deliver gives each call its response and its progress, and returns the frames that name no call.
func (w *WaitingRoom) deliver(frames []client.Frame) (nameless []client.Frame) {
	for _, frame := range frames {
		i := slices.IndexFunc(w.calls, func(c *waitingCall) bool {
			return len(c.calls) > 0 && (frame.Type == history.Response && frame.ID == c.calls[0].request.ID() ||
				frame.Type == history.Progress && frame.Token == c.calls[0].Token)
		})
		switch {
		case i < 0:
			nameless = append(nameless, frame)
		case !w.calls[i].over || i == len(w.calls)-1 && !w.calls[i].stands:
			w.calls[i].add(frame)
		}
	}
	return nameless
}

// Seal leaves every further request without a reply, so that a call that was given up cannot go on to other routes.
func (w *WaitingRoom) Seal() {
	silence := history.Injection{Faults: []history.Fault{{Break: history.Silence}}, Forever: true}
	w.rig.upstream.Inject(0, silence, func(*mockupstream.Request) bool { return true })
}

// Stirred reports whether a call has ended.
func (w *WaitingRoom) Stirred() bool {
	return slices.ContainsFunc(w.calls, func(c *waitingCall) bool { return c.over || allOver(c.calls) })
}

// Look brings the calls up to date, and counts those that are not over. After an error, no History stands.
func (w *WaitingRoom) Look() (waiting int, err error) {
	r := w.rig
	exchanges, seen := r.exchanges(), r.tap.Take()
	nameless := w.deliver(seen.Frames)
	for _, c := range w.calls {
		if c.update(); !c.over {
			waiting++
		}
	}
	w.disturbed = w.disturbed || r.exit() != "" || r.limitPassed() != "" || r.shortage() != nil || len(seen.StderrSecrets) > 0 ||
		slices.ContainsFunc(nameless, func(f client.Frame) bool { return f.Unlawful() || len(f.Secrets) > 0 || f.Type == history.Progress }) ||
		slices.ContainsFunc(exchanges[w.explained:], func(e mockupstream.Exchange) bool { return !w.isHarmless(r.outline(e, time.Now())) })
	if w.explained = len(exchanges); w.disturbed {
		return 0, errDisturbed
	}
	return waiting, nil
}

// isHarmless reports whether a request is one that a tool does not wait for, or the repeat of a call that ran out of time.
func (w *WaitingRoom) isHarmless(e history.Exchange) bool {
	return !w.mayBeRetry(e) && slices.ContainsFunc(w.calls, func(c *waitingCall) bool {
		return slices.Contains(c.Tool.Background, e.Route) || c.over && c.held.Route == e.Route
	})
}

// mayBeRetry reports whether a request could belong to a call whose record is meant to stand.
func (w *WaitingRoom) mayBeRetry(e history.Exchange) bool {
	return slices.ContainsFunc(w.calls, func(c *waitingCall) bool {
		_, own := c.Tool.Route(e.Route)
		return own && c.stands && c.h.EndedBy != history.EndedByTimeout
	})
}

// update ends the recording of a call when its trial would have ended on a rig of its own.
func (c *waitingCall) update() {
	if c.over {
		return
	}
	h := c.h
	h.Calls, h.Ended = c.recordedCalls(), c.now()
	select {
	case <-c.left:
		c.over, c.stands = true, false
		return
	default:
	}
	switch result := h.Result(); {
	case h.Subject().Failure != "":
		c.over, c.stands = true, false
	case result != nil && result.At <= c.Patience:
		h.EndedBy, c.over = history.EndedByResult, h.Ended > result.At+lingerAfter(h)
	case h.Ended > c.Patience:
		h.Calls[0].Result, h.EndedBy, c.over = nil, history.EndedByTimeout, true
	case c.Settled(h, c.target.Config.Thresholds):
		h.EndedBy, c.over = history.EndedSettled, true
	}
}

// Close returns the History of each call, or nil for one that must run by itself.
func (w *WaitingRoom) Close() []*history.History {
	lag := w.stopLag()
	seen := make([]*history.History, len(w.calls))
	for i, c := range w.calls {
		if c.release(); c.stands && c.over {
			c.h.Fired, c.h.Lag = true, lag
			c.h.AssignCalls()
			seen[i] = c.h
		}
	}
	return seen
}
