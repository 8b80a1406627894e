package box

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/mcpconform/conform/internal/box/machine"
)

// SocketVariable, set in the environment of this executable, makes it an agent for a box that is isolated already,
// such as a container. Its value is the path of the Unix socket to connect to. The agent must be process 1.
const SocketVariable = "CONFORM_AGENT_SOCKET"

// modeVariable makes this executable an agent whose control socket is its standard input.
const (
	modeVariable = "CONFORM_AGENT"
	modePlain    = "plain"
	modeSandbox  = "sandbox"
)

// Plain launches a box that isolates nothing: it has a scratch directory, and ends the server's processes.
func Plain(context.Context) (Agent, error) { return spawn(modePlain, &syscall.SysProcAttr{}) }

func spawn(mode string, attributes *syscall.SysProcAttr) (Agent, error) {
	self, err := os.Executable()
	if err != nil {
		return Agent{}, err
	}
	near, far, err := socketPair()
	if err != nil {
		return Agent{}, err
	}
	defer closeAll([]*os.File{near, far})
	control, err := net.FileConn(near)
	if err != nil {
		return Agent{}, err
	}

	// Its own process group keeps Ctrl-C from ending the agent before it has cleaned up. A new session would too, but
	// Linux divides CPU time between sessions, so many servers would starve conform itself.
	attributes.Setpgid = true
	agent := &exec.Cmd{
		Path: self, Args: []string{"conform-agent"}, Stdin: far, SysProcAttr: attributes,
		Env: []string{modeVariable + "=" + mode, "GOMAXPROCS=1", "TMPDIR=" + os.TempDir()},
	}
	if err := startWithSlack(agent); err != nil {
		return Agent{}, errors.Join(err, control.Close())
	}
	return Agent{Control: control.(*net.UnixConn), Wait: func() {
		defer time.AfterFunc(closePatience, func() { _ = agent.Process.Kill() }).Stop()
		_ = agent.Wait() // it has nothing to report once the socket is closed
	}}, nil
}

// usualSlack is Linux's default.
const usualSlack, agentSlack = 50 * time.Microsecond, 2 * time.Millisecond

// startWithSlack makes an agent's timers coarse. After each stop of a traced thread, Go's monitor would otherwise wake
// every 20 µs for a while, which takes a third of the agent's processor time.
func startWithSlack(agent *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(agentSlack)
	defer setTimerSlack(usualSlack)
	return agent.Start()
}

func socketPair() (near, far *os.File, err error) {
	// The lock keeps another agent from inheriting the sockets, which would keep them open after we close them.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control"), nil
}

// ErrNoSandbox is in the error of a sandbox that this machine does not allow.
var ErrNoSandbox = errors.New("the sandbox cannot start")

func sandboxError(cause error) error {
	if shortage := machine.ShortageIn(cause); shortage != nil {
		return shortage // no other mode would do better
	}
	var image string
	if runtime.GOOS == "linux" { // elsewhere the engine runs in a virtual machine, out of the agent's reach
		image = "\n  --image REF      run the server in a container with no network"
	}
	return fmt.Errorf(`%w: %w
%s
Without it, choose one of these yourself:%s
  --capture proxy  route it through HTTPS_PROXY; a server that ignores the proxy reaches its real API
  --capture env    pass it ${upstream.url} as its base URL; the same risk`, ErrNoSandbox, cause, sandboxAdvice(), image)
}
