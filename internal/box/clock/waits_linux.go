//go:build amd64 || arm64

package clock

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// visit is one traced system call of one thread.
type visit struct {
	*call
	arguments [6]uint64
	// length and deadline are those of a wait. The deadline is on the program's monotonic clock.
	length, deadline time.Duration
	// ended says that the tracer has interrupted the wait, since it is due.
	ended bool
	timer *time.Timer
}

func (v *visit) isWait() bool { return v != nil && v.kind == waits }

func (v *visit) stopTimer() {
	if v != nil && v.timer != nil {
		v.timer.Stop()
	}
}

// read returns what the program sees on one of its clocks.
func (t *Tracer) read(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // the kernel refuses the program's wait on a clock that it lacks
	return time.Duration(now.Nano()) + t.offset
}

func (t *Tracer) now() time.Duration { return t.read(unix.CLOCK_MONOTONIC) }

func (t timeout) unit() time.Duration {
	if t.form == asTimeval {
		return time.Microsecond
	}
	return time.Nanosecond
}

// in reads the timeout of a call. It is zero if the call does not wait, or waits for ever.
func (t timeout) in(m memory, arguments [6]uint64) time.Duration {
	value := arguments[t.argument]
	switch t.form {
	case asMilliseconds:
		return time.Duration(int32(value)) * time.Millisecond
	case asSeconds:
		return time.Duration(int32(value)) * time.Second
	case asInterval:
		value += 16
	}
	length, _ := m.readTime(value, t.unit())
	return length
}

// entered notes the system call at which a thread has stopped, and reports whether its return must be seen too.
func (t *Tracer) entered(th *thread) bool {
	info, _ := syscallInfo(th.tid) // a thread that was killed is in no call of ours
	c := callNumbered(info.number)
	if c == nil {
		return false
	}
	v, resumed := &visit{call: c, arguments: info.arguments}, th.interrupted
	if c.kind == waits || c.kind == resumes {
		th.interrupted = nil
	}
	switch c.kind {
	case unmovable:
		if c.timeout.in(memory(th.tid), v.arguments) > 0 {
			t.obstacle = cmp.Or(t.obstacle, fmt.Errorf("it sets a timer that cannot be moved (%s)", c.name))
		}
		return false
	case resumes:
		if th.call = resumed; resumed != nil {
			t.arm(th)
		}
	case waits:
		t.beginWait(th, v)
	default:
		th.call = v
	}
	return th.call != nil
}

func (t *Tracer) beginWait(th *thread, v *visit) {
	v.length = v.timeout.in(memory(th.tid), v.arguments)
	id, absolute := deadlineClock(v.number, v.arguments)
	if v.length <= 0 || !isMoved(id) {
		return
	}
	if absolute {
		v.length -= t.read(id)
	}
	v.deadline, th.call = t.now()+v.length, v
	if absolute && t.offset > 0 {
		t.arm(th) // the kernel would end it late, by the offset
	}
}

// arm interrupts a thread's wait at its deadline. SIGSTOP does that whatever the thread's mask, and is never delivered.
func (t *Tracer) arm(th *thread) {
	v := th.call
	switch left := v.deadline - t.now(); {
	case v.ended:
	case left <= 0:
		v.ended, th.woken = true, true
		_, _, _ = unix.RawSyscall(unix.SYS_TKILL, uintptr(th.tid), uintptr(unix.SIGSTOP), 0) // it may have been killed
	case v.timer != nil:
		v.timer.Reset(left)
	default:
		v.timer = time.AfterFunc(left, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.threads[th.tid] == th && th.call == v {
				t.arm(th)
			}
		})
	}
}

// returned corrects the outcome of the system call that a thread is about to return from.
func (t *Tracer) returned(th *thread) {
	v, m := th.call, memory(th.tid)
	th.call = nil
	info, err := syscallInfo(th.tid)
	switch result := int64(info.number); {
	case v == nil || err != nil:
	case v.kind == waits:
		t.endWait(th, v, result)
	case v.kind == makesSocket:
		t.socketsMade++
	case result < 0:
	case v.kind == readsTimespec && isMoved(int32(v.arguments[0])):
		m.writeTime(v.arguments[1], t.read(int32(v.arguments[0])), time.Nanosecond)
	case v.kind == readsTimeval:
		m.writeTime(v.arguments[0], t.read(unix.CLOCK_REALTIME), time.Microsecond)
	case v.kind == readsSeconds:
		seconds := int64(t.read(unix.CLOCK_REALTIME) / time.Second)
		_ = m.write(v.arguments[0], seconds) // the address may be null
		setResult(th.tid, seconds)
	}
}

// The kernel's own codes for an interrupted call, which programs never see (linux/errno.h).
const (
	restartSystemCall = 512
	restartBlock      = 516
)

func (t *Tracer) endWait(th *thread, v *visit, result int64) {
	v.stopTimer()
	left := max(0, v.deadline-t.now())
	th.streak = th.streak.after(v.length, left == 0)

	interrupted := -result == int64(unix.EINTR) || -result >= restartSystemCall && -result <= restartBlock
	_, absolute := deadlineClock(v.number, v.arguments)
	// select and ppoll always report the time left, in place of their timeout. A sleep does only if it is interrupted.
	if v.remainder != 0 && !absolute && (interrupted || v.remainder == v.timeout.argument) {
		memory(th.tid).writeTime(v.arguments[v.remainder], left, v.timeout.unit())
	}
	switch {
	case interrupted && v.ended:
		v.emptySets(memory(th.tid))
		setResult(th.tid, -int64(v.expired))
	case -result == restartBlock:
		th.interrupted = v
	}
}

func (v *visit) emptySets(m memory) {
	descriptors := int32(v.arguments[0])
	if !v.selects || descriptors <= 0 {
		return
	}
	for _, set := range v.arguments[1:4] {
		_ = m.write(set, make([]int64, (descriptors+63)/64)...) // a set may be null
	}
}
