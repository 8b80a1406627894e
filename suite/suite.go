// Package suite runs the conformance suite from go test, with a subtest for each check and tool.
//
// The sandbox needs nothing from the caller: the test binary serves as its own helper process.
package suite

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/baseline"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
)

// Options say what to test. Each field is the flag of `conform run` with that name.
type Options struct {
	// Config is the path of a conform.yaml. The default is the one in the test's directory, if there is one.
	Config string
	// Command and Env are laid over the config's.
	Command []string
	Env     map[string]string

	// Tools, Scenarios, Only and Skip hold globs.
	Tools, Scenarios, Only, Skip []string
	AllowWrites                  []string
	CallTimeout                  time.Duration
	Thorough                     bool

	// FailOn is the mildest verdict that fails a subtest: "fail", which is the default, "warn" or "inconclusive".
	FailOn string
	// Baseline is the path of a file of accepted findings.
	Baseline string
	// Out is a directory for the reports.
	Out string
}

// Run tests a server, and reports each check on each tool that it applies to as the subtest CHECK/TOOL.
// The trials all run first, so narrow a run with [Options] rather than with -run. A server that cannot be tested fails t.
func Run(t *testing.T, options Options) {
	t.Helper()
	cfg, err := config.Sources{
		File: options.Config, Given: config.Server{Command: options.Command, Env: options.Env}, Checks: check.IDs(),
	}.Load(os.LookupEnv)
	require.NoError(t, err)
	options.run(t, engine.Options{Config: cfg, Rerun: options.rerun()})
}

func (o Options) run(t *testing.T, run engine.Options) {
	t.Helper()
	gate := report.Gate{FailOn: check.Verdict(cmp.Or(o.FailOn, string(check.Fail)))}
	require.Positive(t, gate.FailOn.Severity(), "FailOn %q: use fail, warn or inconclusive", o.FailOn)
	if o.Out != "" {
		require.NoError(t, report.Prepare(o.Out))
	}
	if o.Baseline != "" {
		var err error
		gate.Baseline, err = baseline.Load(o.Baseline)
		require.NoError(t, err)
		run.Unsampled = gate.Baseline.Tools()
	}
	run.Config.CallTimeout = cmp.Or(o.CallTimeout, run.Config.CallTimeout)
	run.Filter = history.Filter{Tools: o.Tools, Scenarios: o.Scenarios, Only: o.Only, Skip: o.Skip}
	run.AllowWrites, run.Thorough, run.Seed = o.AllowWrites, o.Thorough, engine.DefaultSeed

	recorded, err := engine.Run(t.Context(), run)
	require.NoError(t, err)
	verdict := report.New(recorded, check.Judge(recorded), gate)
	if o.Out != "" {
		assert.NoError(t, verdict.Write(o.Out))
	}
	applicable := slices.DeleteFunc(slices.Clone(verdict.Results), func(r report.Result) bool { return r.Verdict == check.Skip })
	for _, ofCheck := range groupBy(applicable, func(r report.Result) string { return r.Check }) {
		t.Run(ofCheck[0].Check, func(t *testing.T) {
			for _, ofTool := range groupBy(ofCheck, func(r report.Result) string { return r.Tool }) {
				t.Run(ofTool[0].Tool, func(t *testing.T) { conclude(t, verdict, ofTool) })
			}
		})
	}
	t.Log(verdict.Headline())
	assert.Empty(t, verdict.Drift, "the baseline is out of date")
	assert.Empty(t, verdict.Errors, "the server could not be tested")
}

// conclude explains the first result that matters, since the others mostly share its cause.
func conclude(t *testing.T, verdict *report.Report, results []report.Result) {
	first := func(matters func(report.Result) bool) int { return slices.IndexFunc(results, matters) }
	if i := first(func(r report.Result) bool { return r.Blocks }); i >= 0 {
		t.Error(verdict.Explain(results[i]))
	} else if i := first(func(r report.Result) bool { return r.Verdict == check.Fail || r.Verdict == check.Warn }); i >= 0 {
		t.Log(verdict.Explain(results[i]))
	} else if first(func(r report.Result) bool { return r.Verdict == check.Pass }) < 0 {
		t.Skipf("%s: %q", results[0].Verdict, results[0].Message)
	}
}

// groupBy splits results, which are ordered, into runs with one key.
func groupBy(results []report.Result, key func(report.Result) string) [][]report.Result {
	var groups [][]report.Result
	for i, result := range results {
		if i == 0 || key(result) != key(results[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], result)
	}
	return groups
}

func (o Options) rerun() []string {
	words := []string{"conform", "run"}
	if o.Config != "" {
		words = append(words, "--config", o.Config)
	}
	if o.CallTimeout > 0 {
		words = append(words, "--call-timeout", o.CallTimeout.String())
	}
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		words = append(words, "--env", fmt.Sprint(name, "=", o.Env[name]))
	}
	if len(o.Command) > 0 {
		words = append(append(words, "--"), o.Command...)
	}
	return words
}
