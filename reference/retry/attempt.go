package retry

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/mcpconform/conform/reference/fault"
)

const maxErrorBytes = 256 << 10

// failure is what one attempt came to.
type failure struct {
	*fault.Error
	// transient says that another attempt could end differently.
	transient bool
	// inDoubt says that the upstream may have acted on the request.
	inDoubt bool
}

func (f *failure) allowsRetry(req *http.Request) bool {
	if req.Body != nil && req.Body != http.NoBody && req.GetBody == nil {
		return false
	}
	// With no doubt, no status means that the request never left.
	turnedAway := !f.inDoubt && (f.HTTPStatus == 0 || f.HTTPStatus == http.StatusTooManyRequests)
	return f.transient && (repeatable(req) || turnedAway)
}

func (c *Client) attempt(ctx context.Context, req *http.Request, n int) ([]byte, *failure) {
	ctx, cancel := context.WithTimeout(ctx, c.Settings.AttemptTimeout)
	defer cancel()

	// A request provably never left if a connection was sought and none was had. The error alone cannot say so:
	// net/http resends by itself when a reused connection breaks, so "refused" can follow a request that arrived.
	var sought, connected atomic.Bool
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	if key, ok := req.Header[keyHeader]; ok && len(key) > 0 && key[0] == "" {
		req.Header.Del(keyHeader) // an empty key protects nothing, yet net/http would resend on the strength of it
	}
	if n > 1 && req.GetBody != nil {
		var err error
		if req.Body, err = req.GetBody(); err != nil {
			return nil, &failure{Error: fault.From(err)}
		}
	}

	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if err != nil {
		return nil, &failure{Error: fault.FromNetwork(err), transient: true, inDoubt: connected.Load() || !sought.Load()}
	}
	defer func() { _ = resp.Body.Close() }()

	if resp.StatusCode/100 != 2 {
		// The status and the headers stand even if the body breaks off.
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		e := fault.FromResponse(resp, body)
		broke := resp.StatusCode >= 500
		// An API may carry out a write and then redirect to its result.
		redirected := resp.StatusCode/100 == 3 || resp.Request != nil && resp.Request.Response != nil
		return nil, &failure{Error: e, transient: broke || e.Code == fault.RateLimited, inDoubt: broke || redirected}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, c.Settings.MaxBodyBytes+1))
	if err != nil {
		return nil, &failure{Error: fault.FromNetwork(err), transient: true, inDoubt: true}
	}
	if int64(len(body)) > c.Settings.MaxBodyBytes {
		return nil, &failure{inDoubt: true, Error: &fault.Error{
			Code:    fault.PayloadTooLarge,
			Message: fmt.Sprintf("The API's response is larger than the limit of %d bytes.", c.Settings.MaxBodyBytes),
			Advice:  "Ask for less data.",
		}}
	}
	return body, nil
}
