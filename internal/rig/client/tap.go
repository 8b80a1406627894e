// Package client is an MCP client built on the official SDK. A Tap records the raw bytes that the server sends.
//
// The SDK negotiates the revision, and numbers and cancels requests. Checks see only what the Tap recorded, because the
// SDK drops, reorders or fails on the very messages that they look for.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/servertime"
)

// Limits on what a server may send. Frames and stderr count per trial.
const (
	MaxFrameBytes  = 16 << 20
	MaxFrames      = 5000
	MaxStderrBytes = 64 << 20

	keptOfFrame  = 1 << 10
	keptOfText   = 64 << 10
	keptOfStderr = 4 << 10
)

// Tap records what one server instance sends, on any number of sessions.
type Tap struct {
	secrets *secret.Set
	clock   *servertime.Clock
	changed chan struct{}

	mu          sync.Mutex
	record      Record
	stderrBytes int
	problem     string
}

// Record is what a tap has seen since it was last emptied.
type Record struct {
	Frames []Frame
	// Stderr is the end of what was written there.
	Stderr        string
	StderrSecrets []string
}

// Frame is a frame with the time at which it was read.
type Frame struct {
	history.Frame
	Time time.Time
}

// NewTap returns a tap that masks the given credentials, and times frames by the clock.
func NewTap(secrets *secret.Set, clock *servertime.Clock) *Tap {
	return &Tap{secrets: secrets, clock: clock, changed: make(chan struct{}, 1)}
}

// Changed delivers a value after a frame arrived, a request ended or a limit was passed. It is meant for one reader.
func (t *Tap) Changed() <-chan struct{} { return t.changed }

// Peek returns the record so far.
func (t *Tap) Peek() Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.record
}

// Take returns the record and starts a new one.
func (t *Tap) Take() Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	record := t.record
	t.record, t.stderrBytes = Record{}, 0
	return record
}

// Problem names the limit that the server passed, after which the tap reads no more.
func (t *Tap) Problem() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.problem
}

func (t *Tap) update(change func()) (healthy bool) {
	t.mu.Lock()
	change()
	healthy = t.problem == ""
	t.mu.Unlock()
	select {
	case t.changed <- struct{}{}:
	default:
	}
	return healthy
}

// signal wakes the reader of Changed.
func (t *Tap) signal() { t.update(func() {}) }

// retire turns the progress recorded so far under a token into plain notifications. A repeated call counts from zero
// again, which must not look like progress going backwards.
func (t *Tap) retire(token string) {
	t.update(func() {
		t.record.Frames = slices.Clone(t.record.Frames) // Peek has shared them
		for i, frame := range t.record.Frames {
			if frame.Type == history.Progress && frame.Token == token {
				t.record.Frames[i].Type = history.Notification
			}
		}
	})
}

func (t *Tap) frameTooLong() {
	t.update(func() {
		t.problem = fmt.Sprintf("the server sent a frame larger than the limit of %d MiB", MaxFrameBytes>>20)
	})
}

// add records a frame, and reports whether to read on.
func (t *Tap) add(frame history.Frame, masked string, at time.Time) bool {
	frame.Raw, frame.Secrets = secret.Cut(masked, keptOfFrame), secret.NamesIn(masked)
	return t.update(func() {
		if len(t.record.Frames) == MaxFrames {
			t.problem = fmt.Sprintf("the server sent more than the limit of %d frames or lines in one trial", MaxFrames)
			return
		}
		t.record.Frames = append(t.record.Frames, Frame{frame, at})
	})
}

// ReadLog records a log stream until it ends.
func (t *Tap) ReadLog(log io.Reader) {
	lines := bufio.NewReaderSize(log, keptOfText)
	for {
		line, err := lines.ReadSlice('\n')
		if !t.addLog(t.secrets.Mask(string(line))) {
			t.update(func() {
				t.problem = fmt.Sprintf("the server logged more than the limit of %d MiB in one trial", MaxStderrBytes>>20)
			})
			return
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (t *Tap) addLog(masked string) (withinLimit bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range secret.NamesIn(masked) {
		if !slices.Contains(t.record.StderrSecrets, name) {
			t.record.StderrSecrets = append(t.record.StderrSecrets, name)
		}
	}
	all := t.record.Stderr + masked
	t.record.Stderr = all[max(0, len(all)-keptOfStderr):]
	t.stderrBytes += len(masked) + minLineCost
	return t.stderrBytes <= MaxStderrBytes
}

// minLineCost makes a flood of short lines reach the limit about as soon as one of long lines.
const minLineCost = 256
