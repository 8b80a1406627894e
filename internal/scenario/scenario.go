// Package scenario holds the built-in scenarios as steps, and says where each applies.
package scenario

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Scenario is a list of steps with the rules for turning it into trials.
type Scenario struct {
	ID string
	// Steps call eachTool, and may aim at aimedRoute. The plan fills in both.
	Steps history.Steps

	aim aim
	// on picks routes, and when picks tools. Nil accepts all. needs says in words what they ask for.
	on    func(*history.Tool, history.RouteUse) bool
	when  func(*history.Tool, *history.Run) bool
	needs string
	// fit adapts the steps to the tool, the route and the settings.
	fit func(*Trial, history.RouteUse, history.Settings)
	// wait is roughly how long the scenario takes in real time.
	wait time.Duration
	// stateful says that it is about what an instance keeps, so that it means little on a used one.
	stateful bool

	// NeedsSuccess says that it can be judged only against a healthy run that succeeded.
	NeedsSuccess bool
	// Variant says that it differs from another scenario only in a status or the form of a header.
	Variant bool
	// OfServer says that it is about the server rather than a tool, and so goes to one tool.
	OfServer     bool
	ThoroughOnly bool
}

type aim int

const (
	// mainRoute is the request that the call is about. It means eachRoute if a must reads the scenario, or with --thorough.
	mainRoute aim = iota
	eachRoute
	allRoutes
	// noRoute suits tools that call no upstream too.
	noRoute
)

// untilTimeout is the wait of a scenario that may take the whole call timeout.
const untilTimeout = time.Hour

// All returns the catalogue, in the order in which results are given.
func All() []Scenario {
	return slices.Concat(
		[]Scenario{healthy}, mutations(), retries(), retryAfters(), faults(), oddReplies(), slowness(), jobs(), sessions(), inputs(), services(),
		aftermath(), []Scenario{readAfterWrite}, lifetime(), production(),
	)
}

var healthy = Scenario{ID: history.HealthyID, Steps: steps{call}, aim: noRoute}

// ByID finds a built-in scenario.
func ByID(id string) (Scenario, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(s Scenario) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Scenario{}, false
}

// Catalogue returns the built-in scenarios as a user could write them: for every tool, and aimed at no route.
func Catalogue() []history.Scenario {
	var all []history.Scenario
	for _, s := range All() {
		all = append(all, history.Scenario{ID: s.ID, Steps: s.AimedAt("")})
	}
	return all
}

// AimedAt returns the steps with a route pattern in place of the route that the plan would choose.
func (s Scenario) AimedAt(pattern string) history.Steps {
	aimed := s.Steps.Clone()
	for _, step := range aimed {
		if step.Inject != nil && step.Inject.Route == aimedRoute {
			step.Inject.Route = pattern
		}
	}
	return aimed
}

// Trial is one scenario on one tool, ready to run.
type Trial struct {
	// ID is the scenario's.
	ID   string
	Tool *history.Tool
	// Route is zero unless the trial is about one route.
	Route history.Route
	Steps history.Steps
	// Stateful and Wait are the scenario's.
	Stateful bool
	Wait     time.Duration

	// aimed says that the fault was moved to one of the requests to a TCP service.
	aimed bool
}

// Key tells the trial from all others of its run.
func (t Trial) Key() string { return history.TrialID(t.Tool.Name, t.ID, t.Route) }

// firstFault is the fault that a fit adapts.
func (t Trial) firstFault() *history.Fault { return &t.Steps[0].Inject.Faults[0] }

// On returns the scenario's trial on one route of a tool, or with the zero route on the whole tool.
func (s Scenario) On(tool *history.Tool, route history.RouteUse, settings history.Settings) Trial {
	trial := Trial{ID: s.ID, Tool: tool, Route: route.ID, Steps: s.AimedAt(route.ID.String()), Stateful: s.stateful, Wait: s.wait}
	if s.fit != nil {
		s.fit(&trial, route, settings)
	}
	trial.aimPastHandshake()
	for i, step := range trial.Steps {
		if step.Call == eachTool {
			trial.Steps[i].Call = tool.Name
		}
	}
	return trial
}
