package service

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/wait"
	"github.com/mcpconform/conform/mockupstream"
)

// digestSeed is never stored, so that the digest of a handshake tells nothing of its password.
var digestSeed = maphash.MakeSeed()

// tlsData starts a TLS record of application data (RFC 8446, section 5.1).
var tlsData = []byte{0x17, 0x03, 0x03}

// request is what a server sent on one connection between two replies. Its bytes are not kept.
type request struct {
	route                     history.Route
	connected, start, replied time.Time
	reused                    bool
	// call is the recorder's count of calls when it began.
	call   int
	size   int64
	digest maphash.Hash
	fault  history.Fault
	step   int

	holdsArgument, encrypted, closes bool
}

// delivered reports whether the request goes on to the service.
func (r *request) delivered() bool {
	return r.fault.AfterCommit || r.fault.Break != history.Reset && r.fault.Break != history.Silence
}

// script gives successive requests their faults, as the mock upstream's scripts do.
type script struct {
	history.Injection
	step, taken int
	covers      func(history.Route) bool
}

func (s *script) next() history.Fault {
	if s.taken++; s.taken > len(s.Faults) && !s.Forever {
		return history.Fault{}
	}
	return s.Faults[min(s.taken, len(s.Faults))-1]
}

// Recorder holds the faults and the record of one instance's TCP services. The zero value is ready for use.
type Recorder struct {
	// Clock is the server's. It must be set before the first service is added.
	Clock *servertime.Clock

	mu        sync.Mutex
	scripts   []*script
	requests  []*request
	calls     int
	arguments [][]byte
}

// Begin forgets all faults and requests.
func (r *Recorder) Begin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scripts, r.requests, r.arguments = nil, nil, nil
	r.calls++
}

// Call marks the start of a tool call, and notes the strings in its arguments to look for in requests.
func (r *Recorder) Call(arguments json.RawMessage) {
	const shortest = 4 // a shorter text could be in any request
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls, r.arguments = r.calls+1, nil
	values, _ := sample.Decode(arguments) // what is not JSON holds no text
	sample.Walk(values, func(_ []string, value any) {
		if text, _ := value.(string); len(text) >= shortest {
			r.arguments = append(r.arguments, []byte(text))
		}
	})
}

// Inject applies an injection to the routes for which covers is true. It does nothing if one of the faults needs HTTP.
func (r *Recorder) Inject(step int, injection history.Injection, covers func(history.Route) bool) {
	if len(injection.Faults) == 0 || slices.ContainsFunc(injection.Faults, history.Fault.NeedsHTTP) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scripts = slices.Insert(r.scripts, 0, &script{Injection: injection, step: step, covers: covers})
}

// Heal removes every fault.
func (r *Recorder) Heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scripts = nil
}

// sent adds bytes to the open request of a connection, or starts a new one with its fault.
func (r *Recorder) sent(c *connection, piece []byte) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := c.last; last == nil || !last.replied.IsZero() || last.call != r.calls {
		c.last = &request{
			route: c.route, connected: c.opened, start: r.Clock.Now(), reused: last != nil, call: r.calls, encrypted: bytes.HasPrefix(piece, tlsData),
		}
		c.last.digest.SetSeed(digestSeed)
		if i := slices.IndexFunc(r.scripts, func(s *script) bool { return s.covers(c.route) }); i >= 0 {
			if c.last.fault = r.scripts[i].next(); !c.last.fault.IsZero() {
				c.last.step = r.scripts[i].step
			}
		}
		if len(r.requests) < mockupstream.MaxExchanges {
			r.requests = append(r.requests, c.last)
		}
	}
	open := c.last
	c.lastActive = wait.Start()
	open.size += int64(len(piece))
	_, _ = open.digest.Write(piece) // it never fails
	open.holdsArgument = open.holdsArgument || slices.ContainsFunc(r.arguments, func(text []byte) bool { return bytes.Contains(piece, text) })
	return open
}

// awaiting returns the request of a connection that has had no reply yet, or nil.
func (r *Recorder) awaiting(c *connection) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.lastActive = wait.Start()
	if c.last == nil || !c.last.replied.IsZero() {
		return nil
	}
	return c.last
}

func (r *Recorder) answered(open *request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	open.replied = r.Clock.Now()
}

// ended notes that a connection is over.
func (r *Recorder) ended(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.last != nil {
		c.last.closes = r.Clock.Since(c.last.start) < history.InFlight
	}
}

// settling is how long a service may pause within a reply, or before its greeting. Its protocol is not parsed, and it
// is on the machine's clock, so nothing else shows that it has finished.
const settling = time.Second

// owes reports whether the service may still be working for the server on a connection.
func (r *Recorder) owes(c *connection) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !c.muted.Load() && (c.last != nil && c.last.replied.IsZero() || c.lastActive.Elapsed() < settling)
}

// Exchanges returns the first [mockupstream.MaxExchanges] requests since Begin, with times that count from origin.
func (r *Recorder) Exchanges(origin time.Time) []history.Exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	var exchanges []history.Exchange
	for _, q := range r.requests {
		e := history.Exchange{
			Route: q.route, Method: q.route.Method, URL: q.route.Host, Service: q.route.Host, Declared: true,
			Start: q.start.Sub(origin), Connected: q.connected.Sub(origin), Reused: q.reused,
			BodySize: q.size, Digest: fmt.Sprintf("%016x", q.digest.Sum64()), HoldsArgument: q.holdsArgument, Encrypted: q.encrypted,
			Committed: q.delivered(), Fault: q.fault, Step: q.step, Closes: q.closes,
		}
		if !q.replied.IsZero() {
			e.Replied = q.replied.Sub(origin)
		}
		exchanges = append(exchanges, e)
	}
	return exchanges
}
