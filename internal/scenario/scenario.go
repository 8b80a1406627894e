// Package scenario holds the catalogue of scenarios, and plans which of them go to which tool.
package scenario

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

// Scenario is a fault script plus what the client does.
type Scenario struct {
	ID   string
	Kind history.Kind

	// Script has no routes until a trial aims it.
	Script  mockupstream.Script
	Toxics  []toxics.Toxic
	Refuse  bool
	Replies history.Replies

	Client Client
	// Token is the JSON text of the progress token, NoToken, or empty for a unique string.
	Token string
	// Path replaces the tool's local-file argument; %s stands for the name of the file.
	Path string
	// Linger is how long to record after the result, if longer than usual.
	Linger time.Duration
	// Fresh asks for an instance that has served no call.
	Fresh bool

	aim aim
	// on picks routes, and when picks tools. Nil accepts all.
	on   func(*history.Tool, history.RouteUse) bool
	when func(*history.Tool, *history.Run) bool
	// fit adapts the script to the tool, the route and the settings.
	fit func(*Trial, history.RouteUse, history.Settings)
	// wait is roughly how long the scenario must take. One that waits goes to a sample of the tools.
	wait         time.Duration
	thoroughOnly bool
}

// NoToken sends a call without a progress token.
const NoToken = "none"

// Client is what the client does in a trial.
type Client int

// What the client can do.
const (
	CallOnce Client = iota
	// CallAfterWarmup leaves a connection open by a healthy call first.
	CallAfterWarmup
	CallTwice
	CallWithOtherArguments
	CallAgainHealed
	CallAcrossTTL
	// CallAfterExpiry calls again once the first signed URL has expired.
	CallAfterExpiry
	CallAsTwoUsers
	CallInParallel
	CallWithShellText
	// ListWhileHeld sends tools/list once the fault holds the call.
	ListWhileHeld
	CancelAtFault
	CancelAtSecondPoll
)

type aim int

const (
	// mainRoute is the last route that may mutate, or else the first. With --thorough it means eachRoute.
	mainRoute aim = iota
	eachRoute
	allRoutes
	// noRoute suits tools that call no upstream too.
	noRoute
)

// Trial is one scenario on one tool.
type Trial struct {
	Scenario
	Tool *history.Tool
	// Route is empty unless the trial is aimed at one route.
	Route history.Route
}

// Healthy is the scenario with no fault.
var Healthy = Scenario{ID: "healthy", Kind: history.Healthy, aim: noRoute}

// MissingFile shows whether a tool reads its local-file argument. No file is made for a name without an extension.
var MissingFile = Scenario{ID: "missing-file", Kind: history.AmbiguousPath, Path: "${scratch}/missing-%s-file"}

// ByID finds a scenario.
func ByID(id string) (Scenario, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(s Scenario) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Scenario{}, false
}

// FailsRequests reports whether the scenario gives the server cause to retry.
func (s Scenario) FailsRequests() bool {
	return s.Refuse || slices.ContainsFunc(s.Script.Faults, func(f fault) bool { return f.Status != 0 || f.Break != "" })
}

// ScriptWith returns the script with the vendor's body, if there is one, on its error statuses.
func (s Scenario) ScriptWith(errorBody []byte) mockupstream.Script {
	script := s.Script
	script.Faults = slices.Clone(script.Faults)
	for i, f := range script.Faults {
		if f.Status >= http.StatusBadRequest && f.Body == nil {
			script.Faults[i].Body = errorBody
		}
	}
	return script
}

// Aimed returns a trial of a fixed scenario on one route.
func Aimed(s Scenario, tool *history.Tool, route history.Route) Trial {
	s.Script.Routes, s.Script.Faults = []string{route.String()}, slices.Clone(s.Script.Faults)
	return Trial{Scenario: s, Tool: tool, Route: route}
}

// Hold delays the first reply on one route, or every reply on several. A call that ends meanwhile did not need them.
func Hold(tool *history.Tool, held []history.Route, delay time.Duration) Trial {
	var routes []string
	for _, route := range held {
		routes = append(routes, route.String())
	}
	script := mockupstream.Script{Routes: routes, Faults: []fault{{Delay: delay}}, Forever: len(routes) > 1}
	return Trial{Scenario: Scenario{ID: "hold", Kind: history.SlowReply, Script: script}, Tool: tool}
}

// BackoffProbes show whether the server retries a route, and after how long.
func BackoffProbes(tool *history.Tool, route history.Route) []Trial {
	return []Trial{Aimed(statusOnce(429), tool, route), Aimed(statusOnce(503), tool, route)}
}

// RetryProbe shows whether an instance still retries a route as it did when its backoff was measured.
func RetryProbe(tool *history.Tool, route history.RouteUse) Trial {
	return Aimed(statusOnce(route.RetriedStatus), tool, route.ID)
}
