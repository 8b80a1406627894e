package suite

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

// Options say what to test. Each field but Custom is the flag of `conform run` with that name.
type Options struct {
	// Config is the path of a conform.yaml. The default is the one in the test's directory, if there is one.
	Config string
	// Command and Env override the config's.
	Command []string
	Env     map[string]string

	// Tools, Scenarios, Only and Skip hold globs.
	Tools, Scenarios, Only, Skip []string
	AllowWrites                  []string
	CallTimeout                  time.Duration
	Thorough                     bool

	// FailOn is the mildest verdict that fails a subtest: "fail", "warn" or "inconclusive". By default a fail does,
	// and with a Baseline a new warning too.
	FailOn string
	// Baseline is the path of a file of accepted findings.
	Baseline string
	// Out is a directory for the reports.
	Out string

	// Custom and the scenarios in ScenarioFiles run beside the built-in ones. Scenarios selects among them all.
	Custom        []Scenario
	ScenarioFiles []string
	// URL reaches the server by Streamable HTTP. With a Command or an Image, it is where the server will listen.
	URL string
	// Image is a container image to run the server from.
	Image string
	// Capture is "sandbox", "proxy" or "env". The default is the config's, or else the sandbox.
	Capture string
	// Seed decides the generated arguments. Zero means the default of `conform run`.
	Seed uint64
	// Parallel is the number of server instances at once. Zero sizes it from the cores and the memory.
	Parallel int
	// DiscoveryTimeout bounds the search for a call that one tool accepts. Zero means the default of `conform run`.
	DiscoveryTimeout time.Duration
	// RealClock is --clock real: the server waits in real time.
	RealClock bool
}

func (o Options) gate() (policy gate.Gate, err error) {
	policy.FailOn = check.Verdict(o.FailOn)
	if o.FailOn != "" && policy.FailOn.Severity() == 0 {
		return policy, fmt.Errorf("the option FailOn is %q: use fail, warn or inconclusive", o.FailOn)
	}
	if o.Baseline != "" {
		policy.Baseline, err = baseline.Load(o.Baseline)
	}
	return policy, err
}

func (o Options) engine(policy gate.Gate) (engine.Options, error) {
	if o.Parallel < 0 {
		return engine.Options{}, fmt.Errorf("the option Parallel is %d: use 1 or more, or 0 for the default", o.Parallel)
	}
	cfg, err := o.config()
	run := engine.Options{
		Config: cfg, Filter: history.Filter{Tools: o.Tools, Scenarios: o.Scenarios, Only: o.Only, Skip: o.Skip},
		Seed: cmp.Or(o.Seed, engine.DefaultSeed), Thorough: o.Thorough, Parallel: o.Parallel, AllowWrites: o.AllowWrites, Rerun: o.rerun(),
		DiscoveryTimeout: o.DiscoveryTimeout, RealClock: o.RealClock,
	}
	if policy.Baseline != nil {
		run.Unsampled = policy.Baseline.Unsampled()
	}
	return run, err
}

func (o Options) config() (*config.Config, error) {
	if modes := config.CaptureModes(); o.Capture != "" && !slices.Contains(modes, o.Capture) {
		return nil, fmt.Errorf("the option Capture is %q: use one of %s", o.Capture, strings.Join(modes, ", "))
	}
	if err := config.CheckURL(o.URL); o.URL != "" && err != nil {
		return nil, fmt.Errorf("the option URL: %w", err)
	}
	custom, err := o.custom()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Sources{
		File: o.Config, Given: config.Server{Command: o.Command, Env: o.Env, URL: o.URL, Image: o.Image},
		ScenarioFiles: o.ScenarioFiles, Scenarios: custom, Checks: check.IDs(),
	}.Load(os.LookupEnv)
	if err != nil {
		return nil, err
	}
	if o.Capture != "" || o.Image != "" {
		cfg.Capture = o.Capture
	}
	cfg.CallTimeout = cmp.Or(o.CallTimeout, cfg.CallTimeout)
	return cfg, nil
}

// custom converts and validates the scenarios that were written in Go.
func (o Options) custom() ([]history.Scenario, error) {
	var scenarios []history.Scenario
	for i, custom := range o.Custom {
		scenario := custom.internal(fmt.Sprintf("Custom[%d]", i))
		if err := scenario.Validate(); err != nil {
			return nil, err
		}
		scenarios = append(scenarios, scenario)
	}
	return scenarios, nil
}

// rerun returns the command that repeats the run, or nil if there are scenarios in Go, which no flag can name.
func (o Options) rerun() []string {
	if len(o.Custom) > 0 {
		return nil
	}
	words := []string{"conform", "run"}
	for _, flag := range [][2]string{{"--config", o.Config}, {"--url", o.URL}, {"--image", o.Image}, {"--capture", o.Capture}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	if o.CallTimeout > 0 {
		words = append(words, "--call-timeout", o.CallTimeout.String())
	}
	for _, path := range o.ScenarioFiles {
		words = append(words, "--scenario-file", path)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		words = append(words, "--env", fmt.Sprint(name, "=", o.Env[name]))
	}
	if len(o.Command) > 0 {
		words = append(append(words, "--"), o.Command...)
	}
	return words
}
