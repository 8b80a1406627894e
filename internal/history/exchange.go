package history

import "time"

// Exchange is one request to the upstream, with what became of it.
type Exchange struct {
	Route Route `json:"route"`
	// Call is the call that it belongs to, counting the History's Calls from 1. It is 0 before the first call.
	Call   int    `json:"call,omitempty"`
	Method string `json:"method"`
	// URL is the host, path and query.
	URL string `json:"url"`
	// Start is when the request arrived. Replied is just before the reply or the fault went out, or zero.
	Start   time.Duration `json:"start"`
	Replied time.Duration `json:"replied,omitempty"`
	// Unprompted says that it came after or between the calls, and is one of the server's habits.
	Unprompted bool `json:"unprompted,omitempty"`
	// Connected is when its connection was opened; Reused says that it had carried a request before.
	Connected time.Duration `json:"connected,omitempty"`
	Reused    bool          `json:"reused,omitempty"`

	// Body is the start of the request's body. Digest is a hash of the whole body.
	Body       string `json:"body,omitempty"`
	BodySize   int64  `json:"bodySize,omitempty"`
	Digest     string `json:"digest,omitempty"`
	JSON       bool   `json:"json,omitempty"`
	Incomplete bool   `json:"incomplete,omitempty"`
	// Secrets names the credentials that the request carried.
	Secrets []string `json:"secrets,omitempty"`
	// Products names the client library, as words in lower case, such as "python-httpx".
	Products string `json:"products,omitempty"`
	// TokenRequest says that it asks for an access token.
	TokenRequest bool `json:"tokenRequest,omitempty"`
	// RefreshGrant says that it does so with a refresh token.
	RefreshGrant bool `json:"refreshGrant,omitempty"`
	// Credential is a keyed hash of the token or Authorization header. It can be compared only within one run.
	Credential string `json:"credential,omitempty"`
	// Token is the state of that credential when the request arrived. It is empty unless the mock issued it.
	Token TokenState `json:"token,omitempty"`
	// CallerToken says that it carried the token of the server's caller.
	CallerToken bool `json:"callerToken,omitempty"`
	// Callers are those whose names are in its URL or body, counting from 1. ReplyCallers are those in the reply.
	Callers      []int `json:"callers,omitempty"`
	ReplyCallers []int `json:"replyCallers,omitempty"`
	// Marks are the marks of calls in the request, once for each place. ReplyMarks are those in the reply.
	Marks      []string `json:"marks,omitempty"`
	ReplyMarks []string `json:"replyMarks,omitempty"`

	Keys
	Committed bool `json:"committed,omitempty"`

	// Fault is the fault that was applied, without its body. Step is the step that injected it, counting from 1.
	Fault  Fault `json:"fault,omitzero"`
	Step   int   `json:"step,omitempty"`
	Status int   `json:"status,omitempty"`
	// Reply is the start of the reply's body.
	Reply string `json:"reply,omitempty"`
	// Stream says that the reply was a stream of events or of JSON lines, and More that it pointed to a next page.
	Stream bool `json:"stream,omitempty"`
	More   bool `json:"more,omitempty"`
	// Declared says that the reply came from a stub or the OpenAPI file, and so is no guess.
	Declared bool `json:"declared,omitempty"`
	// Demanded says that discovery changed the reply, because the server rejected a simpler one.
	Demanded bool `json:"demanded,omitempty"`
	// Service names the real service that the request went to. Of a request over TCP no bytes are kept:
	// HoldsArgument says that they held a text from the call's arguments, and Encrypted that they were TLS.
	Service       string `json:"service,omitempty"`
	HoldsArgument bool   `json:"holdsArgument,omitempty"`
	Encrypted     bool   `json:"encrypted,omitempty"`
	// Closes says that its connection to a TCP service ended with it.
	Closes bool `json:"closes,omitempty"`
	// RetryAfter is the header sent, and NotBefore the time that it names.
	RetryAfter string        `json:"retryAfter,omitempty"`
	NotBefore  time.Duration `json:"notBefore,omitempty"`
}

// TokenState says whether the mock still accepts an access token that it issued.
type TokenState string

// The states of a token. The mock answers 401 to one that is not valid, and records no fault for that.
const (
	TokenValid   TokenState = "valid"
	TokenExpired TokenState = "expired"
	// TokenRejected means that a fault has answered this token with 401.
	TokenRejected TokenState = "rejected"
)

// Refusal is an attempt to connect to a port on which nothing listened.
type Refusal struct {
	At   time.Duration `json:"at"`
	Port int           `json:"port"`
}

// Faulted reports whether a fault was applied to the request.
func (e Exchange) Faulted() bool { return !e.Fault.IsZero() }

// Reads reports whether the protocol says that the request changes nothing.
func (e Exchange) Reads() bool { return e.Route.Reads() }
