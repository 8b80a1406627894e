package history

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// SignIn says when a server first asked its caller for an OAuth token, which conform then minted.
type SignIn string

// The moments at which a server asks for a token.
const (
	SignInAtHandshake SignIn = "handshake"
	// SignInAtCall means that it opens a session for anyone, and so may have tools that are public.
	SignInAtCall SignIn = "call"
)

// TokenFlaw is what is wrong with a caller's token. The zero value is a valid one.
type TokenFlaw string

// The flaws of a token.
const (
	NoCallerToken TokenFlaw = "none"
	ExpiredToken  TokenFlaw = "expired"
	OtherAudience TokenFlaw = "other-audience"
	BadSignature  TokenFlaw = "bad-signature"
	// Unsigned has the algorithm "none". UnknownKey has a false signature, and names a key that the issuer lacks.
	Unsigned   TokenFlaw = "unsigned"
	UnknownKey TokenFlaw = "unknown-key"
	// ExpiringToken is valid, but only for ExpiringLife. LapsedToken is the latest of those, sent again.
	ExpiringToken TokenFlaw = "expiring"
	LapsedToken   TokenFlaw = "lapsed"
)

const (
	// ExpiringLife is how long an ExpiringToken lasts.
	ExpiringLife = time.Minute
	// PastLeeway is how long ago an expired token ended. RFC 7519 allows "a few minutes" for clocks that differ, and
	// this is three times the five that .NET allows by default.
	PastLeeway = 15 * time.Minute
)

// BadTokens are the flaws that make a token invalid from the start, and TokenFlaws lists every TokenFlaw.
var (
	BadTokens  = []TokenFlaw{NoCallerToken, ExpiredToken, OtherAudience, BadSignature, Unsigned, UnknownKey}
	TokenFlaws = slices.Concat(BadTokens, []TokenFlaw{ExpiringToken, LapsedToken})
)

// OtherHost is where a redirect to another host leads.
const OtherHost = "elsewhere.test"

// RedirectField is in the query of a request that followed a redirect.
const RedirectField = "conform_redirected"

// Redirects reports whether the fault is a redirect that keeps the method and the body.
func (f Fault) Redirects() bool { return f.Status == 307 || f.Status == 308 }

var digitRun = regexp.MustCompile(`%[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\d+`)

// MarksIn returns the marks that a text holds, once for each time that it does. In a made-up UUID, zeros come first.
func MarksIn(text string, marks []string) (held []string) {
	for _, run := range digitRun.FindAllString(text, -1) {
		if number := strings.TrimLeft(run, "0"); slices.Contains(marks, number) {
			held = append(held, number)
		}
	}
	return held
}

// TraceCalls notes the marks of the calls in each exchange. It must see the bodies before they are cut for storage.
func (h *History) TraceCalls() {
	var marks []string
	for _, call := range h.Calls {
		if call.Mark != "" {
			marks = append(marks, call.Mark)
		}
	}
	for i := 0; i < len(h.Exchanges) && len(marks) > 0; i++ {
		e := &h.Exchanges[i]
		e.Marks = MarksIn(e.URL+" "+e.Body, marks)
		e.ReplyMarks = slices.Compact(slices.Sorted(slices.Values(MarksIn(e.Reply, marks))))
	}
}

// Mark returns the mark of the call that sent the request. It is empty if the request has none, or those of several.
func (e Exchange) Mark() string {
	if len(e.Marks) == 0 || slices.Min(e.Marks) != slices.Max(e.Marks) {
		return ""
	}
	return e.Marks[0]
}

// byMark splits a part of calls that overlapped into one for each call, if every request can be traced to its call.
func (h *History) byMark() []*History {
	unmarked := func(c Call) bool { return c.Mark == "" }
	untraced := func(e Exchange) bool {
		return !e.TokenRequest && !slices.ContainsFunc(h.Calls, func(c Call) bool { return c.Mark == e.Mark() })
	}
	if len(h.Calls) < 2 || slices.ContainsFunc(h.Calls, unmarked) || slices.ContainsFunc(h.Exchanges, untraced) {
		return []*History{h}
	}
	var parts []*History
	for n, call := range h.Calls {
		part := *h
		part.Tool, part.Calls, part.CallsBefore = call.Tool, []Call{call}, h.CallsBefore+n
		part.Exchanges = filter(h.Exchanges, func(e Exchange) bool { return e.Mark() == call.Mark })
		part.Frames = filter(h.Frames, func(f Frame) bool {
			return (f.Type != Progress || f.Token == call.Token) && (f.Type != Response || f.ID == call.ID)
		})
		part.AssignCalls()
		parts = append(parts, &part)
	}
	return parts
}
