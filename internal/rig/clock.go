package rig

import (
	"errors"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/servertime"
)

// ErrClockLost says that the server turned out to need the real clock after its own had jumped, so that what it did
// cannot be judged. Later instances run in real time.
var ErrClockLost = errors.New("the server's clock could not be kept")

// UseRealTime puts all later trials on the machine's clock. The first reason stays, and is empty if the user asked.
func (t *Target) UseRealTime(reason string) { t.realTime.CompareAndSwap(nil, &reason) }

// Clock is the clock that trials run on now.
func (t *Target) Clock() history.Clock {
	if reason := t.realTime.Load(); reason != nil {
		return history.Clock{Name: history.RealClock, Reason: t.Secrets.Mask(*reason)}
	}
	return history.Clock{Name: history.VirtualClock}
}

// loseClock gives up the virtual clock for the whole run.
func (r *Rig) loseClock(reason string) {
	r.target.UseRealTime(reason)
	r.virtual, r.clockLost = false, r.clock.Skipped() > 0
}

// jump moves the clock towards until if the server is at rest, nothing is owed to it, and nothing has happened since
// the clock counted seen changes. The step's limit is set here.
func (r *Rig) jump(seen uint64, step clock.Step, until time.Time) (jumped bool) {
	if !r.virtual || r.clock.Working() {
		return false
	}
	if !r.lastLook.Settled {
		r.lastLook = r.box.Settle()
	}
	// The clock is asked even if the server has not settled, since that hurries the acknowledgements that it waits for.
	move := func(limit time.Duration) (time.Duration, bool) {
		if !r.lastLook.Settled {
			return 0, false
		}
		step.Limit = limit
		r.lastLook = r.box.Jump(step)
		return r.lastLook.By, r.lastLook.Jumped
	}
	// A refusal comes with a new look, which may be good for a second try.
	jumped = r.clock.Jump(seen, until, move) || r.lastLook.Settled && r.clock.Jump(seen, until, move)
	if r.lastLook.Obstacle != "" {
		r.loseClock(r.lastLook.Obstacle)
	}
	return jumped
}

// unreadPatience spares a server that is at work the cost of [Rig.resetUnread].
const unreadPatience = 100 * time.Millisecond

// resetUnread gives up a large reply that a sleeping server does not read, as an API would in the end. Until then it is
// owed, and the clock cannot jump.
func (r *Rig) resetUnread() {
	before := r.clock.Unread()
	if len(before) == 0 || !r.box.Settle().Settled {
		return
	}
	for _, connection := range r.clock.Unread() {
		if slices.Contains(before, connection) {
			_ = servertime.Reset(connection) // fails only if it is closed already
		}
	}
}

// restless tells a server that keeps the clock from jumping from one that a busy machine keeps from running.
type restless struct {
	rig *Rig
	// cpu is what the server had used when the clock had not jumped for a second.
	cpu      time.Duration
	lastRead time.Duration
}

// after is told the real time since the last jump. spins says that the server has computed for much of it, and blocked
// that it has been owed something all along, as by a service that does not answer.
func (w *restless) after(sinceJump time.Duration) (spins, blocked bool) {
	const (
		// computing is ten times the longest garbage collection that was seen of an idle server.
		computing = 3 * time.Second
		owed      = 10 * time.Second
	)
	if sinceJump < w.lastRead {
		w.lastRead = 0
	}
	if sinceJump-w.lastRead < time.Second {
		return false, false
	}
	used := w.rig.box.Usage().CPU
	if w.lastRead == 0 {
		w.cpu = used
	}
	w.lastRead = sinceJump
	return used-w.cpu > computing, sinceJump > owed && w.rig.box.Settle().Settled
}

// backoff spaces the tries at a jump while the server is at work, which each cost about 0.1 ms of processor time.
type backoff time.Duration

func (b *backoff) next() time.Duration {
	*b = min(max(2**b, backoff(2*time.Millisecond)), backoff(64*time.Millisecond))
	return time.Duration(*b)
}

// exactFor is for how long a quiet server's fastest timers fire on time. A timeout or an outbox may count their ticks,
// but to watch ten minutes of them takes seconds.
func (t *trialRun) exactFor(idle bool) time.Duration {
	const usual = 2 * time.Minute
	losesReply := func(f history.Fault) bool { return f.AfterCommit }
	awaitsResend, alwaysTicks := t.Wait > 0 && slices.ContainsFunc(t.Steps.Faults(), losesReply), t.target.ticks.Load()
	switch {
	case t.Rig.calls == 0 || t.windsDown || t.Brief && idle:
		return 0
	case awaitsResend && !alwaysTicks:
		return history.LongestCall
	case awaitsResend || !alwaysTicks:
		return max(usual, t.Patience)
	case !idle:
		return t.Patience
	}
	return 0
}
