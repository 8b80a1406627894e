package discover

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
	"github.com/mcpconform/conform/internal/secret"
)

func TestAStoredFileOfFormat1OpensWhole(t *testing.T) {
	const stored = "testdata/discovery-1.json"
	file, err := ReadFile(stored)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "discovery.json")
	require.NoError(t, file.Write(path))

	want, err := os.ReadFile(stored)
	require.NoError(t, err)
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
}

func TestAFileThatCannotBeUsedNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		`{"discoveryFormat": 2, "tools": []}`: "needs a newer conform",
		`{"discoveryFormat": 1, "tools": {`:   "is not a discovery file",
		`{"format": 1, "results": []}`:        "is not a discovery file",
	} {
		path := filepath.Join(t.TempDir(), "discovery.json")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := ReadFile(path)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestArgumentsThatHoldACredentialAreNotKept(t *testing.T) {
	secrets := secret.Find(config.Server{Env: map[string]string{"API_KEY": "dummy-4f9a1c77"}})
	for arguments, kept := range map[string]bool{`{"text":"hello"}`: true, `{"token":"dummy-4f9a1c77"}`: false} {
		found := Found{Tool: history.Tool{Healthy: new(history.History)}, Known: &learn.Known{Arguments: []byte(arguments)}}
		_, ok := found.Entry("", secrets)
		assert.Equal(t, kept, ok, arguments)
	}
}
