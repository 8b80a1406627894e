// Package retry sends HTTP requests again when that is safe, and never sooner than the server asked.
package retry

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/wait"
)

// keyHeader is also the header by which net/http decides to resend a request on a connection that broke.
const keyHeader = "Idempotency-Key"

// Client sends requests. Each error that it returns is a [*fault.Error].
type Client struct {
	Settings Settings
	// HTTP sends each attempt. If nil, it is [http.DefaultClient], which obeys HTTPS_PROXY.
	HTTP *http.Client
	// OnRetry, if not nil, is told of each wait before it begins.
	OnRetry func(context.Context, Event)
}

// Event describes a retry. It leaves out the URL's query, which can hold a signature.
type Event struct {
	Method, Host, Path string
	// Attempt is the one that failed, counted from 1.
	Attempt    int
	Code       fault.Code
	HTTPStatus int
	Delay      time.Duration
}

// SetKey gives a write a new idempotency key, which makes it safe to repeat. Use it only if the endpoint honours
// the Idempotency-Key header.
func SetKey(req *http.Request) { req.Header.Set(keyHeader, rand.Text()) }

// MarkRead declares that a request has no effect although its method is POST, as with a search.
// It follows the convention of net/http: an Idempotency-Key with no value, which is not sent.
func MarkRead(req *http.Request) { req.Header[keyHeader] = nil }

// Do sends the request, and returns the body of its 2xx response. A request with a body is repeated only if it has
// GetBody, which [http.NewRequest] sets for bytes and strings.
func (c *Client) Do(req *http.Request) ([]byte, error) {
	got, err := c.do(req)
	if err != nil {
		return nil, err
	}
	return got.body, nil
}

func (c *Client) do(req *http.Request) (*answer, error) {
	ctx, cancel := context.WithTimeout(req.Context(), c.Settings.Budget)
	defer cancel()
	policy := c.Settings.Unkeyed
	if repeatable(req) {
		policy = c.Settings.Repeatable
	}
	// Once any attempt may have taken effect, the outcome stays unknown: a later 429 says nothing about an earlier
	// attempt.
	inDoubt := false
	for n := 1; ; n++ {
		got, failed := c.attempt(ctx, req, n)
		if failed == nil {
			return got, nil
		}
		inDoubt = inDoubt || failed.inDoubt
		if n >= policy.Attempts || !failed.allowsRetry(req) || ctx.Err() != nil {
			return nil, conclude(req, failed.Error, inDoubt)
		}
		delay := max(policy.backoff(n), failed.RetryAfter)
		if !wait.Fits(ctx, delay) {
			if !wait.Fits(ctx, failed.RetryAfter) {
				failed.Code = fault.RateLimited
			}
			return nil, conclude(req, failed.Error, inDoubt)
		}
		if c.OnRetry != nil {
			c.OnRetry(ctx, Event{req.Method, req.URL.Host, req.URL.Path, n, failed.Code, failed.HTTPStatus, delay})
		}
		if err := wait.For(ctx, delay); err != nil {
			return nil, conclude(req, fault.From(err), inDoubt)
		}
	}
}

// conclude tells the caller whether a write that failed may have been carried out.
func conclude(req *http.Request, e *fault.Error, inDoubt bool) *fault.Error {
	switch {
	case !writes(req):
	case inDoubt:
		e.With("cause", string(e.Code)).Code = fault.OutcomeUnknown
		e.Advice = "The write may have been carried out. Check whether it was before you repeat it."
	default:
		e.Message += " Nothing was changed."
	}
	return e
}

func writes(req *http.Request) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY":
		return false
	}
	key, marked := req.Header[keyHeader]
	return !marked || len(key) > 0
}

func repeatable(req *http.Request) bool {
	return !writes(req) || req.Method == http.MethodPut || req.Method == http.MethodDelete || req.Header.Get(keyHeader) != ""
}
