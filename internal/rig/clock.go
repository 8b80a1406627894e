package rig

import (
	"errors"
	"time"

	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/history"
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
// the clock counted seen changes. quietSince is when the server last did something that matters.
func (r *Rig) jump(seen uint64, quietSince, until time.Time) bool {
	if !r.virtual || r.clock.Working() {
		return false
	}
	settled, obstacle := r.box.Settle()
	if obstacle != nil {
		r.loseClock(obstacle.Error())
		return false
	}
	quiet := r.clock.Since(quietSince)
	// The clock is asked even if the server has not settled, since that hurries the acknowledgements that it waits for.
	return r.clock.Jump(seen, until, func(limit time.Duration) (time.Duration, bool) {
		if !settled {
			return 0, false
		}
		return r.box.Jump(clock.Step{Limit: limit, Quiet: quiet})
	})
}

// backoff spaces the tries at a jump while the server is at work, which each cost about 0.1 ms of processor time.
type backoff time.Duration

func (b *backoff) next() time.Duration {
	*b = min(max(2**b, backoff(2*time.Millisecond)), backoff(64*time.Millisecond))
	return time.Duration(*b)
}
