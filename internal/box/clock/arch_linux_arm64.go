package clock

import (
	"debug/elf"
	_ "embed"

	"golang.org/x/sys/unix"
)

//go:embed stub_arm64.bin
var stub []byte

const (
	auditArch = unix.AUDIT_ARCH_AARCH64
	// This architecture has neither call, and no call has this number.
	sysOpen, sysPause = -2, -2
)

var archCalls []call

func setResult(tid int, result int64) {
	var registers unix.PtraceRegsArm64
	if unix.PtraceGetRegSetArm64(tid, int(elf.NT_PRSTATUS), &registers) == nil {
		registers.Regs[0] = uint64(result)
		_ = unix.PtraceSetRegSetArm64(tid, int(elf.NT_PRSTATUS), &registers) // fails only if the thread was killed
	}
}
