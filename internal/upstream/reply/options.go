package reply

import (
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// Options shape the healthy replies of one trial.
type Options struct {
	// BaseURL is where URLs in replies must point for the server to reach the mock; empty if any host does.
	BaseURL string
	// Secrets are kept out of what is read back from a request. It may be nil.
	Secrets *secret.Set
	// Now reads the clock by which tokens and signed URLs expire. The default is the machine's.
	Now func() time.Time
	history.Replies
}

func (o Options) holdsSecret(text string) bool {
	return o.Secrets != nil && o.Secrets.Mask(text) != text
}

func (o Options) now() time.Time {
	if o.Now == nil {
		return time.Now() //nolint:forbidigo // no server has a clock of its own here
	}
	return o.Now()
}
