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
)

// child is the server's process, as the agent sees it.
type child struct {
	pid int
	// allReaped is closed once the agent has no children left.
	allReaped chan struct{}
}

// statusPipes maps each child's process id to the pipe that reports its exit. It is shared because reap waits for any
// child, and so may collect one that another call started.
var statusPipes = struct {
	sync.Mutex
	of map[int]*os.File
}{of: map[int]*os.File{}}

// startChild starts a process. It returns the parent's ends of its stdin, stdout and stderr, and of a pipe that reports
// its exit.
func startChild(command, env []string, dir string, restrictThread func() error) (*child, []*os.File, error) {
	path, err := findProgram(command[0], env, dir)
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

	statusPipes.Lock()
	defer statusPipes.Unlock()
	var process *os.Process
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with this goroutine, so the agent itself stays unrestricted
		err := restrictThread()
		if err == nil {
			process, err = os.StartProcess(path, command, &os.ProcAttr{
				Dir: dir, Env: env, Files: ours[:3], Sys: &syscall.SysProcAttr{Setpgid: true},
			})
			if err != nil {
				err = fmt.Errorf("cannot run %q: %w", command[0], errors.Unwrap(err))
			}
		}
		started <- err
	}()
	if err := <-started; err != nil {
		return nil, nil, err
	}
	c := &child{pid: process.Pid, allReaped: make(chan struct{})}
	statusPipes.of[c.pid] = ours[3]
	_ = process.Release() // the reaper waits for it
	go c.reap()
	return c, theirs, nil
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
