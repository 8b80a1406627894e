// Package plan decides which trials run, and which of them again. Its functions are pure: they go by the record of the
// run so far, and never by how fast the machine is.
package plan

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// Table has a cell for each tool, scenario and route. A cell is a trial, or an omission with its reason.
type Table struct {
	// Trials are in the order in which results are given: by tool, scenario and route.
	Trials  []Trial
	Omitted map[string][]history.Omission
}

// Trial is a cell that is to be tried.
type Trial struct {
	scenario.Trial
	Rank Rank
}

// Rank says what is tried first, so that an interrupted run has what matters most.
type Rank int

// The ranks. A core trial is one that a must reads, and that is no variant of another.
const (
	Core Rank = iota
	Must
	Should
)

// selected is a built-in scenario with what the run's checks ask of it.
type selected struct {
	scenario.Scenario
	rank Rank
	// judgesRequests says that a check reads it for the requests alone, so that it is of use on a side route.
	judgesRequests bool
	// foreign says that it asks for a wait in a way that the API does not.
	foreign bool
}

// selection returns the scenarios that the run is about, the healthy one aside.
func selection(settings history.Settings) (all []selected) {
	checks := check.Selected(settings)
	readsAll := slices.ContainsFunc(checks, func(c check.Check) bool { return c.ReadsAll })
	for _, s := range scenario.All() {
		one, read := selected{Scenario: s, rank: Should, foreign: isForeign(s.Steps, settings)}, readsAll
		for _, c := range checks {
			if !c.Needs(s.Steps) {
				continue
			}
			read, one.judgesRequests = true, one.judgesRequests || c.OfRequests
			if c.CanFail(settings) {
				one.rank = Core
			}
		}
		if one.rank == Core && s.Variant {
			one.rank = Must
		}
		if read && s.ID != history.HealthyID && settings.Filter.Scenario(s.ID) {
			all = append(all, one)
		}
	}
	return all
}

func isForeign(steps history.Steps, settings history.Settings) bool {
	// A cancelled call is asked to wait only to give the cancellation time.
	return !steps.Any(func(step history.Step) bool { return step.Cancel }) &&
		slices.ContainsFunc(steps.Faults(), func(f history.Fault) bool { return !settings.Limiting.Sends(f) })
}

// InvitesRetries reports whether any selected scenario fails a request, so that the server's backoff must be known.
func InvitesRetries(settings history.Settings) bool {
	fails := func(f history.Fault) bool { return f.Status != 0 || f.Break != "" }
	return slices.ContainsFunc(selection(settings), func(s selected) bool {
		return s.Steps.Refuses() || slices.ContainsFunc(s.Steps.Faults(), fails)
	})
}

// New returns the table of a run whose tools have been discovered. written are the trials of the user's scenarios.
func New(run *history.Run, written []scenario.Trial) *Table {
	t := &Table{Omitted: map[string][]history.Omission{}}
	scenarios := selection(run.Settings)
	for i := range run.Tools {
		for _, s := range scenarios {
			t.fill(run, &run.Tools[i], s)
		}
	}
	for _, trial := range written {
		t.Trials = append(t.Trials, Trial{trial, Core})
	}
	return t
}

func (t *Table) fill(run *history.Run, tool *history.Tool, s selected) {
	if kind, reason := s.omittedFrom(tool, run); kind != "" {
		t.omit(tool.Name, s.ID, history.Route{}, kind, reason)
		return
	}
	places := s.Places(tool, run)
	main := mainRoute(places)
	for _, place := range places {
		if kind, reason := s.omittedAt(place, place.Route.ID == main, run.Settings); kind != "" {
			t.omit(tool.Name, s.ID, place.Route.ID, kind, reason)
		} else {
			t.Trials = append(t.Trials, Trial{s.On(tool, place.Route, run.Settings), s.rank})
		}
	}
}

// omittedFrom says why a scenario goes to no route of a tool.
func (s selected) omittedFrom(tool *history.Tool, run *history.Run) (history.OmissionKind, string) {
	settings := run.Settings
	switch named := slices.Contains(settings.Filter.Scenarios, s.ID); {
	case run.Server.Capture == history.Uncaptured:
		return history.NotTried, "the server's upstream is not captured"
	case !tool.Testable():
		return history.NotTried, "the tool has no healthy call to build on"
	case s.NeedsSuccess && !tool.Succeeded:
		return history.NotTried, "the tool did not succeed even with no fault"
	case s.foreign:
		return history.NotApplicable, "according to upstream.throttle, the API does not ask for a wait in this way"
	case s.OfServer && tool.ServerStandIn != "":
		return history.NotApplicable, "it is about the whole server, and ran on " + tool.ServerStandIn
	case s.ThoroughOnly && !settings.Thorough && !named:
		return history.NotTried, "it runs only with --thorough"
	case settings.Quick && (s.Waits() || s.Variant):
		return history.NotTried, "--quick leaves it out"
	}
	return "", ""
}

// omittedAt says why a scenario does not go to one place. Whatever a must reads goes everywhere.
func (s selected) omittedAt(place scenario.Place, isMain bool, settings history.Settings) (history.OmissionKind, string) {
	switch route := place.Route; {
	case place.Lacks != "":
		return history.NotApplicable, "it needs " + place.Lacks
	case route.Unsteady:
		return history.NotTried, "a second instance did not send this request"
	case route.Auxiliary && !s.judgesRequests:
		return history.NotApplicable, "it is about the result, which does not depend on this request"
	case s.rank == Should && !s.ForEachRoute() && !isMain && !settings.Thorough:
		return history.NotTried, "it can only warn, and goes to every route only with --thorough"
	}
	return "", ""
}

// mainRoute picks the last write that the call needs, or else the first request that it needs.
func mainRoute(places []scenario.Place) history.Route {
	var main history.RouteUse
	weight := func(r history.RouteUse) int {
		return slices.Index([]bool{!r.ID.IsZero(), !r.Unsteady, !r.Auxiliary, !r.Optional, false}, false)
	}
	for _, place := range places {
		route := place.Route
		isLaterWrite := weight(route) == weight(main) && !route.ID.Reads() && route.SafetySource != history.FromMeasurement
		if place.Lacks == "" && (weight(route) > weight(main) || isLaterWrite) {
			main = route
		}
	}
	return main.ID
}

func (t *Table) omit(tool, id string, route history.Route, kind history.OmissionKind, reason string) {
	omitted := t.Omitted[tool]
	i := slices.IndexFunc(omitted, func(o history.Omission) bool { return o.Reason == reason && o.Route == route })
	if i < 0 {
		i, omitted = len(omitted), append(omitted, history.Omission{Kind: kind, Reason: reason, Route: route})
	}
	omitted[i].Scenarios = append(omitted[i].Scenarios, id)
	t.Omitted[tool] = omitted
}

// Close accounts for the trials that never had an attempt, and gives each of the run's tools its omissions.
func (t *Table) Close(run *history.Run) {
	attempts := run.ByTrial()
	for _, trial := range t.Trials {
		if len(attempts[trial.Key()]) == 0 {
			t.omit(trial.Tool.Name, trial.ID, trial.Route, history.NotTried, "the run ended first")
		}
	}
	for i, tool := range run.Tools {
		run.Tools[i].Omitted = t.Omitted[tool.Name]
	}
}
