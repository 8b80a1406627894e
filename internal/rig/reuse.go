package rig

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/wait"
	"github.com/mcpconform/conform/mockupstream"
)

// This file has what a pool needs to find out whether a rig can run another trial.

// Used reports whether the server has had a call.
func (r *Rig) Used() bool { return r.calls > 0 }

// Calls counts the calls that the server has had.
func (r *Rig) Calls() int { return r.calls }

// holdsRequest reports whether the server still waits for a reply, after whose loss it could act in the next trial.
func (r *Rig) holdsRequest() bool {
	return slices.ContainsFunc(r.mock.Exchanges(), func(e mockupstream.Exchange) bool { return e.Held })
}

// longestSleep is how long a call that was given up is watched, in case it only sleeps.
const longestSleep = time.Hour

// windDown ends what is still open after a trial, and reports whether the server then came to rest. That costs far less
// than a new instance. Of what the server does meanwhile, only what it must never do is added to h.
func (t *trialRun) windDown(h *history.History) (atRest bool) {
	open := h.EndedBy == history.EndedByResult || h.EndedBy == history.EndedByTimeout
	toldToWait := slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool { return e.NotBefore > h.Ended+longestSleep })
	if !open || toldToWait || !t.virtual || t.spent || h.Exit != "" || t.failedStart != nil || len(t.target.Services) > 0 {
		return false
	}
	if t.upstream.Begin(t.Recipes[0].Replies) != nil { // this breaks the requests that are held
		return false
	}
	t.endedBy, t.windsDown = history.EndedByResult, true
	if !t.watchLong(t.Patience, aftermathRequests, func(*history.History) bool { return allOver(t.calls) }) && t.goesOn() {
		t.cancel()
		cancelled, until := t.now(), t.clock.Now().Add(longestSleep)
		t.watchLong(longestSleep, aftermathRequests, func(late *history.History) bool {
			return len(late.Frames) > 0 && late.Frames[len(late.Frames)-1].At > cancelled+time.Second // it is still at work
		})
		t.spent = t.spent || t.clock.Now().Before(until)
	}
	if t.goesOn() && !t.spent {
		t.watchAftermath()
	}
	late := new(history.History)
	if t.record(late, t.origin); late.Misbehaves() && !t.leftIdle {
		h.Frames = append(h.Frames, slices.DeleteFunc(late.Frames, func(f history.Frame) bool { return !f.Misbehaves() })...)
		h.StderrSecrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.StderrSecrets, late.StderrSecrets))))
		h.Exit, h.Stderr, h.Ended = late.Exit, h.Stderr+late.Stderr, late.Ended
	}
	return t.goesOn()
}

// Rest leaves the server alone before a task, until its caches have expired. It reports whether that time passed.
func (r *Rig) Rest(ctx context.Context, task Task) bool {
	if !r.virtual || r.upstream.Begin(task.Recipes[0].Replies) != nil {
		return false
	}
	t := &trialRun{Rig: r, Task: task, ctx: ctx, origin: r.clock.Now(), endedBy: history.EndedByResult, windsDown: true}
	// Each step wakes the runtime, so there are few. The last second is exact, for the late timers to finish their work.
	t.stride = history.Rest / 4
	t.watchLong(history.Rest, aftermathRequests, never)
	if t.stride = 0; t.goesOn() && t.now() >= history.Rest {
		t.watchLong(time.Second, aftermathRequests, never)
	}
	return t.goesOn() && t.now() >= history.Rest
}

// Spent reports whether the rig is in no state for another trial.
func (r *Rig) Spent() bool {
	onOtherClock := r.virtual != (r.target.Clock().Name == history.VirtualClock)
	return r.spent || r.exit() != "" || onOtherClock || r.clock.Skipped() > history.MaxSleep
}

// Retire keeps the rig from running another trial.
func (r *Rig) Retire() { r.spent = true }

// Crash returns how the server ended and what it wrote last, unless it is running or left in good order.
func (r *Rig) Crash() (exit, stderr string) {
	if exit = r.exit(); exit == "" || exit == cleanExit || r.shortage() != nil {
		return "", ""
	}
	return exit, r.tap.Take().Stderr
}

// AskIfAlive completes a trial's History with whether the server still answers a request. A ping costs the server far
// less than tools/list, but not every server answers one.
func (r *Rig) AskIfAlive(ctx context.Context, h *history.History) error {
	if r.froze {
		return nil
	}
	r.mock.Inject()
	r.services.Heal()
	if r.target.answersPings && r.answers(r.session.Ping(ctx), pingPatience) {
		h.Answered = true
		return nil
	}
	h.Answered = r.answers(r.session.List(ctx, ""), r.target.answerPatience())
	if h.Answered {
		return nil
	}
	wait.For(ctx, linger) // for a dying server to be reaped
	h.Exit, h.Problem = r.exit(), r.tap.Problem()
	return cmp.Or(ctx.Err(), r.shortage())
}

// answerPatience is how long a server may take over a request that needs no upstream.
func (t *Target) answerPatience() time.Duration { return max(t.startPatience(), t.Config.CallTimeout) }

// pingPatience is short, since tools/list decides for a server that does not answer in time.
const pingPatience = time.Second

func (r *Rig) answers(request *client.Request, patience time.Duration) bool {
	defer request.Release()
	select {
	case <-request.Returned:
	case <-r.exited():
	case <-wait.After(patience):
	}
	return request.Answered()
}

// Drain lets an abandoned call finish on a server that cannot be replaced, or its retries would land in the next trial.
func (r *Rig) Drain(ctx context.Context, recipe Recipe) {
	quiet := maxLinger
	for _, route := range recipe.Tool.Routes {
		quiet = max(quiet, 4*route.Backoff)
	}
	_ = r.upstream.Begin(recipe.Replies) // if it cannot listen again, neither can the next rig, which reports that
	wait.For(ctx, quiet)
	r.awaitQuiet(ctx, quiet, r.target.Config.CallTimeout)
}

// awaitQuiet waits until the last upstream request, if there was one, is quiet old. It gives up after patience.
func (r *Rig) awaitQuiet(ctx context.Context, quiet, patience time.Duration) {
	for waiting := wait.Start(); waiting.Elapsed() < patience && ctx.Err() == nil; {
		var remaining time.Duration
		if exchanges := r.mock.Exchanges(); len(exchanges) > 0 {
			remaining = quiet - r.clock.Since(exchanges[len(exchanges)-1].Start)
		}
		if exchanges := r.services.Exchanges(r.clock.Now()); len(exchanges) > 0 {
			remaining = max(remaining, quiet+exchanges[len(exchanges)-1].Start)
		}
		if remaining <= 0 {
			return
		}
		wait.For(ctx, remaining)
	}
}
