package check

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

const (
	progressGround = specification + "basic/patterns/progress"
	noProgress     = "The tool sent no progress."
)

func progressChecks() []Check {
	return []Check{{
		ID: "progress.token", Level: Must, reads: anyOf(noFault, slowCall), perCall: true, Offline: true,
		combines: anyAttempt,
		Expects:  "Progress carries the token that was given, with its JSON type, and there is none without a token.",
		Injects:  "A slow upstream, with a string token, an integer, 0, and no token.",
		Why:      "A client cannot match progress with a wrong token to its call, and some treat it as a protocol error.",
		Ground:   progressGround,
		Fix: Fix{
			Summary:    "Echo _meta.progressToken unchanged, and send nothing if it is absent.",
			Go:         "Pass on req.Params.GetProgressToken() as it is, if it is not nil.",
			TypeScript: "Pass on ctx.mcpReq._meta?.progressToken (extra._meta in version 1 of the SDK), with no String() and no default.",
			Python:     "Use ctx.report_progress(), which does both.",
		},
		slow: true, idle: noProgress, judge: judgeToken,
	}, {
		ID: "progress.increasing", Level: Must, reads: anyOf(noFault, slowCall, jobUneven), perCall: true, Offline: true,
		combines: anyAttempt,
		Expects:  "Each progress value is above the last.",
		Injects:  "A slow upstream, and a job that reports 40, 40, 30 and 100.",
		Why:      "The specification requires it, and a bar that stalls or falls reads as a stuck call.",
		Ground:   progressGround,
		Fix: Fix{
			Summary:    "Remember the last value sent, and send only a higher one.",
			Go:         "Use the reference's progress package, or keep `last` beside the poll loop.",
			TypeScript: "Guard the notification with `if (progress > last)`.",
			Python:     "Guard ctx.report_progress() with `if progress > last`.",
		},
		slow: true, idle: noProgress, judge: judgeIncreasing,
	}, {
		ID: "progress.stops", Level: Must, reads: slowCall, ReadsAll: true, Offline: true,
		combines: anyAttempt,
		Expects:  "No progress follows the result.",
		Injects:  "Every scenario.",
		Why:      "The token is dead by then. Clients log errors for it, and the timer behind it leaks.",
		Ground:   progressGround,
		Fix: Fix{
			Summary:    "Stop the ticker, and wait for its last notification, before returning.",
			Go:         "Cancel the ticker's goroutine and wait for it in a defer.",
			TypeScript: "Call clearInterval in a finally block.",
			Python:     "Cancel the ticker's task in a finally block.",
		},
		slow: true, idle: noProgress, judge: judgeStops,
	}, {
		ID: "progress.emitted", Level: Should, reads: slowCall, Offline: true,
		advice:  true,
		Expects: "A call that takes over 20 s sends progress while it runs, for token 0 too.",
		Injects: "An upstream that holds its reply for 24 s.",
		Why:     "The user sees a frozen client, and clients that extend their timeout on progress give up.",
		Ground:  drawingOn(progressGround),
		Fix: Fix{
			Summary:    "While work is pending, send a rising value every few seconds. Check that the token is present, not that it is truthy, since 0 is a valid token.",
			Go:         "Call req.Session.NotifyProgress from a ticker.",
			TypeScript: "If progressToken !== undefined, call ctx.mcpReq.notify (extra.sendNotification in version 1 of the SDK) from setInterval, and clear that in finally.",
			Python:     "Await ctx.report_progress() from a background task, and cancel that in finally.",
		},
		slow: true, idle: "No call of the tool took long enough.", judge: judgeEmitted,
	}}
}

// canonical writes a token so that equal values are equal texts.
func canonical(token string) string {
	var value any
	if json.Unmarshal([]byte(token), &value) != nil {
		return token
	}
	return fmt.Sprintf("%#v", value)
}

func progressOf(h trial) []history.Frame {
	return slices.DeleteFunc(h.FramesOf(history.Progress), func(f history.Frame) bool { return f.At < h.Subject().Sent })
}

