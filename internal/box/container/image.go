// Package container launches boxes in containers of the user's image, through testcontainers-go.
//
// The agent of package box is the container's entrypoint, and starts the server there. The container has no
// network, and ends when the agent's socket closes.
package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/testcontainers/testcontainers-go"
)

// defaultPath is what an engine gives a container whose image sets no PATH.
const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Image is an image that is ready to launch boxes. Its methods are safe for concurrent use.
type Image struct {
	// Env and Dir are the environment and the working directory that the image gives its server.
	Env []string
	Dir string

	name, id        string
	entrypoint, cmd []string
	provider        *testcontainers.DockerProvider
	janitor         *janitor
	kit             kit
	launched        atomic.Int64
}

// Open connects to the container engine, and pulls the image unless the engine has it.
func Open(ctx context.Context, image string) (*Image, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--image needs conform itself to run on Linux, since it runs inside the container too; " +
			"use a Linux virtual machine, or start the server by its command with --capture proxy")
	}
	provider, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	i := &Image{name: image, provider: provider}
	if err := i.prepare(ctx); err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

func (i *Image) prepare(ctx context.Context) error {
	found, err := findImage(ctx, i.provider.Client(), i.name)
	if err != nil {
		return err
	}
	i.id, i.Dir = found.ID, "/"
	if config := found.Config; config != nil {
		i.entrypoint, i.cmd, i.Env, i.Dir = config.Entrypoint, config.Cmd, config.Env, cmp.Or(config.WorkingDir, "/")
	}
	if slices.Equal(i.entrypoint, []string{""}) { // how a Dockerfile clears the entrypoint of its base
		i.entrypoint = nil
	}
	if !slices.ContainsFunc(i.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") }) {
		i.Env = append(i.Env, defaultPath)
	}

	dir, err := os.MkdirTemp("", runPrefix)
	if err != nil {
		return err
	}
	if i.janitor, err = startJanitor(i.provider.Client().DaemonHost(), dir); err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	if i.kit, err = packKit(dir); err != nil {
		return fmt.Errorf("copying conform for the container: %w", err)
	}
	return nil
}

// Command returns what `docker run IMAGE ARGS...` would run. It is empty if neither names a program.
func (i *Image) Command(args []string) []string {
	if len(args) == 0 {
		args = i.cmd
	}
	return slices.Concat(i.entrypoint, args)
}

// Close removes the containers that are left, and the temporary files. The image stays.
func (i *Image) Close() {
	if i.janitor != nil {
		i.janitor.finish()
	}
	_ = i.provider.Close() // it only drops idle connections
}
