// Package wait sleeps without outlasting a context.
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
