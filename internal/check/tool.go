package check

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

func toolChecks() []Check {
	return []Check{{
		ID: "tool.annotations", Level: Should, reads: healthyRun, perCall: true,
		combines: anyAttempt, OfRequests: true,
		Expects: "A tool that is annotated read-only sends no DELETE, PUT, PATCH or GraphQL mutation. Neither that nor idempotentHint is on a tool that plainly creates something.",
		Injects: "Nothing: the requests of every call are read.",
		Why:     "Clients run a read-only tool without asking the user.",
		Ground:  drawingOn(specification + "server/tools"),
		Fix: Fix{
			Summary:    "Set readOnlyHint to false, or move the write into a tool of its own. If the request changes nothing, give the tool `effect: reads` in conform.yaml.",
			Go:         "Leave ReadOnlyHint out of the tool's mcp.ToolAnnotations.",
			TypeScript: "Set annotations: { readOnlyHint: false } in registerTool.",
			Python:     "Pass annotations=ToolAnnotations(readOnlyHint=False) to the decorator.",
		},
		applies: func(s subject) outcome {
			if !s.ReadOnly && !s.Idempotent {
				return skip("The tool is not annotated read-only or idempotent.")
			}
			return outcome{}
		},
		judge: judgeAnnotations,
	}}
}

func judgeAnnotations(s subject, h trial) outcome {
	for _, e := range h.Where(func(e exchange) bool { return !e.TokenRequest }) {
		route, known := s.Route(e.Route)
		changes := e.Route.IsMutation() || slices.Contains([]string{http.MethodDelete, http.MethodPut, http.MethodPatch}, e.Method)
		if route.Disputed && s.ReadOnly {
			return doubtful("It is annotated read-only, and sent %s, which seems to create something.", e.Route)
		} else if route.Disputed {
			return doubtful("It is annotated idempotent, and sent %s with no idempotency key, which seems to create something each time.", e.Route)
		}
		// Some services hand out a session token to a PUT.
		if !s.ReadOnly || !changes || !known || route.Safety == history.Reads || route.Auxiliary || route.Telemetry || strings.HasSuffix(e.Route.Path, "/token") || touchesOwnWork(h, e) {
			continue
		}
		return broken("It is annotated read-only, and sent %s.", e.Route)
	}
	return pass("None of its requests contradicts its annotations.")
}

// touchesOwnWork reports whether a request is about something that the same call made, such as a cursor, a query job or an upload.
func touchesOwnWork(h trial, e exchange) bool {
	return e.Resource() != "" && slices.ContainsFunc(h.Exchanges, func(made exchange) bool {
		return made.Start < e.Start && made.Method == http.MethodPost && !made.TokenRequest && made.Resource() != "" &&
			(strings.HasPrefix(e.Resource(), made.Resource()) || strings.Contains(made.Reply, "/"+pathOf(e)))
	})
}
