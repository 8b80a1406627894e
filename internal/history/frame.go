package history

import "time"

// FrameType says what the server sent.
type FrameType string

// The types of frames.
const (
	Response     FrameType = "response"
	Progress     FrameType = "progress"
	Notification FrameType = "notification"
	Request      FrameType = "request"
	// Stray is output that is no JSON-RPC message.
	Stray FrameType = "stray"
)

// Frame is one message from the server, in the order read.
type Frame struct {
	At   time.Duration `json:"at"`
	Type FrameType     `json:"type"`
	// ID and Token are JSON text.
	ID       string  `json:"id,omitempty"`
	Token    string  `json:"token,omitempty"`
	Progress float64 `json:"progress,omitempty"`
	// Repeat marks a second response to the same request.
	Repeat bool `json:"repeat,omitempty"`
	// Violation says why the session's revision of MCP does not allow the message.
	Violation string `json:"violation,omitempty"`
	// Raw is the start of the frame; Secrets names the credentials anywhere in it.
	Raw     string   `json:"raw"`
	Secrets []string `json:"secrets,omitempty"`
}

// Unlawful reports whether a server must not send the frame.
func (f Frame) Unlawful() bool { return f.Type == Stray || f.Violation != "" || f.Repeat }
