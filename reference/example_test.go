package reference_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/mcptest"
	"github.com/mcpconform/conform/reference/progress"
	"github.com/mcpconform/conform/reference/retry"
)

type Stock struct {
	Items int `json:"items"`
}

// A tool in a server of your own, with retries, faults and progress.
func Example() {
	api, _ := mockupstream.Start(mockupstream.Options{})
	defer func() { _ = api.Close() }()
	api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: http.StatusServiceUnavailable}, {Status: http.StatusUnauthorized}}})
	server, apiURL := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil), api.URL()

	client := &retry.Client{Settings: retry.Defaults()}
	server.AddReceivingMiddleware(fault.Middleware(nil), progress.Middleware(progress.Defaults(), nil))
	mcp.AddTool(server, &mcp.Tool{Name: "get_stock", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (_ *mcp.CallToolResult, stock Stock, err error) {
			req, err := http.NewRequestWithContext(ctx, http.MethodGet, apiURL+"/stock", nil)
			if err == nil {
				err = client.JSON(req, &stock)
			}
			return nil, stock, err
		})

	fmt.Println(mcptest.Call(server, "get_stock", nil).Meta["faultCode"], "after", len(api.Exchanges()), "requests")
	fmt.Println(mcptest.Text(mcptest.Call(server, "get_stock", nil)))
	// Output:
	// AUTH_FAILURE after 2 requests
	// {"items":0}
}
