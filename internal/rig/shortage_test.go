package rig

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestWhatTheKernelRefusedOrKilledIsAShortage(t *testing.T) {
	before := strain{refusedForks: 3, kills: 1}
	for _, tc := range []struct {
		now         strain
		serverEnded bool
		want        string
	}{
		{before, true, "<nil>"},
		{strain{refusedForks: 4, kills: 1}, false, "short of processes"},
		{strain{refusedForks: 3, kills: 2}, true, "short of memory"},
		{strain{refusedForks: 3, kills: 2}, false, "<nil>"},
	} {
		assert.Contains(t, fmt.Sprint(tc.now.shortageSince(before, tc.serverEnded)), tc.want, "%+v", tc)
	}
}

func TestALackOfDescriptorsIsNotTheServersFailure(t *testing.T) {
	needs.Processes(t)
	cfg, err := builtin.Config("reference", false)
	require.NoError(t, err)
	target, err := NewTarget(cfg, history.ByEnv, secret.Find(cfg.Server))
	require.NoError(t, err)
	target.Launch, target.Inherited = box.Plain, CallerEnvironment()
	r, err := target.First(t.Context())
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.shortage())

	r.proxy.Refuse()
	restore := needs.NoDescriptors(t)
	reopening := r.proxy.Set()
	_, starting := target.Start(t.Context())
	restore()
	require.Error(t, reopening)
	assert.ErrorContains(t, r.shortage(), "ulimit -n")
	assert.ErrorContains(t, starting, "ulimit -n")
}
