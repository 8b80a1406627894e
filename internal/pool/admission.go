package pool

import (
	"context"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// Size bounds the number of rigs at work. Between Min and Max it follows the load: a trial is mostly waiting,
// so more can run while the processor idles, and more than it can serve would only blur their timing.
type Size struct{ Min, Max int }

// admission lets callers in up to a limit that moves: the most urgent first, and equals in the order in which they came.
type admission struct {
	mu            sync.Mutex
	waiting       []*applicant
	inside, limit int
}

type applicant struct {
	urgency  time.Duration
	admitted chan struct{}
}

func (a *admission) enter(ctx context.Context, urgency time.Duration) error {
	self := &applicant{urgency, make(chan struct{})}
	a.update(func() {
		at := sort.Search(len(a.waiting), func(i int) bool { return a.waiting[i].urgency < urgency })
		a.waiting = slices.Insert(a.waiting, at, self)
	})
	select {
	case <-self.admitted:
		return nil
	case <-ctx.Done():
		a.update(func() {
			if i := slices.Index(a.waiting, self); i >= 0 {
				a.waiting = slices.Delete(a.waiting, i, i+1)
			} else {
				a.inside-- // it was let in meanwhile
			}
		})
		return ctx.Err()
	}
}

func (a *admission) leave() { a.update(func() { a.inside-- }) }

func (a *admission) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inside
}

// update makes a change, and lets in those for whom there is room after it.
func (a *admission) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for change(); a.inside < a.limit && len(a.waiting) > 0; a.inside++ {
		close(a.waiting[0].admitted)
		a.waiting = a.waiting[1:]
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
