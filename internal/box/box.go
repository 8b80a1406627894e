// Package box is the place where one server instance runs: a sandbox, a container or a plain directory.
//
// An agent, which is this same executable, lives in the box. It opens sockets and starts the server there, and
// hands the file descriptors out over a Unix socket, so that the mock, the proxy and the client all stay in the
// calling process, on one clock. When that socket closes, for whatever reason, the agent ends all that it started.
package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/box/machine"
)

const (
	// closePatience limits the wait for an agent to clean up, and answerPatience the wait for each of its answers.
	closePatience  = 5 * time.Second
	answerPatience = time.Minute
	// dialPatience limits a connection to a listener whose backlog is full. It is short, since it blocks the agent.
	dialPatience = 10 * time.Second
)

// The contents of /etc/resolv.conf and /etc/hosts in an isolated box, which send every name to its own DNS socket.
const (
	ResolvConf = "nameserver 127.0.0.1\n"
	Hosts      = "127.0.0.1 localhost\n::1 localhost\n"
)

// Agent is a started agent.
type Agent struct {
	Control *net.UnixConn
	// Wait is called after Control is closed, and returns once the agent and what it started are gone.
	Wait func()
}

// Launch starts an agent.
type Launch func(context.Context) (Agent, error)

// Until ties boxes to ctx: when it ends, their pending requests fail and their processes are killed. The context of
// [Open] cannot do that, because a box outlives the trial that opened it.
func Until(ctx context.Context, launch Launch) Launch {
	return func(opening context.Context) (Agent, error) {
		agent, err := launch(opening)
		if err != nil {
			return agent, err
		}
		stop := context.AfterFunc(ctx, func() { _ = agent.Control.Close() })
		return Agent{Control: agent.Control, Wait: func() { stop(); agent.Wait() }}, nil
	}
}

// Box is an open box. Its methods are safe for concurrent use.
type Box struct {
	// Scratch is a directory of the box's own, which serves as the server's home.
	Scratch string

	agent Agent
	mu    sync.Mutex
	close sync.Once
	// shortage is the first error that came from a lack of resources or from losing the agent.
	shortage machine.FirstError
}

// Open starts an agent and has it prepare the box.
func Open(ctx context.Context, launch Launch, spec Spec) (*Box, error) {
	agent, err := launch(ctx)
	if err != nil {
		return nil, cmp.Or(machine.ShortageIn(err), err)
	}
	b := &Box{agent: agent}
	defer context.AfterFunc(ctx, b.Close)()
	answer, _, err := b.ask(request{Op: opPrepare, Spec: spec})
	if err != nil {
		b.Close()
		if answer.Sandboxed {
			err = sandboxError(err)
		}
		return nil, cmp.Or(ctx.Err(), machine.ShortageIn(err), err)
	}
	b.Scratch = answer.Text
	return b, nil
}

// Close ends every process in the box, and removes its files.
func (b *Box) Close() {
	b.close.Do(func() {
		_ = b.agent.Control.Close() // the agent sees the end of the stream either way
		b.agent.Wait()
	})
}

// Listen opens a TCP listener on the box's network.
func (b *Box) Listen(addr string) (net.Listener, error) {
	return socket(b, request{Op: opListen, Text: addr}, net.FileListener)
}

// ListenUDP opens a UDP socket on the box's network.
func (b *Box) ListenUDP(addr string) (net.PacketConn, error) {
	return socket(b, request{Op: opListenUDP, Text: addr}, net.FilePacketConn)
}

// Dial connects to a TCP address on the box's network.
func (b *Box) Dial(addr string) (net.Conn, error) {
	return socket(b, request{Op: opDial, Text: addr}, net.FileConn)
}

// WriteFile makes a file in the box, and the directories above it.
// One that already holds the data is left alone, since the server may be reading it for an earlier call.
func (b *Box) WriteFile(path string, data []byte) error {
	_, _, err := b.ask(request{Op: opWrite, Text: path, Data: data})
	return err
}

// Exists reports whether a file exists in the box.
func (b *Box) Exists(path string) bool {
	_, _, err := b.ask(request{Op: opStat, Text: path})
	return err == nil
}

// Usage is what the processes in a box have used. It is zero on systems without /proc.
type Usage struct {
	CPU time.Duration
	// Memory is in bytes, and leaves out what is shared with other instances.
	Memory uint64
	// Threads counts those of the agent too.
	Threads int
}

// Usage measures the processes in the box.
func (b *Box) Usage() Usage {
	answer, _, _ := b.ask(request{Op: opUsage}) // a box that is gone uses nothing
	return answer.Usage
}

// Shortage reports that a request has failed for lack of descriptors, processes or memory, or that the agent is gone.
func (b *Box) Shortage() error {
	b.Exists("/") // finds out whether the agent still answers
	return b.shortage.Err()
}

func (b *Box) noteShortage(err error) error {
	shortage := machine.ShortageIn(err)
	if shortage == nil {
		return err
	}
	b.shortage.Record(shortage)
	return shortage
}

// Process is a server running in a box. The caller closes its three streams.
type Process struct {
	Stdin          *os.File
	Stdout, Stderr *os.File
	// Done is closed when the process has ended, and Exit then says how.
	Done <-chan struct{}
	Exit string
	// BundlesUnseen says why [Box.Trust] does not work for this process. It is empty if it does.
	BundlesUnseen string
	// RealTime says why [Box.StartOnClock] could not give it a clock that jumps.
	RealTime string
}

// Start runs a command with exactly the given environment, whose PATH is the one searched.
func (b *Box) Start(command, env []string) (*Process, error) {
	return b.start(request{Op: opStart, Command: command, Env: env})
}

func (b *Box) start(r request) (*Process, error) {
	answer, files, err := b.ask(r)
	if err != nil {
		return nil, err
	}
	done := make(chan struct{})
	process := &Process{Stdin: files[0], Stdout: files[1], Stderr: files[2], Done: done, Exit: "killed"}
	process.BundlesUnseen, process.RealTime = answer.Text, answer.Clock.Obstacle
	go func() {
		defer close(done)
		defer closeAll(files[3:])
		if status, err := io.ReadAll(files[3]); err == nil && len(status) > 0 {
			process.Exit = string(status)
		}
	}()
	return process, nil
}

func socket[T any](b *Box, r request, adopt func(*os.File) (T, error)) (T, error) {
	_, files, err := b.ask(r)
	if err != nil {
		var none T
		return none, err
	}
	defer closeAll(files)
	adopted, err := adopt(files[0]) // this duplicates the descriptor, so it can run short too
	return adopted, b.noteShortage(err)
}

func (b *Box) ask(r request) (answer, []*os.File, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var a answer
	var files []*os.File
	control := b.agent.Control
	err := cmp.Or(control.SetDeadline(time.Now().Add(answerPatience)), send(control, r, nil))
	if err == nil {
		files, err = receive(control, &a)
	}
	switch {
	case errors.Is(err, errFilesDropped):
		return a, nil, b.noteShortage(err)
	case err != nil:
		_ = control.Close() // a late answer would be taken for that of the next request
		err = fmt.Errorf("lost contact with the conform process that supervises the server: %w", err)
		b.shortage.Record(err)
		return a, nil, err
	case a.Error != nil:
		return a, nil, b.noteShortage(a.Error)
	}
	return a, files, nil
}
