package client

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Request is a call or a listing that is under way or over. A call that returns a task or asks for input takes
// several JSON-RPC requests, and only the response that ends it counts as its answer.
type Request struct {
	// Cancel cancels the request as its transport and revision prescribe, and frees it.
	Cancel func()
	// Returned is closed when the client is done with the request, with or without a response.
	Returned <-chan struct{}

	mu       sync.Mutex
	id       string
	answered time.Time
	failure  string
	failed   time.Time
	isTask   bool
	result   *history.Result
	// whole is the masked text and details of the result, of which that keeps only the start.
	whole string
}

// start runs the exchanges of a new request. The error of run is why it got no answer.
func (s *Session) start(ctx context.Context, run func(context.Context, *Request) error) *Request {
	returned := make(chan struct{})
	r := &Request{Returned: returned}
	ctx, r.Cancel = context.WithCancel(ctx)
	ctx, endTask := s.wire.withTask(ctx)
	go func() {
		defer endTask()
		defer close(returned)
		if err := run(ctx, r); err != nil && ctx.Err() == nil {
			r.mu.Lock()
			r.failure, r.failed = s.wire.tap.secrets.Keep(err.Error(), keptOfFrame), s.wire.tap.clock.Now()
			r.mu.Unlock()
			s.wire.tap.signal()
		}
	}()
	return r
}

func (r *Request) setID(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.id = id
}

func (r *Request) answer(result *history.Result, whole string, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answered, r.result, r.whole = at, result, whole
}

// ID is the JSON text of the id that the request used last.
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

// OverAt is when the request was answered, or met its [Request.Failure].
func (r *Request) OverAt() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answered.IsZero() {
		return r.failed
	}
	return r.answered
}

// Holds reports whether the whole result contains a text.
func (r *Request) Holds(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Contains(r.whole, text)
}

// IsTask reports whether the server answered the call with a task.
func (r *Request) IsTask() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isTask
}

// Over reports whether the request was answered or has failed.
func (r *Request) Over() bool { return r.Answered() || r.Failure() != "" }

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
	r.result, r.whole = nil, ""
}
