package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fileNames(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestOnlyOurOwnFilesAreSetAside(t *testing.T) {
	dir := save(t, explored())
	require.NoError(t, os.WriteFile(filepath.Join(dir, junitFile), []byte(`<testsuites name="pytest">`), 0o600))
	require.NoError(t, SetAside(dir))
	require.NoError(t, SetAside(dir))
	assert.Equal(t, []string{
		"histories.jsonl.previous", "junit.xml", "report.html.previous", "report.json.previous", "scenarios.yaml",
		"summary.md.previous",
	}, fileNames(t, dir))

	require.NoError(t, newSample("a").report(Gate{}).Write(dir))
	assert.Len(t, fileNames(t, dir), 6, "a finished run removes what was set aside")
	assert.True(t, IsOwnFile(filepath.Join(dir, junitFile)))
}

func TestTheFilesOfTheFirstReleaseAreKnown(t *testing.T) {
	assert.True(t, IsOwnFile("testdata/format-1/"+runFile))
	assert.True(t, IsOwnFile("testdata/format-1/"+jsonFile))
}
