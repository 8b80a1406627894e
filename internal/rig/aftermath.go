package rig

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// watchAftermath records what the server still does after the last step.
func (t *trialRun) watchAftermath() {
	began := t.now()
	if t.virtual {
		endPing := t.pingMeanwhile()
		t.watchLong(history.Aftermath, aftermathRequests, never)
		endPing()
	} else {
		t.watch(t.lingerFor(t.outline()), never, nil)
	}
	// A call that is still at work would go on into the next trial.
	t.spent = t.spent || slices.ContainsFunc(t.outline().Exchanges, func(e history.Exchange) bool {
		_, own := t.Tool.Route(e.Route)
		return e.Start > (began+t.now())/2 && (e.Faulted() || own && t.virtual) && !t.target.IsHabit(e)
	})
	healthy := len(t.Steps.Faults()) == 0 && !t.Steps.Refuses()
	if healthy && t.lastLook.Ticks {
		t.target.ticks.Store(true)
	}
	switch {
	case t.endedBy != history.EndedByExit:
	case t.exit() == cleanExit && t.now()-began > idleExit && t.mayLeaveIdle(healthy):
		t.endedBy, t.leftIdle = history.EndedSettled, true
	default:
		t.awaitExit()
		t.endedBy = history.EndedByResult
	}
}

// pingMeanwhile finds a server that freezes after its results, and would have recovered by the end of the aftermath.
func (t *trialRun) pingMeanwhile() (end func()) {
	if !t.target.answersPings || slices.ContainsFunc(t.calls, func(c *call) bool { return !c.request.Answered() }) {
		return func() {}
	}
	sent, ping := t.clock.Now(), t.session.Ping(t.ctx)
	return func() {
		defer ping.Release()
		waited := t.clock.Since(sent)
		if ping.Over() {
			waited = ping.OverAt().Sub(sent)
		}
		t.froze = waited > t.target.answerPatience() && t.exit() == ""
		t.spent = t.spent || t.froze
	}
}

const (
	cleanExit = "exit status 0"
	// idleExit is how long after its last result a server may exit cleanly, as one with an idle timeout does.
	idleExit = 30 * time.Second
)

// mayLeaveIdle reports whether a late, clean exit may be an idle timeout. It is none if a fresh instance stays for as
// long when nothing goes wrong.
func (t *trialRun) mayLeaveIdle(healthy bool) bool {
	if healthy && t.fresh {
		t.target.leavesIdle.Store(true)
	}
	return t.target.leavesIdle.Load() || !t.fresh || t.now() > history.Aftermath
}

// lingerFor is how long the aftermath lasts in real time: one more beat of the call's progress, or after a
// cancellation, until any held reply is out and the server could have tried twice more.
func (t *trialRun) lingerFor(h *history.History) time.Duration {
	if !slices.ContainsFunc(h.Calls, func(c history.Call) bool { return c.Cancelled > 0 }) {
		length, previous := linger, h.Subject().Sent
		for _, frame := range h.FramesOf(history.Progress) {
			length, previous = max(length, (frame.At-previous)*5/4), frame.At
		}
		return min(length, maxLinger)
	}
	route, _ := t.Tool.Route(t.Route)
	gap := max(route.Backoff, time.Second)
	if sent := h.On(t.Route); len(sent) > 1 {
		gap = max(gap, sent[1].Start-sent[0].Start)
	}
	var held time.Duration
	if healed := t.Steps[len(t.Steps)-1].Heal; !healed { // that lets held replies go
		for _, e := range h.Faulted() {
			held = max(held, e.Start+time.Duration(e.Fault.Delay)-t.now())
		}
	}
	return min(held+2*gap+time.Second, t.Patience)
}
