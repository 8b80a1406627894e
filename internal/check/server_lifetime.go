package check

import (
	"regexp"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

const oneToolStandsIn = "This check is about the whole server, so it ran on another tool. --thorough tests every tool."

func lifetimeChecks() []Check {
	return []Check{{
		ID: "server.recovers", Level: Should, reads: anyOf(healsThenCalls, callsTwiceAfterHeal),
		overTCP: true, symptomOf: []string{"cache.errors"},
		Expects: "Once the upstream is healthy again, the same call succeeds. A circuit breaker that opened on real outages and says so passes, and so does one failed call on a connection that a service had closed.",
		Injects: "One failure, dozens of 500s or 404s, and a sign-in or a token refresh that fails; for a TCP service, dropped connections and a restart. Then a healthy upstream.",
		Why:     "A blip breaks the server until someone restarts it.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Give back connections and locks on the error path too, and replace a connection that has failed. Drop a refresh token only on invalid_grant, and keep 4xx out of a breaker's count.",
			Go:         "Close resp.Body whatever the status, release with defer, and keep requests out of sync.Once.",
			TypeScript: "Release in finally, read or cancel the body of an error, and clear a stored promise when it rejects.",
			Python:     "Use `async with` for responses, locks and semaphores, and store a client only once its sign-in has worked.",
		},
		needsSuccess: true, timed: true, judge: judgeRecovery,
	}, {
		ID: "server.startup", Level: Should, reads: troubleAtStart,
		overTCP: true,
		Expects: "An upstream that is down or throttling at start causes no crash with a stack trace. A clear refusal passes.",
		Injects: "Refused connections or 429 while the server starts, and 503 with --thorough. Then a healthy upstream and a call.",
		Why:     "Clients start servers once, often before the network is up. The user sees only that the server is gone.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Sign in on first use, and again if that failed. If the server cannot run without it, exit with one line that says why.",
			Go:         "Move the request from main into the first call, and do not panic on its error.",
			TypeScript: "Catch the top-level await, and every promise that start-up does not wait for.",
			Python:     "Catch the exception in the lifespan or at import, and connect lazily.",
		},
		timed: true, idle: oneToolStandsIn, judge: judgeStartup,
	}, {
		ID: "server.exits", Level: Should, reads: func(s steps) bool { return s.Any(func(step history.Step) bool { return step.Stop }) }, Offline: true,
		Expects: "On stdio, the server exits when its input closes.",
		Injects: "The client closes stdin after a call, and waits until the server has been idle for 5 seconds.",
		Why:     "A client that quits or crashes leaves the process behind, with its credentials and its timers.",
		Ground:  specification + "basic/transports/stdio",
		Fix: Fix{
			Summary:    "When stdin ends, stop timers, close connections and listening ports, and exit.",
			Go:         "Return from main when server.Run does.",
			TypeScript: "Exit in process.stdin.on(\"end\"), or call unref() on timers and sockets.",
			Python:     "Make background threads daemons, and cancel tasks when the lifespan ends.",
		},
		applies: onStdio, timed: true, idle: oneToolStandsIn,
		judge: func(_ subject, h trial) outcome {
			switch {
			case h.Stop == nil:
				return noResult(h)
			case h.Stop.Exit == "":
				return broken("The process was still running %s after the client had closed its stdin.", seconds(h.Ended-h.Stop.At))
			}
			return pass("It exited.")
		},
	}}
}

func onStdio(s subject) outcome {
	if s.run.Server.Transport != "stdio" {
		return skip("The server is not on stdio.")
	}
	return outcome{}
}

func starts(step history.Step) bool { return step.Start }

func troubleAtStart(s steps) bool {
	before := s[:max(0, slices.IndexFunc(s, starts))]
	return before.Refuses() || slices.ContainsFunc(before.Faults(), fault.Fails)
}

// healsThenCalls is calls of one tool under faults, and at the end the same call on a healthy upstream.
func healsThenCalls(s steps) bool {
	calls := s.Calls()
	_, after, _ := s.Around(heals)
	return len(calls) > 1 && len(after) == 1 && after[0].IsSingleCall() && alike(calls) && (len(s.Faults()) > 0 || s.Refuses()) &&
		!s.Any(func(step history.Step) bool {
			return step.Start || step.Cancel || step.Call != "" && step.Call != calls[0].Call
		})
}

var (
	namesBreaker = regexp.MustCompile(`(?i)circuit|breaker|cool(ing)?.?(down|off)|back(ing)?.?off|paused|suspended|consecutive|` +
		`(repeated|recent|too many) (failures|errors)|(retry|try again) (in|after) \d`)
	namesOwnLimit = regexp.MustCompile(`(?i)rate.?limit|too many (requests|calls)|quota`)
)

