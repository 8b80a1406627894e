package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/flawed"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func scenariosIn(t *testing.T, text string) []history.Scenario {
	path := filepath.Join(t.TempDir(), "scenarios.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Sources{ScenarioFiles: []string{path}, Given: config.Server{Command: []string{"unused"}}}.Load(os.LookupEnv)
	require.NoError(t, err)
	return cfg.Scenarios
}

const everyKindOfStep = `
scenarios:
  - id: mine-two-tools
    steps:
      - inject: {route: POST /v1/transcripts, faults: [{status: 429, headers: {Retry-After: 1}}, {break: reset, after_commit: true}]}
      - {call: create_transcript, expect: {result: error, commits: 1, requests: 2}}
      - heal
      - {call: get_job, times: 2, expect: {result: success, commits: 0}}
  - id: mine-cancel
    steps:
      - inject: {faults: [{break: silence}]}
      - {call: get_job, background: true}
      - await: fault
      - list
      - cancel
      - sleep: 100ms
      - network: {latency: 10ms}
      - {call: get_job, expect: {result: success}}
  - id: mine-wrong
    steps:
      - network: {refuse: true}
      - {call: create_transcript, expect: {result: success}}
`

func TestAUsersScenariosAreRunAndJudged(t *testing.T) {
	t.Parallel()
	filter := history.Filter{Tools: []string{"create_transcript", "get_job"}, Scenarios: []string{"mine-*"}}
	run := runVariant(t, flawed.Variant{Name: flawed.Reference}, filter, scenariosIn(t, everyKindOfStep)...)
	results, verdicts := check.Judge(run), map[string]check.Verdict{}
	for _, result := range results {
		if result.Check == "scenario.expect" {
			verdicts[result.Scenario] = result.Verdict
		}
	}
	assert.Equal(t, map[string]check.Verdict{
		"mine-two-tools": check.Pass, "mine-cancel": check.Pass, "mine-wrong": check.Fail,
	}, verdicts)
	assertQuiet(t, results, []string{"scenario.expect"}, check.Fail, check.Warn)
}

func TestWhatTestedNothingIsAnError(t *testing.T) {
	needs.Processes(t)
	t.Parallel()
	cfg, err := builtin.Config(flawed.Reference, false)
	require.NoError(t, err)
	options := engine.Options{Config: cfg, Filter: history.Filter{Tools: []string{"get_job"}}, Trusted: true, Budget: time.Nanosecond}
	run, err := engine.Run(t.Context(), options)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(run.Errors, "\n"), "tried no sequence")

	cfg.Scenarios = scenariosIn(t, "scenarios: [{id: typo, steps: [{inject: {route: /nowhere, faults: [{status: 500}]}}, {call: get_job}]}]")
	options.Budget, options.Filter.Scenarios = 0, []string{"typo"}
	run, err = engine.Run(t.Context(), options)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(run.Errors, "\n"), `"typo", an inject or network step met no request`)
}

func TestAnExploredFailureIsShrunkAndReplays(t *testing.T) {
	if testing.Short() {
		t.Skip("starts servers")
	}
	t.Parallel()
	cfg, err := builtin.Config("resends-writes", false)
	require.NoError(t, err)
	filter := history.Filter{Tools: []string{"create_transcript"}, Only: []string{"mutation.once"}}
	run, err := engine.Run(t.Context(), engine.Options{Config: cfg, Filter: filter, Seed: 1, Parallel: 9, Trusted: true, Budget: 10 * time.Second})
	require.NoError(t, err)
	require.NotEmpty(t, run.Exploration.Scenarios, run.Exploration.Coverage)

	found := scenariosIn(t, run.Exploration.Scenarios)[0]
	assert.Len(t, found.Steps.Faults(), 1)
	filter.Scenarios = []string{found.ID}
	replayed := check.Judge(runVariant(t, flawed.Variant{Name: "resends-writes"}, filter, found))
	assert.Equal(t, []string{"mutation.once"}, checksWith(replayed, check.Fail))
}
