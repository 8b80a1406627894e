package check

import (
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

const cancellationGround = specification + "basic/patterns/cancellation"

func serverChecks() []Check {
	return []Check{{
		ID: "server.survives", Level: Must, ReadsAll: true, Offline: true,
		combines: anyAttempt, explainsTrial: true,
		Expects: "The process lives through every trial, and answers the next request.",
		Injects: "Every scenario.",
		Why:     "One bad reply takes away all of the server's tools for the rest of the conversation.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Catch errors in each handler, and in everything that it starts and does not wait for.",
			Go:         "Check the error before using the response, and keep log.Fatal out of handlers.",
			TypeScript: "Await or catch every promise, and listen for \"error\" on requests and streams.",
			Python:     "Catch exceptions in background tasks, and keep sys.exit() out of handlers.",
		},
		idle: "No call of the tool had a result.",
		judge: func(s subject, h trial) outcome {
			switch {
			case len(h.Calls) == 0:
				// It never came up, which a server may refuse to do while its upstream is down.
			case h.Exit != "" && h.Probe && len(h.Faulted()) == 0 && (len(h.Calls) == 1 || !s.Succeeded): // a guess is one call
				return doubtful("The server's process ended (%s) while conform was guessing at arguments and replies.", h.Exit)
			case h.Exit != "" && s.UsesService() && !s.Succeeded && s.Healthy.Exit != "":
				return doubtful("The server's process ended (%s), as it does with no fault. Check that the service accepts its login.", h.Exit)
			case h.Exit != "":
				return broken("The server's process ended (%s).", h.Exit)
			case h.Answered:
				return pass("It answered the next request.")
			case h.EndedBy == history.EndedByResult && h.Problem == "" && !h.Probe:
				return broken("The server did not answer the next request.").unlessStalled()
			}
			return outcome{}
		},
	}, {
		ID: "server.stdout", Level: Must, ReadsAll: true, Offline: true,
		combines: anyAttempt,
		Expects:  "On stdio, stdout holds only messages that the session's revision of MCP allows, with at most one response per request.",
		Injects:  "Every scenario.",
		Why:      "A log line on stdout ends the connection in strict clients, and such lines hide on error paths.",
		Ground:   specification + "basic/transports/stdio",
		Fix: Fix{
			Summary:    "Send all logging to stderr, including that of libraries. If you write MCP messages without an SDK, note that revision 2026-07-28 needs a resultType in every result.",
			Go:         "Use log or slog, not fmt.Print.",
			TypeScript: "Use console.error, not console.log, and set dotenv's `quiet`.",
			Python:     "Use logging, or print(..., file=sys.stderr).",
		},
		applies: onStdio, judge: judgeStdout,
	}, {
		ID: "server.deadline", Level: Should, reads: anyOf(once(fault.Stalls), once(isCutRead)),
		overTCP: true, advice: true,
		Expects: "A silent upstream leads to an error within the call timeout, or within 15 minutes if the call sends progress.",
		Injects: "No reply at all, a body that stalls halfway, and one that is cut there.",
		Why:     "The call hangs until the client gives up, and the model learns nothing of the cause.",
		Ground:  drawingOn(cancellationGround + "#timeouts"),
		Fix: Fix{
			Summary:    "Give each attempt a timeout that covers the body too.",
			Go:         "Use context.WithTimeout, and cancel only after the body is read.",
			TypeScript: "Make timeout = AbortSignal.timeout(10_000), and pass AbortSignal.any([signal, timeout]) to fetch, where signal is the call's own. Check timeout.aborted in the catch: Node may collect a timeout signal that nothing refers to, and it then never fires.",
			Python:     "Put the request in `async with asyncio.timeout(10)`. The timeout of httpx and of requests is for each read, not for the whole reply.",
		},
		slow:  true,
		judge: withFault(judgeDeadline),
	}, {
		ID: "server.slow-upstream", Level: Should, reads: anyOf(underNetwork(history.Network.Slows), splitReplies, serviceLags),
		overTCP: true,
		Expects: "A slow network gives the same result as the healthy run.",
		Injects: "Latency with jitter, low bandwidth, sliced packets, a slow close, and replies whose pieces end inside characters.",
		Why:     "Code that assumes that a reply arrives at once and in one piece works only next to the API.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Read the whole body before decoding or parsing it, and allow seconds, not milliseconds.",
			Go:         "Use io.ReadAll or a json.Decoder, not one Read.",
			TypeScript: "Parse on \"end\", not on the first \"data\". Call setEncoding(\"utf8\"), or decode with { stream: true }.",
			Python:     "Use response.json(), not one recv() or the first chunk.",
		},
		needsSuccess: true, slow: true,
		judge: withResults(func(s subject, h trial) outcome {
			switch result := h.Result(); {
			case splitReplies(h.Steps):
				return judgeSplit(s, h)
			case s.OnlyTCP() && !serviceLags(h.Steps):
				return outcome{} // the change of network dropped its connections
			case result.Failed():
				return broken("The call failed on a slow but working network: %s", quote(result.Text)).unlessBusy()
			case result.Size < s.Healthy.Result().Size*3/4: // ids and times vary, so texts cannot be compared
				return broken("The result on a slow network lacks much of the healthy one.")
			}
			return pass("The call succeeded.")
		}),
	}, {
		ID: "server.responsive", Level: Should, reads: listsWhileHeld,
		overTCP: true,
		Expects: "While one call waits for the upstream, another request is answered.",
		Injects: "A reply that is held, and a tools/list meanwhile.",
		Why:     "One slow call blocks all others, and the cancellation that would end it.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Handle requests concurrently, and hold no lock across an upstream call.",
			Go:         "Release mutexes before the request.",
			TypeScript: "Avoid execSync and the like.",
			Python:     "Use httpx.AsyncClient, or run blocking clients through asyncio.to_thread.",
		},
		slow: true, judge: judgeResponsive,
	}, {
		ID: "server.cancel", Level: Should, reads: cancelsCall,
		overTCP: true, advice: true, symptomInTrialOf: []string{"mutation.late"},
		Expects: "After a cancellation, no new attempt, step or poll begins.",
		Injects: "A cancellation while a reply is held, during a backoff, before the next step or page, and between polls.",
		Why:     "The user pressed stop, and the server goes on spending their quota, or makes the write after all.",
		Ground:  cancellationGround,
		Fix: Fix{
			Summary:    "Pass the call's cancellation to every request and every wait.",
			Go:         "Use the handler's ctx in NewRequestWithContext, and select on it while waiting.",
			TypeScript: "Pass the call's signal to fetch and to the timer: ctx.mcpReq.signal, or extra.signal in version 1 of the SDK.",
			Python:     "Make the tool async, wait with asyncio.sleep(), and let CancelledError through. A thread cannot be cancelled.",
		},
		timed: true, slow: true, idle: "The tool makes one request, and does not retry it.",
		judge: func(s subject, h trial) outcome {
			switch {
			case h.Subject().Cancelled == 0 && h.Result() != nil:
				return outcome{}
			case h.Subject().Cancelled == 0 || h.EndedBy == history.EndedByExit:
				return noResult(h)
			case len(h.AfterCancel()) > 0:
				return broken("It sent another request after the call was cancelled.")
			case s.goesOnAfterCancel(h):
				return broken("It went on to its next request after the call was cancelled.")
			}
			return pass("It stopped.")
		},
	}}
}

