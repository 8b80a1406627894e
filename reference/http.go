package reference

import (
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	firstStatelessRevision = "2026-07-28"
	idleSessionTimeout     = 30 * time.Minute
)

// Handler serves Streamable HTTP to clients of every revision, such that each can cancel a call. It authenticates
// nobody, and process_file reads the server's disk: keep it on loopback, or behind package bearer.
func Handler(server *mcp.Server) http.Handler {
	serve := func(*http.Request) *mcp.Server { return server }
	// A newer client cancels by closing its request. An older one sends a notification, which needs a session to
	// find the call. One handler of the SDK does only one of the two.
	stateless := mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})
	sessions := mcp.NewStreamableHTTPHandler(serve, &mcp.StreamableHTTPOptions{SessionTimeout: idleSessionTimeout})
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The check lets any GET through as harmless, but here a GET opens a stream of the session's messages.
		asPost := *r
		asPost.Method = http.MethodPost
		switch err := origins.Check(&asPost); {
		case err != nil:
			http.Error(w, err.Error(), http.StatusForbidden)
		case r.Header.Get("Mcp-Protocol-Version") >= firstStatelessRevision:
			stateless.ServeHTTP(responseWriter{w}, r)
		default:
			sessions.ServeHTTP(responseWriter{w}, r)
		}
	})
}
