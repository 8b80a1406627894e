// Package clientretry makes an MCP client retry the requests that are safe to repeat.
package clientretry

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/internal/wait"
	"github.com/mcpconform/conform/reference/retryafter"
)

// codeTimeout is not in the specification: it is how the TypeScript SDK, and gateways built on it, report a timeout.
const codeTimeout = -32001

// Settings say how often to try, and how long to wait in between.
type Settings struct {
	// Attempts counts the first one too.
	Attempts int `yaml:"attempts"`
	// The wait starts at First and doubles up to Max, and up to Jitter is added.
	// If the server asks for a wait beyond Max, the request fails at once.
	First  time.Duration `yaml:"first"`
	Max    time.Duration `yaml:"max"`
	Jitter time.Duration `yaml:"jitter"`
}

// Defaults returns 3 attempts, with waits from 1 s.
func Defaults() Settings {
	return Settings{Attempts: 3, First: time.Second, Max: 30 * time.Second, Jitter: 250 * time.Millisecond}
}

// Middleware is sending middleware for a client of one server. It repeats listings, and calls of tools that the
// latest listing annotated as read-only or idempotent, after the JSON-RPC errors -32603 and -32001.
// With [Transport] it also does so after HTTP 429 and 503.
func Middleware(s Settings) mcp.Middleware {
	var tools safeTools
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if !strings.HasSuffix(method, "/list") && !tools.allow(req) {
				return next(ctx, method, req)
			}
			for n := 1; ; n++ {
				var asked atomic.Pointer[time.Duration]
				result, err := next(context.WithValue(ctx, contextKey{}, &asked), method, req)
				if err == nil {
					tools.learn(result)
					return result, nil
				}
				delay, ok := s.delay(n, err, asked.Load())
				if !ok || !wait.Fits(ctx, delay) {
					return result, err
				}
				if stopped := wait.For(ctx, delay); stopped != nil {
					return result, errors.Join(stopped, err)
				}
			}
		}
	}
}

// delay returns the wait after an attempt, if there is to be another. asked is not nil after a 429 or 503.
func (s Settings) delay(attempt int, err error, asked *time.Duration) (time.Duration, bool) {
	if attempt >= s.Attempts {
		return 0, false
	}
	backoff := wait.Doubled(s.First, s.Max, attempt-1) + rand.N(s.Jitter+1)
	if asked != nil {
		return max(backoff, *asked), *asked <= s.Max
	}
	rpcErr, ok := errors.AsType[*jsonrpc.Error](err)
	return backoff, ok && (rpcErr.Code == jsonrpc.CodeInternalError || rpcErr.Code == codeTimeout)
}

// safeTools maps a tool's name to whether it may be called twice. A tool that was never listed may not.
type safeTools struct{ byName sync.Map }

func (t *safeTools) learn(result mcp.Result) {
	if list, ok := result.(*mcp.ListToolsResult); ok {
		for _, tool := range list.Tools {
			if tool != nil {
				hints := tool.Annotations
				t.byName.Store(tool.Name, hints != nil && (hints.ReadOnlyHint || hints.IdempotentHint))
			}
		}
	}
}

func (t *safeTools) allow(req mcp.Request) bool {
	call, ok := req.GetParams().(*mcp.CallToolParams)
	if !ok || call == nil {
		return false
	}
	safe, _ := t.byName.Load(call.Name)
	return safe == true
}

type contextKey struct{}

// Transport wraps the HTTP transport of a Streamable HTTP client so that [Middleware] learns of a 429 or 503 and
// its Retry-After. The SDK's error has the status only as text, and the header not at all.
func Transport(base http.RoundTripper) http.RoundTripper { return transport{base} }

type transport struct{ base http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.base.RoundTrip(req)
	asked, watched := req.Context().Value(contextKey{}).(*atomic.Pointer[time.Duration])
	if err == nil && watched && (resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable) {
		delay, _ := retryafter.FromHeader(resp.Header, time.Now())
		asked.Store(&delay)
	}
	return resp, err
}
