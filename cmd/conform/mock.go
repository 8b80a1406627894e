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

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/secret"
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
	flags.StringVar(&f.scenario, "scenario", scenario.Healthy.ID, "the `ID` of the scenario to play")
	flags.StringArrayVar(&f.routes, "route", nil, "aim the faults at routes that match this `PATTERN` (repeatable)")
	flags.StringVar(&f.tool, "tool", "", "use the stubs, key and job that the config gives the tool `NAME`")
	flags.StringVar(&f.caFile, "ca-file", "", "keep the certificate to trust in this new `FILE` while the mock runs")
	flags.BoolVar(&f.list, "list", false, "list the scenarios")
	// Completion can only fail to register for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("scenario", cobra.FixedCompletions(playableIDs(), cobra.ShellCompDirectiveNoFileComp))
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

	mock, err := mockupstream.Start(mockupstream.Options{Route: f.aim(cfg, played)})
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
	if err := play(played, mock, proxy, plan.Responder(reply.Options{BaseURL: baseURL, Replies: played.Replies}), cfg.Tools[f.tool].Key); err != nil {
		return err
	}
	if f.caFile != "" {
		if err := writeNew(f.caFile, mock.Authority().PEM()); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Remove(f.caFile)) }()
	}

	if _, err := fmt.Fprintf(out, "Serving at %s\nScenario %s: %s\n", baseURL, played.ID, describeScenario(played)); err != nil {
		return err
	}
	return logRequests(ctx, out, mock, secret.Find(cfg.Server))
}

func (f *mockFlags) chooseScenario(cfg *config.Config) (scenario.Scenario, error) {
	ids := playableIDs()
	played, known := scenario.ByID(f.scenario)
	switch {
	case !known:
		return played, fmt.Errorf("no scenario is named %q; did you mean %q? `conform mock --list` lists them", f.scenario, config.Nearest(f.scenario, ids))
	case !slices.Contains(ids, played.ID):
		return played, fmt.Errorf("the scenario %s is about what the client does or what discovery found, so the mock cannot play it alone", played.ID)
	case len(played.Replies.Job) > 0 && cfg.Tools[f.tool].Job == nil:
		return played, fmt.Errorf("the scenario %s needs --tool NAME, for a tool that has a job in the config", played.ID)
	case played.Kind == history.SignedURL && len(played.Script.Faults) > 0 && len(f.routes) == 0:
		return played, fmt.Errorf("the scenario %s needs --route PATTERN, for the download", played.ID)
	case len(f.routes) > 0 && len(played.Script.Faults) == 0:
		return played, fmt.Errorf("the scenario %s has no faults that --route could aim", played.ID)
	}
	played.Script = played.ScriptWith(cfg.Upstream.ErrorBody)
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

// aimedRoute is the one name of all routes that the faults are aimed at. A script needs its routes beforehand,
// and no discovery has listed them.
const aimedRoute = "aimed"

// aim follows --route, or else spares what a run would spare.
func (f *mockFlags) aim(cfg *config.Config, played scenario.Scenario) func(*mockupstream.Request) string {
	patterns := f.routes
	if len(patterns) == 0 && len(played.Replies.Job) > 0 {
		patterns = []string{cfg.Tools[f.tool].Job.Poll}
	}
	spared := cfg.Upstream.Ignore
	if cfg.Upstream.TokenEndpoint != "" {
		spared = append(slices.Clone(spared), cfg.Upstream.TokenEndpoint)
	}
	return func(request *mockupstream.Request) string {
		route := mockupstream.RouteOf(request)
		matches := func(pattern string) bool { return reply.MatchRoute(pattern, history.ParseRoute(route)) }
		aimed := slices.ContainsFunc(patterns, matches)
		if len(patterns) == 0 {
			commitsNothing := played.Kind == history.AfterCommit && onlyReads(request)
			aimed = !commitsNothing && !slices.ContainsFunc(spared, matches) && !reply.IsTokenRequest(request)
		}
		if aimed && len(played.Script.Faults) > 0 {
			return aimedRoute
		}
		return route
	}
}

func onlyReads(request *mockupstream.Request) bool {
	return history.ParseRoute(mockupstream.RouteOf(request)).Reads()
}

func play(played scenario.Scenario, mock *mockupstream.Server, proxy *toxics.Proxy, healthy mockupstream.Responder, keyName string) error {
	behaviour := mockupstream.Behaviour{Healthy: func(request *mockupstream.Request) mockupstream.Reply {
		named := *request
		named.Route = mockupstream.RouteOf(request)
		return healthy(&named)
	}}
	if keyName != "" {
		behaviour.KeyNames = []string{keyName}
	}
	mock.Reset(behaviour)
	played.Script.Routes = []string{aimedRoute}
	mock.Inject(played.Script)
	if played.Refuse {
		proxy.Refuse()
		return nil
	}
	return proxy.Set(played.Toxics...)
}
