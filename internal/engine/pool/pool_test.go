package pool_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// poolOf has one instance of a server that dies in the call with this number, or with "after" just after that call.
// The task is its healthy call, which the instance has served once.
func poolOf(t *testing.T, fatalCall int, when string) (*pool.Pool, rig.Task, *rig.Rig) {
	target, task, first := started(t, mortal(t, fatalCall, when))
	return pool.New(t.Context(), target, pool.Size{Min: 1, Max: 1}, first), task, first
}

func mortal(t *testing.T, fatalCall int, when string) []string {
	return []string{needs.Program(t, "/usr/bin/python3"), "testdata/mortal.py", strconv.Itoa(fatalCall), when}
}

func started(t *testing.T, command []string) (*rig.Target, rig.Task, *rig.Rig) {
	if testing.Short() {
		t.Skip("starts servers")
	}
	cfg := config.Default()
	cfg.Server.Command = command
	target, err := rig.NewTarget(cfg, history.ByEnv, secret.Find(cfg.Server))
	require.NoError(t, err)
	target.UseRealTime("") // so that each attempt is rechecked, and no aftermath sees a later crash
	target.Launch, target.Inherited = box.Plain, rig.CallerEnvironment()
	first, err := target.First(t.Context())
	require.NoError(t, err)

	tool := &history.Tool{Name: "count"}
	task := rig.Recipe{Tool: tool, Name: tool.Name, Arguments: []byte("{}"), Replies: target.Startup}.For(scenario.Healthy(tool))
	tool.Healthy, err = first.Run(t.Context(), task)
	require.NoError(t, err)
	task.Recheck = true
	return target, task, first
}

func TestASoundInstanceIsUsedAgain(t *testing.T) {
	p, task, _ := poolOf(t, 99, "during")
	for _, earlierCalls := range []int{1, 3} {
		attempts := p.Run(t.Context(), task)
		require.Len(t, attempts, 1)
		assert.Equal(t, earlierCalls, attempts[0].EarlierCalls)
	}
	assert.Empty(t, p.Close())
}

func TestTheAttemptInWhichAUsedInstanceCrashedIsKept(t *testing.T) {
	p, task, _ := poolOf(t, 3, "during")
	attempts := p.Run(t.Context(), task)
	require.Len(t, attempts, 2)
	assert.Equal(t, "exit status 3", attempts[0].Exit)
	assert.True(t, attempts[1].Fresh && attempts[1].Answered)
	assert.Empty(t, p.Close())
}

func TestACrashWhileIdleIsChargedToTheLastTrial(t *testing.T) {
	p, task, instance := poolOf(t, 3, "after")
	attempts := p.Run(t.Context(), task)
	require.Empty(t, attempts[len(attempts)-1].Exit)
	require.Eventually(t, instance.Spent, time.Minute, 10*time.Millisecond)

	crashes := p.Close()
	require.Len(t, crashes, 1)
	assert.Equal(t, "exit status 3", crashes[0].Exit)
	assert.Equal(t, attempts[len(attempts)-1].Trial, crashes[0].Trial)
}

func TestATrialThatCannotBeRunGetsASecondTry(t *testing.T) {
	p, task, _ := poolOf(t, 99, "during")
	defer p.Close()
	task.Steps[0].User = 2
	attempts := p.Run(t.Context(), task)
	require.Len(t, attempts, 2)
	assert.Equal(t, history.EndedUnrun, attempts[len(attempts)-1].EndedBy)
	assert.Contains(t, attempts[len(attempts)-1].Problem, "server.users")
}

func TestATrialTakesAFreedInstanceAndLeavesItsStartToTheNext(t *testing.T) {
	dir := t.TempDir()
	hold, held := filepath.Join(dir, "hold"), filepath.Join(dir, "held")
	const gate = `while [ -e "$0/hold" ]; do touch "$0/held"; sleep 0.05; done; exec "$@"`
	target, task, first := started(t, append([]string{needs.Program(t, "sh"), "-c", gate, dir}, mortal(t, 99, "during")...))
	p := pool.New(t.Context(), target, pool.Size{Min: 2, Max: 2}, first)
	require.NoError(t, os.WriteFile(hold, nil, 0o600))
	holder, err := p.Lease(t.Context())
	require.NoError(t, err)
	holder.Run(t.Context(), task)

	waiter := make(chan []*history.History)
	go func() { waiter <- p.Run(t.Context(), task) }()
	require.Eventually(t, func() bool { _, err := os.Stat(held); return err == nil }, time.Minute, 10*time.Millisecond)
	holder.Release()
	assert.Equal(t, 3, (<-waiter)[0].EarlierCalls)

	require.NoError(t, os.Remove(hold))
	task.Fresh = true
	assert.True(t, p.Run(t.Context(), task)[0].Fresh)
	p.Close()
	assert.Equal(t, 2, target.Instances())
}

func TestSparesAreFewAndEndWithThePool(t *testing.T) {
	target, task, first := started(t, mortal(t, 99, "during"))
	p := pool.New(t.Context(), target, pool.Size{Min: 3, Max: 3}, first)
	for range 10 {
		p.StartSpare()
	}
	task.Fresh = true
	assert.True(t, p.Run(t.Context(), task)[0].Fresh)
	p.Close()
	assert.Equal(t, 1+min(2, runtime.GOMAXPROCS(0)), target.Instances())
}
