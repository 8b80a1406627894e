package suite_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/suite"
)

var writesOnce = suite.Scenario{ID: "writes-once", Steps: []suite.Step{
	{Inject: &suite.Injection{Faults: []suite.Fault{{Break: "reset", AfterCommit: true}}}},
	{Call: "create_transcript", Expect: &suite.Expectation{Result: "error", Commits: suite.Exactly(1)}},
}}

func TestScenariosFromGoAndFromAFileAreJudged(t *testing.T) {
	file := filepath.Join(t.TempDir(), "scenarios.yaml")
	require.NoError(t, os.WriteFile(file, []byte("scenarios: [{id: writes-calmly, steps: [{call: create_transcript, expect: {commits: 1}}]}]"), 0o600))
	options := optionsFor(t, "resends-writes")
	options.Custom, options.ScenarioFiles = []suite.Scenario{writesOnce}, []string{file}
	options.Tools, options.Scenarios, options.Only = []string{"get_job", "create_transcript"}, []string{"writes-*"}, []string{"scenario.expect"}
	options.Seed, options.Parallel, options.Capture, options.Out = 7, 2, "env", t.TempDir()
	options.URL, options.Env["CONFORM_BUILTIN_LISTEN"] = "http://127.0.0.1:${port}/mcp", "127.0.0.1:${port}"

	report, err := suite.Execute(t.Context(), options)
	require.NoError(t, err)
	require.Empty(t, report.Errors)
	results := map[string]suite.Result{}
	for _, result := range report.Results {
		results[result.Scenario] = result
	}
	assert.False(t, report.Passed)
	assert.Equal(t, suite.Pass, results["writes-calmly"].Verdict)
	assert.Equal(t, suite.Fail, results["writes-once"].Verdict)
	assert.True(t, results["writes-once"].Blocks)
	assert.Contains(t, results["writes-once"].Explain(), "expected commits: 1, but there were 2")

	saved, err := os.ReadFile(filepath.Join(options.Out, "report.json"))
	require.NoError(t, err)
	require.True(t, json.Valid(saved))
	assert.Regexp(t, `"seed": ?7\b`, string(saved))
	assert.Regexp(t, `"transport": ?"http"`, string(saved))
}

func TestBadOptionsAreNamedBeforeAnythingStarts(t *testing.T) {
	custom := func(steps ...suite.Step) []suite.Scenario { return []suite.Scenario{{ID: "mine", Steps: steps}} }
	for want, options := range map[string]suite.Options{
		"no server to test":                       {},
		`FailOn is "pass"`:                        {FailOn: "pass"},
		`Capture is "sandbx"`:                     {Capture: "sandbx"},
		"Parallel is -1":                          {Parallel: -1},
		"the option URL":                          {URL: "localhost"},
		"cannot have capture env":                 {Image: "server", Capture: "env"},
		"missing.yaml":                            {ScenarioFiles: []string{"missing.yaml"}},
		`Custom[0]: scenario "mine": step 1`:      {Custom: custom(suite.Step{Call: "a", Heal: true})},
		"Custom[0]: user 2 is not in":             {Custom: custom(suite.Step{Call: "a", User: 2})},
		"Custom[1]: another scenario already has": {Custom: []suite.Scenario{writesOnce, writesOnce}},
	} {
		_, err := suite.Execute(t.Context(), options)
		assert.ErrorContains(t, err, want)
	}
}
