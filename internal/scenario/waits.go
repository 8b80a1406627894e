package scenario

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const slowReply = 24 * time.Second

func slowness() []Scenario {
	var all []Scenario
	for _, token := range [][2]string{{"", `"long-call"`}, {"-integer-token", "7"}, {"-zero-token", "0"}, {"-no-token", history.NoToken}} {
		withToken := step{Call: eachTool, ProgressToken: []byte(token[1])}
		all = append(all,
			Scenario{
				ID: "slow-upstream" + token[0], Steps: steps{once(fault{Delay: history.Duration(slowReply)}), withToken},
				on: isFirstRoute, needs: "the first request of the call", fit: outlastProgressThreshold, wait: slowReply,
			},
			Scenario{ID: "long-call" + token[0], Steps: steps{withToken}, aim: noRoute, when: worksLongAlone, needs: "long work with no upstream"},
		)
	}
	slow := func(id string, n history.Network) Scenario {
		return Scenario{ID: id, Steps: steps{network(n), call}, aim: allRoutes, NeedsSuccess: true, wait: time.Second}
	}
	cancelled := func(id string, f fault) Scenario {
		return Scenario{ID: id, Steps: steps{forever(f), startCall, awaitFault, cancel}, on: retried, needs: aRetry, fit: useRetriedStatus, wait: 4 * time.Second}
	}
	const ms = history.Duration(time.Millisecond)
	silence := once(fault{Break: history.Silence})
	return append(all,
		Scenario{ID: "silence", Steps: steps{silence, call}, wait: untilTimeout},
		Scenario{ID: "stalled-body", Steps: steps{once(fault{Break: history.Stall}), call}, wait: untilTimeout},
		slow("latency", history.Network{Latency: 120 * ms, Jitter: 60 * ms}),
		slow("low-bandwidth", history.Network{Bandwidth: 16}),
		slow("sliced-packets", history.Network{Slice: 48}),
		slow("slow-close", history.Network{SlowClose: 500 * ms}),
		// The pause keeps the reply from racing the cancellation, which would make the verdict a matter of chance.
		Scenario{
			ID: "held-call", wait: 3 * time.Second,
			Steps: steps{once(fault{Delay: seconds(3600)}), startCall, awaitFault, {List: true}, cancel, sleep(time.Second), heal},
		},
		cancelled("cancel-during-wait", fault{Status: 503, Delay: seconds(1)}),
		cancelled("cancel-during-backoff", fault{Status: 503, RetryAfter: seconds(1)}),
	)
}

func isFirstRoute(tool *history.Tool, route history.RouteUse) bool {
	i := slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return !r.Auxiliary })
	return i >= 0 && route.ID == tool.Routes[i].ID
}

func outlastProgressThreshold(trial *Trial, _ history.RouteUse, settings history.Settings) {
	trial.firstFault().Delay = history.Duration(max(settings.Thresholds.ProgressAfter+time.Second, settings.Thresholds.ProgressAfter*6/5))
}

// worksLongAlone picks tools that have no upstream to slow down, and need none to show their progress.
func worksLongAlone(tool *history.Tool, run *history.Run) bool {
	if tool.Awaits() {
		return false
	}
	result := tool.Healthy.Result()
	return len(tool.Healthy.FramesOf(history.Progress)) > 0 || result != nil && result.At > run.Settings.Thresholds.ProgressAfter
}
