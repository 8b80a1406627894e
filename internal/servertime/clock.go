// Package servertime is the time of one server instance, as the harness keeps it. All that the server can observe, or
// is judged by, reads a [Clock]. conform's own patience with the machine is real time, and is in package wait.
//
// The clock runs at the usual rate, and jumps ahead while nothing is owed to the server. To know that, it follows
// every [Task]: each goroutine or connection that could send the server something, or record what it sent. A task counts
// as working unless it has said what it waits for, so one that says nothing costs time, and never a verdict.
package servertime

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Clock is safe for concurrent use. The zero value is ready. A nil Clock is the machine's, and follows no tasks.
type Clock struct {
	// jumping keeps the time from being read between the server's jump and ours.
	jumping sync.RWMutex
	offset  time.Duration

	mu    sync.Mutex
	tasks map[*Task]struct{}
	// changes counts the times that a task began, ended, or changed what it waits for.
	changes uint64
	timers  map[*Timer]struct{}

	accepted atomic.Int64
}

// Now is what the server's clock shows.
func (c *Clock) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	c.jumping.RLock()
	defer c.jumping.RUnlock()
	return time.Now().Add(c.offset)
}

// Since is the server's time since t.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// Skipped is how far the clock has jumped in all.
func (c *Clock) Skipped() time.Duration {
	c.jumping.RLock()
	defer c.jumping.RUnlock()
	return c.offset
}

// Working reports whether a task is plainly at work. It is a cheap first look: only [Clock.Jump] can tell that none is.
func (c *Clock) Working() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for task := range c.tasks {
		if task.ready == nil {
			return true
		}
	}
	return false
}

// Changes grows whenever a task begins, ends or changes what it waits for. While it stays the same and no task is
// working, nothing is recorded.
func (c *Clock) Changes() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changes
}

// owes reports whether a task is working or could go on, or whether any has changed since seen.
func (c *Clock) owes(seen uint64) bool {
	c.mu.Lock()
	var conditions []func() bool
	for task := range c.tasks {
		conditions = append(conditions, task.ready)
	}
	c.mu.Unlock()

	owes := false
	for _, ready := range conditions { // all are asked, since asking a socket also hurries its acknowledgements
		owes = ready == nil || ready() || owes
	}
	return owes || c.Changes() != seen
}

// Jump moves the clock towards until, but not past a timer. It refuses if anything is owed, or if [Clock.Changes] is
// no longer seen. moveServer must move the server's clock by at most limit and return by how much, or refuse if the
// server has stirred since before this call.
func (c *Clock) Jump(seen uint64, until time.Time, moveServer func(limit time.Duration) (time.Duration, bool)) bool {
	if c.owes(seen) {
		return false
	}
	c.mu.Lock()
	timers := slices.Collect(maps.Keys(c.timers))
	c.mu.Unlock()
	for _, timer := range timers {
		if timer.deadline.Before(until) {
			until = timer.deadline
		}
	}

	c.jumping.Lock()
	by, jumped := moveServer(max(0, until.Sub(time.Now().Add(c.offset))))
	c.offset += by
	c.jumping.Unlock()
	for _, timer := range timers {
		timer.adjust()
	}
	return jumped
}

// Timer is a deadline on a [Clock], which no jump passes.
type Timer struct {
	// C is closed at the deadline.
	C <-chan struct{}

	clock    *Clock
	deadline time.Time
	fire     func()
	real     *time.Timer
}

// NewTimer returns a timer that fires after d of the server's time. The caller must stop it.
func (c *Clock) NewTimer(d time.Duration) *Timer {
	fired := make(chan struct{})
	t := &Timer{C: fired, clock: c, deadline: c.Now().Add(d), fire: sync.OnceFunc(func() { close(fired) })}
	t.real = time.AfterFunc(d, t.fire)
	c.change(func() { c.timers[t] = struct{}{} })
	return t
}

func (t *Timer) adjust() {
	if left := t.deadline.Sub(t.clock.Now()); left > 0 {
		t.real.Reset(left)
	} else {
		t.fire()
	}
}

// Stop frees the timer.
func (t *Timer) Stop() {
	t.real.Stop()
	t.clock.change(func() { delete(t.clock.timers, t) })
}

func (c *Clock) change(apply func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tasks == nil {
		c.tasks, c.timers = map[*Task]struct{}{}, map[*Timer]struct{}{}
	}
	c.changes++
	apply()
}

// Task is something that may owe the server an answer, or the History a record. A nil Task does nothing.
type Task struct {
	clock *Clock
	// ready is nil while the task works.
	ready func() bool
	// conn is the connection whose task this is, or nil.
	conn *Conn
}

// Begin returns a task that is working. Begin it before the goroutine that does the work.
func (c *Clock) Begin() *Task {
	task := &Task{clock: c}
	c.change(func() { c.tasks[task] = struct{}{} })
	return task
}

// WaitFor says that the task owes nothing for as long as ready returns false. ready is called from other goroutines.
// What makes it false again must call a method of some task first, or the change could go unseen.
func (t *Task) WaitFor(ready func() bool) {
	if t != nil {
		t.clock.change(func() { t.ready = ready })
	}
}

// Resume says that the task is working again.
func (t *Task) Resume() { t.WaitFor(nil) }

// End may be called more than once.
func (t *Task) End() {
	if t != nil {
		t.clock.change(func() { delete(t.clock.tasks, t) })
	}
}

// Sleep waits for d of the server's time, or for ever if d is [Forever]. It returns false if ctx ends first.
func (t *Task) Sleep(ctx context.Context, d time.Duration) bool {
	var clock *Clock
	if t != nil {
		clock = t.clock
	}
	timer := clock.NewTimer(d)
	defer timer.Stop()
	t.WaitFor(func() bool { return ctx.Err() != nil || !clock.Now().Before(timer.deadline) })
	defer t.Resume()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// Forever is a sleep that only its context ends.
const Forever = 100 * 365 * 24 * time.Hour

type taskKey struct{}

// WithTask returns a context that carries the task of the goroutine that uses it.
func WithTask(ctx context.Context, t *Task) context.Context {
	return context.WithValue(ctx, taskKey{}, t)
}

// TaskIn returns the task that a context carries, or nil.
func TaskIn(ctx context.Context) *Task {
	task, _ := ctx.Value(taskKey{}).(*Task)
	return task
}
