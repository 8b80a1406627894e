//go:build amd64 || arm64

package clock

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// stubMark is the fifth argument of the stub's own clock_gettime.
const stubMark = 0x636e666d

type program = []bpf.Instruction

var (
	allow = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	trace = bpf.RetConstant{Val: unix.SECCOMP_RET_TRACE}
)

// These load the fields of seccomp_data. Both architectures are little-endian.
var (
	loadNumber = bpf.LoadAbsolute{Off: 0, Size: 4}
	loadArch   = bpf.LoadAbsolute{Off: 4, Size: 4}
)

func loadLow(argument int) bpf.Instruction {
	return bpf.LoadAbsolute{Off: 16 + 8*uint32(argument), Size: 4}
}

func loadHigh(argument int) bpf.Instruction {
	return bpf.LoadAbsolute{Off: 20 + 8*uint32(argument), Size: 4}
}

// allowUnless lets the call pass unless the loaded value is one of these.
func allowUnless(values ...uint32) (p program) {
	for i, value := range values {
		p = append(p, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - i)})
	}
	return append(p, allow)
}

func ifNumber(number uint32, then program) program {
	return append(program{bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: number, SkipTrue: uint8(len(then))}}, then...)
}

// traceIfSet traces a call only if it has a timeout, since each stop costs two switches of process.
func (t timeout) traceIfSet() program {
	switch t.form {
	case noTimeout:
		return program{trace}
	case asMilliseconds, asSeconds:
		return program{
			loadLow(t.argument), bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: 2},
			bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: math.MaxInt32, SkipTrue: 1}, trace, allow,
		}
	}
	return program{
		loadLow(t.argument), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: 0, SkipTrue: 2},
		loadHigh(t.argument), bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: 1}, trace, allow,
	}
}

// guard lets those uses of a call pass that have nothing to do with time.
func (c call) guard() program {
	switch c.number {
	case unix.SYS_CLOCK_GETTIME:
		return program{loadLow(4), bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: stubMark, SkipTrue: 1}, allow}
	case unix.SYS_FUTEX:
		command := program{loadLow(1), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: futexCommand}}
		return append(command, allowUnless(futexWait, futexWaitBitset)...)
	case unix.SYS_SETSOCKOPT:
		return slices.Concat(
			program{loadLow(1)}, allowUnless(unix.SOL_SOCKET),
			program{loadLow(2)}, allowUnless(unix.SO_RCVTIMEO, unix.SO_SNDTIMEO),
		)
	case unix.SYS_SETITIMER:
		return append(program{loadLow(0)}, allowUnless(unix.ITIMER_REAL)...)
	}
	return nil
}

// installFilter makes the processes that this thread starts stop at each call that has to do with time.
func installFilter() error {
	p := slices.Concat(program{loadArch}, allowUnless(auditArch), program{loadNumber})
	for _, c := range calls {
		p = append(p, ifNumber(c.number, append(c.guard(), c.timeout.traceIfSet()...))...)
	}
	// The kernel works for an io_uring while all threads sleep. Docker refuses it too, and runtimes do without.
	noSuchCall := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	filter, err := bpf.Assemble(slices.Concat(p, ifNumber(unix.SYS_IO_URING_SETUP, program{noSuchCall}), program{allow}))
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	whole := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		uintptr(unsafe.Pointer(&whole)))
	if errno != 0 {
		return errno
	}
	return nil
}
