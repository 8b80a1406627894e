package history

import (
	"slices"
	"strings"
)

// Writes reports whether a route is one of the tool's real writes. Optional routes and telemetry do not count.
func (t *Tool) Writes(id Route) bool {
	route, known := t.Route(id)
	return known && route.Safety != Reads && !route.Optional && !route.Auxiliary
}

// WritesAfter reports whether the healthy run went on from a route to a write on another.
func (t *Tool) WritesAfter(id Route) bool {
	i := slices.IndexFunc(t.Routes, func(r RouteUse) bool { return r.ID == id })
	return i >= 0 && slices.ContainsFunc(t.Routes[i+1:], func(r RouteUse) bool { return t.Writes(r.ID) })
}

// Resource is the host and path of the request. It is empty for GraphQL and RPC, whose paths name no resource.
func (e Exchange) Resource() string {
	if e.Route.Operation != "" {
		return ""
	}
	resource, _, _ := strings.Cut(e.URL, "?")
	return strings.TrimSuffix(resource, "/")
}
