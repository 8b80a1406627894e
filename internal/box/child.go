package box

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/box/machine"
)

// child is the server's process, as the agent sees it.
type child struct {
	pid int
	// allReaped is closed once the agent has no children left.
	allReaped chan struct{}
	// tracer keeps its clock. If one was asked for and there is none, realTime says why.
	tracer   *clock.Tracer
	realTime error
}

// statusPipes maps each child's process id to the pipe that reports its exit. It is shared because reap waits for any
// child, and so may collect one that another call started.
var statusPipes = struct {
	sync.Mutex
	of map[int]*os.File
}{of: map[int]*os.File{}}

// launch says how to start a process.
type launch struct {
	command, env []string
	dir          string
	onClock      bool
	// restrictThread is called on the thread that starts the process. The thread then ends, so the agent stays unrestricted.
	restrictThread func() error
	owesAnswer     func() bool
}

// start returns the parent's ends of the process's stdin, stdout and stderr, and of a pipe that reports its exit.
func (l launch) start() (*child, []*os.File, error) {
	path, err := findProgram(l.command[0], l.env, l.dir)
	if err != nil {
		return nil, nil, err
	}
	var ours, theirs []*os.File
	for i := range maxFiles {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, nil, err
		}
		if i == 0 {
			read, write = write, read
		}
		ours, theirs = append(ours, write), append(theirs, read)
	}
	defer closeAll(ours[:3])
	start := func(attributes *syscall.SysProcAttr) (int, error) {
		if err := l.restrictThread(); err != nil {
			return 0, err
		}
		setTimerSlack(usualSlack)
		attributes.Setpgid = true
		files := []uintptr{ours[0].Fd(), ours[1].Fd(), ours[2].Fd()}
		pid, err := syscall.ForkExec(path, l.command, &syscall.ProcAttr{Dir: l.dir, Env: l.env, Files: files, Sys: attributes})
		if err != nil {
			return 0, fmt.Errorf("cannot run %q: %w", l.command[0], err)
		}
		return pid, nil
	}

	statusPipes.Lock()
	defer statusPipes.Unlock()
	c := &child{allReaped: make(chan struct{})}
	if l.onClock {
		c.tracer, c.pid, c.realTime = clock.Start(start,
			clock.Parent{Exited: tellExit, AllGone: func() { close(c.allReaped) }, OwesAnswer: l.owesAnswer})
	}
	if machine.ShortageIn(c.realTime) != nil {
		return nil, nil, c.realTime
	}
	if c.tracer == nil {
		if err := c.startUntraced(start); err != nil {
			return nil, nil, err
		}
	}
	statusPipes.of[c.pid] = ours[3]
	return c, theirs, nil
}

func (c *child) startUntraced(start clock.Starter) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine
		var err error
		c.pid, err = start(&syscall.SysProcAttr{})
		started <- err
	}()
	err := <-started
	if err == nil {
		go c.reap()
	}
	return err
}

func findProgram(name string, env []string, dir string) (string, error) {
	if err := os.Chdir(dir); err != nil {
		return "", fmt.Errorf("the server's working directory: %w", err)
	}
	for _, variable := range env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			if err := os.Setenv("PATH", path); err != nil {
				return "", err
			}
		}
	}
	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", fmt.Errorf("cannot run %q: %w", name, errors.Unwrap(err))
	}
	return path, nil
}

// reap waits for all children, including orphans that the agent adopted.
func (c *child) reap() {
	defer close(c.allReaped)
	for {
		var how syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &how, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		default:
			tellExit(pid, how)
		}
	}
}

func tellExit(pid int, how syscall.WaitStatus) {
	statusPipes.Lock()
	defer statusPipes.Unlock()
	status := statusPipes.of[pid]
	if status == nil {
		return
	}
	delete(statusPipes.of, pid)
	text := fmt.Sprintf("exit status %d", how.ExitStatus())
	if how.Signaled() {
		text = "signal: " + how.Signal().String()
	}
	_, _ = status.WriteString(text) // the reader may be gone
	_ = status.Close()
}

// killAll kills the server's process group. Processes that left the group become the agent's children, and are killed
// then.
func (c *child) killAll() {
	_ = syscall.Kill(-c.pid, syscall.SIGKILL) // the group may be gone
	for {
		for _, pid := range orphans() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may be gone
		}
		select {
		case <-c.allReaped:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}
