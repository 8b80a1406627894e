package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/container"
	"github.com/mcpconform/conform/internal/box/launcher"
	"github.com/mcpconform/conform/internal/box/libraries"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// captureOf never falls back: a mode without the sandbox's promise is one that the user asked for.
func captureOf(cfg *config.Config) (history.Capture, error) {
	server, asked := cfg.Server, history.Capture(cfg.Capture)
	switch {
	case server.Image != "" && asked != "" && !asked.Isolated():
		return "", fmt.Errorf("an image always runs with no network, so it cannot have capture %s", asked)
	case server.Image != "":
		return history.InContainer, nil
	case asked == history.InContainer:
		return "", errors.New("capture container needs --image")
	case len(server.Command) == 0 && server.URL == "":
		return "", errors.New("no server to test: give its command after --, or --url or --image")
	case len(server.Command) == 0 && asked == history.InSandbox:
		return "", errors.New("a server that is already running cannot be put in the sandbox: give its command too")
	case len(server.Command) == 0 && cfg.Upstream.Listen == "" && asked != "":
		return "", errors.New("a server that is already running must know where the mock is: give --upstream-listen HOST:PORT")
	case len(server.Command) == 0 && cfg.Upstream.Listen == "":
		return history.Uncaptured, nil
	case len(server.Command) == 0:
		return history.ByEnv, nil
	case asked == "":
		return history.InSandbox, nil
	case asked == history.ByEnv && cfg.Upstream.Listen == "" && !strings.Contains(fmt.Sprint(server.Env, server.Command), "${upstream.url}"):
		return "", errors.New("with capture env, the server must be told where the mock is, or it would call its real API:\n" +
			"put ${upstream.url} in its environment or arguments, as in --env 'API_BASE_URL=${upstream.url}'")
	}
	return asked, nil
}

func openTarget(ctx context.Context, given *config.Config, secrets *secret.Set) (_ *rig.Target, release func(), err error) {
	capture, err := captureOf(given)
	if err != nil {
		return nil, nil, err
	}
	cfg := *given
	target, err := rig.NewTarget(&cfg, capture, secrets)
	switch {
	case err != nil:
		return nil, nil, err
	case capture == history.InContainer:
		release, err = useImage(ctx, target)
		return target, release, err
	case len(cfg.Server.Command) == 0:
		return target, func() {}, nil
	}
	target.Launch, target.Inherited = box.Until(ctx, box.Plain), rig.CallerEnvironment()
	if capture == history.InSandbox {
		target.Launch = box.Until(ctx, box.Sandbox)
	}
	cfg.Server, release, err = launcher.Prepare(ctx, cfg.Server)
	return target, release, err
}

func useImage(ctx context.Context, target *rig.Target) (release func(), err error) {
	server := &target.Config.Server
	image, err := container.Open(ctx, server.Image)
	if err != nil {
		return nil, err
	}
	if server.Command = image.Command(server.Command); len(server.Command) == 0 {
		image.Close()
		return nil, fmt.Errorf("the image %s names no program: give one after --", server.Image)
	}
	server.Dir, target.Launch, target.Inherited = cmp.Or(server.Dir, image.Dir), box.Until(ctx, image.Launch), variablesOf(image.Env)
	return image.Close, nil
}

// startFirst starts the server and lists its tools, looking for start-up replies that it accepts if need be.
func (r *runner) startFirst(ctx context.Context) (*rig.Rig, error) {
	first, err := r.searchStartup(ctx)
	if err != nil {
		return nil, err
	}
	session, secrets := first.Session(), r.target.Secrets
	r.run.Server = history.Server{
		Name: session.Name, Version: session.Version, Protocol: session.Protocol, Transport: "stdio", Capture: r.target.Capture,
		Credentials: secrets.Names(), PlainWords: secrets.PlainWords(), Users: len(r.Config.Server.Users),
	}
	if command := r.Config.Server.Command; len(command) > 0 {
		r.run.Server.Program = secrets.Mask(filepath.Base(command[0]))
		if r.target.Capture != history.InContainer {
			r.run.Server.Libraries = libraries.Of(command, r.Config.Server.Dir)
		}
	}
	if r.target.Capture != history.InContainer {
		r.run.Server.Package = secrets.Mask(launcher.PackageOf(r.target.Config.Server))
	}
	if r.Config.Server.URL != "" {
		r.run.Server.Transport = "http"
	}
	for _, tool := range r.listed {
		r.run.Server.Listed = append(r.run.Server.Listed, secrets.Mask(tool.Name))
	}
	return first, nil
}

// tryOlderRevision finds out in the background whether the server also speaks the older era of MCP. The function
// returned waits for that, and tells the user.
func (r *runner) tryOlderRevision(ctx context.Context) (tell func()) {
	found := make(chan string, 1)
	go func() { found <- r.target.OlderRevision(ctx) }()
	return func() {
		if older := <-found; older != "" {
			r.note("The server was tested on revision %s of MCP. It also speaks %s, in which sessions and cancellation differ. "+
				"To test that, add --protocol %[2]s.", r.run.Server.Protocol, older)
		}
	}
}

// searchStartup returns a rig that started with the replies that it leaves in the target. The search goes on after
// a success, to find which replies were needed, so the last try may not be the one to keep.
func (r *runner) searchStartup(ctx context.Context) (*rig.Rig, error) {
	var last *rig.Rig
	var worked *reply.Plan
	var cause error
	closeLast := func() {
		if last != nil {
			last.Close()
		}
	}
	best, ok := learn.Startup(ctx, r.memory.startup(r.target.Startup), r.discoveryTimeout(), func(ctx context.Context, plan *reply.Plan) (*history.History, bool) {
		closeLast() // it may hold a port that the next one needs
		var err error
		r.target.Startup = plan
		if last, err = r.startAndList(ctx); err == nil {
			worked = plan
			return &history.History{}, true
		}
		if failed := new(rig.StartError); errors.As(err, &failed) {
			cause = cmp.Or(cause, err)
			return failed.History, false
		}
		cause = err // this one is not the server's doing, so it comes before the server's complaints
		return &history.History{}, false
	})
	if ok {
		worked = best
	}
	switch {
	case worked == nil:
		return nil, cmp.Or(ctx.Err(), cause)
	case last != nil && worked == r.target.Startup:
		return last, nil
	}
	closeLast()
	r.target.Startup = worked
	return r.startAndList(ctx)
}

func (r *runner) startAndList(ctx context.Context) (*rig.Rig, error) {
	first, err := r.target.First(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := first.Tools(ctx)
	if err == nil {
		tools = append(tools, r.listSubjects(ctx, first)...)
	}
	tools = slices.DeleteFunc(tools, func(tool client.Tool) bool { return tool.Name == "" })
	if err == nil && len(tools) == 0 {
		failed := &rig.StartError{History: first.StartupHistory()}
		failed.History.Problem, err = "the server lists no tools", failed
	}
	if err != nil {
		first.Close()
		return nil, err
	}
	slices.SortStableFunc(tools, func(a, b client.Tool) int { return strings.Compare(a.Name, b.Name) })
	r.listed = slices.CompactFunc(tools, func(a, b client.Tool) bool { return a.Name == b.Name })
	return first, nil
}
