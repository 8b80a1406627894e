package reply

import (
	"strings"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// These stand as the operation in the route of a request whose protocol the mock does not speak.
const (
	WebSocket = "websocket"
	GRPC      = "grpc"
)

// RouteOf is [mockupstream.RouteOf], but tells apart the GraphQL operations that share a root field. It adds a name
// that is not just the field's, as in "query:issue/IssueLabels". It also names the protocols that the mock does not
// speak.
func RouteOf(r *mockupstream.Request) string {
	text := mockupstream.RouteOf(r)
	route := history.ParseRoute(text)
	mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), "+")
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		route.Operation = WebSocket
	case mediaType == "application/grpc":
		route.Operation = GRPC
	case route.IsGraphQL():
		operation := convention.ParseGraphQL(r.Field("query")).ForName(r.Field("operationName"))
		_, fields, _ := strings.Cut(route.Operation, ":")
		if operation != nil && operation.Name != "" && !strings.EqualFold(operation.Name, fields) {
			route.Operation += "/" + operation.Name
		}
	default:
		return text
	}
	return route.String()
}
