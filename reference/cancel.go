package reference

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A cancelled request must get no response, but the SDK always writes one. So markCancelled gives that response this
// error code, and the transports drop any message that has it.
const codeCancelled = -32800

func markCancelled(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		if _, isCall := req.(*mcp.CallToolRequest); isCall && errors.Is(ctx.Err(), context.Canceled) {
			return nil, &jsonrpc.Error{Code: codeCancelled, Message: "the request was cancelled"}
		}
		return result, err
	}
}

// Stdio is [mcp.StdioTransport] for the server of [New], except that it does not answer a call that was cancelled.
func Stdio() mcp.Transport { return &mcp.IOTransport{Reader: os.Stdin, Writer: stdout{}} }

type stdout struct{}

func (stdout) Write(line []byte) (int, error) { return writeUnlessCancelled(os.Stdout, line) }
func (stdout) Close() error                   { return nil }

type responseWriter struct{ http.ResponseWriter }

func (w responseWriter) Write(event []byte) (int, error) {
	return writeUnlessCancelled(w.ResponseWriter, event)
}

// Unwrap lets the SDK flush.
func (w responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// writeUnlessCancelled takes a line or a server-sent event, each of which the SDK writes in one piece.
func writeUnlessCancelled(w io.Writer, data []byte) (int, error) {
	if start := bytes.IndexByte(data, '{'); start >= 0 && bytes.Contains(data, []byte(strconv.Itoa(codeCancelled))) {
		var response struct{ Error jsonrpc.Error }
		if json.Unmarshal(data[start:], &response) == nil && response.Error.Code == codeCancelled {
			return len(data), nil
		}
	}
	return w.Write(data)
}
