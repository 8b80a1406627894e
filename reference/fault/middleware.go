package fault

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Middleware is receiving middleware that turns the error of a handler added with [mcp.AddTool], or its panic,
// into the result of an [Error]. If onFault is not nil, it is told of each.
func Middleware(onFault func(ctx context.Context, tool string, e *Error)) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
			call, ok := req.(*mcp.CallToolRequest)
			if !ok {
				return next(ctx, method, req)
			}
			fail := func(e *Error) {
				if onFault != nil {
					onFault(ctx, call.Params.Name, e)
				}
				result, err = e.Result(), nil
			}
			defer func() {
				if value := recover(); value != nil {
					fail(From(fmt.Errorf("panic: %v", value)))
				}
			}()
			result, err = next(ctx, method, req)
			if r, ok := result.(*mcp.CallToolResult); ok && r != nil && r.GetError() != nil {
				fail(fromTool(r.GetError()))
			}
			return result, err
		}
	}
}

func fromTool(err error) *Error {
	// The SDK gives its own schema errors no type, only this prefix.
	if problem, ok := strings.CutPrefix(err.Error(), `validating "arguments": `); ok {
		return &Error{
			Code: InvalidArguments, Cause: err,
			Message: fmt.Sprintf("The arguments do not fit the tool's schema: %.*s.", maxDetail, problem),
			Advice:  "Fix them and call again.",
		}
	}
	return From(err)
}
