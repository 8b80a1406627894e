package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// The search adds many fields at once, and then tries halves of them. So several starts work, and the last may not.
func TestStartUpKeepsTheRepliesThatWorkedAndNoOtherRig(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server many times")
	}
	for _, fields := range [][]string{{"rows"}, {"rows", "columns"}} {
		before := goleak.IgnoreCurrent()
		cfg := config.Default()
		cfg.Capture, cfg.Server.Env = "env", map[string]string{"BASE_URL": "${upstream.url}"}
		cfg.Server.Command = append([]string{needs.Program(t, "/usr/bin/python3"), "testdata/picky.py"}, fields...)
		target, release, err := openTarget(t.Context(), cfg, secret.Find(cfg.Server))
		require.NoError(t, err)
		r := &runner{Options: Options{Config: cfg}, run: &history.Run{}, target: target}

		first, err := r.startFirst(t.Context())
		require.NoError(t, err, fields)
		first.Close()
		second, err := target.Start(t.Context())
		require.NoError(t, err, fields)
		second.Close()
		release()
		goleak.VerifyNone(t, before)
	}
}
