package builtin

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/settings"
)

func TestAnUnknownVariantIsRefused(t *testing.T) {
	_, err := Config("perfect", false)
	assert.ErrorContains(t, err, `no variant named "perfect"`)
}

func TestTheConfigDeclaresTheTTLsOfTheSettings(t *testing.T) {
	c, err := Config("reference", false)
	require.NoError(t, err)
	s, err := settings.Parse(shortSettings)
	require.NoError(t, err)
	assert.Equal(t, s.Cache.TTL, c.Tools["get_account"].CacheTTL)
	for tool, ttl := range s.Cache.ToolTTL {
		assert.Equal(t, ttl, c.Tools[tool].CacheTTL, tool)
	}
	assert.Less(t, s.Retry.Budget+s.FallbackTimeout+time.Second, c.CallTimeout)
}

func TestThisBinaryServesTheReferenceAndObeysTheProxy(t *testing.T) {
	needs.Processes(t)
	proxy, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{
		Healthy: func(r *mockupstream.Request) mockupstream.Reply { return mockupstream.JSON(200, `{"id":"`+r.Host+`"}`) },
	}})
	require.NoError(t, err)
	defer func() { _ = proxy.Close() }()
	c, err := Config("reference", false)
	require.NoError(t, err)

	command := exec.Command(c.Server.Command[0])
	// Go never proxies "localhost", but does proxy it in capitals. Should that break, the request still stays on loopback.
	fill := strings.NewReplacer("${upstream.url}", "http://LOCALHOST:1", "${upstream.dns}", "127.0.0.1:1")
	command.Env = []string{"HTTP_PROXY=" + proxy.URL()}
	for name, value := range c.Server.Env {
		command.Env = append(command.Env, name+"="+fill.Replace(value))
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil)
	require.NoError(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_account"})
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, `"LOCALHOST"`)
	assert.NoError(t, session.Close(), "it exits with 0 when its input ends")
}
