package check

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

const neverRetries = "The tool does not retry."

func retryChecks() []Check {
	return []Check{{
		ID: "retry.bounded", Level: Must, reads: anyOf(onOneRoute(status(503)), throttled, serviceResets), perCall: true,
		combines: anyAttempt, OfRequests: true, overTCP: true,
		Expects: "No more than 10 identical failing requests in 10 s. Slower retrying that outlasts the call is a warning.",
		Injects: "503, 429, or 429 with Retry-After: 0, for ever.",
		Why:     "A retry storm keeps a struggling API down, and gets the user's key blocked.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Count attempts, those after Retry-After too, and stop at about four.",
			Go:         "Loop with `for attempt := range 4`, and wait on ctx.Done() as well as on the timer.",
			TypeScript: "Count the attempts in the for statement, and throw the last error.",
			Python:     "Count the attempts in the for statement, and raise the last error. tenacity never stops without `stop=`.",
		},
		timed: true, judge: withFault(judgeBounded),
	}, {
		ID: "retry.same-request", Level: Must, reads: transient, perCall: true,
		combines: anyAttempt, OfRequests: true,
		Expects: "A retry still has its body: not empty, not cut.",
		Injects: "429 or 503, once.",
		Why:     "A stream that the first attempt used up makes the retry store an empty file or record.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Build the body anew for each attempt.",
			Go:         "Take a new body from req.GetBody(), or make the request inside the loop.",
			TypeScript: "Create the stream or FormData inside the function that is retried.",
			Python:     "Open the file inside the loop, or seek(0) before each attempt.",
		},
		idle: "The tool retries no request that has a body.", judge: judgeSameRequest,
	}, {
		ID: "retry.transient", Level: Should, reads: transient,
		overTCP: true, advice: true,
		Expects: "A read survives one transient failure.",
		Injects: "503, 429 or a reset, once, on a read.",
		Why:     "Every blip of the API becomes a failed step for the model.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Retry reads on 429, 5xx and network errors, and writes only on 429: about four attempts, with growing, jittered waits, and never sooner than Retry-After, which may be a date. If it asks for more time than the call has, return the error.",
			Go:         "Use the reference's retry package, or hashicorp/go-retryablehttp for reads alone.",
			TypeScript: "Send every request through one function that loops over the attempts.",
			Python:     "Send every request through one async function that loops over the attempts. urllib3's Retry is no substitute: it raises on a malformed Retry-After, and sleeps through a long one.",
		},
		applies: func(s subject) outcome {
			if !slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return r.Safety == history.Reads }) {
				return skip("The tool makes no request that is known to be a read.")
			}
			return outcome{}
		},
		needsSuccess: true, judge: withFault(judgeTransient),
	}, {
		ID: "retry.permanent", Level: Should, reads: permanent,
		OfRequests: true,
		Expects:    "A request that can never succeed is not sent again.",
		Injects:    "400, 402, 403, 404, 413, 415 and 422, with a body whose trace id holds the digits 503. A poll may go on for a few attempts.",
		Why:        "The model waits for the same error, and the user's quota is spent on it.",
		Ground:     drawingOn("RFC 9110, section 15.5"),
		Fix: Fix{
			Summary:    "Decide by the status code, never by searching the error's text, and retry only a 429, or a read that got 408 or 5xx.",
			Go:         "Keep the status in an error type, and read it with errors.As.",
			TypeScript: "Keep the status in the error, and rethrow any other 4xx from the loop.",
			Python:     "Keep the status in the exception, and re-raise any other 4xx from the loop.",
		},
		judge: withFault(judgePermanent),
	}, {
		ID: "retry.backoff", Level: Should, reads: onOneRoute(status(429, 503)),
		OfRequests: true, symptomOf: []string{"retry.bounded"},
		Expects: "Retries pause, and with --thorough the pauses tend to grow. Full jitter passes.",
		Injects: "503 for ever, or 429 where only that is retried.",
		Why:     "Retries without a pause are all spent within the same blip.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Wait half a second or more before the first retry, and double that each time.",
			Go:         "Use cenkalti/backoff's ExponentialBackOff.",
			TypeScript: "Await setTimeout(500 * 2 ** attempt) from node:timers/promises.",
			Python:     "Await asyncio.sleep(0.5 * 2 ** attempt).",
		},
		idle: neverRetries, judge: withFault(judgeBackoff),
	}, {
		ID: "retry.jitter", Level: Should, reads: onOneRoute(status(429, 503)),
		OfRequests: true, advice: true, symptomOf: []string{"retry.bounded", "retry.backoff"},
		Expects: "The pauses differ between calls by more than the machine's noise.",
		Injects: "A retried status for ever, in three separate calls, and in more if the pauses look alike.",
		Why:     "Clients that failed together come back together, and knock the API over again.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Vary each wait at random, by 20% or more.",
			Go:         "Add rand.N(delay / 2) to the delay.",
			TypeScript: "Multiply the delay by 0.5 + Math.random().",
			Python:     "Multiply the delay by random.uniform(0.5, 1.5).",
		},
		applies: readIsRetried, idle: neverRetries, judge: withFault(judgeJitter),
	}}
}

