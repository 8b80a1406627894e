package rig

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/wait"
)

// These are on the server's clock.
const (
	// linger is how long recording goes on after a result in real time, and maxLinger bounds that for a busy server.
	linger    = 250 * time.Millisecond
	maxLinger = 3 * time.Second
)

// jumpingPatience is the real time that a long watch may take. It covers the 18,000 steps of a server that wakes every
// 50 ms for a quarter of an hour.
const jumpingPatience = 2 * time.Minute

// Each request costs the server about 10 ms of processor time, so a long watch also ends after this many.
const (
	overdueRequests   = 200
	aftermathRequests = 100
	// longWatchFrames stays well under the tap's limit.
	longWatchFrames = 2000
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
		recorded.AsTask = c.request.IsTask()
		if failure := c.request.Failure(); failure != "" {
			recorded.Failure, recorded.FailedAt = t.target.Secrets.Keep(failure, keptOfURL), c.request.OverAt().Sub(t.origin)
		}
		calls = append(calls, recorded)
	}
	return calls
}

// over reports whether nothing more is to be expected of a call.
func (c *call) over() bool { return c.Cancelled > 0 || c.request.Over() }

func allOver(calls []*call) bool {
	return !slices.ContainsFunc(calls, func(c *call) bool { return !c.over() })
}

// condition is what a watch waits for.
type condition func(*history.History) bool

func never(*history.History) bool { return false }

// await waits until the calls are over, or until waiting on would change no verdict.
func (t *trialRun) await(calls ...*call) {
	t.follow(calls, func(h *history.History) bool {
		if allOver(calls) {
			return true
		}
		if t.Settled(h, t.target.Config.Thresholds) {
			t.endedBy = history.EndedSettled
		}
		return !t.goesOn()
	})
}

// follow waits for something that calls are to bring about: for the call timeout, and on the virtual clock far beyond.
// If it never comes, endedBy says why the trial is over.
func (t *trialRun) follow(calls []*call, done condition) {
	if t.watch(t.Patience, done, nil) || !t.goesOn() {
		return
	}
	for _, c := range calls {
		c.Overdue = c.Overdue || !c.over()
	}
	came := !t.Impatient && t.watchLong(history.LongestCall-t.Patience, overdueRequests, done)
	if !came && t.goesOn() {
		t.endedBy = history.EndedByTimeout
		if t.virtual && !t.Impatient && !t.holdsRequest() && t.now() >= history.LongestCall && !t.Steps.Any(asksForWait) {
			t.target.hangs.Store(t.Tool.Name, true)
		}
	}
}

func asksForWait(step history.Step) bool {
	return step.Inject != nil && slices.ContainsFunc(step.Inject.Faults, func(f history.Fault) bool { return f.RetryAfter > 0 })
}

// isIdle reports whether the server has nothing to wait for. That includes a call of a tool that is known to hang,
// whose heartbeat would otherwise take a second in each trial.
func (t *trialRun) isIdle() bool {
	_, hangs := t.target.hangs.Load(t.Tool.Name)
	return !t.holdsRequest() && (hangs || allOver(t.calls))
}

// watchLong is a watch that takes place only on the virtual clock, and ends early on a server that never rests.
func (t *trialRun) watchLong(length time.Duration, requests int, done condition) (came bool) {
	if !t.virtual {
		return false
	}
	before, watching := t.outline(), wait.Start()
	unrest := restless{rig: t.Rig}
	t.watch(length, func(h *history.History) bool {
		came = done(h)
		return came || len(h.Exchanges) > len(before.Exchanges)+requests || len(h.Frames) > longWatchFrames
	}, func(sinceJump time.Duration) bool {
		if sinceJump > unreadPatience && allOver(t.calls) && !t.upstream.Impaired() {
			t.resetUnread()
		}
		spins, blocked := unrest.after(sinceJump)
		if (spins || blocked) && len(t.Steps.Faults()) == 0 {
			t.loseClock("it does not come to rest after a call")
		}
		return !t.virtual || spins || blocked || watching.Elapsed() > jumpingPatience
	})
	return came
}

// sleep lets the server's time pass. Unless the user asked for real time, it does not sit through hours of it.
func (t *trialRun) sleep(length time.Duration) {
	until, sleeping := t.clock.Now().Add(length), wait.Start()
	asked := t.target.Clock() == history.Clock{Name: history.RealClock}
	t.watch(length, never, func(time.Duration) bool {
		cannotJump := !t.virtual || sleeping.Elapsed() > jumpingPatience
		if !asked && cannotJump && until.Sub(t.clock.Now()) > history.LongestCall {
			t.problem = "a sleep of " + length.String() + " would have to pass in real time, which --clock real allows"
			t.endedBy = history.EndedByLimit
		}
		return !t.goesOn()
	})
}

// watch lets up to length of the server's time pass, and reports whether done came to hold. It also ends when the
// server exits or passes a limit, which endedBy then says, and when givesUp says so. That may be nil, and is told the
// real time since the clock last jumped.
func (t *trialRun) watch(length time.Duration, done condition, givesUp func(sinceJump time.Duration) bool) bool {
	quietSince, sinceJump := t.clock.Now(), wait.Start()
	until := quietSince.Add(length)
	var pause backoff
	var judged uint64
	var calm, idle bool
	for t.ctx.Err() == nil && !t.clockLost {
		// Nothing is recorded without a change, so the thousands of steps of a quiet watch need no outline.
		seen := t.clock.Changes()
		if seen != judged || t.clock.Working() {
			h := t.outline()
			if done(h) {
				return true
			}
			if t.limitPassed() != "" {
				t.endedBy = history.EndedByLimit
				return false
			}
			judged, quietSince, idle = seen, t.lastRequest(h, quietSince), t.isIdle()
		}
		left := until.Sub(t.clock.Now())
		switch {
		case t.exit() != "":
			wait.For(t.ctx, lastWords)
			t.endedBy = history.EndedByExit
			return false
		case left <= 0 || givesUp != nil && givesUp(sinceJump.Elapsed()):
			return false
		case calm && t.jump(seen, clock.Step{Quiet: t.clock.Since(quietSince), ExactFor: t.exactFor(idle), Idle: idle, Stride: t.stride}, until):
			pause, sinceJump = 0, wait.Start()
		default:
			// While requests come and go, the server is at work, and asking it would only cost time.
			if calm = !t.awaitNews(min(left, pause.next())); !calm {
				pause = min(pause, backoff(4*time.Millisecond))
			}
		}
	}
	return false
}

// lastWords is how long the output of a server that has ended may take to be read.
const lastWords = 50 * time.Millisecond

// lastRequest returns when the server last tried to reach its upstream or was answered, if that is after since.
func (t *trialRun) lastRequest(h *history.History, since time.Time) time.Time {
	latest := max(since.Sub(t.origin), t.refusals.latest().Sub(t.origin))
	for _, e := range h.Exchanges {
		latest = max(latest, e.Start, e.Replied)
	}
	return t.origin.Add(latest)
}

func (t *trialRun) awaitNews(patience time.Duration) (came bool) {
	select {
	case <-t.tap.Changed():
	case <-t.mock.Changed():
	case <-t.exited():
	case <-t.ctx.Done():
	case <-wait.After(patience):
		return false
	}
	return true
}
