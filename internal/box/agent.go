package box

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/box/machine"
)

// The agent starts from init, so that any program that imports this package can be one, including test binaries.
func init() {
	mode, socket := os.Getenv(modeVariable), os.Getenv(SocketVariable)
	if mode == "" && socket == "" {
		return
	}
	var control net.Conn
	var err error
	if socket != "" {
		control, err = net.Dial("unix", socket)
	} else {
		control, err = net.FileConn(os.Stdin)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "conform agent:", err)
		os.Exit(1)
	}
	setTimerSlack(usualSlack) // this thread moves the clock, in short pauses
	(&agent{mode: mode}).serve(control.(*net.UnixConn))
	syscall.Exit(0) // os.Exit would linger for a second under the race detector
}

type agent struct {
	mode       string
	dir        string
	scratch    string
	server     *child
	trust      *Trust
	neighbours clock.Neighbours
	// asked reports whether an open or a rename of the server waits for our answer. It is nil if none can.
	asked func() bool
}

func (a *agent) serve(control *net.UnixConn) {
	defer a.cleanUp()
	for {
		var r request
		if _, err := receive(control, &r); err != nil {
			return
		}
		reply := answer{Sandboxed: a.mode == modeSandbox}
		files, err := a.do(r, &reply)
		if err != nil {
			reply.Error = &agentError{Text: err.Error()}
			errors.As(err, &reply.Error.Errno)
		}
		if send(control, reply, files) != nil {
			return
		}
	}
}

func (a *agent) do(r request, reply *answer) (files []*os.File, err error) {
	switch r.Op {
	case opPrepare:
		err = a.prepare(r.Spec)
		reply.Text = a.scratch
	case opListen:
		files, err = detach(net.Listen("tcp", r.Text))
	case opListenUDP:
		files, err = detach(net.ListenPacket("udp", r.Text))
	case opDial:
		files, err = detach(net.DialTimeout("tcp", r.Text, dialPatience))
	case opRefusals:
		files, err = refusalSocket()
	case opWrite:
		err = ensureFile(r.Text, r.Data)
	case opStat:
		_, err = os.Stat(r.Text)
	case opUsage:
		reply.Usage = usageOf(os.Getpid())
	case opTrust:
		a.trust = r.Trust
	case opStart:
		files, err = a.start(r, reply)
	case opSettle:
		reply.Clock = a.server.tracer.Settle(a.neighbours)
	case opJump:
		reply.Clock = a.server.tracer.Jump(a.neighbours, r.Step)
	default:
		err = fmt.Errorf("unknown operation %q", r.Op)
	}
	return files, err
}

func (a *agent) start(r request, reply *answer) (files []*os.File, err error) {
	launch := launch{command: r.Command, env: r.Env, dir: a.dir, restrictThread: func() error { return a.restrictThread(reply) }}
	launch.owesAnswer = func() bool { return a.asked != nil && a.asked() }
	if r.Neighbours != nil {
		a.neighbours, launch.onClock = *r.Neighbours, true
	}
	if a.server, files, err = launch.start(); err == nil && a.server.realTime != nil {
		reply.Clock.Obstacle = a.server.realTime.Error()
	}
	return files, err
}

// restrictThread restricts the current thread. The server is started from it, and inherits the restrictions.
func (a *agent) restrictThread(reply *answer) error {
	if a.trust != nil {
		// Most servers trust the CA without this, so the run goes on if the kernel refuses.
		var err error
		if a.asked, err = substituteReads(a.trust.copyOf); machine.ShortageIn(err) != nil {
			return err
		} else if err != nil {
			reply.Text = "seccomp: " + err.Error()
		}
	}
	if a.mode == modeSandbox {
		return dropPrivileges()
	}
	return nil
}

func ensureFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(data)) {
		if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, data) {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// detach closes a socket and returns a duplicate of it as a file, which can be sent to the parent.
func detach(socket io.Closer, err error) ([]*os.File, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = socket.Close() }()
	file, err := socket.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		return nil, err
	}
	return []*os.File{file}, nil
}

func (a *agent) prepare(spec Spec) (err error) {
	if a.dir, err = filepath.Abs(spec.Dir); err != nil {
		return err
	}
	if a.mode == modeSandbox {
		spec.Dir = a.dir
		a.scratch, err = enterSandbox(spec)
	} else {
		adoptOrphans()
		a.scratch, err = temporaryScratch()
	}
	if err != nil {
		return err
	}
	a.linkHome(spec)
	return nil
}

func temporaryScratch() (string, error) {
	if err := os.MkdirAll(os.TempDir(), 0o777); err != nil { // an image may have no /tmp
		return "", err
	}
	return os.MkdirTemp("", "conform-scratch-")
}

// cleanUp ends the server and removes its files. In a sandbox or container the agent is process 1, whose exit does
// both.
func (a *agent) cleanUp() {
	if a.mode != modePlain {
		return
	}
	if a.server != nil {
		a.server.killAll()
	}
	_ = os.RemoveAll(a.scratch) // the parent is gone, so an error cannot be reported
}