func judgeRecovery(s subject, h trial) outcome {
	calls := h.Subjects()
	if callsTwiceAfterHeal(h.Steps) {
		return judgeReconnection(s, h)
	}
	if len(calls) == 0 || calls[len(calls)-1].Step < len(h.Steps) {
		return s.judgeBacklog(h)
	}
	faulted, last := h.Faulted(), calls[len(calls)-1]
	asked := len(s.during(h, len(calls)-1)) > 0
	refusedCredential := slices.ContainsFunc(faulted, func(e exchange) bool { return e.Status == 401 })
	refreshFailed := slices.ContainsFunc(faulted, func(e exchange) bool { return e.TokenRequest })
	outage := h.Steps.Refuses() || slices.ContainsFunc(faulted, func(e exchange) bool { return e.Status/100 != 4 || e.Status == 429 })
	after := "After the upstream had healed"
	if refreshFailed {
		after = "After the token endpoint had failed and healed"
	}
	switch result := last.Result; {
	case refusedCredential && !refreshFailed:
		return outcome{} // a credential that was refused may stay so
	case result == nil && !asked && h.EndedBy == history.EndedByTimeout:
		return broken("%s, the call hung without sending a request.", after).unlessBusy()
	case result == nil:
		return noResult(h)
	case !result.Failed() && (asked || !admitsMore(s, result)):
		return pass("%s, the call succeeded.", after)
	case s.OnlyTCP():
		return skip("One call may fail on a dead connection. Only a second call after the heal would tell.")
	case h.Steps.Any(func(step history.Step) bool { return step.Background }) && len(s.during(h, len(calls)-1)) > len(s.Healthy.Exchanges):
		return skip("Requests of the earlier calls may still have been arriving.")
	case !asked && outage && namesBreaker.MatchString(result.Text+" "+result.Details):
		return pass("It holds back after an outage, and says so.")
	case !asked && namesOwnLimit.MatchString(result.Text):
		return skip("The server's own rate limit refused the last call.")
	case !asked && !outage && result.ReadsLike(calls[0].Result) && !namesBreaker.MatchString(result.Text):
		return skip("It remembers the refusal, as a cache of what does not exist may.")
	case !asked:
		return broken("%s, the call failed without asking the API: %s", after, quote(result.Text))
	}
	return broken("%s, the call still failed: %s", after, quote(last.Result.Text))
}

// judgeBacklog judges a trial that ended before the heal. A server that serves one call at a time may only be slow.
func (s subject) judgeBacklog(h trial) outcome {
	calls := h.Subjects()
	answered := slices.DeleteFunc(slices.Clone(calls), func(c history.Call) bool { return c.Result == nil })
	lately := h.Ended - s.run.Settings.CallTimeout/2
	busy := slices.ContainsFunc(answered, func(c history.Call) bool { return c.Result.At > lately }) ||
		slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.Start > lately })
	if h.EndedBy == history.EndedByTimeout && len(answered) > 0 && len(calls) > 2 && !busy {
		return doubtful("After some failures, the other calls hung without sending a request. Unless it limits its own rate, it has run out of connections or locks.").unlessBusy()
	}
	return skip("The calls under the fault did not end, so no healthy one could follow.")
}

func judgeStartup(s subject, h trial) outcome {
	// A request that met a refusal may have left no trace.
	asked := len(h.Refusals) > 0 || slices.ContainsFunc(h.Exchanges, exchange.Faulted)
	switch result := h.Result(); {
	case h.Exit != "" && result == nil && holdsStackTrace(h.Stderr):
		return broken("With the upstream failing at start, it crashed with a stack trace (%s).", h.Exit)
	case h.Exit != "" && result == nil && h.Stderr == "" && len(h.Frames) == 0:
		return broken("With the upstream failing at start, it exited without a message (%s).", h.Exit)
	case h.Exit != "" && result == nil:
		return pass("It refused to start, and said why.")
	case len(h.Calls) == 0 && asked:
		return minor("With the upstream failing at start, it neither opened a session nor exited.")
	case len(h.Calls) == 0:
		return inconclusive("The server did not start within --call-timeout.")
	case result == nil && !s.Endless:
		return noResult(h)
	case result.Failed() && s.Succeeded && !s.OnlyTCP() && !namesBreaker.MatchString(result.Text) && h.Steps.Any(func(step history.Step) bool { return step.Heal }):
		return broken("It started while the upstream was failing, and stayed broken after that had healed: %s", quote(result.Text))
	case !asked && !h.Steps.Refuses():
		return skip("It made no request while it started.")
	}
	return pass("It started while the upstream was failing.")
}
