package discover

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/upstream/reply"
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

func TestWhatHoldsACredentialIsNotKept(t *testing.T) {
	const key = "dummy-4f9a1c77"
	file := File{
		Startup: &reply.Learned{Default: &reply.Shape{Body: []byte(`"` + key + `"`)}},
		Tools: map[string]Entry{
			"plain":    {Known: learn.Known{Arguments: []byte(`{"text":"hello"}`)}},
			"argument": {Known: learn.Known{Arguments: []byte(`{"token":"` + key + `"}`)}},
			"url":      {Outline: history.Tool{Healthy: &history.History{Exchanges: []history.Exchange{{URL: "api.test/" + key}}}}},
		},
	}
	file.DropSecrets(secret.Find(config.Server{Env: map[string]string{"API_KEY": key}}))
	assert.Nil(t, file.Startup)
	assert.Equal(t, []string{"plain"}, slices.Collect(maps.Keys(file.Tools)))
}
