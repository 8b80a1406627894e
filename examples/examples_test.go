// Package examples_test checks the example configs. With the build tag corpus it also runs them.
package examples_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

func exampleNames(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("*/conform.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for i, file := range files {
		files[i] = filepath.Dir(file)
	}
	return files
}

// packageOf returns the package that an example tests, as NAME@VERSION.
func packageOf(t *testing.T, name string, cfg *config.Config) string {
	t.Helper()
	if command := cfg.Server.Command; command[0] == "npx" {
		return command[2]
	}
	text, err := os.ReadFile(filepath.Join(name, "package.json"))
	require.NoError(t, err)
	var manifest struct{ Dependencies map[string]string }
	require.NoError(t, json.Unmarshal(text, &manifest))
	require.Len(t, manifest.Dependencies, 1)
	var spec string
	for dependency, version := range manifest.Dependencies {
		spec = dependency + "@" + version
	}
	return spec
}

func TestExamplesLoadAndArePinned(t *testing.T) {
	for _, name := range exampleNames(t) {
		t.Run(name, func(t *testing.T) {
			cfg, err := config.Load(filepath.Join(name, "conform.yaml"))
			require.NoError(t, err)
			_, err = reply.New(cfg)
			require.NoError(t, err)
			assert.Regexp(t, `@\d+\.\d+\.\d+$`, packageOf(t, name, cfg))
			assert.Empty(t, cfg.Capture, "a published server calls its vendor unless it is in the sandbox")
		})
	}
}
