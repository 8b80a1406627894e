package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/mcpconform/conform/reference/fault"
)

const maxErrorBytes = 256 << 10

// answer is a 2xx response, with all of its body.
type answer struct {
	head *http.Response
	body []byte
}

// failure is the outcome of an attempt that got no complete 2xx response.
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
	// If the API cannot have acted and there is no status, the request was never sent.
	turnedAway := !f.inDoubt && (f.HTTPStatus == 0 || f.HTTPStatus == http.StatusTooManyRequests)
	return f.transient && (repeatable(req) || turnedAway)
}

func (c *Client) attempt(ctx context.Context, req *http.Request, n int) (*answer, *failure) {
	ctx, cancel := context.WithTimeout(ctx, c.Settings.AttemptTimeout)
	defer cancel()

	// One attempt can be several requests: net/http follows redirects, and resends by itself when a reused connection
	// breaks. So a refusal or a 429 can follow a request that took effect. Counting connections reveals that.
	var sought, connections atomic.Int32
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Add(1) },
		GotConn: func(httptrace.GotConnInfo) { connections.Add(1) },
	}))
	if key, ok := req.Header[keyHeader]; ok && len(key) > 0 && key[0] == "" {
		req.Header.Del(keyHeader) // an empty key protects nothing, but would make net/http resend
	}
	if n > 1 && req.GetBody != nil {
		var err error
		if req.Body, err = req.GetBody(); err != nil {
			return nil, &failure{Error: fault.From(err)}
		}
	}

	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if err != nil {
		// A custom transport may not call the trace at all, and then the request may have been sent.
		neverLeft := sought.Load() > 0 && connections.Load() == 0
		return nil, &failure{Error: broken(ctx, err), transient: true, inDoubt: !neverLeft}
	}
	defer func() { _ = resp.Body.Close() }()

	if resp.StatusCode/100 != 2 {
		// The status and the headers stand even if the body breaks off.
		body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		e := fault.FromResponse(resp, body)
		broke := resp.StatusCode >= 500
		turnedAway := resp.StatusCode/100 == 4 && connections.Load() <= 1
		return nil, &failure{Error: e, transient: broke || e.Code == fault.RateLimited, inDoubt: !turnedAway}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, c.Settings.MaxBodyBytes+1))
	if err != nil {
		return nil, &failure{Error: broken(ctx, err), transient: true, inDoubt: true}
	}
	if int64(len(body)) > c.Settings.MaxBodyBytes {
		return nil, &failure{inDoubt: true, Error: &fault.Error{
			Code:    fault.PayloadTooLarge,
			Message: fmt.Sprintf("The API's response is larger than the limit of %d bytes.", c.Settings.MaxBodyBytes),
			Advice:  "Ask for less data.",
		}}
	}
	return &answer{resp, body}, nil
}

// broken describes a network error. It checks the context too, because net/http reports only the cause of a
// cancellation, which can be any error.
func broken(ctx context.Context, err error) *fault.Error {
	if ctx.Err() != nil {
		err = errors.Join(ctx.Err(), err)
	}
	return fault.FromNetwork(err)
}
