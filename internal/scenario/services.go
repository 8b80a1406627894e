package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// lostReplies is how many requests of a call to a TCP service lose their reply in turn, counting from its last.
	// Any of them may be the one that commits.
	lostReplies = 8
	// reconnectTime is what a client gets to reconnect in the background.
	reconnectTime = 3 * time.Second
)

// services are the scenarios that only a TCP service gets. It also gets those of the others that need no HTTP.
func services() []Scenario {
	reset, down := fault{Break: history.Reset}, network(history.Network{Refuse: true})
	interrupted := func(id string, trouble ...step) Scenario {
		all := slices.Concat(steps{call}, trouble, steps{heal, call, sleep(reconnectTime), call})
		return Scenario{ID: id, Steps: all, on: isTCP, needs: aService, NeedsSuccess: true, wait: reconnectTime}
	}
	// Even --quick has a restart, since it is the fault that ends most servers.
	restart := interrupted("service-restart", down, sleep(time.Second))
	restart.NeedsSuccess, restart.wait = false, 0
	all := []Scenario{
		restart,
		interrupted("service-drops-idle", down),
		interrupted("service-resets-call", once(reset), call),
		{ID: "service-resets-forever", Steps: steps{forever(reset), call}, aim: eachRoute, on: isTCP, needs: aService},
		{
			ID: "service-latency", Steps: steps{forever(fault{Delay: history.Duration(120 * time.Millisecond)}), call},
			on: isTCP, needs: aService, NeedsSuccess: true, wait: time.Second,
		},
	}
	for back := 1; back <= lostReplies; back++ {
		all = append(all, Scenario{
			ID: fmt.Sprint("service-lost-reply-", back), Steps: steps{once(fault{Break: history.Reset, AfterCommit: true}), call}, aim: eachRoute,
			on: func(tool *history.Tool, route history.RouteUse) bool {
				return isTCP(tool, route) && mayMutate(tool, route) && back <= len(answered(tool, route.ID))
			},
			needs: "a write to a TCP service with that many replies",
			fit: func(trial *Trial, route history.RouteUse, _ history.Settings) {
				positions := answered(trial.Tool, route.ID)
				trial.spare(positions[len(positions)-back])
			},
		})
	}
	return all
}

const aService = "a TCP service"

func isTCP(_ *history.Tool, route history.RouteUse) bool { return route.ID.IsTCP() }

// answered returns the positions of the healthy requests that had a reply, but for the main one, which other scenarios aim at.
func answered(tool *history.Tool, route history.Route) (positions []int) {
	main := tool.MainRequest(route)
	for i, e := range tool.Healthy.On(route) {
		if e.Replied > 0 && i != main {
			positions = append(positions, i)
		}
	}
	return positions
}

// needsHTTP reports whether the scenario makes no sense for a TCP service. A slow network would drop its connections.
func (s Scenario) needsHTTP() bool {
	return slices.ContainsFunc(s.Steps.Faults(), fault.NeedsHTTP) || s.Steps.Any(func(step step) bool {
		return step.Inject != nil && !step.Inject.Replies.IsZero() || step.Network != nil && step.Network.Slows()
	})
}

// aimPastHandshake moves the one fault of a trial on a new instance to the request that the call is about.
func (t *Trial) aimPastHandshake() {
	if first := t.Steps[0].Inject; t.Route.IsTCP() && t.ID != history.ProbeID && first != nil && len(first.Faults) == 1 && !first.Forever && !t.aimed {
		t.spare(t.Tool.MainRequest(t.Route))
	}
}

// spare lets that many requests through before the first fault.
func (t *Trial) spare(requests int) {
	injection := t.Steps[0].Inject
	injection.Faults, t.aimed = append(make([]fault, requests), injection.Faults...), true
}
