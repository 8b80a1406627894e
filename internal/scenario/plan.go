package scenario

import (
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
		selected[i].sampled = s.wait > 0 && !s.unsampled || settings.Quick && (s.variant || !demand.MustReads(s.Steps))
		selected[i].shared = s.variant && !selected[i].sampled && !demand.MustReads(s.Steps) && !slices.Contains(settings.Filter.Scenarios, s.ID)
	}
	return selected
}

// waits reports whether the scenario takes a second or more on any server.
func (s Scenario) waits() bool {
	return s.wait > 0 || s.Steps.Any(func(step step) bool { return step.Sleep >= seconds(1) })
}

// likeness is what tools must have in common to stand in for each other. Nothing in it depends on timing,
// so that every shard and every rerun draws the same sample.
type likeness struct {
	mayMutate, onlyReads, keyed, severalRoutes, succeeded, download bool
	// poll keeps each job apart: their scenarios test the tool's own loop.
	poll history.Route
	// service keeps apart the tools of each TCP service, whose client is not that of HTTP.
	service history.Route
}

func likenessOf(tool *history.Tool) likeness {
	like := likeness{tool.MayMutate(), tool.OnlyReads(), tool.SendsKey(), len(tool.Routes) > 1, tool.Succeeded, tool.SignedURL != nil, history.Route{}, history.Route{}}
	if i := slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return r.ID.IsTCP() }); i >= 0 {
		like.service = tool.Routes[i].ID
	}
	if tool.Job != nil {
		like.poll = tool.Job.Poll
	}
	return like
}

// SampledAlike reports whether one tool could take the other's place without changing the sample.
func SampledAlike(a, b *history.Tool) bool {
	return likenessOf(a) == likenessOf(b) && plainness(a) == plainness(b)
}

// Sample picks one tool of each group whose healthy runs were alike, and makes it the StandIn of the others.
func Sample(tools []history.Tool, unsampled []string) {
	sampleForServer(tools, unsampled)
	first := map[likeness]string{}
	for i := range tools {
		tool := &tools[i]
		if len(tool.Routes) == 0 {
			continue
		}
		like := likenessOf(tool)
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
	for i := range run.Tools {
		trials = append(trials, PlanTool(run, &run.Tools[i], scenarios)...)
	}
	return trials
}

// PlanTool returns the trials of one tool.
func PlanTool(run *history.Run, tool *history.Tool, scenarios []Scenario) (trials []Trial) {
	for _, s := range scenarios {
		if tool.Testable() && s.goesTo(tool, run.Settings.Quick) && (s.when == nil || s.when(tool, run)) {
			s.fresh = s.fresh || s.cancelsUnwatched()
			trials = append(trials, s.trials(tool, run.Settings)...)
		}
	}
	return trials
}

// Split returns the scenarios that every tool gets, and those that go to a sample. Both leave out those about the server.
func Split(scenarios []Scenario) (forAll, sampled []Scenario) {
	for _, s := range scenarios {
		switch {
		case s.ofServer:
		case s.sampled || s.shared:
			sampled = append(sampled, s)
		default:
			forAll = append(forAll, s)
		}
	}
	return forAll, sampled
}

// goesTo reports whether the sample leaves the scenario to this tool.
func (s Scenario) goesTo(tool *history.Tool, quick bool) bool {
	if s.ofServer {
		return tool.ServerStandIn == ""
	}
	// For a tool that never retries, a variant shows only how an error is worded.
	if s.variant && !tool.Retries() && (quick || s.shared && tool.StandIn != "") {
		return false
	}
	return tool.StandIn == "" || !s.sampled
}

// cancelsUnwatched picks the scenarios that need a fresh instance because they end with a cancelled call.
// After one, a used instance cannot show that it was not a breaker that ended the call.
func (s Scenario) cancelsUnwatched() bool {
	return s.Steps.Any(func(step step) bool { return step.Cancel }) && !s.Steps.Any(func(step step) bool { return step.List })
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

// MayTimeOut reports whether the trial may take the whole call timeout on any server.
func (t Trial) MayTimeOut() bool { return t.wait == untilTimeout }

// Hangs reports whether all that the trial does is leave one HTTP request without an end.
func (t Trial) Hangs() bool {
	injection, lone := t.Steps.Lone()
	return lone && !t.Route.IsTCP() && !injection.Forever && len(injection.Faults) == 1 &&
		(injection.Faults[0].Break == history.Silence || injection.Faults[0].Break == history.Stall)
}

// Estimate is roughly how long the trial takes. It assumes three retries with doubling gaps of a server that retries at all.
func (t Trial) Estimate() time.Duration {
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
