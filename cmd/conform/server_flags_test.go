package main

import (
	"os"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
)

func loadServerFlags(t *testing.T, args []string) (*config.Config, []string) {
	t.Helper()
	var flags serverFlags
	command := &cobra.Command{}
	flags.register(command)
	require.NoError(t, command.ParseFlags(args))
	loaded, err := flags.load(command, command.Flags().Args())
	require.NoError(t, err)
	return loaded, flags.words(command.Flags().Args())
}

func TestServerFlagsWinAndTheirWordsRepeatThem(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("MINE", "from the caller")
	file := "capture: proxy\ncall_timeout: 5s\nserver: {command: old, env: {A: file, KEPT: file}}"
	require.NoError(t, os.WriteFile(config.FileName, []byte(file), 0o644))
	require.NoError(t, os.WriteFile("a,b.yaml", []byte("scenarios: [{id: own, steps: [call: a]}]"), 0o644))

	loaded, words := loadServerFlags(t, []string{
		"--env", "A=b=c,d", "--env=MINE", "--header", "X-Team: a:b", "--capture=env", "--call-timeout", "30", "--upstream-listen", "8099",
		"--scenario-file", "a,b.yaml", "--", "node", "my server.js", "--env", "X",
	})
	assert.Equal(t, []string{"node", "my server.js", "--env", "X"}, loaded.Server.Command)
	assert.Equal(t, map[string]string{"A": "b=c,d", "KEPT": "file", "MINE": "from the caller"}, loaded.Server.Env)
	assert.Equal(t, map[string]string{"X-Team": "a:b"}, loaded.Server.Headers)
	assert.Equal(t, "env", loaded.Capture)
	assert.Equal(t, 30*time.Second, loaded.CallTimeout)
	assert.Equal(t, "127.0.0.1:8099", loaded.Upstream.Listen)
	assert.Len(t, loaded.Scenarios, 1)

	again, _ := loadServerFlags(t, words)
	assert.Equal(t, loaded, again)
	assert.NotContains(t, words, "MINE=from the caller")

	inImage, _ := loadServerFlags(t, []string{"--image", "example"})
	assert.Empty(t, inImage.Capture)
}