func judgePermanent(s subject, h trial, faulted exchange) outcome {
	switch retries := len(s.retries(h, faulted)); {
	case s.isPoll(faulted.Route) && retries >= s.limits.MaxAttempts:
		return broken("The API answered a poll with %d, which waiting cannot change, and it was sent over %d times.", faulted.Status, s.limits.MaxAttempts)
	case s.isPoll(faulted.Route) && retries > 0:
		return pass("It gave up on the poll after a few attempts.")
	case retries > 0:
		return broken("The API answered %d, which a retry cannot change, and the request was sent again.", faulted.Status)
	}
	return pass("It was not sent again.")
}

// storms reports whether a request, with its retries, failed more often within the window than is allowed.
func (s subject) storms(h trial, first exchange) bool {
	failed := slices.DeleteFunc(s.Attempts(h, first), func(e exchange) bool { return !e.Fault.Fails() })
	for i := s.limits.MaxAttempts; i < len(failed); i++ {
		if failed[i].Start-failed[i-s.limits.MaxAttempts].Start <= s.limits.AttemptWindow {
			return len(s.retries(h, first)) > 0
		}
	}
	return false
}

func judgeBounded(s subject, h trial, faulted exchange) outcome {
	judged := map[[3]string]bool{}
	for _, first := range h.Faulted() {
		if !judged[identityOf(first)] && s.storms(h, first) {
			return broken("A failing request was sent more than %d times within %s (thresholds.max_attempts and attempt_window).", s.limits.MaxAttempts, s.limits.AttemptWindow)
		}
		judged[identityOf(first)] = true
	}
	retries := s.retries(h, faulted)
	route, _ := s.Route(faulted.Route)
	switch result := h.Result(); {
	case len(retries) == 0:
		return pass("It was not sent again.")
	case result != nil && !route.Unawaited && retries[len(retries)-1].Start > result.At+s.limits.Tolerance:
		return minor("It went on retrying after the call had its result.").unlessBusy()
	case h.TimedOut(h.Subject()) && (!h.FollowedToTheEnd(h.Subject()) || retries[len(retries)-1].Start > s.run.Settings.CallTimeout):
		return minor("It was still retrying when --call-timeout passed.").unlessBusy()
	}
	return pass("It stopped after %d attempts.", len(retries)+1)
}

// judgeSameRequest looks at the retry of each failed request, since a body may last for one retry and not for two.
func judgeSameRequest(s subject, h trial) (verdict outcome) {
	for _, first := range h.Faulted() {
		later := h.Where(func(e exchange) bool { return e.SameTarget(first) && e.Start > first.Replied })
		if route, _ := s.Route(first.Route); first.BodySize == 0 || len(later) == 0 || !first.Fault.Fails() {
			continue
		} else if slices.ContainsFunc(later, first.Identical) {
			verdict = pass("The retry had the same body.")
		} else if route.Count == 1 && s.usualArguments(h) || route.Count == 1 && later[0].BodySize == 0 {
			if verdict = compareBodies(first, later[0]); verdict.convicts() {
				break
			}
		}
	}
	return verdict
}

func compareBodies(first, retry exchange) outcome {
	// Boundaries and signatures vary in length between attempts, but by less than this.
	const slack = 48
	shorter := first.BodySize - retry.BodySize
	startsAlike := shorter > 0 && !retry.JSON && strings.HasPrefix(first.Body, retry.Body)
	storedWhole := int64(len(retry.Body)) >= retry.BodySize
	switch {
	case retry.BodySize == 0:
		return broken("The retry had an empty body.")
	case retry.Incomplete, startsAlike && storedWhole, shorter > slack && strings.HasPrefix(first.Body, "--"):
		return broken("The retry had only part of its body.")
	case startsAlike && shorter > slack:
		return doubtful("The retry began as the first attempt did, and was %d bytes shorter. It may have been cut.", shorter)
	}
	return pass("The retry had a whole body.")
}

func judgeTransient(s subject, h trial, faulted exchange) outcome {
	if route := s.aimedAt(h); route.Safety != history.Reads || route.Optional {
		return outcome{}
	}
	retried := len(h.On(s.aimedAt(h).ID)) > s.aimedAt(h).Count || len(s.retries(h, faulted)) > 0 || s.askedElsewhere(h, faulted)
	switch result := h.Result(); {
	case result == nil:
		return noResult(h)
	case result.Succeeded() && (retried || s.Fallback):
		return pass("The call recovered.")
	case retried:
		return broken("The read was retried, but the call failed all the same: %s", quote(result.Text))
	}
	return broken("A read that failed once was not retried.")
}

// askedElsewhere reports whether a request that failed was followed by the same on another host, such as a mirror.
func (s subject) askedElsewhere(h trial, faulted exchange) bool {
	return len(h.Where(func(e exchange) bool {
		return e.Start > faulted.Start && e.Route.OnAnyHost() == faulted.Route.OnAnyHost() && len(s.Healthy.On(e.Route)) == 0
	})) > 0
}
