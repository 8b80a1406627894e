package engine_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// runningServer is a server that conform did not start. Its tools try the upstream twice, and count their calls.
type runningServer struct {
	config        *config.Config
	reads, writes atomic.Int32
}

func startRunningServer(t *testing.T, upstream string) *runningServer {
	s := &runningServer{config: config.Default()}
	server := mcp.NewServer(&mcp.Implementation{Name: "running"}, nil)
	add := func(tool *mcp.Tool, method string, calls *atomic.Int32) {
		mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			calls.Add(1)
			for range 2 {
				request, err := http.NewRequestWithContext(ctx, method, "http://"+upstream+"/orders", nil)
				if err != nil {
					return nil, nil, err
				}
				request.Close = true
				if response, err := http.DefaultClient.Do(request); err == nil {
					return &mcp.CallToolResult{}, nil, response.Body.Close()
				}
			}
			return nil, nil, errors.New("no connection")
		})
	}
	add(&mcp.Tool{Name: "orders", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, http.MethodGet, &s.reads)
	add(&mcp.Tool{Name: "place_order"}, http.MethodPost, &s.writes)
	endpoint := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(endpoint.Close)
	s.config.Server.URL = endpoint.URL
	return s
}

func TestARunningServerIsTestedThroughAFixedAddress(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	server := startRunningServer(t, free.Addr().String())
	server.config.Upstream.Listen = free.Addr().String()

	run, err := engine.Run(t.Context(), engine.Options{
		Config: server.config, AllowWrites: []string{"place_order"},
		Filter: history.Filter{Only: []string{"mutation.once", "server.responsive"}, Scenarios: []string{"held-call", "502-after-commit", "reset-after-commit"}},
	})
	require.NoError(t, err)
	verdicts := map[string]check.Verdict{}
	for _, result := range check.Judge(run) {
		if result.Tool == "place_order" {
			verdicts[result.Scenario] = result.Verdict
		}
	}
	assert.Equal(t, map[string]check.Verdict{"held-call": check.Pass, "502-after-commit": check.Pass, "reset-after-commit": check.Fail}, verdicts)
}

func TestAHostedServerGetsOnlyTheCallsThatWereNamed(t *testing.T) {
	vendor := httptest.NewServer(http.NotFoundHandler())
	defer vendor.Close()
	for _, tc := range []struct {
		tools, allowed []string
		reads, writes  int32
	}{
		{nil, nil, 0, 0},
		{[]string{"*"}, []string{"place_order"}, 0, 0},
		{[]string{"orders", "place_order"}, nil, 1, 0},
		{[]string{"place_order"}, []string{"place_order"}, 0, 1},
	} {
		server := startRunningServer(t, vendor.Listener.Addr().String())
		run, err := engine.Run(t.Context(), engine.Options{Config: server.config, AllowWrites: tc.allowed, Filter: history.Filter{Tools: tc.tools}})
		require.NoError(t, err)
		assert.Equal(t, []int32{tc.reads, tc.writes}, []int32{server.reads.Load(), server.writes.Load()}, "%+v", tc)
		require.NotEmpty(t, run.Errors)
		assert.Contains(t, run.Errors[0], "upstream is out of reach")
	}
}
