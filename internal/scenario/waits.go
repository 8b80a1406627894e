package scenario

import (
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

const slowReply = 6 * time.Second

func slowness() []Scenario {
	var all []Scenario
	for _, token := range [][2]string{{"", ""}, {"-integer-token", "7"}, {"-zero-token", "0"}, {"-no-token", NoToken}} {
		all = append(all,
			Scenario{
				ID: "slow-upstream" + token[0], Kind: history.SlowReply, Token: token[1], wait: slowReply,
				Script: once(fault{Delay: slowReply}), on: isFirstRoute, fit: outlastProgressThreshold,
			},
			Scenario{ID: "long-call" + token[0], Kind: history.SlowReply, Token: token[1], aim: noRoute, when: worksLongAlone},
		)
	}
	network := func(id string, toxic toxics.Toxic) Scenario {
		return Scenario{ID: id, Kind: history.SlowNetwork, Toxics: []toxics.Toxic{toxic}, aim: allRoutes, when: succeeded, wait: time.Second}
	}
	return append(all,
		Scenario{ID: "silence", Kind: history.Stalled, Script: once(fault{Break: mockupstream.Silence}), wait: untilTimeout},
		Scenario{ID: "stalled-body", Kind: history.Stalled, Script: once(fault{Break: mockupstream.Stall}), wait: untilTimeout},
		network("latency", toxics.Latency(120*time.Millisecond, 60*time.Millisecond)),
		network("low-bandwidth", toxics.Bandwidth(16)),
		network("sliced-packets", toxics.Slice(48, time.Millisecond)),
		network("slow-close", toxics.SlowClose(500*time.Millisecond)),
		Scenario{ID: "held-call", Kind: history.Held, Script: once(fault{Break: mockupstream.Silence}), Client: ListWhileHeld, wait: time.Second},
		Scenario{
			ID: "cancel-during-wait", Kind: history.Cancel, Script: forever(fault{Delay: time.Second, Status: 503}),
			Client: CancelAtFault, on: retried, fit: useRetriedStatus, wait: 4 * time.Second,
		},
		Scenario{
			ID: "cancel-during-backoff", Kind: history.Cancel, Script: forever(fault{Status: 503, RetryAfter: time.Second}),
			Client: CancelAtFault, on: retried, fit: useRetriedStatus, wait: 4 * time.Second,
		},
	)
}

func isFirstRoute(tool *history.Tool, route history.RouteUse) bool {
	return route.ID == tool.Routes[0].ID
}

func outlastProgressThreshold(trial *Trial, _ history.RouteUse, settings history.Settings) {
	trial.Script.Faults[0].Delay = settings.Thresholds.ProgressAfter + time.Second
}

// worksLongAlone picks tools that have no upstream to slow down, and need none to show their progress.
func worksLongAlone(tool *history.Tool, run *history.Run) bool {
	if len(tool.Routes) > 0 {
		return false
	}
	result := tool.Healthy.Result()
	return len(tool.Healthy.FramesOf(history.Progress)) > 0 || result != nil && result.At > run.Settings.Thresholds.ProgressAfter
}

func jobs() []Scenario {
	pending := func(percent int) history.JobState {
		return history.JobState{Phase: history.JobPending, Progress: percent}
	}
	done := history.JobState{Phase: history.JobDone, Progress: 100}
	job := func(id string, kind history.Kind, states ...history.JobState) Scenario {
		return Scenario{
			ID: id, Kind: kind, Replies: history.Replies{Job: states}, wait: 15 * time.Second,
			on: func(tool *history.Tool, route history.RouteUse) bool {
				return tool.Job != nil && tool.Job.Poll == route.ID
			},
		}
	}
	pollFails := job("job-poll-fails", history.JobPolling, pending(50), done)
	pollFails.Script = once(fault{Status: 503})
	cancel := job("cancel-during-poll", history.Cancel, pending(10))
	cancel.Client = CancelAtSecondPoll
	return []Scenario{
		job("job-uneven-progress", history.JobProgress, pending(40), pending(40), pending(30), done),
		job("job-pending", history.JobPolling, pending(10), pending(20), pending(30), done),
		pollFails,
		job("job-failed", history.JobFailure, history.JobState{Phase: history.JobFailed}),
		cancel,
	}
}
