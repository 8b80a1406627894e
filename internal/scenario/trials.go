package scenario

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// This file says where a scenario applies. It goes by the config, the protocol and measurements, and never by a name,
// so that renaming something cannot remove a trial. Which of those places are tried is for the plan to say.

// Place is a route of a tool, or with the zero route the whole tool.
type Place struct {
	Route history.RouteUse
	// Lacks is what the scenario needs and does not find there. It is empty if the scenario applies.
	Lacks string
}

// Places returns every place of a tool, whether or not the scenario applies there.
func (s Scenario) Places(tool *history.Tool, run *history.Run) []Place {
	const needsHTTP = "an upstream that speaks HTTP"
	whole := func(lacks string) []Place { return []Place{{Lacks: lacks}} }
	switch {
	case s.when != nil && !s.when(tool, run):
		return whole(s.needs)
	case tool.OnlyTCP() && s.needsHTTP():
		return whole(needsHTTP)
	case s.aim == noRoute:
		return whole("")
	case len(tool.Routes) == 0:
		return whole("an upstream")
	}

	var places []Place
	for _, route := range tool.Routes {
		place := Place{Route: route}
		if route.ID.IsTCP() && s.needsHTTP() {
			place.Lacks = needsHTTP
		} else if s.on != nil && !s.on(tool, route) {
			place.Lacks = s.needs
		}
		places = append(places, place)
	}
	if s.aim != allRoutes {
		return places
	}
	if slices.ContainsFunc(places, func(p Place) bool { return p.Lacks == "" }) {
		return whole("")
	}
	return whole(places[0].Lacks)
}

// ForEachRoute reports whether the scenario is worth a trial on every route, even if only a should reads it.
func (s Scenario) ForEachRoute() bool { return s.aim != mainRoute }

// Waits reports whether the scenario takes a second or more in real time, on any server.
func (s Scenario) Waits() bool {
	return s.wait > 0 || s.Steps.Any(func(step step) bool { return step.Sleep >= seconds(1) })
}

// MayTimeOut reports whether the trial may take the whole call timeout on any server.
func (t Trial) MayTimeOut() bool { return t.Wait == untilTimeout }

// mayWrite reports whether nothing but a name or an annotation says that a route only reads.
func mayWrite(_ *history.Tool, route history.RouteUse) bool {
	if route.SafetySource.IsGuess() {
		return !route.ID.Reads()
	}
	return route.Safety != history.Reads
}

// mayRead is the same for a route that may change nothing, as a POST that searches.
func mayRead(_ *history.Tool, route history.RouteUse) bool {
	if route.SafetySource.IsGuess() {
		return !route.ID.Changes()
	}
	return route.Safety == history.Reads
}

// writes holds of a write that the call depends on.
func writes(tool *history.Tool, route history.RouteUse) bool {
	return mayWrite(tool, route) && !route.Optional && !route.Auxiliary
}

func anyRoute(tool *history.Tool, is func(*history.Tool, history.RouteUse) bool) bool {
	return slices.ContainsFunc(tool.Routes, func(route history.RouteUse) bool { return is(tool, route) })
}
