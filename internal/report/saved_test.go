package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

func save(t *testing.T, s *sample) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, s.report(Gate{}).Write(dir))
	return dir
}

func TestASavedRunComesBackTheSame(t *testing.T) {
	s := largeSample(12)
	loaded, err := LoadAll([]string{save(t, s)})
	require.NoError(t, err)
	assert.Equal(t, s.Run, loaded)
}

func TestEveryStoredFormatStillOpens(t *testing.T) {
	for format := 1; format <= history.Format; format++ {
		run, err := Load(fmt.Sprint("testdata/format-", format))
		require.NoError(t, err)
		r := New(run, check.Judge(run), Gate{})
		failures := where(r.Results, func(result Result) bool { return result.Blocks })
		assert.Equal(t, []string{"mutation.once", "retry-after.honored"}, checksOf(failures))
		assert.Contains(t, r.Explain(failures[0]), "committed, then connection reset")
	}
}

func TestARunOfFormat1GivesTheFindingsThatItGave(t *testing.T) {
	findings := func(results []check.Result) (lines []string) {
		for _, r := range results {
			if r.Verdict.Severity() > 0 {
				lines = append(lines, strings.Join([]string{string(r.Verdict), r.Check, r.Tool, r.Scenario, r.Route}, " "))
			}
		}
		return lines
	}
	text, err := os.ReadFile("testdata/format-1/report.json")
	require.NoError(t, err)
	var then struct{ Results []check.Result }
	require.NoError(t, json.Unmarshal(text, &then))
	run, err := Load("testdata/format-1")
	require.NoError(t, err)
	require.NotEmpty(t, findings(then.Results))
	assert.Equal(t, findings(then.Results), findings(check.Judge(run)))
}

func TestADamagedRunIsRefused(t *testing.T) {
	whole := render(t, func(w io.Writer) error { return writeRun(w, largeSample(2).Run) })
	rows := strings.SplitAfter(whole, "\n")
	for text, want := range map[string]string{
		"":                              "not a saved run",
		"<html>":                        "not a saved run",
		"{}":                            "it has format 0",
		`{"format":4,"tools":"others"}`: "it has format 4",
		rows[0] + rows[1]:               "holds 1 trials and should hold 2",
		whole[:len(whole)-9]:            "line 3 is damaged",
	} {
		_, err := readRun(strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
	_, err := LoadAll([]string{t.TempDir()})
	assert.ErrorContains(t, err, "holds no saved run")
}

func TestAFailedWriteLeavesTheEarlierFiles(t *testing.T) {
	dir := save(t, newSample("earlier"))
	s := newSample("later").duplicate("later", "reset")
	s.Histories[0].Calls[0].Arguments = []byte("not JSON")
	require.Error(t, s.report(Gate{}).Write(dir))

	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 5)
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(dir, file.Name()))
		require.NoError(t, err)
		assert.NotContains(t, string(text), "later", file.Name())
	}
}

func shardOf(index int, tools ...string) *sample {
	s := newSample(tools...)
	s.Server.Listed, s.Settings.Shard, s.Notes = []string{"a", "b", "c"}, history.Shard{Index: index, Count: 3}, []string{"A note."}
	s.Settings.Rerun = append(s.Settings.Rerun, fmt.Sprint("/machine-", index))
	for _, tool := range tools {
		s.duplicate(tool, "reset").early(tool)
	}
	return s
}

func TestShardsMergeIntoTheWholeRun(t *testing.T) {
	whole := shardOf(1, "a", "b", "c")
	whole.Settings.Shard, whole.Partial, whole.Errors = history.Shard{}, true, []string{"An error."}
	last := shardOf(3)
	last.Partial, last.Errors = true, whole.Errors
	last.Server.Credentials = append(last.Server.Credentials, "X-Learned-Key")
	whole.Server.Credentials = last.Server.Credentials

	merged, err := LoadAll([]string{save(t, last), save(t, shardOf(1, "a", "c")), save(t, shardOf(2, "b"))})
	require.NoError(t, err)
	assert.Equal(t, whole.Run, merged)
}

func TestShardsThatAreNotOneRun(t *testing.T) {
	one, two, three := save(t, shardOf(1, "a")), save(t, shardOf(2, "b")), save(t, shardOf(3, "c"))
	changed := func(change func(*sample)) []string {
		s := shardOf(3, "c")
		change(s)
		return []string{one, two, save(t, s)}
	}
	for want, dirs := range map[string][]string{
		"shard 1/3 is missing":     {two},
		"shard 2/3 is missing":     {one, three},
		"shard 3/3 is missing":     {one, two},
		"shard 2/3 is given twice": {one, two, two},
		`both hold the tool "b"`:   {one, two, save(t, shardOf(3, "b"))},
		"is not a shard":           changed(func(s *sample) { s.Settings.Shard = history.Shard{} }),
		"the number of shards":     changed(func(s *sample) { s.Settings.Shard.Count = 4 }),
		"--seed":                   changed(func(s *sample) { s.Settings.Seed++ }),
		"the filters":              changed(func(s *sample) { s.Settings.Filter.Only = []string{"x"} }),
		"--thorough":               changed(func(s *sample) { s.Settings.Thorough = true }),
		"the tools listed":         changed(func(s *sample) { s.Server.Listed = []string{"c"} }),
		"the server, its version":  changed(func(s *sample) { s.Server.Version = "0.5.0" }),
		"the version of conform":   changed(func(s *sample) { s.Conform = "v2.0.0" }),
	} {
		_, err := LoadAll(dirs)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzASavedRunRenders(f *testing.F) {
	for _, s := range []*sample{largeSample(2), hostileSample()} {
		var saved bytes.Buffer
		require.NoError(f, writeRun(&saved, s.Run))
		f.Add(saved.Bytes())
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		run, err := readRun(bytes.NewReader(saved))
		if err != nil {
			return
		}
		var results []check.Result
		for _, h := range run.Histories {
			results = append(results, check.Result{Check: "mutation.once", Tool: h.Tool, Scenario: h.Scenario, Route: h.Route.String(), Verdict: check.Fail})
		}
		r := New(run, results, Gate{})
		require.NoError(t, r.writeHTML(io.Discard))
		requireInert(t, printed(t, r, Terminal{}))
	})
}

func BenchmarkWriteAndLoad20000Trials(b *testing.B) {
	s := largeSample(500)
	for len(s.Histories) < 20_000 {
		s.duplicate(s.Tools[len(s.Histories)%500].Name, fmt.Sprint("scenario-", len(s.Histories)/500))
	}
	dir := b.TempDir()
	for b.Loop() {
		require.NoError(b, s.report(Gate{}).Write(dir))
		_, err := Load(dir)
		require.NoError(b, err)
	}
}
