package container

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
)

const (
	enginePatience = 30 * time.Second
	ryukVariable   = "TESTCONTAINERS_RYUK_DISABLED"
)

func connect(ctx context.Context) (*testcontainers.DockerProvider, error) {
	// testcontainers would go on to other sockets if the one that the user named does not answer.
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		if err := ping(ctx, host); err != nil {
			return nil, noEngine(err)
		}
	}
	// The testcontainers reaper needs an image from a registry and a network, so our janitor replaces it. This setting
	// and the logger can only be changed for the whole process.
	if _, chosen := os.LookupEnv(ryukVariable); !chosen {
		if err := os.Setenv(ryukVariable, "true"); err != nil {
			return nil, err
		}
	}
	log.SetDefault(log.NewNoopLogger())
	provider, err := testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork(testcontainers.Bridge))
	if err == nil {
		err = requireLocal(provider.Client().DaemonHost())
	}
	if err != nil {
		return nil, noEngine(err)
	}
	return provider, nil
}

func ping(ctx context.Context, host string) error {
	if err := requireLocal(host); err != nil {
		return err
	}
	engine, err := client.New(client.WithHost(host))
	if err != nil {
		return err
	}
	defer func() { _ = engine.Close() }()
	ctx, cancel := context.WithTimeout(ctx, enginePatience)
	defer cancel()
	_, err = engine.Info(ctx, client.InfoOptions{})
	return err
}

func requireLocal(host string) error {
	if !strings.HasPrefix(host, "unix://") {
		return fmt.Errorf("%s is not a unix:// socket, and the engine must share this machine's files", host)
	}
	return nil
}

func noEngine(cause error) error {
	return fmt.Errorf("--image needs a container engine on this machine: %w\n"+
		"Start Docker, or run `podman system service --time=0 unix://PATH` and set DOCKER_HOST=unix://PATH", cause)
}

func findImage(ctx context.Context, engine client.APIClient, name string) (client.ImageInspectResult, error) {
	var found client.ImageInspectResult
	if _, err := reference.ParseAnyReference(name); err != nil {
		return found, fmt.Errorf("%q is not the name of an image: %w", name, err)
	}
	found, err := engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err := pull(ctx, engine, name); err != nil {
			return found, fmt.Errorf("the engine has no image %s, and pulling it failed: %w\nBuild it, or pull it yourself, first", name, err)
		}
		found, err = engine.ImageInspect(ctx, name)
	}
	if err != nil {
		return found, fmt.Errorf("reading the image %s: %w", name, err)
	}
	return found, nil
}

// pull tries once. testcontainers would keep retrying for 15 minutes.
func pull(ctx context.Context, engine client.APIClient, name string) error {
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, name); err == nil { // a public image needs none
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	progress, err := engine.ImagePull(ctx, name, options)
	if err != nil {
		return err
	}
	for message, err := range progress.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
	}
	return nil
}

// remove returns once a container is gone, whether by this call or because it removed itself.
func remove(engine client.APIClient, id string) {
	ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
	defer cancel()
	for ctx.Err() == nil {
		_, err := engine.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) || client.IsErrConnectionFailed(err) {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}
