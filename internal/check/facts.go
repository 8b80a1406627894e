package check

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

type (
	steps = history.Steps
	fault = history.Fault
	// fact is something that holds of what a trial asked, such as "401, for ever". Checks select trials by facts,
	// so they judge a user's scenario as they do a built-in one.
	fact func(steps) bool
)

func anyOf(facts ...fact) fact {
	return func(s steps) bool { return slices.ContainsFunc(facts, func(holds fact) bool { return holds(s) }) }
}

// lone holds of one injection and one call.
func lone(is func(history.Injection) bool) fact {
	return func(s steps) bool {
		injection, ok := s.Lone()
		return ok && is(injection)
	}
}

// once holds of one call that meets one such fault.
func once(is func(fault) bool) fact {
	return lone(func(i history.Injection) bool {
		faults := pastHandshake(i)
		return len(faults) == 1 && !i.Forever && i.Replies.IsZero() && is(faults[0])
	})
}

// forever holds of one call that meets such a fault each time it asks.
func forever(is func(fault) bool) fact {
	return lone(func(i history.Injection) bool {
		return len(i.Faults) == 1 && i.Forever && !i.SameCredential && is(i.Faults[0])
	})
}

// everywhere is forever on every route, and onOneRoute is forever on a named one.
func everywhere(is func(fault) bool) fact {
	return func(s steps) bool { return forever(is)(s) && s[0].Inject.Route == "" }
}

func onOneRoute(is func(fault) bool) fact {
	return func(s steps) bool { return forever(is)(s) && s[0].Inject.Route != "" }
}

// status accepts a fault that is one of these statuses and nothing more.
func status(codes ...int) func(fault) bool {
	return func(f fault) bool {
		return slices.Contains(codes, f.Status) && f.Break == "" && !f.AfterCommit && !asksWait(f) && len(f.Headers) == 0 && f.BodyTimes == 0
	}
}

func isReset(f fault) bool { return f.Break == history.Reset && !f.AfterCommit }

func retryAfterHeader(f fault) (string, bool) {
	for name, value := range f.Headers {
		if strings.EqualFold(name, "Retry-After") {
			return value, true
		}
	}
	return "", false
}

func isWholeNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// asksWait reports whether a fault names a time before which no retry is welcome.
func asksWait(f fault) bool {
	header, _ := retryAfterHeader(f)
	return f.RetryAfter > 0 || isWholeNumber(header) && strings.Trim(header, "0") != ""
}

func sleeps(step history.Step) bool { return step.Sleep > 0 }

func heals(step history.Step) bool { return step.Heal }

// underNetwork holds of one call under such a network.
func underNetwork(is func(history.Network) bool) fact {
	return func(s steps) bool {
		return len(s) == 2 && s[0].Network != nil && is(*s[0].Network) && s[1].IsSingleCall()
	}
}

// onlyCalls holds of steps that call one tool at least twice in turn, with no fault, and whose calls satisfy is.
func onlyCalls(is func(calls steps) bool) fact {
	return func(s steps) bool {
		calls := s.Calls()
		return len(calls) > 1 && is(calls) &&
			!s.Any(func(step history.Step) bool {
				return step.Sleep == 0 && (!step.IsSingleCall() || step.Call != calls[0].Call || step.Token != "")
			})
	}
}

// alike reports whether calls have the same arguments and the same caller.
func alike(calls steps) bool {
	return !calls.Any(func(c history.Step) bool {
		return string(c.Arguments) != string(calls[0].Arguments) || c.User != calls[0].User
	})
}

// job holds of one call whose job reports such states.
func job(is func(history.Injection, []history.JobState) bool) fact {
	return lone(func(i history.Injection) bool { return len(i.Replies.Job) > 0 && is(i, i.Replies.Job) })
}

func endsBadly(states []history.JobState) bool { return states[len(states)-1].Phase.EndsBadly() }

func rises(states []history.JobState) bool {
	return slices.IsSortedFunc(states, func(a, b history.JobState) int { return a.Progress - b.Progress })
}

// The facts that several families of checks read.
var (
	noFault fact = func(s steps) bool { return len(s) == 1 && s[0].IsSingleCall() && s[0].Arguments == nil }

	outage      = everywhere(func(f fault) bool { return status(401, 500, 502, 503, 504)(f) || isReset(f) })
	unreachable = underNetwork(func(n history.Network) bool { return n.Refuse })
	transient   = once(func(f fault) bool { return status(429, 503)(f) || isReset(f) })
	throttled   = forever(func(f fault) bool { return f.Status == 429 })
	permanent   = onOneRoute(status(400, 402, 403, 404, 413, 415, 422))

	// laterStepFails is 500 for ever on one route, perhaps after some healthy replies.
	laterStepFails = lone(func(i history.Injection) bool {
		failing := slices.DeleteFunc(slices.Clone(i.Faults), fault.IsZero)
		return i.Forever && i.Route != "" && len(failing) == 1 && status(500)(failing[0])
	})
	// laterThrottled is one 429 after a healthy reply.
	laterThrottled = lone(func(i history.Injection) bool {
		return !i.Forever && len(i.Faults) == 2 && i.Faults[0].IsZero() && i.Faults[1].Status == 429
	})
	lostReply fact = func(s steps) bool {
		return slices.ContainsFunc(s.Faults(), func(f fault) bool { return f.LosesReply() && !f.Stalls() })
	}

	// slowCall is a reply that is only late, or a call that tries a progress token on work that is slow by itself.
	slowCall = anyOf(
		once(isOnlyLate),
		func(s steps) bool { return noFault(s) && s[0].ProgressToken != nil },
	)

	jobPolls  = job(func(_ history.Injection, states []history.JobState) bool { return !endsBadly(states) && rises(states) })
	jobUneven = job(func(_ history.Injection, states []history.JobState) bool { return !endsBadly(states) && !rises(states) })
	jobFails  = job(func(i history.Injection, states []history.JobState) bool {
		return endsBadly(states) && len(i.Faults) == 0
	})
)

func isText(f fault) bool { return len(f.Body) > 0 && f.Body[0] == '"' }

// failsInBody accepts a 200 whose body is no answer: text in place of JSON, or an error in the envelope.
func failsInBody(f fault) bool {
	var envelope struct {
		Errors []json.RawMessage
		OK     *bool
	}
	return f.Break == history.NullData ||
		f.Status == 200 && (isText(f) || json.Unmarshal(f.Body, &envelope) == nil && (len(envelope.Errors) > 0 || envelope.OK != nil && !*envelope.OK))
}
