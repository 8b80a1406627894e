package clock

import "golang.org/x/sys/unix"

// The kernel's own results for a call that a signal interrupted: restart it if the handler has SA_RESTART, or always.
const restartIfAsked, restartAlways = -512, -513

// restartFileCall is for a thread that is about to get a signal. The agent is asked before a file is opened or renamed,
// and a signal ends the wait for its answer with EINTR, which no program expects of those calls. So they begin again.
func restartFileCall(tid int) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &registers) != nil || int64(registers.Rax) != restartIfAsked {
		return
	}
	switch number := int(registers.Orig_rax); number {
	case unix.SYS_RENAME, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_OPEN, unix.SYS_OPENAT:
		if !opensFIFO(tid, number, registers.Rdi, registers.Rsi) { // a signal does interrupt that
			setResult(tid, restartAlways)
		}
	}
}
