package history

import (
	"strings"
)

// Writes reports whether a route is one of the tool's real writes. Optional routes and telemetry do not count.
func (t *Tool) Writes(id Route) bool {
	route, known := t.Route(id)
	return known && route.Safety != Reads && !route.Optional && !route.Auxiliary
}

// Resource is the host and path of the request. It is empty for GraphQL and RPC, whose paths name no resource.
func (e Exchange) Resource() string {
	if e.Route.Operation != "" {
		return ""
	}
	resource, _, _ := strings.Cut(e.URL, "?")
	return strings.TrimSuffix(resource, "/")
}
