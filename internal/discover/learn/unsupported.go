package learn

import (
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

var (
	// guardsAddresses is how a server says that a host resolved to an address which it will not call.
	guardsAddresses = regexp.MustCompile(`(?i)\bSSRF\b|` +
		`\b(loopback|private|internal|reserved|non-public) (IP|address|network|range|host)|` +
		`resolve[ds]? to.{0,40}(127\.0\.0\.|::1\b|loopback|private)|` +
		`(127\.0\.0\.\d+|::1\b).{0,40}(not allowed|blocked|forbidden)`)
	// gRPCFailure is how the gRPC libraries of JavaScript, Go, Python and Java report a call that got no connection.
	gRPCFailure = regexp.MustCompile(`\b14 UNAVAILABLE\b|rpc error: code = Unavailable|StatusCode\.UNAVAILABLE|io\.grpc\.`)
)

// Unsupported says in one line why no arguments or replies can help a call that did not succeed, and what can. It
// returns "" for any other call.
func Unsupported(h *history.History) string {
	own := h.Where(func(history.Exchange) bool { return true })
	if reason := unsupportedIn(h, own); reason != "" || len(own) > 0 {
		return reason
	}
	return unsupportedIn(h, h.Exchanges) // it may need a connection that the server opened at start-up
}

func unsupportedIn(h *history.History, exchanges []history.Exchange) string {
	said := h.Problem
	if result := h.Result(); result != nil {
		said = result.Text
	}
	usesGRPC := len(exchanges) == 0 && gRPCFailure.MatchString(said)
	for _, e := range exchanges {
		usesGRPC = usesGRPC || e.Route.Operation == reply.GRPC
		switch {
		case e.Route.Operation == reply.WebSocket:
			return "it opens a WebSocket to " + e.Route.Host + ", which the mock does not speak. " +
				"Switch the server to plain HTTP if it has a setting for that, or skip the tool in conform.yaml"
		case e.Stream && e.Reads() && strings.HasSuffix(e.Route.Path, "/sse"):
			return "it calls an MCP server at " + e.Route.Host + " by the old HTTP+SSE transport, " +
				"which the mock does not speak. " +
				"Give it that server's Streamable HTTP URL, which usually ends in /mcp"
		}
	}
	switch {
	case usesGRPC:
		return "it uses gRPC, which the mock does not speak. " +
			"Switch its client to REST if it has a setting for that, or skip the tool in conform.yaml"
	case len(exchanges) == 0 && guardsAddresses.MatchString(said):
		return "it refuses hosts that resolve to loopback, as all do in the sandbox. " +
			"Allow private addresses for the test if the server has a setting for that, or skip the tool in conform.yaml"
	}
	return ""
}
