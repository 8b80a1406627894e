package clock

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// The kernel's own results for a call that a signal interrupted: restart it if the handler has SA_RESTART, or always.
const restartIfAsked, restartAlways = -512, -513

// restartFileCall is for a thread that is about to get a signal. The agent is asked before a file is opened or renamed,
// and a signal ends the wait for its answer with EINTR, which no program expects of those calls. So they begin again.
func restartFileCall(tid int) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &registers) != nil || int64(registers.Rax) != restartIfAsked {
		return
	}
	switch registers.Orig_rax {
	case unix.SYS_RENAME, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
	case unix.SYS_OPEN:
		if mayBlock(tid, unix.AT_FDCWD, registers.Rdi) {
			return
		}
	case unix.SYS_OPENAT:
		if mayBlock(tid, int32(registers.Rdi), registers.Rsi) {
			return
		}
	default:
		return
	}
	setResult(tid, restartAlways)
}

// mayBlock reports whether a thread is opening a FIFO, which a signal does interrupt.
func mayBlock(tid int, dir int32, address uint64) bool {
	var text [unix.PathMax]byte
	_ = memory(tid).move(unix.ProcessVMReadv, address, text[:]) // it stops at the end of a mapping
	path := unix.ByteSliceToString(text[:])
	if !filepath.IsAbs(path) && dir == unix.AT_FDCWD {
		path = fmt.Sprintf("/proc/%d/cwd/%s", tid, path)
	} else if !filepath.IsAbs(path) {
		path = fmt.Sprintf("/proc/%d/fd/%d/%s", tid, dir, path)
	}
	var info unix.Stat_t
	return unix.Stat(path, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFIFO
}
