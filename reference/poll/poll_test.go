package poll_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/poll"
)

func ExampleUntil() {
	states := []string{"queued", "running", "done"}
	quick := poll.Settings{Every: time.Millisecond, Max: time.Second, GiveUp: time.Minute}
	err := poll.Until(context.Background(), quick, func(context.Context) (bool, error) {
		state := states[0]
		states = states[1:]
		fmt.Println(state)
		return state == "done", nil
	})
	fmt.Println(err)
	// Output:
	// queued
	// running
	// done
	// <nil>
}

func TestPollsSlowDownAndGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gaps []float64
		start, last := time.Now(), time.Now()
		err := poll.Until(t.Context(), poll.Defaults(), func(context.Context) (bool, error) {
			gaps, last = append(gaps, time.Since(last).Seconds()), time.Now()
			return false, nil
		})
		assert.Equal(t, []float64{3, 4.5, 6.75, 10.125, 15, 15}, gaps[:6])
		assert.Equal(t, 10*time.Minute, time.Since(start))
		assert.Equal(t, fault.UpstreamTimeout, fault.From(err).Code)
	})
}

func TestCancelStopsThePolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(4*time.Second, cancel)
		polls := 0
		err := poll.Until(ctx, poll.Defaults(), func(context.Context) (bool, error) { polls++; return false, nil })
		assert.Equal(t, 1, polls)
		assert.Equal(t, fault.Cancelled, fault.From(err).Code)
	})
}
