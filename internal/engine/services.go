package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/container"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/service"
)

// prepareServices tells the target how to start the config's services, and pulls their images.
func prepareServices(ctx context.Context, target *rig.Target) (release func(), err error) {
	var images []*container.Image
	release = func() {
		for _, image := range images {
			image.Close()
		}
	}
	for _, declared := range target.Config.Services {
		if !target.Capture.Isolated() {
			return nil, fmt.Errorf("services need the sandbox or --image: without them, the server could reach the real %s:%d", declared.Host, declared.Port)
		}
		spec := service.Spec{Service: declared, Launch: box.Until(ctx, box.SandboxWithoutRoot), Inherited: rig.CallerEnvironment()}
		spec.Box = box.SpecFor(declared.Dir, declared.Command, spec.Inherited, declared.Env)
		if declared.Image != "" {
			image, err := container.Open(ctx, declared.Image)
			if err == nil {
				images = append(images, image)
				spec.Command, spec.Launch = image.Command(declared.Command), box.Until(ctx, image.Launch)
				spec.Box, spec.Inherited = box.Spec{Dir: image.Dir}, variablesOf(image.Env)
			}
			if err != nil || len(spec.Command) == 0 {
				release()
				return nil, fmt.Errorf("the service %q: %w", declared.Name, cmp.Or(err, fmt.Errorf("the image %s names no program; give a command", declared.Image)))
			}
		}
		target.Services = append(target.Services, spec)
	}
	return release, nil
}

func variablesOf(pairs []string) map[string]string {
	variables := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return variables
}
