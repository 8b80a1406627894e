// Package history holds the plain data that a run records and that checks judge. Credentials are already masked in
// every string, and all times are the server's, counted from the start of their trial.
package history

import (
	"encoding/json"
	"time"
)

// History is all that was seen in one trial.
type History struct {
	// Trial identifies the trial, which is one scenario on one tool and route. Attempt counts its runs from 1.
	Trial   string `json:"trial,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	// Tool is the tool under test, which is the first one called.
	Tool     string `json:"tool"`
	Scenario string `json:"scenario"`
	// Probe marks a call outside the plan, such as one of discovery's. Only checks that hold for any call judge it.
	Probe bool `json:"probe,omitempty"`
	// Route is the route that the fault was aimed at, or empty for all foreground routes.
	Route Route `json:"route,omitzero"`
	// Steps are the scenario's steps, with the tool, the route and the waits filled in.
	Steps Steps `json:"steps,omitempty"`
	// Reason is why the attempt was made, and Instance which start of the server it ran on, counting from 1.
	Reason   Reason `json:"reason,omitempty"`
	Instance int    `json:"instance,omitempty"`
	// Fresh says that the server instance had served no call before.
	Fresh bool `json:"fresh,omitempty"`
	// EarlierCalls is how many calls it had served.
	EarlierCalls int `json:"earlierCalls,omitempty"`
	// CarriedOver says that the healthy call went differently afterwards, as when a breaker has opened.
	CarriedOver bool `json:"carriedOver,omitempty"`
	// Leftovers says that the instance was used, and sent a request that an earlier trial may have caused.
	Leftovers bool `json:"leftovers,omitempty"`
	// CallsBefore is set in a part from [History.ByCall]: it counts the trial's calls before that part.
	CallsBefore int `json:"-"`
	// Clock is the one that the attempt ran on.
	Clock ClockName `json:"clock,omitempty"`
	// Fired says that every inject and network step affected at least one request.
	Fired bool `json:"fired"`

	Calls     []Call     `json:"calls,omitempty"`
	Frames    []Frame    `json:"frames,omitempty"`
	Exchanges []Exchange `json:"exchanges,omitempty"`
	Refusals  []Refusal  `json:"refusals,omitempty"`
	Stderr    string     `json:"stderr,omitempty"`
	// StderrSecrets names the credentials seen on stderr, in the part that was cut too.
	StderrSecrets []string `json:"stderrSecrets,omitempty"`

	// SignIn is set if the server asks its callers for an OAuth token. RefusedValidToken says that it answered a valid
	// one with 401.
	SignIn            SignIn `json:"signIn,omitempty"`
	RefusedValidToken bool   `json:"refusedValidToken,omitempty"`

	// Distrusted is a host whose TLS handshake the server aborted, usually because it does not trust conform's CA.
	Distrusted string `json:"distrusted,omitempty"`

	// Exit says how the process ended, if it did.
	Exit string `json:"exit,omitempty"`
	// Stop says what followed when a step closed the server's input.
	Stop *Stop `json:"stop,omitempty"`
	// Answered says that the server answered a request after the trial.
	Answered bool `json:"answered,omitempty"`
	// Marker says that the server ran a shell command that was hidden in an argument. See [MarkerCommand].
	Marker bool `json:"marker,omitempty"`

	// Began is the moment from which all other times count.
	Began   time.Time     `json:"began,omitzero"`
	Ended   time.Duration `json:"ended"`
	EndedBy Ending        `json:"endedBy"`
	// Took is the real time that the attempt lasted.
	Took time.Duration `json:"took,omitempty"`
	// Lag is the longest time for which a busy machine kept the harness from running, or a new server from
	// getting through its first call.
	Lag time.Duration `json:"lag,omitempty"`
	// Problem says which limit was passed, or why the trial could not be run.
	Problem string `json:"problem,omitempty"`
}

// Reason is why an attempt was made.
type Reason string

// The reasons.
const (
	Planned Reason = "planned"
	// ToDiscover is for discovery's calls, and ToRecheck for the healthy call that follows an attempt.
	ToDiscover Reason = "to discover"
	ToRecheck  Reason = "to recheck"
	// ToConfirm lets a fresh instance decide on a finding, and ToSample measures random pauses again.
	ToConfirm Reason = "to confirm"
	ToSample  Reason = "to sample"
	// The others follow an attempt that could not be run, that earlier trials may have affected, or that a busy machine held up.
	AfterUnrun     Reason = "after an error"
	AfterCarryOver Reason = "after a used instance"
	AfterStall     Reason = "after a stall"
)

// Stop is what a server did after its input was closed.
type Stop struct {
	At time.Duration `json:"at"`
	// Exit says how the process ended. It is empty if the process was still running when the trial ended.
	Exit string `json:"exit,omitempty"`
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

// Role says why the client made a request.
type Role string

// The roles of calls.
const (
	// Subject is a call of a tool under test.
	Subject Role = "subject"
	// Bystander is a tools/list, which shows whether the server still answers.
	Bystander Role = "bystander"
)

// Call is one request of the client.
type Call struct {
	Role Role `json:"role"`
	// Tool is the tool called, and Step the step that called it, counting from 1.
	Tool string `json:"tool,omitempty"`
	Step int    `json:"step,omitempty"`
	// ID and Token are JSON text, so that 7 and "7" differ. Token is empty if none was given.
	ID        string          `json:"id"`
	Token     string          `json:"token,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Sent      time.Duration   `json:"sent"`
	// Overdue says that the call had no result within the call timeout.
	Overdue bool `json:"overdue,omitempty"`
	// Cancelled is when the client cancelled the call, or zero.
	Cancelled time.Duration `json:"cancelled,omitempty"`
	Result    *Result       `json:"result,omitempty"`
	// Effects is how much the services' count commands rose between this call and the next. It is nil if there are
	// none.
	Effects *int `json:"effects,omitempty"`
	// Mark is the number in the arguments of a marked call.
	Mark string `json:"mark,omitempty"`
	// Status is the HTTP status with which the server refused the request, if it did.
	Status int `json:"status,omitempty"`
	// Failure says how the request ended without a response, such as "HTTP 500 Internal Server Error".
	Failure  string        `json:"failure,omitempty"`
	FailedAt time.Duration `json:"failedAt,omitempty"`
	// AsTask says that the server ran the call as a task, whose state the client polls.
	AsTask bool `json:"asTask,omitempty"`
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
	// HoldsExpected says that the text which the step expects was there before the cut.
	HoldsExpected bool `json:"holdsExpected,omitempty"`
}

// Failed reports whether the result is an error of either form.
func (r *Result) Failed() bool { return r != nil && (r.IsError || r.RPCError) }

// Succeeded reports whether there is a final result that is no error.
func (r *Result) Succeeded() bool { return r != nil && !r.Failed() && r.Unfinished == "" }
