package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

func scenariosOutput(args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"scenarios"}, args...))
	err := root.Execute()
	return out.String(), err
}

func TestEveryBuiltInScenarioPrintsAsAFileThatLoads(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NotEmpty(t, scenario.Catalogue())
	for _, builtIn := range scenario.Catalogue() {
		text, err := scenariosOutput(builtIn.ID)
		require.NoError(t, err)
		loaded, err := config.Parse("mine.yaml", []byte(text), os.LookupEnv)
		if !assert.NoError(t, err, text) {
			continue
		}
		builtIn.ID = "my-" + builtIn.ID
		want, err := json.Marshal([]history.Scenario{builtIn})
		require.NoError(t, err)
		got, err := json.Marshal(loaded.Scenarios)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(got))
	}
}

func TestScenariosShowsTheUsersOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("API_TOKEN", "dummy-4f9a1c77")
	require.NoError(t, os.WriteFile(config.FileName, []byte("server: {command: '${UNSET}'}\nscenarios: {id: first, steps: {call: a}}"), 0o644))
	require.NoError(t, os.WriteFile("more.yaml", []byte("scenarios: {id: second, steps: {call: b, arguments: {key: '${API_TOKEN}'}}}"), 0o644))

	list, err := scenariosOutput("--scenario-file", "more.yaml")
	require.NoError(t, err)
	assert.Regexp(t, `(?ms)^reset-after-commit +connection reset.*^first +call a \(conform.yaml:2\)\nsecond +call b.*\(more.yaml:1\)\n\z`, list)

	text, err := scenariosOutput("second", "--scenario-file", "more.yaml")
	require.NoError(t, err)
	assert.Contains(t, text, "- id: second\n    steps:\n      - call: b\n        arguments: {key: <secret:API_TOKEN>}\n")

	_, err = scenariosOutput("frist")
	assert.EqualError(t, err, `there is no scenario "frist"; the nearest is "first"`)
}
