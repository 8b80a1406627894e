package flawed

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/settings"
)

// pause keeps a variant's own retries from being a hot loop, which is another flaw.
const pause = 200 * time.Millisecond

func tuned(change func(*settings.Settings)) swap {
	return func(p *parts) { change(&p.settings) }
}

// send is an [http.RoundTripper].
type send func(*http.Request) (*http.Response, error)

func (s send) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }

// onRequest wraps the transport beneath the reference's retries. wrap gets a copy of the request, which it may change.
func onRequest(wrap func(req *http.Request, next send) (*http.Response, error)) swap {
	return func(p *parts) {
		next := p.options.Transport
		p.options.Transport = send(func(req *http.Request) (*http.Response, error) {
			return wrap(req.Clone(req.Context()), next.RoundTrip)
		})
	}
}

func beforeRequest(change func(*http.Request)) swap {
	return onRequest(func(req *http.Request, next send) (*http.Response, error) {
		change(req)
		return next(req)
	})
}

func afterResponse(change func(*http.Request, *http.Response) error) swap {
	return onRequest(func(req *http.Request, next send) (*http.Response, error) {
		resp, err := next(req)
		if err != nil {
			return nil, err
		}
		if err := change(req, resp); err != nil {
			return nil, errors.Join(err, resp.Body.Close())
		}
		return resp, nil
	})
}

// outcome is what became of a request. Its status is zero if there was no response.
type outcome struct {
	status int
	header http.Header
	err    error
}

func (o outcome) broke() bool { return o.err != nil || o.status >= 500 }

func (o outcome) asksToWait() bool { return o.header["Retry-After"] != nil }

// resend sends a request once more, after a delay with jitter, when its outcome meets the condition.
func resend(delay time.Duration, when func(*http.Request, outcome) bool) swap {
	return onRequest(func(req *http.Request, next send) (*http.Response, error) {
		resp, err := next(req)
		o := outcome{err: err}
		if err == nil {
			o.status, o.header = resp.StatusCode, resp.Header
		}
		if !when(req, o) || !sleep(req.Context(), delay+rand.N(2*delay+1)) {
			return resp, err
		}
		if err == nil {
			_ = resp.Body.Close()
		}
		if req = req.Clone(req.Context()); req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
		return next(req)
	})
}

type (
	call   = *mcp.CallToolRequest
	result = *mcp.CallToolResult
	// handler is the rest of the server, as a call sees it.
	handler func(context.Context, call) (result, error)
)

// onCall wraps every tool call, outside the reference's own middleware.
func onCall(wrap func(ctx context.Context, c call, next handler) (result, error)) swap {
	return onMethod(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			c, ok := req.(call)
			if !ok {
				return next(ctx, method, req)
			}
			r, err := wrap(ctx, c, func(ctx context.Context, c call) (result, error) {
				answer, err := next(ctx, method, c)
				r, _ := answer.(result)
				return r, err
			})
			if err != nil {
				return nil, err
			}
			return r, nil
		}
	})
}

func onMethod(middleware mcp.Middleware) swap {
	return func(p *parts) { p.receiving = append(p.receiving, middleware) }
}

// onFault replaces the result of each call that fails.
func onFault(replace func(call, *fault.Error) (result, error)) swap {
	return onCall(func(ctx context.Context, c call, next handler) (result, error) {
		r, err := next(ctx, c)
		if e := faultOf(r); e != nil {
			return replace(c, e)
		}
		return r, err
	})
}

func editFault(change func(*fault.Error)) swap {
	return onFault(func(_ call, e *fault.Error) (result, error) {
		change(e)
		return e.Result(), nil
	})
}

// succeedOn passes off the faults that meet the condition as success.
func succeedOn(when func(*fault.Error) bool) swap {
	return onFault(func(_ call, e *fault.Error) (result, error) {
		if when(e) {
			return text("{}"), nil
		}
		return e.Result(), nil
	})
}

func faultOf(r result) *fault.Error {
	if r == nil {
		return nil
	}
	return fault.From(r.GetError())
}

// onProgress wraps the sending of each progress notification.
func onProgress(wrap func(params *mcp.ProgressNotificationParams, send func())) swap {
	return func(p *parts) {
		p.sending = append(p.sending, func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (r mcp.Result, err error) {
				params, ok := req.GetParams().(*mcp.ProgressNotificationParams)
				if !ok {
					return next(ctx, method, req)
				}
				wrap(params, func() { r, err = next(ctx, method, req) })
				return r, err
			}
		})
	}
}

func notify(ctx context.Context, c call, percent float64) {
	if token := c.Params.GetProgressToken(); token != nil {
		_ = c.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: percent, Total: 100})
	}
}

func text(s string) result {
	r := &mcp.CallToolResult{}
	_ = r.UnmarshalJSON([]byte(`{"resultType":"complete"}`)) // the SDK adds it only to what a handler returns
	r.Content = []mcp.Content{&mcp.TextContent{Text: s}}
	return r
}

func errorText(s string) result {
	r := text(s)
	r.IsError = true
	return r
}

// peek reads a response's body and leaves it to be read again.
func peek(resp *http.Response) ([]byte, error) {
	body, err := io.ReadAll(resp.Body)
	replaceBody(resp, body)
	return body, err
}

func replaceBody(resp *http.Response, body []byte) {
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(body))
}

func setBody(req *http.Request, body string) {
	req.ContentLength = int64(len(body))
	req.GetBody = func() (io.ReadCloser, error) {
		if body == "" {
			return http.NoBody, nil
		}
		return io.NopCloser(strings.NewReader(body)), nil
	}
	req.Body, _ = req.GetBody()
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
