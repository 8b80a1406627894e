package check

import (
	"testing"

	"github.com/mcpconform/conform/internal/history"
)

func TestPollsPauseAndOutliveAFailure(t *testing.T) {
	polled := func(scenario string, polls ...exchange) *history.Run {
		return toolThat(func(tool *history.Tool) { tool.Job = &history.Job{Poll: testRoute} }, readRun(trialOf(scenario, success, polls...)))
	}
	assertRows(t, "job.polling", []verdictRow{
		{Pass, "pauses", polled("job-pending", request(0), request(500), request(1000))},
		{Warn, "tight loop", polled("job-pending", request(0), request(2), request(4))},
		{Pass, "polled on", polled("job-poll-fails", request(0, refusedWith(503)), request(500))},
		{Warn, "One poll failed", polled("job-poll-fails", request(0, refusedWith(503)))},
		{Skip, "does not wait", polled("job-pending", request(0))},
	})
}

func TestAFailedJobIsAnError(t *testing.T) {
	failed := func(declared bool, result *history.Result) *history.Run {
		job := &history.Job{Poll: testRoute, Declared: declared}
		return toolThat(func(tool *history.Tool) { tool.Job = job }, readRun(trialOf("job-failed", result, request(0))))
	}
	assertRows(t, "job.failure", []verdictRow{
		{Pass, "reported an error", failed(true, failure("The job failed"))},
		{Fail, "no isError", failed(true, success)},
		{Warn, "Describe the job", failed(false, success)},
		{Inconclusive, "no result", failed(true, nil)},
		{Skip, "no job", readRun()},
	})
}
