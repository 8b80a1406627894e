package check

import (
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

var lateCheck = Check{
	ID: "mutation.late", Level: Must, reads: anyOf(watchedAfterHeal, cancelsWhileHeld), perCall: true, timed: true,
	Expects: "No write begins after the call has reported failure. After a cancellation, it is a warning.",
	Injects: "The reply before the write is held past the server's deadline, or until the call is cancelled. A write fails, and the upstream heals.",
	Why:     "The model believes that nothing happened and calls again, which makes a duplicate. Or the user pressed stop, and the write is made anyway.",
	Ground:  drawingOn(cancellationGround),
	Fix: Fix{
		Summary:    "Pass the call's cancellation and its deadline to every request, so that they stop the work and not only the wait for it. Never queue a write that was reported as failed.",
		Go:         "Derive the deadline with context.WithTimeout, and give that context to every request.",
		TypeScript: "Pass the handler's signal (ctx.mcpReq.signal, or extra.signal in version 1 of the SDK) to every fetch, or call signal.throwIfAborted() before the write. For a deadline, add AbortSignal.timeout(ms) with AbortSignal.any and keep a reference to it. Promise.race stops nothing.",
		Python:     "Use asyncio.timeout() around async requests. A thread from to_thread or an executor runs on, so have it check a flag before the write.",
	},
	applies: writes, slow: true, oneFixPerTool: true, idle: "No call of the tool failed or was cancelled before its write.", judge: judgeLate,
}

func writes(s subject) outcome {
	if !slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return s.Writes(r.ID) }) {
		return s.unlessUnfinished(skip("The tool makes no write."))
	}
	return outcome{}
}

// watchedAfterHeal is a call under a fault, and then time in which the upstream is healthy and nothing is asked.
func watchedAfterHeal(s steps) bool {
	before, after, _ := s.Around(heals)
	return len(s.Calls()) == 1 && before.Any(history.Step.IsSingleCall) && after.Any(sleeps)
}

func cancelsWhileHeld(s steps) bool {
	return cancelsCall(s) && slices.ContainsFunc(s.Faults(), isOnlyLate)
}

func isOnlyLate(f fault) bool { return f.Delay > 0 && f.Status == 0 && f.Break == "" }

func judgeLate(s subject, h trial) outcome {
	call := h.Subject()
	over, event := call.Cancelled, "was cancelled"
	switch {
	case h.Steps.Any(func(step history.Step) bool { return step.Network != nil && step.Network.Slows() }):
		return outcome{} // a request may be on its way for any length of time
	case call.Cancelled > 0:
	case call.Result.Failed():
		over, event = call.Result.At, "had reported failure"
	case call.Result != nil && len(h.Faulted()) > 0:
		return pass("It reported no failure, so no write came after one.")
	default:
		return outcome{}
	}
	sent := h.Where(func(e exchange) bool { return s.Writes(e.Route) })
	for i, write := range sent {
		began := write.Start
		if !write.Reused {
			began = write.Connected
		}
		if began <= over+history.InFlight || s.onlyRepeats(write, sent[:i], call) {
			continue
		}
		route, _ := s.Route(write.Route)
		switch underWay := slices.ContainsFunc(sent[:i], func(e exchange) bool { return e.Route != write.Route }); {
		case underWay:
			return doubtful("It sent %s after the call %s. That is safe only if it finishes or undoes the call's earlier write.", write.Route, event)
		case route.Safety == history.Doubtful && write.Method != http.MethodPatch:
			return doubtful("It sent %s after the call %s. If that is a write, give the tool `effect: mutates` in conform.yaml.", write.Route, event)
		case s.followsAnotherCall(h):
			return doubtful("It sent %s after the call %s, unless that belongs to an earlier call of another tool.", write.Route, event)
		}
		if call.Cancelled > 0 {
			// The specification lets a server ignore a cancellation.
			return minor("The client cancelled the call before it had written anything, and %s later it sent %s. "+
				"Check for cancellation before that request.", seconds(began-over), write.Route)
		}
		return broken("The call reported failure, and %s later it sent %s. Stop the work when the error is returned.", seconds(began-over), write.Route)
	}
	if h.Ended <= over+history.InFlight {
		return outcome{}
	}
	return pass("No write began after the call %s.", event)
}

// onlyRepeats reports whether a late request is a retry that this check ignores: one that cannot commit a second
// time, or one of a write that had begun before the user cancelled. server.cancel judges the latter.
func (s subject) onlyRepeats(write exchange, earlier []exchange, call history.Call) bool {
	route, _ := s.Route(write.Route)
	return slices.ContainsFunc(earlier, func(e exchange) bool {
		harmless := e.Committed && (write.Key != "" && write.Key == e.Key || !route.MayMutate() && write.Identical(e))
		return e.Route == write.Route && (harmless || call.Cancelled > 0)
	})
}

// followsAnotherCall reports whether another tool may have left work or state behind for this part of a trial.
func (s subject) followsAnotherCall(h trial) bool {
	return h.CallsBefore > 0 && h.Steps.Calls().Any(func(step history.Step) bool { return step.Call != s.Name })
}
