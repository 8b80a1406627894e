package scenario

import (
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// This file has the trials with which discovery and the pool find out how a server behaves.

func (s Scenario) at(tool *history.Tool, route history.Route) Trial {
	return s.On(tool, history.RouteUse{ID: route}, history.Settings{})
}

func probe(tool *history.Tool, route history.Route, all ...step) Trial {
	return Scenario{ID: history.ProbeID, Steps: all}.at(tool, route)
}

// Healthy is one call with no fault.
func Healthy(tool *history.Tool) Trial { return healthy.at(tool, history.Route{}) }

// MissingFile shows whether a tool reads the file that an argument names. No file is made for a name without an extension.
func MissingFile(tool *history.Tool, argument string) Trial {
	return probe(tool, history.Route{}, step{Call: eachTool, Arguments: withText(tool, argument, "${scratch}/missing-file")})
}

// Hold delays the first reply on each of the routes, or every reply. A call that ends meanwhile did not need them.
func Hold(tool *history.Tool, routes []history.Route, delay time.Duration, every bool) Trial {
	var all steps
	for _, route := range routes {
		held := history.Injection{Route: route.String(), Faults: []fault{{Delay: history.Duration(delay)}}, Forever: every}
		all = append(all, step{Inject: &held})
	}
	return probe(tool, history.Route{}, append(all, call)...)
}

// Without shows how a call goes when one route never works. The 503 shows whether it is retried, and the 404 ends that.
func Without(tool *history.Tool, route history.Route) Trial {
	if route.IsTCP() {
		return probe(tool, route, forever(fault{Break: history.Reset}), call)
	}
	return probe(tool, route, forever(fault{Status: 503}, fault{Status: 404}), call)
}

// ResetEverywhere shows what a call says when it gets no reply at all.
func ResetEverywhere(tool *history.Tool) Trial { return resetEverywhere.at(tool, history.Route{}) }

// StatusOnce shows whether the server retries a route after a status, and how long it waits first.
func StatusOnce(tool *history.Tool, route history.Route, status int) Trial {
	return statusOnce(status).at(tool, route)
}