func judgeDeadline(s subject, h trial, held exchange) outcome {
	call := h.Subject()
	showsLife := slices.ContainsFunc(h.FramesOf(history.Progress), func(f history.Frame) bool {
		return f.At > held.Start+history.SignOfLife && f.At < call.Sent+s.run.Settings.CallTimeout
	})
	switch isCut := !held.Fault.Stalls(); {
	case isCut && h.TimedOut(call) && len(h.On(held.Route)) == 1:
		return broken("The connection closed in the middle of a reply, and the call went on waiting for the rest until --call-timeout.").unlessBusy()
	case isCut:
		return outcome{} // answering a closed connection shows no deadline
	case call.Result != nil && !h.TimedOut(call):
		return pass("It answered within --call-timeout.")
	case showsLife && call.Result == nil && h.FollowedToTheEnd(call):
		return broken("With a silent upstream, it sent progress for %s and never gave up.", seconds(history.LongestCall))
	case showsLife:
		return pass("It sent progress while it waited.")
	case h.TimedOut(call):
		return broken("With a silent upstream, it sent neither an error nor progress within --call-timeout.").unlessBusy()
	case h.EndedBy == history.EndedSettled:
		return pass("It gave up on the request, and carried on.")
	}
	return noResult(h)
}

// goesOnAfterCancel leaves out a write that follows another, which may finish or undo that, and any DELETE, which may tidy up.
func (s subject) goesOnAfterCancel(h trial) bool {
	wrote := false
	return slices.ContainsFunc(s.during(h, 0), func(e exchange) bool {
		route, _ := s.Route(e.Route)
		excused := route.Telemetry || e.Method == http.MethodDelete || wrote && route.Safety != history.Reads
		wrote = wrote || s.Writes(e.Route)
		return !excused && e.Start > h.Subject().Cancelled+history.InFlight
	})
}

