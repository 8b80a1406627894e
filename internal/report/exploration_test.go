package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

const (
	coverageSentence = "Tried all 212 sequences of up to 2 faults."
	shrunk           = "scenarios:\n  - id: lost-reply\n    steps:\n      - inject:\n          faults: [{break: reset, after_commit: true}]\n      - call: a\n"
)

func explored() *sample {
	s := newSample("a").duplicate("a", "lost-reply")
	s.Settings.Rerun = []string{"conform", "explore", "--", "node", "server.js"}
	s.Exploration = &history.Exploration{Coverage: coverageSentence, Scenarios: shrunk}
	return s
}

func TestEveryReportSaysWhatWasExplored(t *testing.T) {
	r, dir := explored().report(Gate{}), t.TempDir()
	assert.Contains(t, printed(t, r, Terminal{}), "# Save this as scenarios.yaml to replay the failures.\n"+shrunk)
	assert.Contains(t, printed(t, r, Terminal{}), "Rerun:  conform run --scenario-file scenarios.yaml --scenario lost-reply -- node server.js\n")

	require.NoError(t, r.Write(dir))
	for _, file := range []string{jsonFile, junitFile, markdownFile, HTMLFile} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		assert.Contains(t, string(text), coverageSentence, file)
	}
	path := filepath.Join(dir, scenariosFile)
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, shrunk, string(saved))
	text := printed(t, r, Terminal{Width: 40})
	assert.Contains(t, text, "# Saved as "+path+"\n"+shrunk)
	assert.Contains(t, text, "--scenario-file "+path+" --scenario lost-reply")
	assert.Contains(t, text, "\n"+coverageSentence+"\n")
}

func TestMergingDoesNotDropAnExploration(t *testing.T) {
	last := shardOf(3, "c")
	last.Exploration = explored().Exploration
	_, err := LoadAll([]string{save(t, shardOf(1, "a")), save(t, shardOf(2, "b")), save(t, last)})
	assert.ErrorContains(t, err, "is an exploration")
}

func TestReplayingIntoTheSameDirectoryKeepsTheScenarios(t *testing.T) {
	dir := save(t, explored())
	require.NoError(t, newSample("a").report(Gate{}).Write(dir))
	assert.FileExists(t, filepath.Join(dir, scenariosFile))
}

func TestAnExplorationNeverReplacesAScenarioFile(t *testing.T) {
	dir := t.TempDir()
	own := filepath.Join(dir, scenariosFile)
	require.NoError(t, os.WriteFile(own, []byte(shrunk+"# mine\n"), 0o600))
	for range 2 {
		r := explored().report(Gate{})
		require.NoError(t, r.Write(dir))
		assert.Contains(t, printed(t, r, Terminal{}), "--scenario-file "+filepath.Join(dir, "scenarios-2.yaml"))
	}
	assert.Equal(t, shrunk+"# mine\n", opening(own, 1000))
	assert.Equal(t, shrunk, opening(filepath.Join(dir, "scenarios-2.yaml"), 1000))
}
