package pool

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// Size bounds the number of rigs at work. It grows up to Max while the processor idles. It shrinks to Min while that
// is full, since more than it can serve would only blur their timing.
type Size struct{ Min, Max int }

// admission lets callers in up to a limit that moves: in the order in which they came.
type admission struct {
	size Size

	mu      sync.Mutex
	waiting []*applicant
	// inside counts all who were let in, and resting those of them who will only wait. They do not count towards the limit.
	inside, resting, limit int
}

func newAdmission(size Size) *admission { return &admission{size: size, limit: size.Min} }

type applicant struct {
	rests    bool
	admitted chan struct{}
}

// enter returns the function with which to leave.
func (a *admission) enter(ctx context.Context, rests bool) (leave func(), err error) {
	self := &applicant{rests, make(chan struct{})}
	a.update(func() { a.waiting = append(a.waiting, self) })
	leave = func() {
		a.update(func() {
			if i := slices.Index(a.waiting, self); i >= 0 {
				a.waiting = slices.Delete(a.waiting, i, i+1)
			} else if a.inside--; rests {
				a.resting--
			}
		})
	}
	select {
	case <-self.admitted:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

func (a *admission) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.inside
}

func (a *admission) atLimit() bool { return a.inside-a.resting >= a.limit }

// update makes a change, and lets in those for whom there is room after it.
func (a *admission) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
	for len(a.waiting) > 0 && a.inside < a.size.Max && (a.waiting[0].rests || !a.atLimit()) {
		next := a.waiting[0]
		a.waiting = a.waiting[1:]
		if a.inside++; next.rests {
			a.resting++
		}
		close(next.admitted)
	}
}

// followLoad moves the limit until ctx ends, and calls coreIdles when most of a core has. Where the load cannot be read, it stays where it is.
// One more rig may work each time that the processor has idled for as long as a start takes, so that starts which turn
// out needless never cost more than the waiting did. While waits are skipped, it stops at twice Min: the processor
// then idles only between the steps of the clock, and more rigs would blur the pauses that checks measure.
func (a *admission) followLoad(ctx context.Context, startCost time.Duration, skipsWaits func() bool, coreIdles func()) {
	const beat, leastCost, full = 100 * time.Millisecond, 20 * time.Millisecond, 99
	cost := max(startCost, leastCost)
	var idled time.Duration
	for a.size.Min < a.size.Max {
		percent, err := cpu.PercentWithContext(ctx, beat, false)
		if err != nil || len(percent) == 0 {
			return
		}
		idle := beat * time.Duration(runtime.GOMAXPROCS(0)*int(100-percent[0])) / 100
		if idle > beat*3/4 {
			coreIdles()
		}
		most := a.size.Max
		if skipsWaits() {
			most = min(most, 2*a.size.Min)
		}
		a.update(func() {
			switch {
			case percent[0] > full && a.limit > a.size.Min:
				a.limit, idled = a.limit-1, 0
			case a.atLimit():
				idled += idle
				a.limit, idled = min(a.limit+int(idled/cost), most), idled%cost
			}
		})
	}
}
