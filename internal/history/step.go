package history

import (
	"encoding/json"
	"fmt"
	"time"
)

// Scenario is a named list of steps that run on one instance of the server.
// The JSON keys of these types are also the keys that users write in YAML.
type Scenario struct {
	ID    string `json:"id"`
	Steps Steps  `json:"steps"`
	// Source is the file and line where a user wrote it, for error messages.
	Source string `json:"-"`
}

// Steps run in order.
type Steps []Step

// Step does one thing: exactly one of the fields from Inject to Stop is set.
type Step struct {
	// Inject sets up faults. If two injections cover a request, the later one applies.
	Inject *Injection `json:"inject,omitempty"`
	// Network replaces the conditions of the network.
	Network *Network `json:"network,omitempty"`
	// Heal removes every fault and network condition, and lets delayed replies go.
	Heal bool `json:"heal,omitempty"`
	// Call names the tool to call. With a glob, the scenario runs once for each tool that matches.
	Call string `json:"call,omitempty"`
	// Await waits for an event of a call that runs in the background.
	Await Moment `json:"await,omitempty"`
	// Cancel cancels the calls that have no result yet.
	Cancel bool     `json:"cancel,omitempty"`
	Sleep  Duration `json:"sleep,omitempty"`
	// List sends tools/list and waits for the answer.
	List bool `json:"list,omitempty"`
	// Start starts the server, so that the steps before it apply to its start-up.
	Start bool `json:"start,omitempty"`
	// Stop closes the server's input, and waits for it to exit.
	Stop bool `json:"stop,omitempty"`

	// The fields from here on go with Call.

	// Arguments is a JSON object that overrides the arguments that discovery made.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Background goes on to the next step without waiting for the result.
	Background bool `json:"background,omitempty"`
	// Times repeats the call: one after another, or all at once in the background.
	Times int `json:"times,omitempty"`
	// ProgressToken is a JSON string or number, or [NoToken]. The default is a new string for each call.
	ProgressToken json.RawMessage `json:"progress_token,omitempty"`
	// User picks a caller from the config's server.users, counting from 1.
	User int `json:"user,omitempty"`
	// Token calls with an OAuth token that has this flaw, on a server that asks for one.
	Token TokenFlaw `json:"token,omitempty"`
	// Marked gives each call arguments of its own, by which its requests and their replies can be traced to it.
	Marked bool `json:"marked,omitempty"`
	// File names a sample file to create in the server's home directory before the call.
	File   string       `json:"file,omitempty"`
	Expect *Expectation `json:"expect,omitempty"`

	// Source is the file and line where a user wrote the step, for error messages.
	Source string `json:"-"`
}

// AimedRoute stands, in a built-in scenario, for the route that the plan chooses.
const AimedRoute = "${route}"

// NoToken as a ProgressToken sends the call without one.
const NoToken = "false"

// Moment is what an Await step waits for.
type Moment string

// The moments to wait for.
const (
	// AwaitResult is when every call has its result.
	AwaitResult Moment = "result"
	// AwaitFault is when the latest injection has faulted a request.
	AwaitFault Moment = "fault"
	// AwaitRepeat is when the latest injection's route, or else any route, has had a second request, such as a second poll.
	AwaitRepeat Moment = "repeat"
)

// Moments lists every Moment.
var Moments = []Moment{AwaitResult, AwaitFault, AwaitRepeat}

// AnyRoute is the pattern that covers every request, token requests and background traffic too.
const AnyRoute = "*"

// Injection gives successive requests their faults.
type Injection struct {
	// Route is a route pattern. Without it, every route is covered except token requests, background traffic and side requests.
	Route string `json:"route,omitempty"`
	// Faults go to the covered requests in order, one each. An empty fault lets its request through.
	Faults []Fault `json:"faults,omitempty"`
	// Forever repeats the last fault. Otherwise the routes are healthy after it.
	Forever bool `json:"forever,omitempty"`
	// SameCredential faults only requests with the first one's Authorization, as when a token is revoked.
	SameCredential bool `json:"same_credential,omitempty"`
	// Replies changes what the healthy replies say.
	Replies Replies `json:"replies,omitzero"`
}

// Network describes the network between the server and its upstream.
type Network struct {
	// Refuse refuses every connection.
	Refuse  bool     `json:"refuse,omitempty"`
	Latency Duration `json:"latency,omitempty"`
	Jitter  Duration `json:"jitter,omitempty"`
	// Bandwidth is in thousands of bytes a second.
	Bandwidth int `json:"bandwidth,omitempty"`
	// Slice delivers replies in packets of about this many bytes.
	Slice     int      `json:"slice,omitempty"`
	SlowClose Duration `json:"slow_close,omitempty"`
	// KeepAlive lets a connection carry several requests. By default each closes after one reply,
	// because HTTP clients resend by themselves on a reused connection.
	KeepAlive bool `json:"keep_alive,omitempty"`
}

// Slows reports whether the network delivers everything, but slowly.
func (n Network) Slows() bool {
	return !n.Refuse && (n.Latency > 0 || n.Jitter > 0 || n.Bandwidth > 0 || n.Slice > 0 || n.SlowClose > 0)
}

// Expectation is what a user requires of one call. A field that is left out is not judged.
type Expectation struct {
	// Result is [ExpectSuccess] or [ExpectError].
	Result string `json:"result,omitempty"`
	// Text must be contained in the result.
	Text string `json:"text,omitempty"`
	// Commits counts the call's writes that took effect, and Requests all of its requests.
	Commits  *Range `json:"commits,omitempty"`
	Requests *Range `json:"requests,omitempty"`
}

// The results to expect.
const (
	ExpectSuccess = "success"
	ExpectError   = "error"
)

// Range holds the numbers from Min to Max. Without Max it has no upper end. Users may write one number for both.
type Range struct {
	Min int  `json:"min,omitempty"`
	Max *int `json:"max,omitempty"`
}

// Exactly returns the range that holds only n.
func Exactly(n int) *Range { return &Range{Min: n, Max: &n} }

// Holds reports whether n is in the range.
func (r Range) Holds(n int) bool { return n >= r.Min && (r.Max == nil || n <= *r.Max) }

func (r Range) String() string {
	switch {
	case r.Max == nil:
		return fmt.Sprint("at least ", r.Min)
	case r.Min == *r.Max:
		return fmt.Sprint(r.Min)
	case r.Min == 0:
		return fmt.Sprint("at most ", *r.Max)
	}
	return fmt.Sprint(r.Min, " to ", *r.Max)
}

// Duration is a time.Duration that is written as text, such as "1.5s".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
