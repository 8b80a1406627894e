package fault

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// LimitSize is receiving middleware that replaces a result whose text is longer than maxBytes. A client would cut it
// without saying so, or refuse it. Cutting it here would break its output schema.
func LimitSize(maxBytes int) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			called, _ := result.(*mcp.CallToolResult)
			if called == nil {
				return result, err
			}
			size := 0
			for _, content := range called.Content {
				if text, ok := content.(*mcp.TextContent); ok {
					size += len(text.Text)
				}
			}
			if size <= maxBytes {
				return result, err
			}
			return (&Error{
				Code:    PayloadTooLarge,
				Message: fmt.Sprintf("The call was carried out, but its result of %d bytes is too large to return.", size),
				Advice:  "Ask for less data. Do not repeat a write.",
			}).Result(), nil
		}
	}
}
