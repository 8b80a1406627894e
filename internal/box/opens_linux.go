package box

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// openCalls identify the system calls that open or rename a file on one architecture, besides openat and renameat2.
// This file follows seccomp_unotify(2).
type openCalls struct{ arch, open, rename, renameAt uint32 }

// noCall is the number of a call that the architecture lacks.
const noCall = 1<<32 - 1

var openCallsOf = map[string]openCalls{
	"amd64": {unix.AUDIT_ARCH_X86_64, 2, 82, 264},
	"arm64": {unix.AUDIT_ARCH_AARCH64, noCall, noCall, 38},
}

// notification, response and addedFile are the kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id         uint64
		thread, _  uint32
		call, _    uint32
		_          uint64
		parameters [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addedFile struct {
		id                  uint64
		_, source, _, flags uint32
	}
)

// substituteReads makes each child of this thread ask substitute before it opens a file for reading.
// The child gets the content that substitute returns, or the file if that is nil. The thread must be locked.
// In the sandbox, a child also gets help in renaming a directory. asked reports whether a child waits for an answer.
func substituteReads(substitute func(path string) []byte) (asked func() bool, err error) {
	calls, ok := openCallsOf[runtime.GOARCH]
	if !ok {
		return nil, errors.ErrUnsupported
	}
	filter, err := calls.filter(os.Getenv(modeVariable) == modeSandbox)
	if err != nil {
		return nil, err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
			uintptr(unsafe.Pointer(&program)))
		return listener, errno
	}
	// Opening a file is not interrupted by a signal, and with this flag neither is the wait for our answer.
	listener, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL { // before Linux 5.19
		listener, errno = install(0)
	}
	if errno != 0 {
		return nil, errno
	}
	// This only saves time, and needs Linux 6.6.
	_ = unix.IoctlSetInt(int(listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go calls.answer(listener, substitute)
	return func() bool {
		// The listener is readable until a question is taken, and then writable until it is answered.
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN | unix.POLLOUT}}, 0)
		return ready != 0 // also if a signal interrupted the poll
	}, nil
}

// filter lets every call pass, except one that opens a file for reading only, and renames if they are asked for.
func (c openCalls) filter(renames bool) ([]bpf.RawInstruction, error) {
	renameAt2 := uint32(unix.SYS_RENAMEAT2)
	if !renames {
		c.rename, c.renameAt, renameAt2 = noCall, noCall, noCall
	}
	const call, arch, secondParameter, thirdParameter = 0, 4, 24, 32 // offsets in seccomp_data
	return bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: arch, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: c.arch, SkipTrue: 11},
		bpf.LoadAbsolute{Off: call, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: c.rename, SkipTrue: 8},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: c.renameAt, SkipTrue: 7},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: renameAt2, SkipTrue: 6},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: unix.SYS_OPENAT, SkipTrue: 2},
		bpf.LoadAbsolute{Off: thirdParameter, Size: 4},
		bpf.Jump{Skip: 2},
		bpf.JumpIf{Cond: bpf.JumpNotEqual, Val: c.open, SkipTrue: 3},
		bpf.LoadAbsolute{Off: secondParameter, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.O_ACCMODE | unix.O_CREAT | unix.O_DIRECTORY | unix.O_PATH, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	})
}

// answer returns when the last process under the filter has gone.
func (c openCalls) answer(listener uintptr, substitute func(string) []byte) {
	defer func() { _ = unix.Close(int(listener)) }()
	for {
		var asked notification
		if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &asked); err != nil {
			state := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
			if _, _ = unix.Poll(state, -1); state[0].Revents&unix.POLLHUP != 0 {
				return
			}
			continue // interrupted by a signal
		}
		answer := response{id: asked.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		open := func(path string, flags uint64) {
			if content := substitute(path); content != nil {
				if file, err := handOver(listener, asked.id, content, uint32(flags)&unix.O_CLOEXEC); err == nil {
					answer = response{id: asked.id, value: int64(file)}
				}
			}
		}
		rename := func(from, to string) {
			var errno unix.Errno
			if err := renameDirectory(from, to); err == nil || errors.As(err, &errno) {
				answer = response{id: asked.id, errno: -int32(errno)}
			}
		}
		switch p := asked.parameters; asked.call {
		case c.open:
			open(asked.path(unix.AT_FDCWD, p[0]), p[1])
		case unix.SYS_OPENAT:
			open(asked.path(int32(p[0]), p[1]), p[2])
		case c.rename:
			rename(asked.path(unix.AT_FDCWD, p[0]), asked.path(unix.AT_FDCWD, p[1]))
		case c.renameAt, unix.SYS_RENAMEAT2:
			from, to := asked.path(int32(p[0]), p[1]), asked.path(int32(p[2]), p[3])
			flags := uint32(p[4])
			if asked.call == c.renameAt || flags == 0 || flags == unix.RENAME_NOREPLACE && !exists(to) {
				rename(from, to)
			}
		}
		_, _ = control(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer) // the caller may have gone
	}
}

// path returns a path in the caller's memory as the agent can reach it, or "" if that memory cannot be read.
func (n *notification) path(dir int32, pointer uint64) string {
	address := uintptr(pointer)
	// The read is split where a page may end, since the next one need not be mapped.
	var text [unix.PathMax]byte
	first := len(text) - int(address%uintptr(len(text)))
	local := []unix.Iovec{{Base: &text[0]}}
	local[0].SetLen(len(text))
	size, err := unix.ProcessVMReadv(int(n.thread), local,
		[]unix.RemoteIovec{{Base: address, Len: first}, {Base: address + uintptr(first), Len: len(text) - first}}, 0)
	if err != nil {
		return ""
	}
	name, _, _ := bytes.Cut(text[:size], []byte{0})
	switch path := string(name); {
	case path == "" || filepath.IsAbs(path):
		return path
	case dir == unix.AT_FDCWD:
		return fmt.Sprintf("/proc/%d/cwd/%s", n.thread, path)
	default:
		return fmt.Sprintf("/proc/%d/fd/%d/%s", n.thread, dir, path)
	}
}

// handOver puts an in-memory file into the calling process, and returns its descriptor in that process.
func handOver(listener uintptr, id uint64, content []byte, flags uint32) (uintptr, error) {
	descriptor, err := unix.MemfdCreate("conform", unix.MFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(descriptor), "conform")
	defer func() { _ = file.Close() }()
	if _, err := file.WriteAt(content, 0); err != nil {
		return 0, err
	}
	return control(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &addedFile{id: id, source: uint32(descriptor), flags: flags})
}

func control[T notification | response | addedFile](listener, operation uintptr, argument *T) (uintptr, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, operation, uintptr(unsafe.Pointer(argument)))
		switch errno {
		case 0:
			return result, nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}
