//go:build amd64 || arm64

package clock

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Tracer follows a process and its descendants, and keeps their clock.
type Tracer struct {
	root       int
	owesAnswer func() bool

	mu      sync.Mutex
	threads map[int]*thread
	offset  time.Duration
	// obstacle is why the clock must not jump any more.
	obstacle error
	// settled says that the last look found the program at rest.
	settled bool
	// ticks says that the last jump found a ticker.
	ticks bool
	// lastAwake is the thread that was last found at work, and is asked first.
	lastAwake *thread
	// socketsMade counts, from 1, the calls that may have given a process a socket.
	socketsMade int
	// processesMade counts the new processes and threads.
	processesMade int
	// unsureSince is when a look first met a connection that it could not vouch for, or zero.
	unsureSince time.Time
}

// process is what the threads of one process share.
type process struct {
	pid           int
	offsetAddress uint64
	// socketNumbers are its descriptors of sockets, as they were when the tracer's count was listedAt.
	socketNumbers []int
	listedAt      int
}

type thread struct {
	tid int
	// process is nil until the event of the thread's parent has come.
	process *process
	// call is the traced system call that the thread is in, and interrupted one that it may resume.
	call, interrupted *visit
	streak            streak
	// woken says that a SIGSTOP of ours is on its way to the thread.
	woken bool
	activity
}

// Start starts a process under a new tracer, and tests all that a jump needs before the process runs.
//
// The tracer then waits for all children of the caller. After an error, no process is left.
func Start(start Starter, parent Parent) (*Tracer, int, error) {
	pid, err := startStopped(start)
	if err != nil {
		return nil, 0, err
	}
	// With one P, each stop of a thread would wake the runtime's monitor to hand that P over.
	runtime.GOMAXPROCS(max(4, runtime.GOMAXPROCS(0)))
	t := &Tracer{root: pid, owesAnswer: parent.OwesAnswer, socketsMade: 1, threads: map[int]*thread{}}
	attached := make(chan error)
	go func() {
		runtime.LockOSThread() // ptrace takes requests only from the thread that attached
		err := t.attach()
		if err != nil {
			kill(pid)
		}
		attached <- err
		if err == nil {
			t.follow(parent.Exited)
			parent.AllGone()
		}
	}()
	if err := <-attached; err != nil {
		return nil, 0, err
	}
	return t, pid, nil
}

// startStopped leaves a process stopped before its first instruction. The thread that starts it has the filter too,
// and so cannot go on as its tracer.
func startStopped(start Starter) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // the thread ends with this goroutine, and its restrictions with it
		if err = installFilter(); err != nil {
			err = fmt.Errorf("seccomp: %w", err)
			return
		}
		if pid, err = start(&syscall.SysProcAttr{Ptrace: true}); err != nil {
			err = fmt.Errorf("ptrace: %w", cmp.Or(errors.Unwrap(err), err))
			return
		}
		_, err = awaitChange(pid)
		if err = cmp.Or(err, ptrace(unix.PTRACE_DETACH, pid, 0, uintptr(unix.SIGSTOP))); err != nil {
			kill(pid)
		}
	}()
	<-done
	return pid, err
}

func kill(pid int) {
	_ = unix.Kill(pid, unix.SIGKILL) // it may be gone
	for {
		if status, err := awaitChange(pid); err != nil || !status.Stopped() {
			return
		}
	}
}

func (t *Tracer) attach() error {
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	if err := ptrace(unix.PTRACE_SEIZE, t.root, 0, options); err != nil {
		return err
	}
	if _, err := awaitChange(t.root); err != nil {
		return err
	}
	root := t.thread(t.root)
	t.executed(root)
	if err := cmp.Or(t.obstacle, root.canBeWatched(), canSeeSockets(t.root)); err != nil {
		root.close()
		return err
	}
	return errors.Join(unix.Kill(t.root, unix.SIGCONT), ptrace(unix.PTRACE_CONT, t.root, 0, 0))
}

