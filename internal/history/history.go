// Package history is the shared vocabulary: plain data that rigs record and checks judge.
// Credentials are already masked in every string, and every time counts from the start of its trial.
package history

import (
	"encoding/json"
	"time"
)

// History is all that was seen in one trial.
type History struct {
	Tool     string `json:"tool"`
	Scenario string `json:"scenario"`
	Kind     Kind   `json:"kind"`
	// Route is the route that the fault was aimed at, or empty for all foreground routes.
	Route string `json:"route,omitempty"`
	// Fresh says that the server instance had served no call before.
	Fresh bool `json:"fresh,omitempty"`
	// Fired says that the scenario's fault met a request, or that the scenario has none.
	Fired bool `json:"fired"`

	Calls     []Call     `json:"calls,omitempty"`
	Frames    []Frame    `json:"frames,omitempty"`
	Exchanges []Exchange `json:"exchanges,omitempty"`
	Refusals  []Refusal  `json:"refusals,omitempty"`
	Stderr    string     `json:"stderr,omitempty"`
	// StderrSecrets names the credentials seen on stderr, in the part that was cut too.
	StderrSecrets []string `json:"stderrSecrets,omitempty"`

	// Distrusted is a host to which the server broke off TLS, as it does if it distrusts the throwaway CA.
	Distrusted string `json:"distrusted,omitempty"`

	// Exit says how the process ended, if it did.
	Exit string `json:"exit,omitempty"`
	// Answered says that the server answered a request after the trial.
	Answered bool `json:"answered,omitempty"`
	// Marker says that a command hidden in an argument was run.
	Marker bool `json:"marker,omitempty"`

	// Began is the moment from which all other times count.
	Began   time.Time     `json:"began,omitzero"`
	Ended   time.Duration `json:"ended"`
	EndedBy Ending        `json:"endedBy"`
	// Lag is the longest time for which a busy machine kept the harness from running.
	Lag time.Duration `json:"lag,omitempty"`
	// Problem says which limit was passed, or why the trial could not be run.
	Problem string `json:"problem,omitempty"`
}

// Ending is why a trial stopped recording.
type Ending string

// The ways in which a trial ends.
const (
	EndedByResult  Ending = "result"
	EndedByTimeout Ending = "timeout"
	// EndedSettled means that nothing the server could still do would change a verdict.
	EndedSettled Ending = "settled"
	EndedByExit  Ending = "exit"
	EndedByLimit Ending = "limit"
	// EndedUnrun means that the trial could not be run.
	EndedUnrun Ending = "unrun"
)

// Role is the part that a request of the client plays in its trial.
type Role string

// The roles of calls.
const (
	// Warmup opens a connection for the subject to reuse.
	Warmup Role = "warmup"
	// Subject is a call under test.
	Subject Role = "subject"
	// Bystander is a tools/list sent while the subject is held.
	Bystander Role = "bystander"
)

// Call is one request of the client.
type Call struct {
	Role Role `json:"role"`
	// ID and Token are JSON text, so that 7 and "7" differ. Token is empty if none was given.
	ID        string          `json:"id"`
	Token     string          `json:"token,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Sent      time.Duration   `json:"sent"`
	// Cancelled is when the client cancelled the call, or zero.
	Cancelled time.Duration `json:"cancelled,omitempty"`
	Result    *Result       `json:"result,omitempty"`
}

// Result is the first response to a call.
type Result struct {
	At time.Duration `json:"at"`
	// IsError is the flag of a tool result; RPCError says that the response was a JSON-RPC error instead.
	IsError  bool `json:"isError,omitempty"`
	RPCError bool `json:"rpcError,omitempty"`
	RPCCode  int  `json:"rpcCode,omitempty"`
	// Unfinished is "input_required" or "task" when the response only continues the call.
	Unfinished string `json:"unfinished,omitempty"`
	// Text is what a model would read.
	Text string `json:"text,omitempty"`
	// Details is the JSON text of _meta, structuredContent and error data.
	Details string `json:"details,omitempty"`
	// Size is the length of the text before it was cut for storage.
	Size int `json:"size,omitempty"`
}

// Failed reports whether the result is an error of either form.
func (r *Result) Failed() bool { return r != nil && (r.IsError || r.RPCError) }

// Succeeded reports whether there is a final result that is no error.
func (r *Result) Succeeded() bool { return r != nil && !r.Failed() && r.Unfinished == "" }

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
	// Repeat marks a further response to a request that had one.
	Repeat bool `json:"repeat,omitempty"`
	// Raw is the start of the frame; Secrets names the credentials anywhere in it.
	Raw     string   `json:"raw"`
	Secrets []string `json:"secrets,omitempty"`
}

// Exchange is one request to the upstream, with what became of it.
type Exchange struct {
	Route  string `json:"route"`
	Method string `json:"method"`
	// URL is the host, path and query.
	URL string `json:"url"`
	// Start is when the request arrived. Replied is just before the reply or the fault went out, or zero.
	Start   time.Duration `json:"start"`
	Replied time.Duration `json:"replied,omitempty"`
	// Connected is when its connection was opened; Reused says that it had carried a request before.
	Connected time.Duration `json:"connected,omitempty"`
	Reused    bool          `json:"reused,omitempty"`

	// Body is the start of the request's body; Digest stands for all of it.
	Body       string `json:"body,omitempty"`
	BodySize   int64  `json:"bodySize,omitempty"`
	Digest     string `json:"digest,omitempty"`
	JSON       bool   `json:"json,omitempty"`
	Incomplete bool   `json:"incomplete,omitempty"`
	// Secrets names the credentials that the request carried.
	Secrets []string `json:"secrets,omitempty"`
	// Query says that it is a GraphQL query; TokenRequest, that it asks for an access token.
	Query        bool `json:"query,omitempty"`
	TokenRequest bool `json:"tokenRequest,omitempty"`

	Key       string `json:"key,omitempty"`
	Committed bool   `json:"committed,omitempty"`

	// Fault describes the fault that met the request, such as "503" or "connection reset".
	Fault  string `json:"fault,omitempty"`
	Status int    `json:"status,omitempty"`
	// Reply is the start of the reply's body.
	Reply string `json:"reply,omitempty"`
	// RetryAfter is the header sent, and NotBefore the time that it names.
	RetryAfter string        `json:"retryAfter,omitempty"`
	NotBefore  time.Duration `json:"notBefore,omitempty"`
}

// Refusal is a connection that nothing answered.
type Refusal struct {
	At   time.Duration `json:"at"`
	Port int           `json:"port"`
}
