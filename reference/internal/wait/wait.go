// Package wait holds what every loop of the reference needs between two tries.
package wait

import (
	"context"
	"time"
)

// For sleeps until d has passed or ctx ends, and returns the context's error.
func For(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Fits reports whether a wait of d would end before the context's deadline.
func Fits(ctx context.Context, d time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return !limited || d < time.Until(deadline)
}

// Doubled returns first, doubled n times, but no more than limit.
func Doubled(first, limit time.Duration, n int) time.Duration {
	if first > limit>>n {
		return limit
	}
	return first << n
}
