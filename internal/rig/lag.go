package rig

import (
	"context"
	"time"

	"github.com/mcpconform/conform/internal/wait"
)

// watchLag measures how late this process gets to run. The function returned stops it, and gives the worst delay.
// A request that waited that long to be read is recorded at the wrong time, and its sender may have given up on it.
func watchLag(ctx context.Context) (stop func() time.Duration) {
	const beat = 200 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	worst := make(chan time.Duration)
	go func() {
		var lag time.Duration
		for ctx.Err() == nil {
			began := wait.Start()
			wait.For(ctx, beat)
			lag = max(lag, began.Elapsed()-beat)
		}
		worst <- lag
	}()
	return func() time.Duration {
		cancel()
		return <-worst
	}
}
