package servertime

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jump stands for a server that sleeps for ever, and so lets the clock go as far as it is asked.
func jump(c *Clock, seen uint64, by time.Duration) bool {
	return c.Jump(seen, c.Now().Add(by), func(limit time.Duration) (time.Duration, bool) { return limit, true })
}

func TestNoJumpWhileATaskWorksOrCouldGoOn(t *testing.T) {
	clock := &Clock{}
	task := clock.Begin()
	assert.False(t, jump(clock, clock.Changes(), time.Hour), "it works")

	var ready atomic.Bool
	before := clock.Changes()
	task.WaitFor(ready.Load)
	assert.False(t, jump(clock, before, time.Hour), "it changed since the caller looked")
	ready.Store(true)
	assert.False(t, jump(clock, clock.Changes(), time.Hour), "it could go on")
	assert.Zero(t, clock.Skipped())

	ready.Store(false)
	assert.True(t, jump(clock, clock.Changes(), time.Hour))
	assert.InDelta(t, time.Hour, clock.Skipped(), float64(time.Minute))
}

func TestAJumpStopsAtTheFirstTimerAndFiresIt(t *testing.T) {
	clock := &Clock{}
	first, second := clock.NewTimer(time.Hour), clock.NewTimer(5*time.Hour)
	defer second.Stop()
	require.True(t, jump(clock, clock.Changes(), 24*time.Hour))
	<-first.C
	assert.LessOrEqual(t, clock.Skipped(), time.Hour)
	select {
	case <-second.C:
		t.Error("the later timer fired too")
	default:
	}

	first.Stop()
	require.True(t, jump(clock, clock.Changes(), 24*time.Hour))
	<-second.C
	assert.InDelta(t, 5*time.Hour, clock.Skipped(), float64(time.Minute))
}
