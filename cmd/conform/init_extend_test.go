package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestToolsAreAddedOnlyWhereTheConfigStaysValid(t *testing.T) {
	path := filepath.Join(t.TempDir(), "conform.yaml")
	const tools = "tools:\n  get_note: {}\n"
	for text, want := range map[string]string{
		"server: # mine\r\n  command: a": "server: # mine\r\n  command: a\n" + tools,
		`{"server": {"command": "a"}}`:   `{"server": {"command": "a"}}`,
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		require.True(t, startsOnly(path))
		err := appendTools(path, []byte(tools))
		after, _ := os.ReadFile(path)
		assert.Equal(t, want, string(after))
		assert.Equal(t, text == want, err != nil)
		assert.Equal(t, text == want, startsOnly(path))
	}
}
