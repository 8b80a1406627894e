package history

import "slices"

// TCP is the Method of a route to a service whose protocol conform does not parse.
const TCP = "TCP"

// ServiceRoute is the one route of a TCP service.
func ServiceRoute(name string) Route { return Route{Method: TCP, Host: name} }

// IsTCP reports whether the route is that of a TCP service.
func (r Route) IsTCP() bool { return r.Method == TCP }

// NeedsHTTP reports whether the fault works only on HTTP, and not on a plain TCP connection.
func (f Fault) NeedsHTTP() bool {
	return f.Status != 0 || !slices.Contains([]Break{"", Reset, Silence, Cut, Stall, Split}, f.Break)
}

// UsesService reports whether the healthy run called a real service, whose state no trial can undo.
func (t *Tool) UsesService() bool {
	return t.Healthy != nil && len(t.Healthy.Where(func(e Exchange) bool { return e.Service != "" })) > 0
}

// OnlyTCP reports whether the tool has routes, and none over HTTP.
func (t *Tool) OnlyTCP() bool {
	return len(t.Routes) > 0 && !slices.ContainsFunc(t.Routes, func(r RouteUse) bool { return !r.ID.IsTCP() })
}

// MainRequest tells the request that does a call's work from the handshake before it, and returns its position among
// the healthy run's requests to a TCP service. It is the first that holds an argument, or else the last that was
// answered before the result.
func (t *Tool) MainRequest(route Route) (position int) {
	result := t.Healthy.Result()
	for i, e := range t.Healthy.On(route) {
		if e.HoldsArgument {
			return i
		}
		if e.Replied > 0 && (result == nil || e.Replied < result.At) {
			position = i
		}
	}
	return position
}

// CountedEffects is how many effects the services counted for the healthy call. It is zero if none counts.
func (t *Tool) CountedEffects() int {
	if t.Healthy == nil || t.Healthy.Subject().Effects == nil {
		return 0
	}
	return *t.Healthy.Subject().Effects
}
