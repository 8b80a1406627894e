// Package wait is conform's own patience with the machine, in real time. The server's time is in package servertime.
package wait

import (
	"context"
	"time"
)

// For sleeps for d, and returns false if ctx ends first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Deadline returns the machine's time after d.
func Deadline(d time.Duration) time.Time { return time.Now().Add(d) }

// After is [time.After].
func After(d time.Duration) <-chan time.Time { return time.After(d) }

// Stopwatch measures real time.
type Stopwatch struct{ began time.Time }

// Start returns a running stopwatch.
func Start() Stopwatch { return Stopwatch{time.Now()} }

// Elapsed is the real time since [Start].
func (s Stopwatch) Elapsed() time.Duration { return time.Since(s.began) }
