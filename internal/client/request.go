package client

import (
	"cmp"
	"encoding/json"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/secret"
)

// Request is a request that is under way or answered.
type Request struct {
	// Cancel cancels the request as its transport and revision prescribe, and frees it.
	Cancel func()
	// Returned is closed when the SDK is done with the request, with or without a response.
	Returned <-chan struct{}

	method string

	mu       sync.Mutex
	id       string
	answered time.Time
	failure  string
	result   *history.Result
	listing  json.RawMessage
}

func (r *Request) begin(method, id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.method, r.id = method, id
}

// answer reports whether this was the first response.
func (r *Request) answer(m *message, secrets *secret.Set, at time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.answered.IsZero() {
		return false
	}
	r.answered, r.result = at, resultOf(m, secrets)
	if r.method == "tools/list" {
		r.listing = m.Result
	}
	return true
}

// ID is the JSON text of the request's id.
func (r *Request) ID() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.id
}

// Result returns the response, timed from origin, or nil if none has come.
func (r *Request) Result(origin time.Time) *history.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.result == nil {
		return nil
	}
	result := *r.result
	result.At = r.answered.Sub(origin)
	return &result
}

// Failure says why the request ended without a JSON-RPC response. It is empty while the request is open,
// once it is answered, and if the client cancelled it.
func (r *Request) Failure() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.answered.IsZero() {
		return ""
	}
	return r.failure
}

// Over reports whether the request was answered or has failed.
func (r *Request) Over() bool { return r.Answered() || r.Failure() != "" }

// fail keeps the first reason, which is the most exact.
func (r *Request) fail(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = cmp.Or(r.failure, reason)
}

// Answered reports whether the server has sent a response.
func (r *Request) Answered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.answered.IsZero()
}

// Release cancels the request if it is still open, and lets go of its result.
func (r *Request) Release() {
	if r.Answered() {
		<-r.Returned // or the SDK would cancel a request that is over
	}
	r.Cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result, r.listing = nil, nil
}
