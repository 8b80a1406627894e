//go:build amd64 || arm64

package clock

import (
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Besides the traced calls, these can block until something happens. Most are listed in signal(7).
var (
	awaitOthers = []int{
		unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_RT_SIGSUSPEND, sysPause, unix.SYS_FLOCK, unix.SYS_FCNTL,
		unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_RECVMMSG, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG,
		unix.SYS_MSGRCV, unix.SYS_MSGSND, unix.SYS_SEMOP,
	}
	awaitDescriptor = []int{
		unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITEV2,
		unix.SYS_SPLICE, unix.SYS_TEE, unix.SYS_SENDFILE,
	}
)

// awaitsEvent reports whether a sleeping thread waits for a timer, a signal or a peer. In any other call somebody is at
// work for it, as a FUSE daemon is during a stat.
func (th *thread) awaitsEvent() bool {
	var buffer [64]byte
	var number int
	var first, second uint64
	if _, err := fmt.Sscan(string(readInto(buffer[:], th.syscall)), &number, &first, &second); err != nil {
		return false // it is running after all
	}
	if slices.Contains(awaitDescriptor, number) {
		return fileType(fmt.Sprintf("/proc/%d/fd/%d", th.tid, int32(first))) != unix.S_IFREG
	}
	return callNumbered(uint64(number)) != nil || slices.Contains(awaitOthers, number) ||
		opensFIFO(th.tid, number, first, second)
}

// opensFIFO reports whether a call with these arguments opens a FIFO, which blocks until its other end is opened.
func opensFIFO(tid, number int, first, second uint64) bool {
	dir, address := int32(first), second
	if number == sysOpen {
		dir, address = unix.AT_FDCWD, first
	} else if number != unix.SYS_OPENAT && number != unix.SYS_OPENAT2 {
		return false
	}
	var text [unix.PathMax]byte
	_ = memory(tid).move(unix.ProcessVMReadv, address, text[:]) // it stops at the end of a mapping
	path := unix.ByteSliceToString(text[:])
	if !filepath.IsAbs(path) && dir == unix.AT_FDCWD {
		path = fmt.Sprintf("/proc/%d/cwd/%s", tid, path)
	} else if !filepath.IsAbs(path) {
		path = fmt.Sprintf("/proc/%d/fd/%d/%s", tid, dir, path)
	}
	return fileType(path) == unix.S_IFIFO
}

// fileType is 0 for a file that has gone.
func fileType(path string) uint16 {
	var info unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &info)
	return info.Mode & unix.S_IFMT
}
