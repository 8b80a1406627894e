package box_test

import (
	"context"
	"net"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestABoxReportsALackOfDescriptorsAndGoesOnAnswering(t *testing.T) {
	needs.Processes(t)
	b, err := box.Open(t.Context(), box.Plain, box.Spec{})
	require.NoError(t, err)
	defer b.Close()
	_, err = b.Start([]string{"/no/such/program"}, nil)
	require.ErrorIs(t, err, syscall.ENOENT, "the agent's errors keep their number")
	require.NoError(t, b.Shortage())

	restore := needs.NoDescriptors(t)
	_, listening := b.Listen("127.0.0.1:0")
	_, opening := box.Open(t.Context(), box.Sandbox, box.Spec{})
	restore()
	assert.ErrorContains(t, listening, "ulimit -n")
	assert.ErrorContains(t, opening, "ulimit -n")
	assert.NotContains(t, opening.Error(), "--capture", "giving up the sandbox would not help")
	assert.True(t, b.Exists(b.Scratch))
	assert.ErrorContains(t, b.Shortage(), "ulimit -n")
}

func TestTheEndOfTheRunEndsAWaitForAnAgentThatIsStuck(t *testing.T) {
	needs.Processes(t)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(t.TempDir(), "s")})
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	run, end := context.WithCancel(t.Context())
	go func() {
		if agent, err := listener.Accept(); err == nil {
			t.Cleanup(func() { _ = agent.Close() })
			_, _ = agent.Read(make([]byte, 1))
		}
		end()
	}()
	stuck := func(context.Context) (box.Agent, error) {
		control, err := net.DialUnix("unix", nil, listener.Addr().(*net.UnixAddr))
		return box.Agent{Control: control, Wait: func() {}}, err
	}
	_, err = box.Open(t.Context(), box.Until(run, stuck), box.Spec{})
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestABoxOutlivesItsOpeningButNotTheRun(t *testing.T) {
	needs.Processes(t)
	run, endRun := context.WithCancel(t.Context())
	defer endRun()
	opening, endOpening := context.WithCancel(run)
	b, err := box.Open(opening, box.Until(run, box.Plain), box.Spec{})
	endOpening()
	require.NoError(t, err)
	defer b.Close()
	process, err := b.Start([]string{needs.Program(t, "cat")}, nil)
	require.NoError(t, err)
	require.NoError(t, b.Shortage())

	endRun()
	<-process.Done
	assert.ErrorContains(t, b.Shortage(), "lost contact")
}
