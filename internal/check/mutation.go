package check

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

func mutationChecks() []Check {
	return []Check{{
		ID: "mutation.once", Level: Must, reads: anyOf(lostReply, transient, laterStepFails, laterThrottled, jobPolls), perCall: true, overlapping: true,
		combines: anyAttempt, OfRequests: true, overTCP: true,
		Expects: "One call commits a write at most once.",
		Injects: "The write is committed, and then answered with 500, 502, 503 or 504, a reset, a cut reply or silence, on a new and on a reused connection. Another call follows. A later step or poll fails too.",
		Why:     "A lost reply does not mean a lost request. Sending it again charges the card or sends the email twice.",
		Ground:  "RFC 9110, section 9.2.2",
		Fix: Fix{
			Summary:    "Retry a write only after 429, or when the request never left. After any other failure, return an error that says the write may have happened. An idempotency key helps only if the API documents one: otherwise it hides the duplicate from conform, and not from your users.",
			Go:         "A request never left if its error is a *net.DNSError or a dial error.",
			TypeScript: "A request never left if error.cause.code is ECONNREFUSED or ENOTFOUND.",
			Python:     "A request never left if it raised httpx.ConnectError. Keep POST out of urllib3's allowed_methods.",
		},
		applies: mayMutate, judge: judgeOnce,
	}, {
		ID: "mutation.key-unique", Level: Must, reads: anyOf(differentCalls, healthyRun),
		combines: anyAttempt, OfRequests: true,
		Expects: "Different requests do not share an idempotency key, unless it came from the arguments.",
		Injects: "Two calls with different arguments. The writes of one call are compared too.",
		Why:     "The API takes the second request for a repeat, and drops it while reporting success.",
		Ground:  "The IETF draft on the Idempotency-Key header",
		Fix: Fix{
			Summary:    "Make a new key for each write, not one per process or client.",
			Go:         "Call rand.Text() in the handler.",
			TypeScript: "Call crypto.randomUUID() in the handler, not in the client's default headers.",
			Python:     "Call uuid4() in the handler, not in a default argument or the session's headers.",
		},
		applies: func(s subject) outcome {
			if !s.SendsKey() {
				return s.needsConfig("The tool sends no idempotency key.", "key: X-Your-Key-Header")
			}
			return outcome{}
		},
		judge: judgeKeyUnique,
	}, {
		ID: "mutation.outcome", Level: Should, reads: anyOf(resetAfterCommit, unreachable),
		overTCP: true, advice: true, symptomOf: []string{"fault.reported"},
		Expects: "After a lost reply, the error says that the write may have happened.",
		Injects: "The write is committed, and the connection reset. For comparison, the connection is refused.",
		Why:     "A model that reads \"request failed\" calls the tool again, and makes the duplicate itself.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "If a write was sent and its reply was lost, say in the error that the write may have happened, and how to check.",
			Go:         "Treat only DNS, dial and TLS handshake errors as never sent.",
			TypeScript: "The write may have happened unless error.cause.code is ECONNREFUSED or ENOTFOUND. That includes a timeout.",
			Python:     "Catch httpx.ConnectError first. After any other httpx.RequestError, or a timeout, the write may have happened.",
		},
		applies: mutates,
		judge:   withFault(judgeOutcome),
	}, lateCheck, blindCheck, conflictCheck}
}

func mayMutate(s subject) outcome {
	if !s.MayMutate() {
		return s.unlessUnfinished(s.needsConfig("The tool's requests are safe to repeat.", "effect: mutates"))
	}
	return outcome{}
}

func mutates(s subject) outcome {
	if !s.Mutates() {
		return s.unlessUnfinished(skip("The tool makes no write that is unsafe to repeat."))
	}
	return outcome{}
}

var differentCalls = onlyCalls(func(calls steps) bool {
	return len(calls) == 2 && string(calls[0].Arguments) != string(calls[1].Arguments)
})

func judgeKeyUnique(s subject, h trial) outcome {
	if healthyRun(h.Steps) {
		return judgeKeyWithinCall(s, h)
	}
	calls := h.Subjects()
	if len(calls) < 2 {
		return noResult(h)
	}
	keyed, compared := s.Keyed(h), false
	for _, first := range keyed {
		for _, second := range keyed {
			if first.Start >= calls[1].Sent || second.Start < calls[1].Sent || first.Identical(second) {
				continue
			}
			compared = true
			given := strings.Contains(string(calls[1].Arguments), second.Key) ||
				slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return strings.Contains(e.Reply, second.Key) })
			if first.Key != second.Key || given {
				continue
			}
			if holdsArgument(second.Key, calls[1]) {
				return doubtful("Two different requests shared a key that is made from one argument. That is safe only if the argument identifies the request.")
			}
			if s.mayHashArguments(second.Key, calls) {
				return doubtful("Two different requests shared a key that may be a hash of the arguments that they had in common. That is safe only if those identify the request.")
			}
			return broken("Two calls sent different requests under one idempotency key.")
		}
	}
	if !compared {
		return inconclusive("No two different requests could be made. Leave one of the tool's text arguments out of conform.yaml, so that it can vary.")
	}
	return pass("Each call had a key of its own.")
}

func argumentsOf(call history.Call) (values map[string]json.RawMessage) {
	_ = json.Unmarshal(call.Arguments, &values) // what is no object has no arguments
	return values
}

func holdsArgument(key string, call history.Call) bool {
	const shortest = 4 // a shorter one could be in any key
	for _, value := range argumentsOf(call) {
		if text := strings.Trim(string(value), `"`); len(text) >= shortest && strings.Contains(key, text) {
			return true
		}
	}
	return false
}

var digestLike = regexp.MustCompile(`(?i)[0-9a-f]{12}|[0-9a-z+/]{16}`)

// mayHashArguments reports whether a key could come of an argument that two calls share. Where conform starts the
// server, the healthy run was on another instance, so a key that was drawn once per process is not in it.
func (s subject) mayHashArguments(key string, calls []history.Call) bool {
	if !digestLike.MatchString(key) || !slices.ContainsFunc(s.Healthy.Exchanges, func(e exchange) bool { return e.Key == key }) {
		return false
	}
	second := argumentsOf(calls[1])
	for name, value := range argumentsOf(calls[0]) {
		if string(value) == string(second[name]) {
			return true
		}
	}
	return false
}
