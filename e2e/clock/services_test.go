package clock

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestAPoolsOwnRequestsAreNotChargedToACallAndExcuseNothingElse(t *testing.T) {
	t.Parallel()
	needs.Program(t, "redis-server")
	file := filepath.Join(t.TempDir(), "conform.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`services:
  store: {address: "store.test:6379", command: [redis-server, --port, "${port}"]}`), 0o600))
	for manner, want := range map[string]check.Verdict{
		"lazy": check.Pass, "eager": check.Pass, "beats": check.Pass,
		"lazy goes-on": check.Warn, "eager goes-on": check.Warn, "beats goes-on": check.Warn,
	} {
		t.Run(manner, func(t *testing.T) {
			t.Parallel()
			server, err := filepath.Abs("testdata/pool.mjs")
			require.NoError(t, err)
			command := append([]string{needs.Program(t, "node"), server}, strings.Fields(manner)...)
			cfg, err := config.Sources{File: file, Given: config.Server{Command: command}}.Load(os.LookupEnv)
			require.NoError(t, err)
			recorded := run(t, command, only("server.cancel", "cancel-between-steps"), func(o *engine.Options) { o.Config = cfg })
			assert.Equal(t, want, verdict(t, recorded).Verdict)
			assert.Equal(t, 2, recorded.Tools[0].Routes[0].Count)
		})
	}
}
