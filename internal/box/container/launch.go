package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/mcpconform/conform/internal/box"
)

const (
	// scratchMount is the agent's temporary directory, since the image may have none that its user can write in.
	scratchMount   = "/conform-tmp"
	launchPatience = 2 * time.Minute
)

// Launch starts a container and returns its agent. It is a box.Launch.
func (i *Image) Launch(ctx context.Context) (box.Agent, error) {
	agent, err := i.launch(ctx)
	if err != nil {
		return agent, fmt.Errorf("starting a container of %s: %w", i.name, err)
	}
	return agent, nil
}

func (i *Image) launch(ctx context.Context) (box.Agent, error) {
	if err := ctx.Err(); err != nil {
		return box.Agent{}, err
	}
	socket := fmt.Sprintf("%d.sock", i.launched.Add(1))
	listener, err := i.kit.listen(socket)
	if err != nil {
		return box.Agent{}, err
	}
	defer func() { _ = listener.Close() }()

	// Do not cancel these calls: the engine would still create the container, and we would never learn its id.
	engineCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), launchPatience)
	defer cancel()
	created, err := i.provider.CreateContainer(engineCtx, i.request(socket))
	if err != nil {
		return box.Agent{}, err
	}
	engine, id := i.provider.Client(), created.GetContainerID()
	control, err := start(engineCtx, ctx, engine, created, listener)
	if err != nil {
		remove(engine, id)
		return box.Agent{}, err
	}
	return box.Agent{Control: control, Wait: func() { remove(engine, id) }}, nil
}

func (k kit) listen(name string) (*net.UnixListener, error) {
	// The path of a socket is limited to about 100 bytes, which the temporary directory alone may take.
	dir, err := os.Open(k.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name)})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(filepath.Join(k.dir, name), 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// start returns the agent's connection, or else what the container printed before it ended.
func start(engineCtx, ctx context.Context, engine client.APIClient, created testcontainers.Container, listener *net.UnixListener) (*net.UnixConn, error) {
	attached, err := engine.ContainerAttach(engineCtx, created.GetContainerID(), client.ContainerAttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		// podman sets the container up on attaching, but says what is wrong with it only on starting.
		return nil, cmp.Or(created.Start(engineCtx), err)
	}
	defer attached.Close()
	if err := created.Start(engineCtx); err != nil {
		return nil, err
	}

	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	defer context.AfterFunc(engineCtx, func() { giveUp(fmt.Errorf("conform did not start in the container within %v", launchPatience)) })()
	go func() {
		var output bytes.Buffer
		_, _ = stdcopy.StdCopy(&output, &output, io.LimitReader(attached.Reader, 4<<10)) // any end of the stream will do
		giveUp(fmt.Errorf("conform exited at once in the container: %s\nThe engine must run on this machine's kernel, not in a virtual machine, "+
			"and be able to run programs from %s (set TMPDIR to change that)", strings.TrimSpace(output.String()), os.TempDir()))
	}()
	control, err := listener.AcceptUnix()
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return control, err
}

func (i *Image) request(socket string) testcontainers.ContainerRequest {
	var config *container.Config
	var host *container.HostConfig
	return testcontainers.ContainerRequest{
		Image:      i.id,
		Entrypoint: i.kit.entrypoint,
		Labels:     map[string]string{runLabel: i.janitor.dir},
		Env: map[string]string{
			box.SocketVariable: kitMount + "/" + socket,
			"TMPDIR":           scratchMount,
			"GOMAXPROCS":       "1",
			"LD_PRELOAD":       "", // the image's libraries are for its own libc
		},
		ConfigModifier: func(c *container.Config) {
			config = c
			c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
		},
		HostConfigModifier: func(h *container.HostConfig) {
			host = h
			i.isolate(h)
		},
		EndpointSettingsModifier: func(networks map[string]*network.EndpointSettings) { clear(networks) },
		LifecycleHooks: []testcontainers.ContainerLifecycleHooks{{PreCreates: []testcontainers.ContainerRequestHook{
			// After the modifiers, testcontainers publishes every port that the image exposes.
			func(context.Context, testcontainers.ContainerRequest) error {
				config.ExposedPorts, host.PortBindings = nil, nil
				return nil
			},
		}}},
	}
}

func (i *Image) isolate(host *container.HostConfig) {
	host.NetworkMode = network.NetworkNone
	host.AutoRemove = true
	host.Init = new(false)                          // the agent must be process 1
	host.CapAdd = []string{"NET_RAW", "SYS_PTRACE"} // to see refusals, and what a server opens after it has changed its user
	host.Sysctls = map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}
	host.SecurityOpt = []string{"label=disable"} // SELinux would keep the agent from its socket
	host.Tmpfs = map[string]string{scratchMount: "rw,exec,mode=1777,size=1g"}
	host.Mounts = []mount.Mount{{Type: mount.TypeBind, Source: i.kit.dir, Target: kitMount, ReadOnly: true}}
	for name := range resolverFiles {
		host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: filepath.Join(i.kit.dir, name), Target: "/etc/" + name, ReadOnly: true})
	}
}
