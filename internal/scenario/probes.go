package scenario

import (
	"fmt"
	"hash/crc32"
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
// Each tool gets a name of its own, since another may write the file that it is given.
func MissingFile(tool *history.Tool, argument string) Trial {
	name := fmt.Sprintf("${scratch}/missing-file-%08x", crc32.ChecksumIEEE([]byte(tool.Name)))
	return probe(tool, history.Route{}, step{Call: eachTool, Arguments: withText(tool, argument, name)})
}

// Hold delays every reply on the routes. A call that ends meanwhile did not need them.
func Hold(tool *history.Tool, routes []history.Route, delay time.Duration) Trial {
	var all steps
	for _, route := range routes {
		held := history.Injection{Route: route.String(), Faults: []fault{{Delay: history.Duration(delay)}}, Forever: true}
		all = append(all, step{Inject: &held})
	}
	if len(routes) > 1 {
		return probe(tool, history.Route{}, append(all, call)...)
	}
	return probe(tool, routes[0], append(all, call)...)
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

// Transients show whether the server retries a route, and how long it waits first.
func Transients(tool *history.Tool, route history.Route) []Trial {
	return []Trial{statusOnce(429).at(tool, route), statusOnce(503).at(tool, route), resetOnce.at(tool, route)}
}

// FailOnce gives a route one fault after which the server is known to retry.
func FailOnce(tool *history.Tool, route history.RouteUse) Trial {
	if route.RetriedStatus == 0 {
		return probe(tool, route.ID, resetOnce.Steps...)
	}
	return probe(tool, route.ID, statusOnce(route.RetriedStatus).Steps...)
}

// Repeat makes the healthy call again, one or more times in a row.
func Repeat(tool *history.Tool, times int) Trial {
	return probe(tool, history.Route{}, step{Call: eachTool, Times: times})
}
