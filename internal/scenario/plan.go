package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Demand is what the selected checks need run.
type Demand struct {
	// Reads reports whether one of the checks judges trials with these steps, and MustReads whether one that can fail does.
	Reads, MustReads func(history.Steps) bool
	// ReadsAll asks for every scenario that does not wait.
	ReadsAll bool
}

// Select returns the built-in scenarios that a run needs, the healthy one aside.
func Select(demand Demand, settings history.Settings) []Scenario {
	selected := slices.DeleteFunc(All(), func(s Scenario) bool {
		needed := (demand.ReadsAll && s.wait == 0 || demand.Reads(s.Steps)) && (!settings.Quick || !s.waits())
		named := slices.Contains(settings.Filter.Scenarios, s.ID)
		// A cancelled call is asked to wait only to give the cancellation time.
		foreign := !s.Steps.Any(func(step step) bool { return step.Cancel }) &&
			slices.ContainsFunc(s.Steps.Faults(), func(f fault) bool { return !settings.Limiting.Sends(f) })
		return s.ID == history.HealthyID || foreign || !needed || !settings.Filter.Scenario(s.ID) || s.thoroughOnly && !settings.Thorough && !named
	})
	for i, s := range selected {
		selected[i].sampled = s.wait > 0 && !s.unsampled || settings.Quick && !demand.MustReads(s.Steps)
	}
	return selected
}

// waits reports whether the scenario takes a second or more on any server.
func (s Scenario) waits() bool {
	return s.wait > 0 || s.Steps.Any(func(step step) bool { return step.Sleep >= seconds(1) })
}

// Sample picks one tool of each group whose healthy runs were alike, and makes it the StandIn of the others.
// It reads nothing that depends on timing, so that every shard and every rerun picks the same.
func Sample(tools []history.Tool, unsampled []string) {
	type likeness struct {
		mayMutate, onlyReads, keyed, severalRoutes, succeeded, download bool
		// poll keeps each job apart: their scenarios test the tool's own loop.
		poll history.Route
		// service keeps apart the tools of each TCP service, whose client is not that of HTTP.
		service history.Route
	}
	sampleForServer(tools, unsampled)
	first := map[likeness]string{}
	for i := range tools {
		tool := &tools[i]
		if len(tool.Routes) == 0 {
			continue
		}
		like := likeness{tool.MayMutate(), tool.OnlyReads(), tool.SendsKey(), len(tool.Routes) > 1, tool.Succeeded, tool.SignedURL != nil, history.Route{}, history.Route{}}
		if i := slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return r.ID.IsTCP() }); i >= 0 {
			like.service = tool.Routes[i].ID
		}
		if tool.Job != nil {
			like.poll = tool.Job.Poll
		}
		if standIn, ok := first[like]; !ok {
			first[like] = tool.Name
		} else if !history.MatchAny(unsampled, tool.Name) {
			tool.StandIn = standIn
		}
	}
}

// Plan returns the trials of a run's tools, by tool, scenario and route.
func Plan(run *history.Run, scenarios []Scenario) []Trial {
	var trials []Trial
	planned := map[string]bool{}
	for i := range run.Tools {
		tool := &run.Tools[i]
		if !tool.Testable() {
			continue
		}
		for _, s := range scenarios {
			if s.goesTo(tool) && (s.when == nil || s.when(tool, run)) {
				s.fresh = s.needsFresh(!planned[s.ID])
				ofTool := s.trials(tool, run.Settings)
				trials, planned[s.ID] = append(trials, ofTool...), planned[s.ID] || len(ofTool) > 0
			}
		}
	}
	return trials
}

// goesTo reports whether the sample leaves the scenario to this tool.
func (s Scenario) goesTo(tool *history.Tool) bool {
	if s.ofServer {
		return tool.ServerStandIn == ""
	}
	return !s.sampled || tool.StandIn == ""
}

// needsFresh starts slow trials on a new process, so that a finding needs no second run. A warning is confirmed only
// once, so the first tool will do. After a cancelled call, the instance cannot show that a breaker did not end it.
func (s Scenario) needsFresh(firstTool bool) bool {
	cancels := s.Steps.Any(func(step step) bool { return step.Cancel }) && !s.Steps.Any(func(step step) bool { return step.List })
	return s.fresh || s.wait == untilTimeout || s.wait >= slowReply && firstTool || cancels
}

func (s Scenario) trials(tool *history.Tool, settings history.Settings) []Trial {
	routes := slices.DeleteFunc(slices.Clone(tool.Routes), func(r history.RouteUse) bool {
		return r.ID.IsTCP() && s.needsHTTP() || s.on != nil && !s.on(tool, r)
	})
	switch {
	case tool.OnlyTCP() && s.needsHTTP():
		return nil
	case s.aim == noRoute || s.aim == allRoutes && len(routes) > 0:
		routes = []history.RouteUse{{}}
	case s.aim == mainRoute && !settings.Thorough && len(routes) > 0:
		routes = []history.RouteUse{mainOf(routes)}
	}
	var trials []Trial
	for _, route := range routes {
		trials = append(trials, s.On(tool, route, settings))
	}
	return trials
}

// mainOf picks the last write, or else the first request without which the call goes differently.
func mainOf(routes []history.RouteUse) history.RouteUse {
	needed := slices.DeleteFunc(slices.Clone(routes), func(r history.RouteUse) bool { return r.Optional || r.Auxiliary })
	for _, among := range [][]history.RouteUse{needed, routes} {
		for _, route := range slices.Backward(among) {
			if route.Safety == history.Mutates {
				return route
			}
		}
	}
	return append(needed, routes...)[0]
}

// LongestFirst returns the indexes of trials in the order in which to start them.
func LongestFirst(trials []Trial) []int {
	order := make([]int, len(trials))
	estimates := make([]time.Duration, len(trials))
	for i, trial := range trials {
		order[i], estimates[i] = i, trial.estimate()
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(estimates[b], estimates[a]) })
	return order
}

// estimate assumes three retries with doubling gaps of a server that retries at all.
func (t Trial) estimate() time.Duration {
	estimate := t.wait + t.Tool.Healthy.Ended
	var backoff time.Duration
	for _, route := range t.Tool.Routes {
		backoff = max(backoff, route.Backoff)
	}
	for _, step := range t.Steps {
		estimate += time.Duration(step.Sleep)
	}
	if t.Steps.Refuses() {
		estimate += 7 * backoff
	}
	for _, injection := range t.Steps.Injections() {
		if backoff == 0 || len(injection.Faults) == 0 {
			continue
		}
		switch f := injection.Faults[0]; {
		case f.Status/100 == 4 && f.Status != 429 && f.RetryAfter == 0: // seldom retried
		case injection.Forever || len(injection.Faults) > 1:
			estimate += max(7*backoff, 3*time.Duration(f.RetryAfter))
		default:
			estimate += max(backoff, time.Duration(f.RetryAfter))
		}
	}
	return estimate
}
