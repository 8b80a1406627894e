package flawed

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
)

func oneAttempt(p *parts) {
	p.settings.Retry.Repeatable.Attempts, p.settings.Retry.Unkeyed.Attempts = 1, 1
}

func noHeartbeat(p *parts) { p.settings.Progress.After = forever }

func noDeadline(p *parts) {
	p.settings.Retry.AttemptTimeout, p.settings.Retry.Budget = forever, forever
}

// spentBody sends a retry with nothing in it, as happens when the first attempt used up the body's reader.
func spentBody(p *parts) {
	var sent sync.Map
	beforeRequest(func(req *http.Request) {
		if key := req.Header.Get("Idempotency-Key"); key != "" {
			if _, again := sent.LoadOrStore(key, true); again {
				setBody(req, "")
			}
		}
	})(p)
}

func quoteErrorPage(p *parts) {
	var page atomic.Value
	afterResponse(func(_ *http.Request, resp *http.Response) error {
		if resp.StatusCode < 400 {
			return nil
		}
		body, err := peek(resp)
		page.Store(string(body))
		return err
	})(p)
	editFault(func(e *fault.Error) {
		if e.HTTPStatus != 0 {
			e.Detail, _ = page.Load().(string)
		}
	})(p)
}

type callKey struct{}

// rawProgress passes on each percentage that the API reports, also one that stands still or falls.
func rawProgress(p *parts) {
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		// The reference's own reporting is given no token, and so keeps quiet.
		quiet := withParams(c, func(params *mcp.CallToolParamsRaw) { params.Meta = nil })
		return next(context.WithValue(ctx, callKey{}, c), quiet)
	})(p)
	afterResponse(func(req *http.Request, resp *http.Response) error {
		c, ok := req.Context().Value(callKey{}).(call)
		if !ok || c.Params.Name != "process_file" {
			return nil
		}
		body, err := peek(resp)
		var job struct{ Progress *float64 }
		if json.Unmarshal(body, &job) == nil && job.Progress != nil {
			notify(req.Context(), c, *job.Progress)
		}
		return err
	})(p)
}

func zeroIsNoToken(p *parts) {
	onProgress(func(params *mcp.ProgressNotificationParams, send func()) {
		if params.ProgressToken != 0.0 {
			send()
		}
	})(p)
}

func oneAtATime(p *parts) {
	var mu sync.Mutex
	onMethod(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if strings.HasPrefix(method, "tools/") {
				mu.Lock()
				defer mu.Unlock()
			}
			return next(ctx, method, req)
		}
	})(p)
}

func ignoreCancel(p *parts) {
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		return next(context.WithoutCancel(ctx), c)
	})(p)
}

// keepSignedURLs answers every request for a job's link with the first link that was issued.
func keepSignedURLs(p *parts) {
	var links sync.Map
	afterResponse(func(req *http.Request, resp *http.Response) error {
		if resp.StatusCode != http.StatusOK || !strings.Contains(req.URL.Path, "/v1/results/") {
			return nil
		}
		body, err := peek(resp)
		if err == nil && json.Valid(body) {
			first, _ := links.LoadOrStore(req.URL.Path, body)
			replaceBody(resp, first.([]byte))
		}
		return err
	})(p)
}

// remember caches the results that keep accepts, by tool and arguments alone.
func remember(ttl time.Duration, keep func(call, result) bool) swap {
	var kept sync.Map
	return onCall(func(ctx context.Context, c call, next handler) (result, error) {
		key := c.Params.Name + string(c.Params.Arguments)
		if r, ok := kept.Load(key); ok {
			return copyOf(r.(result)), nil
		}
		r, err := next(ctx, c)
		if err == nil && keep(c, r) {
			kept.Store(key, copyOf(r))
			time.AfterFunc(ttl, func() { kept.Delete(key) })
		}
		return r, err
	})
}

// copyOf keeps the SDK, which writes to a result's _meta, from sharing it between calls.
func copyOf(r result) result {
	clone := *r
	clone.Meta = maps.Clone(r.Meta)
	return &clone
}

// shellFallback puts the domain on a command line when its lookup fails. Where a real server would run dig,
// this runs echo, which asks no network.
func shellFallback(p *parts) {
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		r, err := next(ctx, c)
		if c.Params.Name == "lookup_dns" && faultOf(r) != nil {
			_ = exec.CommandContext(ctx, "/bin/sh", "-c", "echo "+argument(c, "domain")).Run()
		}
		return r, err
	})(p)
}

func argument(c call, name string) string {
	var arguments map[string]any
	_ = json.Unmarshal(c.Params.Arguments, &arguments) // the reference reports bad arguments
	value, _ := arguments[name].(string)
	return value
}

func withParams(c call, change func(*mcp.CallToolParamsRaw)) call {
	clone, params := *c, *c.Params
	change(&params)
	clone.Params = &params
	return &clone
}
