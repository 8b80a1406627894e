// Package clock moves the clock of an unmodified program forward, on Linux, without privileges.
//
// Time runs at its usual rate. While every thread of the program sleeps, [Tracer.Jump] adds to an offset that the
// program's clocks include, and ends the waits that are then due. The offset only grows, so the kernel's own timers are
// never early, and no argument of a system call is changed.
//
// The package sees only the program. Whoever asks for a jump must know that nobody is about to send it anything.
package clock

import (
	"syscall"
	"time"
)

// Starter starts a process with the given attributes. It is called on a locked thread that ends afterwards.
type Starter func(*syscall.SysProcAttr) (pid int, err error)

// Parent is the caller's side of a [Tracer].
type Parent struct {
	// Exited is told of each child that ends, and AllGone when none is left.
	Exited  func(pid int, how syscall.WaitStatus)
	AllGone func()
	// OwesAnswer reports whether a system call of the program waits for the caller to answer it.
	OwesAnswer func() bool
}

// Neighbours says whom the program may be connected to while its clock jumps.
type Neighbours struct {
	// Isolated says that the program can reach nothing but the caller.
	Isolated bool
	// Ports are otherwise the loopback ports at either end of a connection with the caller.
	Ports []int
}

// Step bounds one jump.
type Step struct {
	// Limit is the furthest that the clock may move.
	Limit time.Duration
	// Quiet is how long the program has done nothing that the caller could see. See [lateness].
	Quiet time.Duration
	// ExactFor is the Quiet up to which tickers are on time too, since a program may count their ticks.
	ExactFor time.Duration
	// Idle says that no call is open and no request is waiting, so that no timeout is being counted in ticks.
	Idle bool
	// Stride is how late any wait may end. It is for time that only has to pass.
	Stride time.Duration
}

// Outcome is what came of a look at the program, or of a jump.
type Outcome struct {
	// Settled says that the program is at rest: every thread sleeps, and nothing that it sent is still on its way.
	Settled bool
	// Jumped says that the clock was moved, and By how far.
	Jumped bool
	By     time.Duration
	// Ticks says that a thread was a ticker at the last jump.
	Ticks bool `json:",omitzero"`
	// Obstacle says why the clock can never jump again.
	Obstacle string `json:",omitzero"`
}

// streak counts a thread's latest waits that timed out in a row: those of up to fastTick, and those of up to slowTick.
type streak struct{ fast, slow int }

// The JVM ticks every 50 ms and every second, and uvicorn every 100 ms. undici measures its timeouts by counting ticks
// of 499 ms, which must stay exact.
const (
	fastTick, fastStreak = 300 * time.Millisecond, 20
	slowTick, slowStreak = 5 * time.Second, 120
	// longQuiet is beyond any timeout that is measured by counting ticks.
	longQuiet = 15 * time.Minute
)

func (s streak) after(length time.Duration, timedOut bool) (next streak) {
	if timedOut && length <= fastTick {
		next.fast = s.fast + 1
	}
	if timedOut && length <= slowTick {
		next.slow = s.slow + 1
	}
	return next
}

func (s streak) isTicker(step Step) bool {
	return s.fast >= fastStreak || step.Idle && s.slow >= slowStreak
}

// lateness is how long after its deadline a wait may end, so that ten idle minutes do not take thousands of steps.
// A retry loop is never late, since each of its requests ends the quiet.
func (s Step) lateness(isTicker bool) time.Duration {
	switch isTicker = isTicker && s.Quiet >= s.ExactFor; {
	case s.Stride > 0:
		return s.Stride
	case isTicker && s.Idle:
		return s.Quiet / 5
	case isTicker || s.Quiet > longQuiet:
		return s.Quiet / 20
	}
	return 0
}

// reach returns how far the clock may move with a wait that is due in that long. A wait that is made late still ends
// before the limit, so that the program acts before whatever the caller does then.
func (s Step) reach(due time.Duration, isTicker bool) time.Duration {
	late := min(due+s.lateness(isTicker), s.Limit-time.Millisecond)
	return min(max(due, late), s.Limit)
}
