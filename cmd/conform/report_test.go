package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/baseline"
	"github.com/mcpconform/conform/internal/report"
)

// savedRun is a stored run of the naive server.
const savedRun = "../../internal/report/testdata/format-1"

func judgeSaved(stdout io.Writer, args ...string) error {
	cmd := newReportCommand()
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetOut(stdout)
	cmd.SetArgs(append([]string{}, args...))
	return cmd.Execute()
}

func TestABaselineHoldsTheLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ci", "baseline.json")
	require.Equal(t, exitCode(1), judgeSaved(io.Discard, savedRun))
	require.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path, "--update-baseline"))
	require.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path))

	file, err := baseline.Load(path)
	require.NoError(t, err)
	require.Greater(t, len(file.Findings), 1)
	removed := file.Findings[0]
	file.Findings = file.Findings[1:]
	require.NoError(t, file.Save(path))
	var text strings.Builder
	require.Equal(t, exitCode(1), judgeSaved(&text, savedRun, "--baseline", path))
	assert.Contains(t, text.String(), "FAIL  "+removed.Check+"  "+removed.Tool)
	assert.Equal(t, 1, strings.Count(text.String(), "FAIL"), text.String())

	text.Reset()
	require.NoError(t, judgeSaved(&text, savedRun, "--baseline", path, "--update-baseline"))
	assert.Contains(t, text.String(), path+"\n  added "+removed.Check+" on "+removed.Tool+"\nconform-reference")
}

func TestAnInterruptedRunWritesNoBaseline(t *testing.T) {
	run, err := report.Load(savedRun)
	require.NoError(t, err)
	run.Partial = true
	dir := t.TempDir()
	require.NoError(t, report.New(run, nil, report.Gate{}).Write(dir))

	var text strings.Builder
	path := filepath.Join(dir, "baseline.json")
	assert.Error(t, judgeSaved(&text, dir, "--baseline", path, "--update-baseline"))
	assert.Contains(t, text.String(), "The baseline was left as it was")
	assert.NoFileExists(t, path)
}

func TestTheBaselineNamesTheToolsThatAreNotSampled(t *testing.T) {
	gate := gateFlags{failOn: "fail", baselinePath: "../../internal/baseline/testdata/format-1.json"}
	tools, err := gate.prepare()
	require.NoError(t, err)
	assert.Equal(t, []string{"create_job", "get_job"}, tools)

	gate.update, gate.baselinePath = true, filepath.Join(t.TempDir(), "new.json")
	tools, err = gate.prepare()
	require.NoError(t, err)
	assert.Equal(t, []string{"*"}, tools)
}

func TestBadGateFlagsAreNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(file, []byte("my notes"), 0o600))
	for want, args := range map[string][]string{
		"name the directory":             {},
		"use fail, warn or inconclusive": {savedRun, "--fail-on", "pass"},
		"needs the file to write":        {savedRun, "--update-baseline"},
		"add --update-baseline":          {savedRun, "--baseline", file + ".json"},
		"notes.txt: line 1":              {savedRun, "--baseline", file, "--update-baseline"},
		"cannot be written":              {savedRun, "--out", filepath.Join(file, "out")},
	} {
		assert.ErrorContains(t, judgeSaved(io.Discard, args...), want)
	}
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "my notes", string(kept))
}

type closedStdout struct{}

func (closedStdout) Write([]byte) (int, error) { return 0, errors.New("broken pipe") }

func TestTheFilesAndTheExitCodeNeedNoReader(t *testing.T) {
	out := t.TempDir()
	assert.Equal(t, exitCode(1), judgeSaved(closedStdout{}, savedRun, "--out", out))
	assert.FileExists(t, filepath.Join(out, "report.json"))
}

func TestAPassWhoseReportIsLostIsAnError(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(out, "junit.xml"), 0o755))
	var text strings.Builder
	err := judgeSaved(&text, savedRun, "--out", out, "--baseline", filepath.Join(out, "baseline.json"), "--update-baseline")
	assert.Equal(t, exitCode(2), err)
	assert.Contains(t, text.String(), "The reports could not be written")
}
