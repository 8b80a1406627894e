//go:build amd64 || arm64

package clock

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// settlePatience is how long Settle waits, after a jump, for the threads that it woke. Most take 0.1 ms.
	settlePatience = time.Millisecond
	// unsurePatience outlasts a lookup through the system's resolver, which is a connection to a stranger too.
	unsurePatience = 2 * time.Second
)

// Settle reports whether the program is at rest: every thread sleeps, and nothing that it sent is still on its way.
// An error says why the clock can never jump again.
func (t *Tracer) Settle(n Neighbours) (bool, error) {
	if !t.justJumped {
		return t.look(n)
	}
	t.justJumped = false
	patience := time.NewTimer(settlePatience)
	defer patience.Stop()
	for {
		select {
		case <-t.stirred:
			if settled, err := t.look(n); settled || err != nil {
				return settled, err
			}
		case <-patience.C:
			return t.look(n)
		}
	}
}

func (t *Tracer) look(n Neighbours) (bool, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settled = false
	if t.obstacle != nil || t.threads[t.root] == nil {
		return false, t.obstacle
	}
	sockets, asleep, doubt := t.beginRest()
	if !asleep && doubt == nil {
		return false, nil
	}
	switch doubt = cmp.Or(doubt, t.stranger(sockets, n)); {
	case doubt == nil:
		t.unsureSince = time.Time{}
		t.settled = !slices.ContainsFunc(sockets, func(s socket) bool { return s.sending })
	case t.unsureSince.IsZero():
		t.unsureSince = time.Now()
	case time.Since(t.unsureSince) > unsurePatience:
		t.obstacle = doubt
	}
	return t.settled, t.obstacle
}

// beginRest takes the first look at every thread, and then lists the sockets.
func (t *Tracer) beginRest() (sockets []socket, asleep bool, err error) {
	if th := t.threads[t.lastAwake]; th != nil && th.stat != 0 && !th.beginsRest() {
		return nil, false, nil
	}
	for tid, th := range t.threads {
		if err := th.open(); errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
			t.forget(tid) // it had ended before the event of its parent came
			return nil, false, nil
		} else if err != nil || !th.beginsRest() {
			t.lastAwake = tid
			return nil, false, err
		}
	}
	for _, th := range t.onePerProcess() {
		own, err := socketsOf(th)
		if err != nil {
			return nil, false, err
		}
		sockets = append(sockets, own...)
	}
	return sockets, true, nil
}

func (t *Tracer) onePerProcess() map[*process]*thread {
	one := map[*process]*thread{}
	for _, th := range t.threads {
		if !th.exited {
			one[th.process] = th
		}
	}
	return one
}

// Jump moves the clock to the next deadline, or as far as the step allows, and returns by how much.
// It refuses unless the program has been at rest ever since the last [Tracer.Settle].
func (t *Tracer) Jump(step Step) (by time.Duration, jumped bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.settled || t.obstacle != nil || t.threads[t.root] == nil {
		return 0, false
	}
	t.settled = false
	by, now := step.Limit, t.now()
	for _, th := range t.threads {
		if !th.stillRests() {
			return 0, false
		}
		if th.call.isWait() {
			by = min(by, step.reach(th.call.deadline-now, th.streak >= tickerStreak))
		}
	}
	by = max(0, by)
	if err := t.publish(t.offset + by); err != nil {
		t.obstacle = fmt.Errorf("its clock cannot be written: %w", err)
		_ = t.publish(t.offset) // for the processes that did take the new one
		return 0, false
	}
	t.offset += by
	for _, th := range t.threads {
		if th.call.isWait() {
			t.arm(th)
			t.justJumped = t.justJumped || th.woken
		}
	}
	return by, true
}

func (t *Tracer) publish(offset time.Duration) (failure error) {
	for p, th := range t.onePerProcess() {
		if err := memory(th.tid).write(p.offsetAddress, int64(offset)); !errors.Is(err, unix.ESRCH) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}
