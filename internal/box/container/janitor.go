package container

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/moby/moby/client"
)

const (
	// janitorVariable makes this executable a janitor. Its value is the run's directory.
	janitorVariable = "CONFORM_JANITOR"
	runPrefix       = "conform-image-"
	// runLabel marks the containers of a run with its directory.
	runLabel = "conform.run"
	// lateCreation is how long the engine may go on making a container for a process that was killed.
	lateCreation = 5 * time.Second
)

// janitor is a separate process that removes the run's containers and directory, even if conform is killed. A container
// that ran removes itself, but one that was created and never started does not.
type janitor struct {
	dir    string
	finish func()
}

// The janitor starts from init, as the agent of a box does, so that test binaries can be one too.
func init() {
	dir := os.Getenv(janitorVariable)
	if !strings.HasPrefix(filepath.Base(dir), runPrefix) {
		return
	}
	farewell, _ := io.ReadAll(os.Stdin) // any end of the stream will do
	sweep(dir)
	if len(farewell) == 0 {
		time.Sleep(lateCreation)
		sweep(dir)
	}
	os.Exit(0)
}

func startJanitor(host, dir string) (*janitor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := &exec.Cmd{
		Path: self, Args: []string{"conform-janitor"},
		Env:         []string{janitorVariable + "=" + dir, client.EnvOverrideHost + "=" + host},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of Ctrl-C
	}
	lifeline, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	return &janitor{dir: dir, finish: sync.OnceFunc(func() {
		_, _ = io.WriteString(lifeline, "done") // if the janitor is gone, Wait says so
		_ = lifeline.Close()
		if process.Wait() != nil {
			_ = os.RemoveAll(dir)
		}
	})}, nil
}

// sweep removes the run's containers and directory. It ignores errors, since conform may be gone.
func sweep(dir string) {
	defer func() { _ = os.RemoveAll(dir) }()
	engine, err := client.New(client.WithHostFromEnv())
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
	defer cancel()
	left, _ := engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", runLabel+"="+dir)})
	var removals sync.WaitGroup
	for _, container := range left.Items {
		removals.Go(func() { remove(engine, container.ID) })
	}
	removals.Wait()
}
