package baseline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

func stored(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

func TestEveryFormatOpensAsUsersSaveIt(t *testing.T) {
	findings := []Entry{
		entry("mutation.once", "create_job", check.Fail, "The API has no keys <yet> & we wait for them."),
		entry("retry.transient", "get_job", check.Warn, ""),
	}
	for name, want := range map[string]*File{
		"format-1.json": {Format: 1, Findings: findings, Working: []Tool{{Name: "create_job", Reached: true}, {Name: "get_job", Reached: true}}},
		"format-2.json": {Format: 2, Findings: findings,
			Gaps: []Gap{{"export_jobs", gap.NotCaptured, "It speaks SFTP."}, {"get_job", gap.NoSuccess, ""}},
			Working: []Tool{
				{Name: "create_job", Reached: true, Succeeded: true, Writes: []string{"POST api.example.test/jobs"}},
				{Name: "get_job", Reached: true},
			}},
	} {
		text := stored(t, name)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for how, text := range map[string]string{
			"as written":     text,
			"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16":         wide,
			"verdict unsaid": strings.Replace(text, `"verdict":"fail",`, "", 1),
		} {
			file, err := load(t, text)
			require.NoError(t, err, "%s, %s", name, how)
			assert.Equal(t, want, file, "%s, %s", name, how)
		}
		assert.Equal(t, []string{"create_job", "get_job"}, want.Unsampled())
	}
}

func TestTheCurrentFormatIsRewrittenUnchanged(t *testing.T) {
	file, err := Load("testdata/format-3.json")
	require.NoError(t, err)
	assert.Equal(t, stored(t, "format-3.json"), string(file.encode()))
	assert.Len(t, file.Findings, 6, "the shared entry stands for two tools")
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{" \n", "the file is empty"},
		{"{\"format\":1,\"reached\":[\"caf\xe9\"]}", "save the file as UTF-8"},
		{"{\"format\": 1,\n\"reached\":[,]}", "line 2: not valid JSON"},
		{"{\"format\": 2,\n\"gaps\":[\n<<<<<<< HEAD\n", "line 3: a merge conflict is not resolved"},
		{"{\"format\": 1, \"reached\": [\r\n\"a\",\r\n]}", "line 2: not valid JSON: remove the comma after the last entry"},
		{"{\"format\": 2,\n}", "line 1: not valid JSON: remove the comma after the last entry"},
		{"{\n// accepted for now\n\"format\": 2}", "line 2: not valid JSON: comments are not allowed"},
		{"```json\n{\"format\": 2}\n```", "line 1: not valid JSON: remove the Markdown fence"},
		{`{"format":1`, "line 1: not valid JSON"},
		{`{"format":1} {"format":1}`, "after top-level value"},
		{`[]`, "not a baseline: the file holds a list"},
		{`{}`, `it has no "format"`},
		{`{"format":4,"new":true}`, `"format" is 4`},
		{`{"format":2,"findings":[{"check":"a","tool":"t","route":"r"}]}`, `the key "route" does not belong`},
		{`{"format":3,"findings":[{"check":"a","tools":"most"}]}`, `finding 1 needs either a "tool", or "tools":"all"`},
		{`{"format":3,"findings":[{"check":"a","tool":"t","except":["u"]}]}`, `finding 1 needs either`},
		{`{"format":3,"findings":[{"check":"a","tool":7}]}`, `"findings.tool" has a number`},
		{`{"format":3,"hosts":[{}]}`, "host 1 needs"},
		{`{"format":3,"hosts":[{"host":"h","when":["often"]}]}`, `host 1 has ["often"]`},
		{`{"format":3,"hosts":[{"host":"h"},{"host":"h"}]}`, "host 2 repeats"},
		{`{"format":"2"}`, `line 1: "format" has text where it needs a whole number`},
		{`{"format":1.5}`, `"format" has the number 1.5 where it needs a whole number`},
		{"{\"format\":2,\n\"findings\":{}}", `line 2: "findings" has an object where it needs a list`},
		{`{"format":2,"findings":["mutation.once"]}`, `"findings" has text where it needs an object`},
		{`{"format":2,"findings":[{"tool":7}]}`, `"findings.tool" has a number where it needs text`},
		{`{"format":2,"tools":[{"reached":"yes"}]}`, `"tools.reached" has text where it needs true or false`},
		{"{\"format\":2,\"findings\":[],\n\"findings\":[]}", `line 2: the key "findings" is given twice`},
		{`{"format":1,"findings":[{"check":"a","tool":"t","Tool":"u"}]}`, `the key "Tool" is given twice`},
		{`{"format":1,"gaps":[]}`, `the key "gaps" does not belong`},
		{`{"format":2,"reached":[]}`, `the key "reached" does not belong`},
		{`{"format":1,"findings":[{"check":"a","tool":"t","reson":"x"}]}`, `the key "reson"`},
		{`{"format":1,"findings":[{"check":"a"}]}`, "finding 1 needs"},
		{`{"format":1,"findings":[{"check":"a","tool":"t","verdict":"pass"}]}`, `verdict "pass"`},
		{`{"format":1,"findings":[{"check":"a","tool":"t"},{"check":"a","tool":"t"}]}`, "finding 2 repeats"},
		{`{"format":2,"gaps":[{"gap":"not reached"}]}`, "gap 1 needs"},
		{`{"format":2,"gaps":[{"tool":"t","gap":"not run"}]}`, `gap 1 has "not run"`},
		{`{"format":2,"gaps":[{"tool":"t","gap":"no success"},{"tool":"t","gap":"not called"}]}`, "gap 2 repeats"},
		{`{"format":2,"tools":[{}]}`, "tool 1 needs"},
		{`{"format":2,"tools":[{"tool":"t"},{"tool":"t"}]}`, "tool 2 repeats"},
	} {
		_, err := load(t, c[0])
		require.ErrorContains(t, err, c[1], c[0])
		assert.NotRegexp(t, `json:|Go |struct|baseline\.[A-Z]`, err.Error())
	}
}

func TestUpdateWritesThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "shared.json"), filepath.Join(dir, "baseline.json")
	require.NoError(t, os.WriteFile(target, []byte(`{"format":1}`), 0o600))
	require.NoError(t, os.Symlink(target, link))
	_, _, err := Update(t.Context(), link, func(file *File) *File { return file.Updated(Observe(twoTools(), nil), check.Fail) })
	require.NoError(t, err)

	saved, err := Load(target)
	require.NoError(t, err)
	assert.Len(t, saved.Working, 2)
}

func TestShardsThatUpdateAtOnceLoseNothing(t *testing.T) {
	const shards = 8
	dir := t.TempDir()
	path := filepath.Join(dir, "baseline.json")
	var group sync.WaitGroup
	var listed []string
	for i := range shards {
		listed = append(listed, fmt.Sprint("tool_", i))
	}
	for i, tool := range listed {
		group.Go(func() {
			run := &history.Run{Tools: []history.Tool{working(tool)}, Settings: history.Settings{Shard: history.Shard{Index: i + 1, Count: shards}}}
			run.Server.Listed = listed
			_, _, err := Update(t.Context(), path, func(file *File) *File {
				return file.Updated(Observe(run, []check.Result{result(once, tool, "x", check.Fail)}), check.Fail)
			})
			assert.NoError(t, err)
		})
	}
	group.Wait()

	saved, err := Load(path)
	require.NoError(t, err)
	assert.Len(t, saved.Findings, shards)
	assert.Len(t, saved.Working, shards)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1, "no lock file is left")
}

func TestUpdateLeavesAFileThatItCannotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	require.NoError(t, os.WriteFile(path, []byte("half an edit"), 0o600))
	_, _, err := Update(t.Context(), path, func(file *File) *File { return file })
	require.ErrorContains(t, err, "line 1")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "half an edit", string(kept))
}

func FuzzWhatParsesSurvivesRewriting(f *testing.F) {
	f.Add(`{"format":1,"findings":[{"check":"a","tool":"t\n\"\u2028","reason":"é"}],"reached":["t"]}`)
	f.Add(`{"format":2,"gaps":[{"tool":"t","gap":"no success"}],"tools":[{"tool":"t","writes":["POST a/b"]}]}`)
	f.Add(`{"format":1,"reached":["", "t", "t"]}`)
	f.Add(`{"format":3,"findings":[{"check":"a","tools":"all"}],"tools":[{"tool":"t","reached":true},{"tool":"u","reached":true}]}`)
	f.Add("\ufeff{\"format\":1")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse([]byte(text))
		if err != nil {
			return
		}
		again, err := parse(file.encode())
		require.NoError(t, err)
		assert.ElementsMatch(t, file.Findings, again.Findings)
		assert.Equal(t, string(file.encode()), string(again.encode()))
	})
}

func load(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "baseline")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Load(path)
}
