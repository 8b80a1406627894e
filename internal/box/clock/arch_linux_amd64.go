package clock

import (
	_ "embed"

	"golang.org/x/sys/unix"
)

//go:embed stub_amd64.bin
var stub []byte

const (
	auditArch = unix.AUDIT_ARCH_X86_64
	sysOpen   = unix.SYS_OPEN
	sysPause  = unix.SYS_PAUSE
)

// archCalls are the system calls that newer architectures lack.
var archCalls = []call{
	{number: unix.SYS_POLL, kind: waits, timeout: milliseconds(2)},
	{number: unix.SYS_EPOLL_WAIT, kind: waits, timeout: milliseconds(3)},
	{number: unix.SYS_SELECT, kind: waits, timeout: timeout{argument: 4, form: asTimeval}, remainder: 4, selects: true},
	{number: unix.SYS_TIME, kind: readsSeconds},
	{number: unix.SYS_ALARM, kind: unmovable, name: "alarm", timeout: timeout{argument: 0, form: asSeconds}},
}

func setResult(tid int, result int64) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &registers) == nil {
		registers.Rax = uint64(result)
		_ = unix.PtraceSetRegs(tid, &registers) // fails only if the thread was killed
	}
}