// judgeStdout prefers what the call caused, so that a banner at start-up hides nothing.
func judgeStdout(s subject, h trial) (verdict outcome) {
	for _, frame := range h.Frames {
		switch {
		case frame.Unlawful() && len(h.Calls) > 0 && frame.At >= h.Calls[0].Sent:
			return judgeUnlawful(s, frame)
		case verdict.convicts():
		case frame.Unlawful():
			verdict = judgeUnlawful(s, frame)
			verdict.basis = OutsideCalls
		default:
			verdict = pass("Only JSON-RPC was seen.")
		}
	}
	return verdict
}

func judgeUnlawful(s subject, frame history.Frame) outcome {
	stray, sent := "It wrote a line to stdout", "It wrote to stdout"
	if s.run.Server.Transport == "http" {
		stray, sent = "It sent an HTTP body or event", "It sent"
	}
	switch {
	case frame.Type == history.Stray:
		return broken("%s that is not a JSON-RPC message in UTF-8: %s", stray, quote(frame.Raw))
	case frame.Violation != "":
		return broken("%s %s: %s", sent, frame.Violation, quote(frame.Raw))
	}
	return broken("It answered one request twice.")
}

func cancelsCall(s steps) bool {
	return len(s.Calls()) == 1 && s.Calls()[0].Times <= 1 && s.Any(func(step history.Step) bool { return step.Cancel }) && !listsWhileHeld(s)
}

// listsWhileHeld is a tools/list that is sent once a call has met a fault that keeps it waiting.
func listsWhileHeld(s steps) bool {
	before, _, _ := s.Around(func(step history.Step) bool { return step.List })
	earlier, since, awaits := before.Around(func(step history.Step) bool { return step.Await == history.AwaitFault })
	return awaits && len(since) == 0 && slices.ContainsFunc(earlier.Faults(), func(f fault) bool { return f.Stalls() || f.Delay > 0 })
}

func judgeResponsive(_ subject, h trial) outcome {
	i := slices.IndexFunc(h.Calls, func(c history.Call) bool { return c.Role == history.Bystander })
	if i < 0 || h.Result() != nil && h.Result().At < h.Calls[i].Sent {
		return skip("The call did not wait for the held reply.")
	}
	other, held := h.Calls[i].Result, h.Result()
	switch {
	case other != nil && !h.TimedOut(h.Calls[i]) && (held == nil || other.At < held.At):
		return pass("It answered another request meanwhile.")
	case h.EndedBy == history.EndedByExit:
		return noResult(h)
	}
	return broken("While one call waited for the upstream, tools/list got no answer.").unlessBusy()
}
