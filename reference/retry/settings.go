package retry

import (
	"math/rand/v2"
	"time"

	"github.com/mcpconform/conform/reference/internal/wait"
)

// Settings are the limits of a [Client].
type Settings struct {
	// Repeatable applies to reads and to writes with an idempotency key; Unkeyed, to other writes.
	Repeatable Policy `yaml:"repeatable"`
	Unkeyed    Policy `yaml:"unkeyed"`
	// AttemptTimeout limits one attempt, the reading of its body included.
	AttemptTimeout time.Duration `yaml:"attemptTimeout"`
	// Budget limits all attempts and the waits between them. An earlier deadline of the context wins.
	Budget time.Duration `yaml:"budget"`
	// MaxBodyBytes limits a response, which is held in memory.
	MaxBodyBytes int64 `yaml:"maxBodyBytes"`
}

// Policy says how often to try, and how long to wait in between.
type Policy struct {
	// Attempts counts the first one too.
	Attempts int `yaml:"attempts"`
	// The wait starts at First and doubles up to Max.
	First time.Duration `yaml:"first"`
	Max   time.Duration `yaml:"max"`
	// Jitter is the share by which a wait may differ, up or down, so that clients do not return together.
	Jitter float64 `yaml:"jitter"`
}

// Defaults returns settings that keep a call within the 60 s after which many MCP clients give up.
func Defaults() Settings {
	return Settings{
		Repeatable:     Policy{Attempts: 4, First: time.Second, Max: 10 * time.Second, Jitter: 0.2},
		Unkeyed:        Policy{Attempts: 2, First: 2 * time.Second, Max: 5 * time.Second, Jitter: 0.2},
		AttemptTimeout: 10 * time.Second,
		Budget:         45 * time.Second,
		MaxBodyBytes:   32 << 20,
	}
}

// backoff returns the wait after an attempt, counted from 1.
func (p Policy) backoff(attempt int) time.Duration {
	spread := 1 + p.Jitter*(2*rand.Float64()-1)
	return min(time.Duration(float64(wait.Doubled(p.First, p.Max, attempt-1))*spread), p.Max)
}