// follow returns when the caller has no children left.
func (t *Tracer) follow(exited func(int, syscall.WaitStatus)) {
	for {
		var status syscall.WaitStatus
		tid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case status.Stopped():
			t.mu.Lock()
			request, signal := t.stopped(t.thread(tid), status)
			_ = ptrace(request, tid, 0, uintptr(signal)) // fails only if the thread was killed
			t.mu.Unlock()
		default:
			t.mu.Lock()
			t.forget(tid)
			t.mu.Unlock()
			exited(tid, status)
		}
	}
}

// stopped handles a stop of a thread, and returns how to continue it. ptrace(2) describes the kinds of stop.
func (t *Tracer) stopped(th *thread, status syscall.WaitStatus) (request int, signal syscall.Signal) {
	const systemCallStop = unix.SIGTRAP | 0x80
	switch event := int(status >> 16); {
	case event == unix.PTRACE_EVENT_SECCOMP:
		if t.entered(th) {
			return unix.PTRACE_SYSCALL, 0
		}
	case status.StopSignal() == systemCallStop:
		t.returned(th)
	case event == unix.PTRACE_EVENT_EXEC:
		former, _ := unix.PtraceGetEventMsg(th.tid) // a thread that executes takes the id of its leader
		t.forget(int(former))
		t.forget(th.tid)
		t.executed(t.thread(th.tid))
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		return unix.PTRACE_LISTEN, 0 // job control has stopped the process
	case event == unix.PTRACE_EVENT_STOP:
	case event != 0:
		t.cloned(th)
	case status.StopSignal() == unix.SIGSTOP && th.woken:
		th.woken = false
	default:
		restartFileCall(th.tid)
		return unix.PTRACE_CONT, status.StopSignal()
	}
	return unix.PTRACE_CONT, 0
}

func (t *Tracer) executed(th *thread) {
	info, err := syscallInfo(th.tid)
	if err == nil && info.arch != auditArch {
		err = errors.New("it runs a program for another architecture")
	}
	th.process = &process{pid: th.tid}
	if err == nil {
		th.process.offsetAddress, err = redirectVDSO(th.tid, info.stack)
	}
	if err == nil {
		err = memory(th.tid).write(th.process.offsetAddress, int64(t.offset))
	}
	if !errors.Is(err, unix.ESRCH) {
		t.obstacle = cmp.Or(t.obstacle, err)
	}
}

func (t *Tracer) cloned(parent *thread) {
	id, err := unix.PtraceGetEventMsg(parent.tid)
	if err != nil || parent.process == nil {
		return
	}
	child := t.thread(int(id))
	t.processesMade++
	switch {
	case child.process != nil: // it has executed a program already
	case unix.Tgkill(parent.process.pid, child.tid, 0) == nil:
		child.process = parent.process
	default:
		child.process = &process{pid: child.tid, offsetAddress: parent.process.offsetAddress}
	}
}

func (t *Tracer) thread(tid int) *thread {
	if t.threads[tid] == nil {
		t.threads[tid] = &thread{tid: tid}
	}
	return t.threads[tid]
}

func (t *Tracer) forget(tid int) {
	if th := t.threads[tid]; th != nil {
		th.call.stopTimer()
		th.close()
		delete(t.threads, tid)
	}
}

func awaitChange(pid int) (status syscall.WaitStatus, err error) {
	for {
		if _, err = syscall.Wait4(pid, &status, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return status, err
		}
	}
}

func ptrace(request, tid int, address, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), address, data, 0, 0); errno != 0 {
		return fmt.Errorf("ptrace: %w", errno)
	}
	return nil
}

// callInfo is the kernel's ptrace_syscall_info. When a call returns, number holds its result.
type callInfo struct {
	_, arch   uint32
	_, stack  uint64
	number    uint64
	arguments [6]uint64
}

func syscallInfo(tid int) (info callInfo, err error) {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 {
		return info, fmt.Errorf("ptrace: %w", errno)
	}
	return info, nil
}
