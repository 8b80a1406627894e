//go:build amd64 || arm64

package clock

import (
	"slices"

	"golang.org/x/sys/unix"
)

// call describes a system call that has to do with time.
type call struct {
	number  uint32
	kind    callKind
	timeout timeout
	// remainder is the argument, if not 0, that points to where the kernel reports the time that is left.
	remainder int
	// selects says that arguments 1 to 3 are sets of descriptors, which a timeout leaves empty.
	selects bool
	// expired is the error with which the call times out. Most return 0 instead.
	expired unix.Errno
	// name is how an unmovable timer is reported.
	name string
}

type callKind int

const (
	waits callKind = iota
	// resumes goes on with a wait that a signal interrupted.
	resumes
	// These three are for programs that read the time without the vDSO.
	readsTimespec
	readsTimeval
	readsSeconds
	// makesSocket tells the tracer to list the sockets again.
	makesSocket
	// unmovable sets a timer that stays on the machine's clock.
	unmovable
)

// timeout says where a call has its timeout.
type timeout struct {
	argument int
	form     timeoutForm
}

type timeoutForm int

const (
	noTimeout timeoutForm = iota
	asMilliseconds
	asSeconds
	// The others are pointers. An interval is an itimerspec or an itimerval, whose second half arms the timer.
	asTimespec
	asTimeval
	asInterval
)

func milliseconds(argument int) timeout { return timeout{argument, asMilliseconds} }
func timespec(argument int) timeout     { return timeout{argument, asTimespec} }

// calls follows each call's page in section 2 of the Linux manual. The filter tries them in this order.
var calls = slices.Concat([]call{
	{number: unix.SYS_CLOCK_GETTIME, kind: readsTimespec},
	{number: unix.SYS_FUTEX, kind: waits, timeout: timespec(3), expired: unix.ETIMEDOUT},
	{number: unix.SYS_EPOLL_PWAIT, kind: waits, timeout: milliseconds(3)},
	{number: unix.SYS_EPOLL_PWAIT2, kind: waits, timeout: timespec(3)},
	{number: unix.SYS_PPOLL, kind: waits, timeout: timespec(2), remainder: 2},
	{number: unix.SYS_PSELECT6, kind: waits, timeout: timespec(4), remainder: 4, selects: true},
	{number: unix.SYS_NANOSLEEP, kind: waits, timeout: timespec(0), remainder: 1},
	{number: unix.SYS_CLOCK_NANOSLEEP, kind: waits, timeout: timespec(2), remainder: 3},
	{number: unix.SYS_RT_SIGTIMEDWAIT, kind: waits, timeout: timespec(2), expired: unix.EAGAIN},
	{number: unix.SYS_RESTART_SYSCALL, kind: resumes},
	{number: unix.SYS_GETTIMEOFDAY, kind: readsTimeval},
	{number: unix.SYS_CONNECT, kind: makesSocket},
	{number: unix.SYS_ACCEPT, kind: makesSocket},
	{number: unix.SYS_ACCEPT4, kind: makesSocket},

	{number: unix.SYS_TIMERFD_SETTIME, kind: unmovable, name: "timerfd_settime", timeout: timeout{2, asInterval}},
	{number: unix.SYS_TIMER_SETTIME, kind: unmovable, name: "timer_settime", timeout: timeout{2, asInterval}},
	{number: unix.SYS_SETITIMER, kind: unmovable, name: "setitimer", timeout: timeout{1, asInterval}},
	{number: unix.SYS_SETSOCKOPT, kind: unmovable, name: "SO_RCVTIMEO or SO_SNDTIMEO", timeout: timeout{3, asTimeval}},
	{number: unix.SYS_SEMTIMEDOP, kind: unmovable, name: "semtimedop", timeout: timespec(3)},
	{number: unix.SYS_MQ_TIMEDRECEIVE, kind: unmovable, name: "mq_timedreceive", timeout: timespec(4)},
	{number: unix.SYS_MQ_TIMEDSEND, kind: unmovable, name: "mq_timedsend", timeout: timespec(4)},
	{number: unix.SYS_IO_GETEVENTS, kind: unmovable, name: "io_getevents", timeout: timespec(4)},
	{number: unix.SYS_FUTEX_WAITV, kind: unmovable, name: "futex_waitv", timeout: timespec(3)},
}, archCalls)

func callNumbered(number uint64) *call {
	if i := slices.IndexFunc(calls, func(c call) bool { return uint64(c.number) == number }); i >= 0 {
		return &calls[i]
	}
	return nil
}

// These are from linux/futex.h.
const (
	futexWait       = 0
	futexWaitBitset = 9
	futexCommand    = 0x7f
	futexRealtime   = 256
)

// deadlineClock returns the clock on which a wait names its end, if it names an end and not a length.
func deadlineClock(number uint32, arguments [6]uint64) (id int32, absolute bool) {
	switch {
	case number == unix.SYS_CLOCK_NANOSLEEP:
		return int32(arguments[0]), arguments[1]&unix.TIMER_ABSTIME != 0
	case number != unix.SYS_FUTEX || arguments[1]&futexCommand != futexWaitBitset:
		return 0, false
	case arguments[1]&futexRealtime != 0:
		return unix.CLOCK_REALTIME, true
	}
	return unix.CLOCK_MONOTONIC, true
}

// isMoved reports whether a clock includes the offset. Those for processor time do not. The stubs have the same mask.
func isMoved(id int32) bool {
	const movedClocks = 0xbf3
	return id >= 0 && movedClocks>>id&1 == 1
}
