package scenario

import (
	"fmt"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// pastExpiry is added to a lifetime so that a call comes clearly after it.
const pastExpiry = 300 * time.Millisecond

// sessions are the scenarios about what a server keeps between calls: tokens, signed URLs and caches.
func sessions() []Scenario {
	revoked := forever(fault{Status: 401})
	revoked.Inject.SameCredential = true
	signed := func(id string, all ...step) Scenario {
		return Scenario{
			ID: "signed-url-" + id, Steps: all, NeedsSuccess: true,
			fit: func(trial *Trial, _ history.RouteUse, _ history.Settings) { trial.Stateful = trial.Tool.Cached },
			on: func(tool *history.Tool, route history.RouteUse) bool {
				return tool.SignedURL != nil && tool.SignedURL.Fetch == route.ID
			},
			needs: "a signed URL",
		}
	}
	all := []Scenario{
		{ID: "401-once", Steps: steps{once(fault{Status: 401}), call}},
		{ID: "401-parallel", Steps: steps{revoked, {Call: eachTool, Times: 3, Background: true}}, wait: time.Second},
	}
	for _, status := range []int{403, 410} {
		all = append(all, signed(fmt.Sprint(status), once(fault{Status: status}), call))
	}
	return append(all,
		signed("expired", replies(history.Replies{URLLifetime: seconds(-60)}), call),
		// A URL's expiry is in whole seconds, so it may last one more.
		signed("expiring", replies(history.Replies{URLLifetime: seconds(3)}), call, sleep(4*time.Second+pastExpiry), call),
		Scenario{ID: "fail-then-heal", Steps: steps{everywhere(fault{Status: 500}), call, heal, call}, aim: allRoutes, NeedsSuccess: true},
		Scenario{
			ID: "same-call-twice", Steps: steps{call, call}, aim: noRoute,
			fit:  func(trial *Trial, _ history.RouteUse, _ history.Settings) { awaitLateWrites(trial) },
			when: func(tool *history.Tool, _ *history.Run) bool { return anyRoute(tool, mayMutate) }, needs: aWrite, NeedsSuccess: true,
		},
		Scenario{
			ID: "read-across-ttl", Steps: steps{call, call, sleep(time.Minute), call}, aim: noRoute, stateful: true, fit: sleepPastTTL,
			when: func(tool *history.Tool, _ *history.Run) bool { return tool.CacheTTL > 0 }, needs: "cache_ttl in the config", NeedsSuccess: true,
		},
		Scenario{
			ID: "two-users", Steps: steps{call, {Call: eachTool, User: 2}, {Call: eachTool, User: 2, Marked: true}},
			aim: noRoute, stateful: true,
			when: func(tool *history.Tool, run *history.Run) bool {
				return run.Server.Transport == "http" && (run.Server.Users > 1 || asksForToken(tool, run)) &&
					tool.Awaits() && (tool.NamesCaller() || !anyRoute(tool, surelyChanges))
			},
			needs: "two callers over HTTP, and a tool that names its caller or may only read", NeedsSuccess: true,
		},
	)
}

func surelyChanges(tool *history.Tool, route history.RouteUse) bool {
	return !route.Auxiliary && !mayRead(tool, route)
}

// sleepPastTTL leaves out a sleep beyond the call timeout only where it would pass in real time.
func sleepPastTTL(trial *Trial, _ history.RouteUse, settings history.Settings) {
	trial.Steps[2] = sleep(min(trial.Tool.CacheTTL+pastExpiry, history.MaxSleep))
	if trial.Tool.CacheTTL > settings.CallTimeout && trial.Tool.Healthy.Clock != history.VirtualClock {
		trial.Steps = trial.Steps[:2]
	}
}
