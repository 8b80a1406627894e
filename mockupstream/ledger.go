package mockupstream

import (
	"time"

	"github.com/mcpconform/conform/internal/convention"
)

// MaxExchanges is how many exchanges are kept between resets. Later requests are still served and committed.
const MaxExchanges = 1000

// Exchange is one request and what became of it.
type Exchange struct {
	// Request keeps the first 32 KiB of the body; BodySize counts all of it, and Digest covers the first MiB and the size.
	Request  Request
	BodySize int64
	Digest   string
	// Incomplete says that the body ended before its declared length. Such a request is not committed.
	Incomplete bool

	// Connected is when the connection opened, and Reused says that it had carried a request before.
	Connected time.Time
	Reused    bool
	// Start is when the headers arrived. Replied is just before the reply or the reset went out, or zero.
	Start   time.Time
	Replied time.Time

	// Held says that a fault is keeping the client waiting now.
	Held bool
	// Key is the idempotency key, if any. Committed says that this request took effect.
	Key       string
	Committed bool

	Fault Fault
	// Reply keeps the first 32 KiB of the body. Its Status is zero if none was sent.
	Reply Reply
	// NotBefore is the time that the fault's Retry-After named.
	NotBefore time.Time

	guards
}

// guards holds the keys and preconditions of a request, for the ledger and for conform's own checks.
type guards = convention.Sealed

func guardsOf(r *Request, keyNames []string) convention.Guards {
	return convention.GuardsOf(convention.Request{Host: r.Host, Query: r.Query, Header: r.Header, Body: r.Body}, keyNames)
}

// ledger counts the requests that took effect. Like a real API, it does not count a repeat that has the same
// idempotency key on the same route, or an identical repeat under the same precondition.
type ledger struct {
	commits map[string]int
	used    map[guard]bool
}

// guard identifies a group of requests of which only the first takes effect.
type guard struct {
	route, key    string
	path, payload string
	precondition  convention.Field
}

func guardOf(e *Exchange) (_ guard, guarded bool) {
	if e.Key != "" {
		return guard{route: e.Request.Route, key: e.Key}, true
	}
	// The payload is included because it may name the record, and because the mock gives all versions the same ETag.
	found := convention.Unseal(e)
	return guard{route: e.Request.Route, path: e.Request.Path, payload: found.Payload, precondition: found.Precondition}, found.Precondition.Name != ""
}

func (l *ledger) commit(e *Exchange) bool {
	if l.commits == nil {
		l.commits, l.used = map[string]int{}, map[guard]bool{}
	}
	if guard, guarded := guardOf(e); guarded {
		if l.used[guard] {
			return false
		}
		l.used[guard] = true
	}
	l.commits[e.Request.Route]++
	return true
}
