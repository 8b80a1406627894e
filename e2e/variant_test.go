package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/flawed"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// runVariant runs the suite against a variant of the reference, with the variant's own scenario and any others given.
func runVariant(t *testing.T, v flawed.Variant, filter history.Filter, scenarios ...history.Scenario) *history.Run {
	return runWith(t, optionsFor(t, v, filter, scenarios...))
}

func runWith(t *testing.T, options engine.Options) *history.Run {
	run, err := engine.Run(t.Context(), options)
	require.NoError(t, err)
	require.Empty(t, run.Errors)
	return run
}

func optionsFor(t *testing.T, v flawed.Variant, filter history.Filter, scenarios ...history.Scenario) engine.Options {
	needs.Processes(t)
	cfg, err := builtin.Config(v.Name, v.Mode.Has(flawed.OverHTTP))
	require.NoError(t, err)
	cfg.Scenarios = append(scenariosOf(v), scenarios...)
	if v.Mode.Has(flawed.InSandbox) {
		needs.Sandbox(t)
		cfg.Capture = "sandbox"
	}
	if v.Mode.Has(flawed.OutlastsTimeout) {
		cfg.CallTimeout = 9 * time.Second
	}
	options := engine.Options{Config: cfg, Filter: filter, Seed: engine.DefaultSeed, Thorough: v.Mode.Has(flawed.Thoroughly), Trusted: true}
	if filter.Tools != nil { // several such runs go side by side
		options.Parallel = 2
	}
	return options
}

func scenariosOf(variants ...flawed.Variant) (scenarios []history.Scenario) {
	for _, v := range variants {
		if v.Scenario != nil {
			scenarios = append(scenarios, history.Scenario{ID: v.Name, Steps: v.Scenario})
		}
	}
	return scenarios
}

func checksWith(results []check.Result, verdict check.Verdict) (ids []string) {
	for _, r := range results {
		if r.Verdict == verdict && !slices.Contains(ids, r.Check) {
			ids = append(ids, r.Check)
		}
	}
	return ids
}

// assertQuiet fails for each result that has one of the verdicts, unless its check is excused.
func assertQuiet(t *testing.T, results []check.Result, excused []string, verdicts ...check.Verdict) {
	t.Helper()
	for _, r := range results {
		if slices.Contains(verdicts, r.Verdict) && !slices.Contains(excused, r.Check) {
			t.Errorf("%s %s %s %s %s: %s", r.Verdict, r.Check, r.Tool, r.Scenario, r.Route, r.Message)
		}
	}
}
