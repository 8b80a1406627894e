package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
)

func TestFormat1StillOpensAndIsRewrittenUnchanged(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"as written":     string(stored),
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(string(stored), "\n", "\r\n"),
		"verdict unsaid": strings.Replace(string(stored), `"verdict":"fail",`, "", 1),
	} {
		file, err := parse([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, Entry{"mutation.once", "create_job", check.Fail, "The API has no keys <yet> & we wait for them."}, file.Findings[0], name)
		assert.Equal(t, []string{"create_job", "get_job"}, file.Tools(), name)
		assert.Equal(t, string(stored), string(file.encode()), name)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "line 1: unexpected end",
		"{\"format\": 1,\n\"reached\":[,]}": "line 2: invalid character",
		`{"format":1} {"format":1}`:         "after top-level value",
		`[]`:                                "not a baseline",
		`{}`:                                `"format" is 0`,
		`{"format":2,"new":true}`:           `"format" is 2`,
		`{"format":1,"results":[]}`:         `unknown field "results"`,
		`{"format":1,"findings":[{"check":"a","tool":"t","reson":"x"}]}`:              `unknown field "reson"`,
		`{"format":1,"findings":[{"check":"a"}]}`:                                     "finding 1 needs",
		`{"format":1,"findings":[{"check":"a","tool":"t","verdict":"pass"}]}`:         `verdict "pass"`,
		`{"format":1,"findings":[{"check":"a","tool":"t"},{"check":"a","tool":"t"}]}`: "finding 2 repeats",
	} {
		_, err := parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSaveWritesThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "shared.json"), filepath.Join(dir, "baseline.json")
	require.NoError(t, (&File{}).Save(target))
	require.NoError(t, os.Symlink(target, link))
	require.NoError(t, (&File{Reached: []string{"get_job"}}).Save(link))

	saved, err := Load(target)
	require.NoError(t, err)
	assert.Equal(t, []string{"get_job"}, saved.Reached)
}

func FuzzWhatParsesSurvivesRewriting(f *testing.F) {
	f.Add(`{"format":1,"findings":[{"check":"a","tool":"t\n\"\u2028","reason":"é"}],"reached":["t"]}`)
	f.Add("\ufeff{\"format\":1")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse([]byte(text))
		if err != nil {
			return
		}
		again, err := parse(file.encode())
		require.NoError(t, err)
		assert.ElementsMatch(t, file.Findings, again.Findings)
		assert.ElementsMatch(t, file.Reached, again.Reached)
	})
}
