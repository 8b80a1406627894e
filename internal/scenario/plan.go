package scenario

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Demand is what the selected checks need run.
type Demand struct {
	Kinds []history.Kind
	// Quick asks for every scenario that does not wait.
	Quick bool
}

// Select returns the scenarios that a run needs, the healthy one aside.
func Select(demand Demand, settings history.Settings) []Scenario {
	return slices.DeleteFunc(All(), func(s Scenario) bool {
		needed := slices.Contains(demand.Kinds, s.Kind) || demand.Quick && s.wait == 0
		named := slices.Contains(settings.Filter.Scenarios, s.ID)
		return s.Kind == history.Healthy || !needed || !settings.Filter.Scenario(s.ID) || s.thoroughOnly && !settings.Thorough && !named
	})
}

// Sample picks one tool of each group whose healthy runs were alike, and makes it the StandIn of the others.
// It reads nothing that depends on timing, so that every shard and every rerun picks the same.
func Sample(tools []history.Tool, unsampled []string) {
	type likeness struct {
		mayMutate, onlyReads, keyed, severalRoutes, succeeded, download bool
		// poll keeps each job apart: their scenarios test the tool's own loop.
		poll history.Route
	}
	first := map[likeness]string{}
	for i := range tools {
		tool := &tools[i]
		if len(tool.Routes) == 0 {
			continue
		}
		like := likeness{tool.MayMutate(), tool.OnlyReads(), tool.SendsKey(), len(tool.Routes) > 1, tool.Succeeded, tool.SignedURL != nil, history.Route{}}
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
			if (s.wait == 0 || tool.StandIn == "") && (s.when == nil || s.when(tool, run)) {
				s.Fresh = s.needsFresh(!planned[s.ID])
				ofTool := s.trials(tool, run.Settings)
				trials, planned[s.ID] = append(trials, ofTool...), planned[s.ID] || len(ofTool) > 0
			}
		}
	}
	return trials
}

// needsFresh spares a long trial the second run that would confirm its finding. A warning is confirmed only once,
// so the first tool will do. A cancelled call leaves no instance to prove that a breaker did not end it.
func (s Scenario) needsFresh(firstTool bool) bool {
	return s.Fresh || s.wait == untilTimeout || s.wait >= slowReply && firstTool || s.Kind == history.Cancel
}

func (s Scenario) trials(tool *history.Tool, settings history.Settings) []Trial {
	routes := slices.DeleteFunc(slices.Clone(tool.Routes), func(r history.RouteUse) bool { return s.on != nil && !s.on(tool, r) })
	switch {
	case s.aim == noRoute || s.aim == allRoutes && len(routes) > 0:
		return []Trial{{Scenario: s, Tool: tool}}
	case s.aim == mainRoute && !settings.Thorough && len(routes) > 0:
		routes = []history.RouteUse{mainOf(routes)}
	}
	var trials []Trial
	for _, route := range routes {
		trial := Aimed(s, tool, route.ID)
		if s.fit != nil {
			s.fit(&trial, route, settings)
		}
		trials = append(trials, trial)
	}
	return trials
}

func mainOf(routes []history.RouteUse) history.RouteUse {
	for _, route := range slices.Backward(routes) {
		if route.Safety == history.Mutates {
			return route
		}
	}
	return routes[max(0, slices.IndexFunc(routes, func(r history.RouteUse) bool { return !r.Auxiliary }))]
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
	estimate := t.wait + t.Tool.Healthy.Ended + max(time.Duration(t.Replies.URLLifetime), 0)
	if t.Client == CallAcrossTTL {
		estimate += t.Tool.CacheTTL
	}
	var backoff time.Duration
	for _, route := range t.Tool.Routes {
		backoff = max(backoff, route.Backoff)
	}
	if t.Refuse {
		return estimate + 7*backoff
	}
	if backoff == 0 || len(t.Script.Faults) == 0 || t.Kind == history.Permanent {
		return estimate
	}
	asked := t.Script.Faults[0].RetryAfter
	if t.Script.Forever || len(t.Script.Faults) > 1 {
		return estimate + max(7*backoff, 3*asked)
	}
	return estimate + max(backoff, asked)
}
