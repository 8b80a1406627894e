// Package mcptest connects clients to servers in memory, for the tests and examples of the reference.
package mcptest

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// NewServer returns a server with no tools.
func NewServer() *mcp.Server { return mcp.NewServer(&mcp.Implementation{Name: "test"}, nil) }

// NewClient returns a client.
func NewClient(options *mcp.ClientOptions) *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "test"}, options)
}

// Connect joins the two, and panics if it cannot. Calling done closes the session and waits for the server's side.
func Connect(server *mcp.Server, client *mcp.Client) (session *mcp.ClientSession, done func()) {
	near, far := mcp.NewInMemoryTransports()
	served, err := server.Connect(context.Background(), far, nil)
	if err == nil {
		session, err = client.Connect(context.Background(), near, nil)
	}
	if err != nil {
		panic(err)
	}
	return session, func() { _, _ = session.Close(), served.Wait() }
}

// Call calls one tool in a session of its own, and panics on a protocol error.
func Call(server *mcp.Server, tool string, arguments any) *mcp.CallToolResult {
	session, done := Connect(server, NewClient(nil))
	defer done()
	result, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		panic(err)
	}
	return result
}

// Text returns the first text of a result.
func Text(result *mcp.CallToolResult) string { return result.Content[0].(*mcp.TextContent).Text }
