package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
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

	var removed baseline.Entry
	_, _, err := baseline.Update(t.Context(), path, func(file *baseline.File) *baseline.File {
		i := slices.IndexFunc(file.Findings, func(entry baseline.Entry) bool { return entry.Verdict == "fail" })
		removed = file.Findings[i]
		file.Findings = slices.Delete(file.Findings, i, i+1)
		return file
	})
	require.NoError(t, err)
	var text strings.Builder
	require.Equal(t, exitCode(1), judgeSaved(&text, savedRun, "--baseline", path))
	assert.Contains(t, text.String(), "FAIL  "+removed.Check+"  "+removed.Tool)
	assert.Equal(t, 1, strings.Count(text.String(), "FAIL"), text.String())

	text.Reset()
	require.NoError(t, judgeSaved(&text, savedRun, "--baseline", path, "--update-baseline"))
	assert.Contains(t, text.String(), path+"\n  added "+removed.Check+" on "+removed.Tool+"\nconform-reference")
}

// changedRun saves the stored run with a change, and returns its directory.
func changedRun(t *testing.T, change func(*history.Run)) string {
	run, err := report.Load(savedRun)
	require.NoError(t, err)
	change(run)
	dir := t.TempDir()
	require.NoError(t, report.New(run, nil, gate.Gate{}).Write(dir))
	return dir
}

func TestABaselineOfFormat1GivesTheSameFindingsAndIsUpgraded(t *testing.T) {
	stored, err := os.ReadFile(filepath.Join(savedRun, "baseline.json"))
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, os.WriteFile(path, stored, 0o600))
	before, err := baseline.Load(path)
	require.NoError(t, err)
	require.Equal(t, 1, before.Format)

	require.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path))
	require.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path, "--update-baseline"))
	after, err := baseline.Load(path)
	require.NoError(t, err)
	assert.Equal(t, baseline.Format, after.Format)
	assert.Empty(t, before.Beyond(after).Findings)
}

func TestAnUpdateAcceptsALastingGap(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path, "--update-baseline"))
	grown := changedRun(t, func(run *history.Run) {
		refused := &history.History{Tool: "export", Scenario: history.HealthyID, Answered: true, Refusals: []history.Refusal{{Port: 22}}}
		run.Tools = append(run.Tools, history.Tool{Name: "export", Called: true, Healthy: refused})
		run.Server.Listed = append(run.Server.Listed, "export")
	})
	var text strings.Builder
	require.Equal(t, exitCode(1), judgeSaved(&text, grown, "--baseline", path))
	assert.Contains(t, text.String(), "WORSE     export: It was not tested in full (not captured).")

	require.NoError(t, judgeSaved(&text, grown, "--baseline", path, "--update-baseline"))
	assert.Contains(t, text.String(), `added the gap "not captured" on export`)

	text.Reset()
	require.NoError(t, judgeSaved(&text, grown, "--baseline", path))
	assert.Regexp(t, `Gate passed, but 1 of \d+ tools was not tested: export \(not captured\)`, text.String())
}

func TestARunThatIsNotCompleteWritesNoBaseline(t *testing.T) {
	for name, change := range map[string]func(*history.Run){
		"interrupted":     func(run *history.Run) { run.Partial = true },
		"a trial not run": func(run *history.Run) { run.Histories[0].EndedBy = history.EndedUnrun },
	} {
		var text strings.Builder
		path := filepath.Join(t.TempDir(), "baseline.json")
		assert.Error(t, judgeSaved(&text, changedRun(t, change), "--baseline", path, "--update-baseline"), name)
		assert.Contains(t, text.String(), "The baseline was left as it was", name)
		assert.NoFileExists(t, path, name)
	}
}

func TestTheBaselineNamesTheToolsThatAreNotSampled(t *testing.T) {
	gate := gateFlags{failOn: "fail", baselinePath: "../../internal/gate/baseline/testdata/format-1.json"}
	tools, err := gate.prepare()
	require.NoError(t, err)
	assert.Equal(t, []string{"create_job", "get_job"}, tools)

	gate.update, gate.baselinePath = true, filepath.Join(t.TempDir(), "new.json")
	tools, err = gate.prepare()
	require.NoError(t, err)
	assert.Empty(t, tools)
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

func TestACommandThatCannotStartLeavesNoEarlierVerdict(t *testing.T) {
	for name, args := range map[string][]string{
		"no config": {"run", "--config", "missing.yaml"},
		"bad flag":  {"explore", "--budget", "0s"},
		"no shard":  {"report", t.TempDir()},
	} {
		out := t.TempDir()
		require.Equal(t, exitCode(1), judgeSaved(io.Discard, savedRun, "--out", out))
		require.Equal(t, exitCode(1), judgeSaved(io.Discard, out, "--out", out), "a run is judged again in place")

		root := newRootCommand()
		root.SetArgs(append(args, "--out", out))
		require.Error(t, root.Execute(), name)
		assert.ErrorContains(t, judgeSaved(io.Discard, out), "ended before it had a report", name)
		assert.NoFileExists(t, filepath.Join(out, "junit.xml"), name)
	}
}

func TestStoredFilesHaveASizeLimit(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "histories.jsonl")
	require.NoError(t, os.WriteFile(huge, nil, 0o600))
	require.NoError(t, os.Truncate(huge, 3<<30)) // sparse
	assert.ErrorContains(t, judgeSaved(io.Discard, dir), "larger than the limit of 2048 MiB")
	assert.ErrorContains(t, judgeSaved(io.Discard, savedRun, "--baseline", huge), "larger than the limit of 16 MiB")
	assert.ErrorContains(t, judgeSaved(io.Discard, savedRun, "--baseline", "/dev/zero"), "larger than the limit of 16 MiB")
	_, err := discover.ReadFile(huge)
	assert.ErrorContains(t, err, "larger than the limit of 256 MiB")
}

func TestANewWarningFailsUnlessFailOnSaysOtherwise(t *testing.T) {
	path := baselineOf(t, savedRun)
	_, _, err := baseline.Update(t.Context(), path, func(file *baseline.File) *baseline.File {
		file.Findings = slices.DeleteFunc(file.Findings, func(entry baseline.Entry) bool { return entry.Verdict == "warn" })
		return file
	})
	require.NoError(t, err)
	var text strings.Builder
	assert.Equal(t, exitCode(1), judgeSaved(&text, savedRun, "--baseline", path))
	assert.Regexp(t, `^Changes since the baseline\nWORSE +\S+ on .*: It warns now.\n`, text.String())
	assert.NoError(t, judgeSaved(io.Discard, savedRun, "--baseline", path, "--fail-on", "fail"))
}
