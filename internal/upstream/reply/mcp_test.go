package reply_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

func connectAsBridge(t *testing.T, stubs ...config.Stub) *mcp.ClientSession {
	t.Helper()
	cfg := config.Default()
	cfg.Upstream.Stubs = stubs
	plan, err := reply.New(cfg)
	require.NoError(t, err)
	mock, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{Healthy: plan.Responder(reply.Options{})}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = mock.Close() })
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bridge"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: mock.URL() + "/mcp"}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestAnMCPClientFindsAReadingAndAWritingTool(t *testing.T) {
	session := connectAsBridge(t)
	listed, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	readOnly := map[string]bool{}
	for _, tool := range listed.Tools {
		readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
	}
	assert.Equal(t, map[string]bool{"get_record": true, "create_record": false}, readOnly)

	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "a_tool_of_the_real_upstream"})
	require.NoError(t, err)
	assert.False(t, result.IsError)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"id"`)
	assert.NoError(t, session.Ping(t.Context(), nil))
}

func TestAStubGivesTheResultOfAnMCPRequest(t *testing.T) {
	session := connectAsBridge(t, config.Stub{
		Route: "POST /mcp tools/call", Replies: []config.Reply{{Body: []byte(`{"content":[{"type":"text","text":"stubbed"}]}`)}},
	})
	for range 2 {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_record"})
		require.NoError(t, err)
		assert.Equal(t, "stubbed", result.Content[0].(*mcp.TextContent).Text)
	}
}
