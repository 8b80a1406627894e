package clientretry_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/clientretry"
	"github.com/mcpconform/conform/reference/internal/mcptest"
)

var quick = clientretry.Settings{Attempts: 3, First: time.Millisecond, Max: time.Second}

// serverWith has the tools read, put and write, each of which answers with the outcome of call.
func serverWith(call func(tool string) error) *mcp.Server {
	server := mcptest.NewServer()
	for name, hints := range map[string]*mcp.ToolAnnotations{"read": {ReadOnlyHint: true}, "put": {IdempotentHint: true}, "write": nil} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: hints}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
			return nil, nil, call(name)
		})
	}
	return server
}

func clientWith(s clientretry.Settings) *mcp.Client {
	client := mcptest.NewClient(nil)
	client.AddSendingMiddleware(clientretry.Middleware(s))
	return client
}

func ExampleMiddleware() {
	calls := map[string]int{}
	server := serverWith(func(tool string) error {
		calls[tool]++
		return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "overloaded"}
	})
	client := mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil)
	client.AddSendingMiddleware(clientretry.Middleware(quick))
	session, done := mcptest.Connect(server, client)
	defer done()

	_, _ = session.ListTools(context.Background(), nil) // the annotations say what may be repeated
	for _, tool := range []string{"read", "put", "write"} {
		_, _ = session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool})
	}
	fmt.Println(calls)
	// Output: map[put:3 read:3 write:1]
}

func TestCodesAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var code int64
		var at []time.Time
		session, done := mcptest.Connect(serverWith(func(string) error {
			at = append(at, time.Now())
			return &jsonrpc.Error{Code: code, Message: "503"}
		}), clientWith(clientretry.Defaults()))
		defer done()
		attempts := func(answer int64) int {
			code, at = answer, nil
			_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read"})
			require.Error(t, err)
			return len(at)
		}
		assert.Equal(t, 1, attempts(-32001), "the tool has not been listed")
		_, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, attempts(jsonrpc.CodeInvalidParams))
		require.Equal(t, 3, attempts(-32001))
		assert.InDelta(t, 1.125, at[1].Sub(at[0]).Seconds(), 0.125)
		assert.InDelta(t, 2.125, at[2].Sub(at[1]).Seconds(), 0.125)
	})
}

func TestStatusesOverHTTP(t *testing.T) {
	for _, c := range []struct {
		tool, retryAfter string
		status           int
		recovers         bool
	}{
		{"read", "", 503, true}, {"read", "0", 429, true}, {"", "", 429, true},
		{"read", "3600", 429, false}, {"read", "", 502, false}, {"write", "", 503, false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			server := serverWith(func(string) error { return nil })
			healthy := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
			var refuse atomic.Bool
			web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !refuse.Swap(false) {
					healthy.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
			}))
			defer web.Close()
			session, err := clientWith(quick).Connect(t.Context(), &mcp.StreamableClientTransport{
				Endpoint: web.URL, HTTPClient: &http.Client{Transport: clientretry.Transport(web.Client().Transport)},
			}, nil)
			require.NoError(t, err)
			defer func() { _ = session.Close() }()

			refuse.Store(c.tool == "")
			_, err = session.ListTools(t.Context(), nil)
			if c.tool != "" {
				refuse.Store(true)
				_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool})
			}
			assert.False(t, refuse.Load())
			assert.Equal(t, c.recovers, err == nil, err)
		})
	}
}
