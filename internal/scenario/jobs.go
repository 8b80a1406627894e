package scenario

import (
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func jobs() []Scenario {
	pending := func(percent int) history.JobState {
		return history.JobState{Phase: history.JobPending, Progress: percent}
	}
	done := history.JobState{Phase: history.JobDone, Progress: 100}
	reports := func(states ...history.JobState) step {
		return step{Inject: &history.Injection{Route: aimedRoute, Replies: history.Replies{Job: states}}}
	}
	job := func(id string, all ...step) Scenario {
		return Scenario{ID: id, Steps: all, on: isPoll, needs: "the poll of a job", wait: 15 * time.Second}
	}

	failsOnce := reports(pending(50), done)
	failsOnce.Inject.Faults = []fault{{Status: 503}}
	return []Scenario{
		job("job-uneven-progress", reports(pending(40), pending(40), pending(30), done), call),
		job("job-pending", reports(pending(10), pending(20), pending(30), done), call),
		job("job-poll-fails", failsOnce, call),
		job("job-failed", reports(history.JobState{Phase: history.JobFailed}), call),
		job("job-fails-later", reports(pending(50), history.JobState{Phase: history.JobFailed}), call),
		job("job-cancelled", reports(history.JobState{Phase: history.JobCancelled}), call),
		job("job-expired", reports(history.JobState{Phase: history.JobExpired}), call),
		job("cancel-during-poll", reports(pending(10)), startCall, step{Await: history.AwaitRepeat}, cancel),
	}
}

func isPoll(tool *history.Tool, route history.RouteUse) bool {
	return tool.Job != nil && tool.Job.Poll == route.ID
}
