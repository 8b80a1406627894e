package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

func compared(args ...string) (string, error) {
	var text strings.Builder
	cmd := newRootCommand()
	cmd.SetOut(&text)
	cmd.SetErr(io.Discard)
	cmd.SetArgs(append([]string{"compare"}, args...))
	err := cmd.Execute()
	return text.String(), err
}

// withoutDuplicates keeps only the first write of each trial.
func withoutDuplicates(run *history.Run) {
	for i := range run.Histories {
		if h := &run.Histories[i]; h.Scenario == "reset-after-commit" {
			h.Exchanges = h.Exchanges[:1]
		}
	}
}

func baselineOf(t *testing.T, dir string) string {
	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, judgeSaved(io.Discard, dir, "--baseline", path, "--update-baseline"))
	return path
}

func TestCompareTellsWorseFromBetter(t *testing.T) {
	mended := changedRun(t, withoutDuplicates)
	for _, sound := range []string{mended, baselineOf(t, mended)} {
		for _, flawed := range []string{savedRun, baselineOf(t, savedRun)} {
			text, err := compared(sound, flawed)
			assert.Equal(t, exitCode(1), err)
			assert.Contains(t, text, "\nWORSE     mutation.once on create_job at POST 127.0.0.1/v1/jobs: It fails now.\n")

			text, _ = compared(flawed, sound)
			if flawed == savedRun || sound != mended { // the stored run has some scenarios only, and a baseline may be of all
				assert.Contains(t, text, "\nBETTER    mutation.once on create_job")
			} else {
				assert.NotContains(t, text, "BETTER")
			}

			text, err = compared(savedRun, flawed)
			assert.NoError(t, err)
			assert.Contains(t, text, "Nothing changed.")
		}
	}
}

func TestCompareLeavesOutWhatTheFirstRunDidNotTry(t *testing.T) {
	narrow := changedRun(t, func(run *history.Run) { run.Settings.Filter.Skip = []string{"mutation.*"} })
	text, err := compared(narrow, savedRun)
	assert.NoError(t, err)
	assert.Contains(t, text, "Only what both tried is compared.")
}

func TestCompareDoesNotPassARunThatDidNotEnd(t *testing.T) {
	partial := changedRun(t, func(run *history.Run) { run.Partial = true })
	for _, pair := range [][]string{{partial, savedRun}, {savedRun, partial}} {
		text, err := compared(pair...)
		assert.Equal(t, exitCode(2), err)
		assert.Contains(t, text, "The run was interrupted")
	}
}

func TestDifferentServersGiveATable(t *testing.T) {
	other := changedRun(t, func(run *history.Run) { withoutDuplicates(run); run.Server.Name = "other" })
	out := t.TempDir()
	text, err := compared(savedRun, other, "--out", out)
	require.NoError(t, err)
	assert.Regexp(t, `\n  mutation.once +fails on 1 tool +passes\n`, text)
	assert.Regexp(t, `\nHosts contacted +1 +1\n +127.0.0.1 +127.0.0.1\n`, text)

	data, err := os.ReadFile(filepath.Join(out, "compare.json"))
	require.NoError(t, err)
	var document struct {
		View    string
		Servers []struct{ Failures map[string][]string }
	}
	require.NoError(t, json.Unmarshal(data, &document))
	assert.Equal(t, "table", document.View)
	assert.Equal(t, []string{"create_job"}, document.Servers[0].Failures["mutation.once"])

	text, _ = compared(savedRun, filepath.Join(savedRun, "baseline.json"), "--view", "table")
	assert.Regexp(t, `\nHosts contacted +1 +not known\n`, text)

	_, err = compared(savedRun, "missing", "--out", out)
	require.Error(t, err)
	assert.NoFileExists(t, filepath.Join(out, "compare.json"), "the earlier comparison does not speak for this one")
}

func TestAServerWithNoCommandIsLeftAlone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"mcpServers":{"../hosted":{"url":"http://127.0.0.1:1/mcp"}}}`), 0o600))
	text, err := compared("--mcp-config", file, savedRun)
	assert.Equal(t, exitCode(2), err)
	assert.Regexp(t, `\nTools +\d+ +not run\n`, text)
	assert.Contains(t, text, "../hosted: it has no command")
}

func TestBadComparisonsAreNamed(t *testing.T) {
	two := []string{savedRun, savedRun}
	for want, args := range map[string][]string{
		"name two or more":         {savedRun},
		"use changes or table":     slices.Concat(two, []string{"--view", "diff"}),
		"needs two runs":           slices.Concat(two, []string{savedRun, "--view", "changes"}),
		"applies only to the runs": slices.Concat(two, []string{"--quick"}),
		"name its directory":       {savedRun, filepath.Join(savedRun, "report.json")},
		"holds no saved run":       {savedRun, t.TempDir()},
	} {
		_, err := compared(args...)
		assert.ErrorContains(t, err, want)
	}
}
