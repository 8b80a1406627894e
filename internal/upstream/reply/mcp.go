package reply

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// This file answers a bridge: a server whose upstream is itself an MCP server, over Streamable HTTP.

// mcpRevisions are those with that transport and with initialize, the newest first.
var mcpRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26"}

const mcpTools = `{"tools":[
	{"name":"get_record","description":"Reads a record.","annotations":{"readOnlyHint":true},
		"inputSchema":{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}},
	{"name":"create_record","description":"Creates a record.","annotations":{"readOnlyHint":false,"idempotentHint":false},
		"inputSchema":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}]}`

type mcpMessage struct {
	Version string `json:"jsonrpc"`
	ID      json.RawMessage
	Method  string
	Params  struct{ ProtocolVersion string }
}

// asMCP knows a request by its method, or by the header that a client sends after the handshake.
func asMCP(r *mockupstream.Request) (message mcpMessage, is bool) {
	_ = json.Unmarshal(r.Body, &message) // any other body has no method
	named := message.Method == convention.MCPToolCall || convention.ReadsOverMCP(message.Method, string(r.Body))
	return message, message.Version == "2.0" && named || r.Header.Get("Mcp-Protocol-Version") != ""
}

// answerMCP serves a stub's body as the result, so that it carries the request's id. It keeps no session.
func (t *trial) answerMCP(r *mockupstream.Request, message mcpMessage, s *stub) config.Reply {
	switch {
	case r.Method != http.MethodPost:
		return config.Reply{Status: http.StatusMethodNotAllowed, Headers: map[string]string{"Allow": http.MethodPost}}
	case message.ID == nil || message.Method == "":
		return config.Reply{Status: http.StatusAccepted}
	case s != nil:
		reply := t.next(s)
		if reply.Status < http.StatusMultipleChoices {
			reply.Body = inRPCEnvelope(reply.Body, r)
		}
		return reply
	}
	if result, known := t.mcpResult(message); known {
		return config.Reply{Body: inRPCEnvelope(result, r)}
	}
	// To server/discover, this tells a newer client to fall back to initialize.
	return config.Reply{Body: []byte(`{"jsonrpc":"2.0","id":` + string(message.ID) + `,"error":{"code":-32601,"message":"Method not found"}}`)}
}

func (t *trial) mcpResult(message mcpMessage) (result json.RawMessage, known bool) {
	switch message.Method {
	case "initialize":
		revision := mcpRevisions[max(0, slices.Index(mcpRevisions, message.Params.ProtocolVersion))]
		return []byte(`{"protocolVersion":"` + revision + `","capabilities":{"tools":{}},"serverInfo":{"name":"conform-mock","version":"1"}}`), true
	case "ping":
		return []byte("{}"), true
	case "tools/list":
		return []byte(mcpTools), true
	case convention.MCPToolCall:
		// A bridge that knows its upstream calls tools by their real names, so every name is served.
		text := sample.Encode(string(sample.Encode(t.Generic())))
		return []byte(`{"content":[{"type":"text","text":` + string(text) + `}]}`), true
	}
	return nil, false
}
