package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// LastWithInitialize is the newest revision that starts with initialize rather than server/discover.
const LastWithInitialize = "2025-11-25"

// Limits on a server's list of tools.
const (
	maxTools = 2000
	maxPages = 250
)

// Transport is a way to a server.
type Transport func(*wire) mcp.Transport

// Session is an open MCP session.
type Session struct {
	// Name and Version are the server's own; Protocol is the revision agreed on.
	Name, Version, Protocol string

	sdk *mcp.ClientSession
}

// Connect opens a session, asking for the given revision, or for the newest if that is empty.
func Connect(ctx context.Context, tap *Tap, transport Transport, revision string) (*Session, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "conform", Version: "1"}, &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	w := &wire{tap: tap, requests: map[string]*Request{}}
	sdk, err := client.Connect(ctx, transport(w), &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		return nil, err
	}
	agreed := sdk.InitializeResult()
	s := &Session{sdk: sdk, Protocol: agreed.ProtocolVersion}
	if info := agreed.ServerInfo; info != nil {
		s.Name, s.Version = tap.secrets.Keep(info.Name, keptOfFrame), tap.secrets.Keep(info.Version, keptOfFrame)
	}
	return s, nil
}

// Close ends the session. Its requests must have been released.
func (s *Session) Close() { _ = s.sdk.Close() } // the server may be gone already

// Call starts a tools/call. The token is the JSON text of a progress token, or empty for none.
func (s *Session) Call(ctx context.Context, tool string, arguments json.RawMessage, token string) *Request {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	if token != "" {
		params.Meta = mcp.Meta{"progressToken": json.RawMessage(token)}
	}
	return start(ctx, func(ctx context.Context) { _, _ = s.sdk.CallTool(ctx, params) })
}

// List starts a tools/list, which is the one request that every server of every revision answers.
func (s *Session) List(ctx context.Context, cursor string) *Request {
	return start(ctx, func(ctx context.Context) { _, _ = s.sdk.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor}) })
}

// start ignores what the SDK makes of the response: the wire has the original.
func start(ctx context.Context, send func(context.Context)) *Request {
	returned := make(chan struct{})
	request := &Request{Returned: returned}
	ctx, request.Cancel = context.WithCancel(context.WithValue(ctx, requestKey{}, request))
	go func() {
		defer close(returned)
		send(ctx)
	}()
	return request
}

// Tool is an entry of tools/list. Its schemas may be empty or invalid.
type Tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
	Annotations  struct {
		ReadOnly    *bool `json:"readOnlyHint"`
		Destructive *bool `json:"destructiveHint"`
		Idempotent  bool  `json:"idempotentHint"`
	} `json:"annotations"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

// ReadOnly reports whether the tool is annotated so.
func (t Tool) ReadOnly() bool { return t.Annotations.ReadOnly != nil && *t.Annotations.ReadOnly }

// Tools lists every page of tools.
func (s *Session) Tools(ctx context.Context) ([]Tool, error) {
	var tools []Tool
	cursor, size := "", 0
	for range maxPages {
		raw, err := s.listPage(ctx, cursor)
		if err != nil {
			return nil, err
		}
		var page struct {
			Tools      []Tool `json:"tools"`
			NextCursor string `json:"nextCursor"`
		}
		_ = json.Unmarshal(raw, &page) // a field of the wrong type is left out, and the rest is kept
		tools, cursor, size = append(tools, page.Tools...), page.NextCursor, size+len(raw)
		if len(tools) > maxTools || size > 2*MaxFrameBytes {
			break
		}
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("tools/list goes past the limit of %d tools, %d pages or %d MiB", maxTools, maxPages, 2*MaxFrameBytes>>20)
}

func (s *Session) listPage(ctx context.Context, cursor string) (json.RawMessage, error) {
	request := s.List(ctx, cursor)
	defer request.Release()
	<-request.Returned
	switch result := request.Result(time.Time{}); {
	case result == nil:
		return nil, errors.New("tools/list got no response")
	case result.RPCError:
		return nil, fmt.Errorf("tools/list failed: %.500s", result.Text)
	}
	return request.listing, nil
}
