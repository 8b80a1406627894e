package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

type mockFlags struct {
	config, listen, scenario, tool, caFile string
	routes                                 []string
	list                                   bool
}

func newMockCommand() *cobra.Command {
	var f mockFlags
	command := &cobra.Command{
		Use:   "mock",
		Short: "Serve the faulty upstream alone, for trying a server by hand",
		Long: `Serve the upstream that a run uses, with one scenario, and log each request until Ctrl-C. Healthy replies come
from ./conform.yaml if there is one. Nothing is forwarded to a real service.

Point the server's base URL at the mock. For a server that has none, the same address works as HTTPS_PROXY, once the
server trusts --ca-file. Nothing here isolates the server: if it ignores the proxy, it reaches its real API.`,
		Example: `  conform mock --listen 8099
  conform mock --list
  conform mock --scenario reset-after-commit --route 'POST /v1/jobs'
  conform mock --scenario job-failed --tool transcode --ca-file mock-ca.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.list {
				return listScenarios(cmd.OutOrStdout())
			}
			return f.serve(cmd.Context(), cmd.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.config, "config", "", "read this `FILE` instead of ./conform.yaml")
	flags.StringVar(&f.listen, "listen", "", "the `ADDRESS` or port to serve at (default upstream.listen, or a free port on 127.0.0.1)")
	flags.StringVar(&f.scenario, "scenario", history.HealthyID, "the `ID` of the scenario to play")
	flags.StringArrayVar(&f.routes, "route", nil, "aim the faults at routes that match this `PATTERN` (repeatable)")
	flags.StringVar(&f.tool, "tool", "", "use the stubs, key and job that the config gives the tool `NAME`")
	flags.StringVar(&f.caFile, "ca-file", "", "keep the certificate to trust in this new `FILE` while the mock runs")
	flags.BoolVar(&f.list, "list", false, "list the scenarios")
	// Completion can only fail to register for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("scenario", cobra.FixedCompletions(idsOf(playable()), cobra.ShellCompDirectiveNoFileComp))
	return command
}

// loadConfig does without a server section whose variables are not set, since that only says what to mask.
func (f *mockFlags) loadConfig() (*config.Config, error) {
	path := f.config
	if path == "" {
		var err error
		if path, err = config.Find(); path == "" {
			return config.Default(), err
		}
	}
	if loaded, err := config.Load(path); err == nil {
		return loaded, nil
	}
	return config.LoadWithoutServer(path)
}

func (f *mockFlags) serve(ctx context.Context, out io.Writer) (err error) {
	cfg, err := f.loadConfig()
	if err != nil {
		return err
	}
	played, err := f.chooseScenario(cfg)
	if err != nil {
		return err
	}
	plan, err := f.replyPlan(cfg)
	if err != nil {
		return err
	}
	address, err := config.ParseListen(cmp.Or(f.listen, cfg.Upstream.Listen, "0"))
	if err != nil {
		return fmt.Errorf("--listen %q: %w", f.listen, err)
	}

	mock, err := mockupstream.Start(mockupstream.Options{Route: reply.RouteOf})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mock.Close()) }()
	proxy, err := toxics.StartAt(mock.Addr(), address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, proxy.Close()) }()
	baseURL := "http://" + proxy.Addr()
	if err := f.play(&upstream.Upstream{Config: cfg.Upstream, Mock: mock, Proxy: proxy, BaseURL: baseURL}, played.Steps, plan, cfg.Tools[f.tool]); err != nil {
		return err
	}
	if f.caFile != "" {
		if err := writeNew(f.caFile, mock.Authority().PEM()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Remove(f.caFile)) }()
	}

	if _, err := fmt.Fprintf(out, "Serving at %s\nScenario %s: %s\n", baseURL, played.ID, describeSteps(played.Steps)); err != nil {
		return err
	}
	return logRequests(ctx, out, mock, secret.Find(cfg.Server))
}

// chooseScenario returns a scenario with only its steps that arm the upstream.
func (f *mockFlags) chooseScenario(cfg *config.Config) (history.Scenario, error) {
	all := append(scenario.Catalogue(), cfg.Scenarios...)
	i := slices.IndexFunc(all, func(s history.Scenario) bool { return s.ID == f.scenario })
	if i < 0 {
		nearest := config.Nearest(f.scenario, idsOf(all))
		return history.Scenario{}, fmt.Errorf("no scenario is named %q; did you mean %q? `conform mock --list` lists them", f.scenario, nearest)
	}
	arming, playable := armingSteps(all[i])
	played := history.Scenario{ID: f.scenario, Steps: arming}
	switch {
	case !playable:
		return played, fmt.Errorf("the scenario %s is about what the client does, so the mock cannot play it alone", played.ID)
	case arming.Any(func(s history.Step) bool { return s.Inject != nil && len(s.Inject.Replies.Job) > 0 }) && cfg.Tools[f.tool].Job == nil:
		return played, fmt.Errorf("the scenario %s needs --tool NAME, for a tool that has a job in the config", played.ID)
	case len(f.routes) > 0 && len(arming.Faults()) == 0:
		return played, fmt.Errorf("the scenario %s has no faults that --route could aim", played.ID)
	}
	return played, nil
}

func (f *mockFlags) replyPlan(cfg *config.Config) (*reply.Plan, error) {
	plan, err := reply.New(cfg)
	if err != nil || f.tool == "" {
		return plan, err
	}
	if _, known := cfg.Tools[f.tool]; !known {
		return nil, fmt.Errorf("the config has no tool named %q; it has %q", f.tool, slices.Sorted(maps.Keys(cfg.Tools)))
	}
	return plan.ForTool(f.tool), nil
}

func (f *mockFlags) play(u *upstream.Upstream, steps history.Steps, plan *reply.Plan, tool config.Tool) error {
	if err := u.Begin(plan); err != nil {
		return err
	}
	u.Serve(plan, strings.Fields(tool.Key))
	for i, step := range steps {
		if step.Inject != nil {
			u.Inject(i+1, *step.Inject, f.aim(u, *step.Inject, tool))
		} else if err := u.SetNetwork(*step.Network); err != nil {
			return err
		}
	}
	return nil
}

// aim follows --route or the injection's own route, or else spares what a run would spare.
func (f *mockFlags) aim(u *upstream.Upstream, injection history.Injection, tool config.Tool) func(*mockupstream.Request) bool {
	patterns := f.routes
	switch {
	case len(patterns) > 0:
	case injection.Route != "":
		patterns = []string{injection.Route}
	case len(injection.Replies.Job) > 0:
		patterns = []string{tool.Job.Poll}
	}
	needsWrite := slices.ContainsFunc(injection.Faults, func(f history.Fault) bool { return f.AfterCommit })
	return func(request *mockupstream.Request) bool {
		route := history.ParseRoute(request.Route)
		if len(patterns) == 0 {
			return !u.IssuesToken(request) && (!needsWrite || !route.Reads())
		}
		return slices.ContainsFunc(patterns, func(pattern string) bool { return reply.MatchRoute(pattern, route) })
	}
}
