package check

import (
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func jobChecks() []Check {
	return []Check{{
		ID: "job.polling", Level: Should, reads: jobPolls,
		Expects: "Polls pause, and one failed poll does not end the call.",
		Injects: "A job that stays pending for a while, and one poll answered with 503.",
		Why:     "A tight loop spends the rate limit. Giving up loses a job that was paid for, and the model submits it again.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Wait a few seconds between polls, and carry on after a transient error.",
			Go:         "Poll from a ticker, and continue on a retryable error.",
			TypeScript: "Await a timer in the loop, and catch errors inside it.",
			Python:     "Await asyncio.sleep() in the loop, and catch errors inside it.",
		},
		applies: hasJob, needsSuccess: true, slow: true, judge: judgePolling,
	}, {
		ID: "job.failure", Level: Must, reads: jobFails,
		Expects: "A tool that submits a job and waits for it reports an error when the job fails. For a job that is cancelled or expires, it is a warning.",
		Injects: "A poll that says that the job failed, at once or after a while, or that it was cancelled or expired.",
		Why:     "The model tells the user that the work is done.",
		Ground:  drawingOn(toolErrorsGround),
		Fix: Fix{
			Summary:    "Treat only the success state as success, and return the job's error with isError.",
			Go:         "Switch on the final state, with an error in the default case.",
			TypeScript: "Check the status after the loop, and return { isError: true }.",
			Python:     "Check the status after the loop, and raise ToolError.",
		},
		applies: hasJob, needsSuccess: true, slow: true,
		judge: judgeJobEnd,
	}}
}

func hasJob(s subject) outcome {
	if s.Job == nil {
		return s.needsConfig("The tool waits for no job.",
			"job:\n  poll: GET /jobs/*\n  pending: {status: running}\n  done: {status: done}\n  failed: {status: failed}")
	}
	return outcome{}
}

func judgeJobEnd(s subject, h trial) outcome {
	injection, _ := h.Steps.Lone()
	states := injection.Replies.Job
	end, result := states[len(states)-1].Phase, h.Result()
	// A tool that polls on while the job is pending, and stops at its end, has shown that this is a job.
	waited := len(states) > 1
	switch {
	case result != nil && len(h.On(s.Job.Poll)) < len(states):
		return outcome{} // it never saw the end
	case end.IsRareEnd() && len(h.On(s.Job.Poll)) >= len(states)+history.EndlessPolls:
		return speculative("It kept polling a job whose status was %s. Ignore this if the API has no such status.", end)
	case result == nil:
		return noResult(h)
	case result.Failed():
		return pass("It reported an error.")
	case end.IsRareEnd():
		return doubtful("The job ended as %s, and the call reported success. Ignore this if the API has no such status.", end)
	case !s.Job.Declared && (!waited || strings.Contains(strings.ToLower(result.Text+result.Details), string(end))):
		return doubtful("What looks like a job ended as failed, and the call reported success. Describe the job in conform.yaml to make sure.")
	}
	return broken("The job ended as failed, and the result has no isError: %s", quote(result.Text))
}

func judgePolling(s subject, h trial) outcome {
	polls := h.On(s.Job.Poll)
	switch failedPoll := len(h.Faulted()) > 0; {
	case len(polls) <= 1 && h.Result() == nil:
		return noResult(h)
	case failedPoll && len(polls) == 1:
		return broken("One poll failed, and the tool gave up on a job that was still running.")
	case failedPoll:
		return pass("It polled on after a failed poll.")
	case len(polls) <= 1:
		return skip("The tool does not wait for a pending job.")
	case nearlyAll(s.pooled(h, func(h trial) []time.Duration { return gaps(h.On(s.Job.Poll)) })) < s.limits.MinGap:
		return broken("It polls in a tight loop, with less than %s between polls (thresholds.min_gap).", s.limits.MinGap).resample(resamplesOfManyPauses)
	}
	return pass("It pauses between polls.")
}
