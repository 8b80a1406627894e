package check

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// This file has what is different about a real service, whose traffic conform may be unable to read.

// onService holds of steps whose injections all aim at a TCP service.
func onService(holds fact) fact {
	return func(s steps) bool {
		return holds(s) && !slices.ContainsFunc(s.Injections(), func(i history.Injection) bool { return !mayBeService(i.Route) })
	}
}

// mayBeService also accepts the route of a built-in scenario that is not yet aimed.
func mayBeService(pattern string) bool {
	return history.ParseRoute(pattern).IsTCP() || pattern == history.AimedRoute
}

// pastHandshake leaves out the requests that an injection lets through to a TCP service before its first fault.
func pastHandshake(i history.Injection) []fault {
	faults := i.Faults
	for len(faults) > 1 && faults[0].IsZero() && history.ParseRoute(i.Route).IsTCP() {
		faults = faults[1:]
	}
	return faults
}

var (
	serviceResets = onService(onOneRoute(isReset))
	serviceLags   = onService(onOneRoute(func(f fault) bool {
		return f.Status == 0 && f.Break == "" && f.Delay > 0 && time.Duration(f.Delay) < time.Second
	}))
)

// judgeEffects goes by what the services count, if that shows the healthy call's effect. It says nothing otherwise.
func (s subject) judgeEffects(h trial) outcome {
	healthy, effects := s.CountedEffects(), h.Subject().Effects
	switch {
	case healthy <= 0 || effects == nil || !s.usualArguments(h) || len(h.Subjects()) > 1:
	case *effects > healthy:
		return broken("One call made the same write twice: the service counted %d effects, and %d with no fault.", *effects, healthy)
	case slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.Service != "" && lostItsReply(e) }) && s.onlyServicesWrite():
		return pass("The service counted no more effects than with no fault.")
	}
	return outcome{}
}

func (s subject) onlyServicesWrite() bool {
	return !slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return r.MayMutate() && s.Healthy.On(r.ID)[0].Service == "" })
}

// judgeResent looks for the bytes of a request to a TCP service again, after its reply was lost. Only the request that
// the call is about counts, since a sound client repeats its handshake.
func (s subject) judgeResent(h trial) outcome {
	lost := h.Where(func(e exchange) bool { return e.Route.IsTCP() && lostItsReply(e) })
	if len(lost) == 0 || len(h.Subjects()) > 1 {
		return outcome{}
	}
	first := lost[0]
	route, _ := s.Route(first.Route)
	if !route.MayMutate() {
		return outcome{}
	}
	const addCount = "Give the service a `count` command that shows this write, and conform can tell."
	healthy := s.Healthy.On(route.ID)
	main := healthy[s.MainRequest(route.ID)]
	later := h.Where(func(e exchange) bool { return e.Route == first.Route && e.Start > first.Start && e.Committed })
	repeats := len(slices.DeleteFunc(slices.Clone(later), func(e exchange) bool { return e.Digest != first.Digest }))
	switch {
	case len(later) == 0:
		return pass("It sent the service nothing more.")
	case first.Encrypted:
		return inconclusive("It sent more after the reply was lost, under TLS, so a repeat cannot be seen. %s", addCount)
	case !first.HoldsArgument && first.Digest != main.Digest:
		return outcome{}
	case repeats >= max(1, len(slices.DeleteFunc(healthy, func(e exchange) bool { return e.Digest != first.Digest }))):
		return doubtful("The service got a request, its reply was lost, and the same bytes were sent again. "+
			"That is safe only if the request is safe to repeat. %s", addCount)
	}
	return pass("The request was not sent again.")
}

// callsTwiceAfterHeal is trouble with a service and then, once that has healed, two calls of one tool with time between.
func callsTwiceAfterHeal(s steps) bool {
	_, after, _ := s.Around(heals)
	first, second, sleeps := after.Around(func(step history.Step) bool { return step.Sleep > 0 })
	isOneCall := func(s steps) bool { return len(s) == 1 && s[0].IsSingleCall() }
	calls := s.Calls()
	return sleeps && isOneCall(first) && isOneCall(second) &&
		(s.Refuses() || len(s.Faults()) > 0) && alike(calls) && !calls.Any(func(c history.Step) bool { return c.Call != calls[0].Call })
}

// judgeReconnection allows one failed call, since many clients learn only by using a connection that it is dead.
func judgeReconnection(s subject, h trial) outcome {
	if !slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return r.ID.IsTCP() }) {
		return outcome{}
	}
	calls := h.Subjects()
	if len(calls) == 0 || calls[len(calls)-1].Step < len(h.Steps) && h.EndedBy != history.EndedByTimeout {
		return noResult(h)
	}
	troubled, _, _ := h.Steps.Around(heals)
	last := calls[len(calls)-1]
	answered := slices.ContainsFunc(s.during(h, len(calls)-1), func(e exchange) bool { return e.Route.IsTCP() && e.Replied > 0 && !e.Faulted() })
	switch result := last.Result; {
	case last.Step <= len(troubled):
		return skip("The call under the fault did not end, so no healthy one could follow.")
	case result == nil && h.EndedBy == history.EndedByTimeout:
		return broken("After the service was back, a call hung.").unlessBusy()
	case result == nil:
		return noResult(h)
	case answered && result.Failed():
		return pass("It reached the service again. The call failed, as a repeated write may: %s", quote(result.Text))
	case answered || !result.Failed() && !admitsMore(s, result):
		return pass("After the service was back, the call succeeded.")
	}
	return broken("After the service was back, a second call still failed without reaching it: %s", quote(last.Result.Text))
}

// servedByService reports whether a call needed none of the requests that failed, and had its answer from a TCP service.
func (s subject) servedByService(h trial) bool {
	needed := func(e exchange) bool { route, _ := s.Route(e.Route); return !route.Optional }
	return len(h.Where(func(e exchange) bool { return e.Route.IsTCP() && !e.Faulted() })) > 0 && !slices.ContainsFunc(h.Faulted(), needed)
}
