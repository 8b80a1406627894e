//go:build amd64 || arm64

package clock

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// unsurePatience outlasts a lookup through the system's resolver, which is a connection to a stranger too.
const unsurePatience = 2 * time.Second

// Settle looks whether the program is at rest.
func (t *Tracer) Settle(n Neighbours) Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.look(n, slices.Collect(maps.Values(t.threads)))
	return t.outcome()
}

// longestRun is the real time after which [Tracer.Jump] returns, although it could go on.
const longestRun = 100 * time.Millisecond

// Jump moves the clock to the next deadline, or as far as the step allows, and then looks again. It refuses unless the
// program has been at rest ever since the last look. It goes on from deadline to deadline for as long as the program
// is known to send nothing.
func (t *Tracer) Jump(n Neighbours, step Step) (outcome Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sent := t.watchOutput(n)
	defer sent.close()
	began, offset, until := time.Now(), t.offset, t.now()+step.Limit
	jumped := false
	for {
		processes := t.processesMade
		by, woken, moved := t.jump(step)
		if !moved {
			t.look(n, slices.Collect(maps.Values(t.threads)))
			break
		}
		jumped = true
		t.awaitRest(n, woken)
		step.Limit, step.Quiet = until-t.now(), step.Quiet+by
		if !t.settled || step.Limit <= 0 || time.Since(began) > longestRun || t.processesMade != processes || !sent.isUnchanged() {
			break
		}
	}
	outcome = t.outcome()
	outcome.Jumped, outcome.By = jumped, t.offset-offset
	return outcome
}

// awaitRest gives the threads that a jump woke a moment to sleep again, which takes one that only ticks 0.2 ms.
// The others were asleep a moment ago, and the next jump finds out whether they have stayed so.
func (t *Tracer) awaitRest(n Neighbours, woken []*thread) {
	for pause := 60 * time.Microsecond; ; pause *= 2 {
		if len(woken) > 0 {
			length := unix.NsecToTimespec(int64(pause))
			t.mu.Unlock()
			_ = unix.Nanosleep(&length, nil) // the runtime's timers are no finer than 1 ms
			t.mu.Lock()
		}
		if t.look(n, woken); t.settled || len(woken) == 0 || pause > time.Millisecond/2 {
			return
		}
	}
}

func (t *Tracer) outcome() Outcome {
	if t.obstacle != nil {
		return Outcome{Obstacle: t.obstacle.Error()}
	}
	return Outcome{Settled: t.settled, Ticks: t.ticks}
}

// look takes the first look at some threads, and then at the sockets.
func (t *Tracer) look(n Neighbours, threads []*thread) {
	t.settled = false
	if t.obstacle != nil || t.threads[t.root] == nil {
		return
	}
	asleep, doubt := t.beginRest(threads)
	if doubt == nil && (!asleep || t.owesAnswer()) {
		return
	}
	var sockets []socket
	for p, th := range t.onePerProcess() {
		if p == nil {
			return
		}
		own, err := p.sockets(th.tid, t.socketsMade)
		sockets, doubt = append(sockets, own...), cmp.Or(doubt, err)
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
}

func (t *Tracer) beginRest(threads []*thread) (asleep bool, err error) {
	if i := slices.Index(threads, t.lastAwake); i > 0 {
		threads[0], threads[i] = threads[i], threads[0]
	}
	for _, th := range threads {
		if t.threads[th.tid] != th {
			return false, nil
		}
		err := th.open()
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) {
			t.forget(th.tid) // it had ended before the event of its parent came
			return false, nil
		}
		if err != nil || !th.beginsRest() {
			t.lastAwake = th
			return false, cmp.Or(err, th.stuck())
		}
	}
	return true, nil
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

func (t *Tracer) jump(step Step) (by time.Duration, woken []*thread, jumped bool) {
	if !t.settled || t.obstacle != nil || t.threads[t.root] == nil {
		return 0, nil, false
	}
	t.settled = false
	by, now, ticks := step.Limit, t.now(), false
	for _, th := range t.threads {
		if !th.stillRests() {
			return 0, nil, false
		}
		if th.call.isWait() {
			by = min(by, step.reach(th.call.deadline-now, th.streak.isTicker(step)))
			ticks = ticks || th.streak.isTicker(step) && th.call.length <= slowTick
		}
	}
	by, t.ticks = max(0, by), ticks
	if err := t.publish(t.offset + by); err != nil {
		t.obstacle = fmt.Errorf("its clock cannot be written: %w", err)
		_ = t.publish(t.offset) // for the processes that did take the new one
		return 0, nil, false
	}
	t.offset += by
	for _, th := range t.threads {
		if th.call.isWait() {
			t.arm(th)
		}
		if th.woken {
			woken = append(woken, th)
		}
	}
	return by, woken, true
}

func (t *Tracer) publish(offset time.Duration) (failure error) {
	for p, th := range t.onePerProcess() {
		if err := memory(th.tid).write(p.offsetAddress, int64(offset)); !errors.Is(err, unix.ESRCH) {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}
