package suite

import (
	"encoding/json"
	"time"
)

// Scenario is a list of steps that run in order on one instance of the server.
//
// It has the same fields as a scenario in YAML, which docs/scenarios.md explains. A keyword in YAML is the same string
// here, as in Break: "reset".
type Scenario struct {
	// ID is made of letters, digits, dots, hyphens and underscores.
	ID    string
	Steps []Step
}

// Step does one thing. Set exactly one of the fields from Inject to Stop.
type Step struct {
	// Inject sets up faults for later requests. If two injections cover a request, the later one applies.
	Inject *Injection
	// Network replaces the network conditions.
	Network *Network
	// Heal removes all faults and network conditions, and releases delayed replies.
	Heal bool
	// Call names the tool to call. With a glob, the scenario runs once for each tool that matches.
	Call string
	// Await follows a call in the background, and waits for its "result", for a "fault" to fire, or for a "repeat" of
	// a request.
	Await string
	// Cancel cancels the calls that have no result yet.
	Cancel bool
	Sleep  time.Duration
	// List sends tools/list and waits for the answer.
	List bool
	// Start starts the server, so that the steps before it apply to its start-up.
	Start bool
	// Stop closes the server's input and waits for it to exit.
	Stop bool

	// The remaining fields are options of Call.

	// Arguments is a JSON object that overrides the arguments that conform generated.
	Arguments json.RawMessage
	// Background goes on to the next step without waiting for the result.
	Background bool
	// Times repeats the call: one after another, or all at once in the background.
	Times int
	// ProgressToken is a JSON string or number, or false to send none. The default is a new string for each call.
	ProgressToken json.RawMessage
	// User calls as one of the config's server.users, counting from 1.
	User int
	// Token calls a server that asks for OAuth tokens with "none", or one that is "expired", "unsigned", for an
	// "other-audience", or has a "bad-signature" or an "unknown-key". An "expiring" one is valid for a minute, and
	// "lapsed" sends that one again.
	Token string
	// Marked gives each call arguments of its own, by which its requests and their replies can be traced to it.
	Marked bool
	// File names a sample file to create in the server's home directory before the call.
	File   string
	Expect *Expectation
}

// Injection applies faults to the server's next requests.
type Injection struct {
	// Route is a route pattern. If it is empty, all routes are covered except token requests and background traffic.
	Route string
	// Faults are applied in order, one to each covered request. An empty Fault lets its request through.
	Faults []Fault
	// Forever repeats the last fault. Otherwise the routes are healthy after it.
	Forever bool
	// SameCredential faults only requests with the first one's Authorization, as when a token is revoked.
	SameCredential bool
	Replies        Replies
}

// Fault is what goes wrong with one request.
type Fault struct {
	// Status, Headers and Body replace the healthy reply.
	Status  int
	Headers map[string]string
	// Body is JSON. A JSON string is sent as plain text. The default is an error in the API's own format.
	Body json.RawMessage
	// BodyTimes repeats the body, to make a large one.
	BodyTimes int
	// RetryAfter asks the server to wait this long. It is sent as a date if DateForm is "imf", "rfc850" or "asctime".
	RetryAfter time.Duration
	DateForm   string
	// Delay holds the request first. With nothing else set, the healthy reply follows.
	Delay time.Duration
	// Break is "reset", "silence", "cut", "stall", "split", "error-event", "early-end", "null-data" or "large".
	Break string
	// AfterCommit lets the request take effect before its status, reset or silence.
	AfterCommit bool
}

// Replies changes what the healthy replies say.
type Replies struct {
	// Job lists what successive polls of the tool's job report. The last state repeats.
	Job []JobState
	// URLLifetime is how long the next signed URL lasts. It is negative for one that has already expired.
	URLLifetime time.Duration
	// TokenLifetime is how long new access tokens last.
	TokenLifetime time.Duration
	// RefreshOnce refuses a refresh token that has been used before.
	RefreshOnce bool
	// RepeatCursor makes every page of a list point to the same next page.
	RepeatCursor bool
}

// JobState is what one poll of a job reports.
type JobState struct {
	// Phase is "pending", "done", "failed", "cancelled" or "expired".
	Phase string
	// Progress is a percentage.
	Progress int
}

// Network describes the network between the server and its API.
type Network struct {
	// Refuse refuses every connection.
	Refuse          bool
	Latency, Jitter time.Duration
	// Bandwidth is in thousands of bytes a second.
	Bandwidth int
	// Slice delivers replies in packets of about this many bytes.
	Slice int
	// SlowClose delays the closing of a connection.
	SlowClose time.Duration
	// KeepAlive lets a connection carry several requests. By default it closes after one reply.
	KeepAlive bool
}

// Expectation is what one call must do. Fields that are left out are not checked.
type Expectation struct {
	// Result is "success" or "error".
	Result string
	// Text must appear in the result.
	Text string
	// Commits counts the call's writes that took effect, and Requests counts all of its requests.
	Commits, Requests *Range
}

// Range is the numbers from Min to Max. If Max is nil, there is no upper limit.
type Range struct {
	Min int
	Max *int
}

// Exactly returns the range that holds only n.
func Exactly(n int) *Range { return &Range{Min: n, Max: &n} }
