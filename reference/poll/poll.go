// Package poll waits for a job with growing pauses. It stops at a time limit, or when the call is cancelled.
package poll

import (
	"context"
	"fmt"
	"time"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/wait"
)

// Settings time the polls.
type Settings struct {
	// The pause before a poll starts at Every and grows by half each time, up to Max.
	Every time.Duration `yaml:"every"`
	Max   time.Duration `yaml:"max"`
	// GiveUp is how long to wait for the job in all.
	GiveUp time.Duration `yaml:"giveUp"`
}

// Defaults returns polls that start 3 s apart and go on for 10 minutes.
func Defaults() Settings {
	return Settings{Every: 3 * time.Second, Max: 15 * time.Second, GiveUp: 10 * time.Minute}
}

// Until calls check, each time after a pause, until it reports done or fails, time is up, or ctx ends.
// check should retry its own request, so that one bad poll does not end the wait.
func Until(ctx context.Context, s Settings, check func(context.Context) (done bool, err error)) error {
	limited, cancel := context.WithTimeout(ctx, s.GiveUp)
	defer cancel()
	for pause := s.Every; wait.For(limited, pause) == nil; pause = min(pause+pause/2, s.Max) {
		if done, err := check(limited); done || err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return fault.From(ctx.Err())
	}
	return &fault.Error{
		Code:    fault.UpstreamTimeout,
		Message: fmt.Sprintf("The job has not finished after %s.", s.GiveUp),
		Advice:  "Ask for its state later; do not submit it again.",
	}
}