func judgeToken(s subject, h trial) outcome {
	given, frames := h.Subject().Token, progressOf(h)
	for _, frame := range frames {
		if given == "" {
			return broken("It sent progress for a call that had no token.")
		}
		if canonical(frame.Token) != canonical(given) {
			return broken("It sent progress with the token %s, where %s was given.", quote(frame.Token), quote(given))
		}
	}
	sendsProgress := func(other trial) bool { return len(progressOf(other)) > 0 }
	switch {
	case len(frames) > 0:
		return pass("Its progress carried the token given.")
	case given == "" && slices.ContainsFunc(s.where(slowCall), sendsProgress):
		return pass("Without a token it sent no progress.")
	}
	return outcome{}
}

func judgeIncreasing(_ subject, h trial) outcome {
	frames := progressOf(h)
	for i := 1; i < len(frames); i++ {
		if last, next := frames[i-1].Progress, frames[i].Progress; next <= last {
			return broken("Its progress went from %g to %g.", last, next)
		}
	}
	switch {
	case len(frames) == 0:
		return outcome{}
	case jobUneven(h.Steps) && h.Result() == nil:
		return noResult(h) // the job has not reported all its values
	}
	return pass("Its progress only rose.")
}

// judgeStops can fail any trial, but passes only those that are about progress. In the others, whether a heartbeat
// is sent depends on the machine's speed, so the results would differ from run to run.
func judgeStops(_ subject, h trial) outcome {
	var verdict outcome
	aboutProgress := anyOf(noFault, slowCall, jobUneven)(h.Steps)
	if !slices.ContainsFunc(h.Frames, func(f history.Frame) bool { return f.Type == history.Progress }) {
		return verdict
	}
	// Ids start anew in each session, and a token may be used again, so a frame belongs to the latest call that had it.
	open, answered := map[string]history.Call{}, map[string]bool{}
	calls := h.Calls
	for _, f := range h.Frames {
		for ; len(calls) > 0 && calls[0].Sent <= f.At; calls = calls[1:] {
			open[calls[0].ID], answered[canonical(calls[0].Token)] = calls[0], false
		}
		call, asked := open[f.ID]
		late, given := answered[canonical(f.Token)]
		switch {
		case f.Type == history.Response && asked:
			answered[canonical(call.Token)] = true
		case f.Type != history.Progress || !given || f.Token == "":
		case late:
			return broken("It sent progress after the result.")
		case aboutProgress:
			verdict = pass("Its progress ended before the result.")
		}
	}
	if len(h.FramesOf(history.Response)) == 0 {
		return outcome{}
	}
	return verdict
}

func judgeEmitted(s subject, h trial) outcome {
	call, end := h.Subject(), h.Ended
	if call.Result != nil {
		end = call.Result.At
	}
	// A server that gives up on the held request is not judged by how long that took on this machine.
	gaveUp := slices.ContainsFunc(h.Faulted(), func(e exchange) bool { return e.Replied == 0 || e.Replied > end })
	frames := progressOf(h)
	switch {
	case call.Token == "":
		return outcome{}
	case call.AsTask:
		return skip("The call ran as a task, whose state the client polls.")
	case len(frames) > 0 && frames[0].At <= (call.Sent+end)/2: // a later one may race the result
		return pass("It sent progress while the call ran.").ofTrait()
	case len(frames) > 0 && frames[0].At <= end:
		return pass("It sent progress while the call ran.")
	case gaveUp && h.EndedBy == history.EndedByTimeout:
		return noResult(h)
	case call.Result == nil && end-call.Sent <= s.limits.ProgressAfter:
		return outcome{}
	case gaveUp || end-call.Sent <= s.limits.ProgressAfter:
		return skip("It sent no progress, in a call that it ended too soon for a warning.").ofTrait()
	}
	return broken("A call that took over %s (thresholds.progress_after) sent no progress.", s.limits.ProgressAfter).unlessBusy()
}
