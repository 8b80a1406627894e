package reply

import "github.com/mcpconform/conform/internal/history"

// Options shape the healthy replies of one trial.
type Options struct {
	// BaseURL is where URLs in replies must point for the server to reach the mock; empty if any host does.
	BaseURL string
	history.Replies
}
