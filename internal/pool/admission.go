package pool

import (
	"context"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"golang.org/x/sync/semaphore"
)

// Size bounds the number of rigs at work. Between Min and Max it follows the load: a trial is mostly waiting,
// so more can run while the processor idles, and more than it can serve would only blur their timing.
type Size struct{ Min, Max int }

// admission lets callers in, first come first served, up to a limit that moves.
type admission struct {
	queue   *semaphore.Weighted
	changed chan struct{}

	mu            sync.Mutex
	inside, limit int
}

func newAdmission(limit int) *admission {
	return &admission{queue: semaphore.NewWeighted(1), changed: make(chan struct{}, 1), limit: limit}
}

func (a *admission) enter(ctx context.Context) error {
	if err := a.queue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.queue.Release(1)
	for !a.tryEnter() {
		select {
		case <-a.changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (a *admission) tryEnter() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.inside >= a.limit {
		return false
	}
	a.inside++
	return true
}

func (a *admission) leave() { a.update(func() { a.inside-- }) }

func (a *admission) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inside
}

func (a *admission) update(change func()) {
	a.mu.Lock()
	change()
	a.mu.Unlock()
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// followLoad moves the limit until ctx ends. Where the load cannot be read, it stays where it is.
func (a *admission) followLoad(ctx context.Context, size Size) {
	const beat, busy, full = 50 * time.Millisecond, 95, 99
	for size.Min < size.Max {
		percent, err := cpu.PercentWithContext(ctx, beat, false)
		if err != nil || len(percent) == 0 {
			return
		}
		a.update(func() {
			if percent[0] < busy && a.inside >= a.limit {
				a.limit = min(a.limit+max(2, size.Min/8), size.Max)
			} else if percent[0] > full {
				a.limit = max(a.limit-1, size.Min)
			}
		})
	}
}
