package convention

import (
	"slices"
	"strings"
)

// MCPToolCall is the one request of an MCP client that may have an effect.
const MCPToolCall = "tools/call"

// mcpReads are the methods that change nothing and that only MCP uses. They are from the schema of revision 2025-11-25,
// plus server/discover.
var mcpReads = strings.Fields(`server/discover tools/list resources/list resources/templates/list resources/read
	prompts/list prompts/get logging/setLevel completion/complete notifications/initialized notifications/cancelled`)

// ReadsOverMCP reports whether a JSON-RPC request with this method and body is one of MCP's that changes nothing.
func ReadsOverMCP(method, body string) bool {
	return slices.Contains(mcpReads, method) || method == "initialize" && strings.Contains(body, `"protocolVersion"`)
}
