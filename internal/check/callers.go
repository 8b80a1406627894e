package check

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

func callerOf(h trial, call history.Call) int { return max(1, h.Steps[call.Step-1].User) }

// duringAsAnyone is during for a call of any caller. A route may hold its caller's name or address, so one that
// differs from the first caller's in one segment is taken for that.
func (s subject) duringAsAnyone(h trial, n int) (sent []exchange) {
	for _, e := range h.During(n) {
		route, own := s.Route(e.Route)
		if i := slices.IndexFunc(s.Routes, func(r history.RouteUse) bool { return oneSegmentApart(r.ID, e.Route) }); !own && i >= 0 {
			route, own = s.Routes[i], !e.TokenRequest && !slices.Contains(s.Background, e.Route)
		}
		if own && !route.Auxiliary {
			e.Route = route.ID
			sent = append(sent, e)
		}
	}
	return sent
}

// skipsOwnRequest reports whether the second call left out a request that names the first caller in the first call, and
// the second caller in a third, whose arguments no cache has seen.
func (s subject) skipsOwnRequest(h trial) bool {
	second, third := s.duringAsAnyone(h, 1), s.duringAsAnyone(h, 2)
	return slices.ContainsFunc(s.during(h, 0), func(e exchange) bool {
		return slices.Contains(e.Callers, 1) && timesNamed(third, e.Route, 2) > 0 &&
			!slices.ContainsFunc(second, func(other exchange) bool { return other.Route == e.Route })
	})
}

// inheritsLookup finds a request that names the first caller, and that later callers do without: nothing names them, and
// their requests hold a value from its reply.
func (s subject) inheritsLookup(h trial) (history.Route, bool) {
	if slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return slices.Contains(e.Callers, 2) }) {
		return history.Route{}, false
	}
	later := slices.Concat(s.duringAsAnyone(h, 1), s.duringAsAnyone(h, 2))
	for _, lookup := range s.during(h, 0) {
		if !slices.Contains(lookup.Callers, 1) || slices.ContainsFunc(later, func(e exchange) bool { return e.Route == lookup.Route }) {
			continue
		}
		for _, told := range leavesOf(lookup.Reply) {
			if len(told.text) >= shortestValue && (s.knewBefore(h, 1, told) || s.knewBefore(h, 2, told)) {
				return lookup.Route, true
			}
		}
	}
	return history.Route{}, false
}

// knewBefore reports whether the nth call sent a value that neither its arguments nor a reply to it had held.
func (s subject) knewBefore(h trial, n int, value leaf) bool {
	if calls := h.Subjects(); n >= len(calls) || strings.Contains(string(calls[n].Arguments), value.text) {
		return false
	}
	sent := s.duringAsAnyone(h, n)
	i := slices.IndexFunc(sent, func(e exchange) bool { return holds(e, value) })
	return i >= 0 && !slices.ContainsFunc(sent[:i], func(e exchange) bool { return strings.Contains(e.Reply, value.text) })
}

func oneSegmentApart(a, b history.Route) bool {
	left, right, differing := strings.Split(a.Path, "/"), strings.Split(b.Path, "/"), 0
	for i := range min(len(left), len(right)) {
		if left[i] != right[i] {
			differing++
		}
	}
	a.Path = b.Path
	return a == b && len(left) == len(right) && differing == 1
}

// mixUp is a route on which one caller was named in place of another.
type mixUp struct {
	route         history.Route
	caller, named int
}

// mixedCallers compares later calls with the trial's first, which ran alone. It finds a route on which one caller is
// named less often than their calls need, and another more often. A cache or a retry explains only one of the two.
func (s subject) mixedCallers(h trial, later []history.Call) (mixUp, bool) {
	// A name that the upstream gave out, such as an author's, may be looked up for anyone.
	told := slices.ContainsFunc(h.Exchanges, func(e exchange) bool {
		return slices.ContainsFunc(e.ReplyCallers, func(caller int) bool { return !slices.Contains(e.Callers, caller) })
	})
	if told || s.PerUser != nil && !*s.PerUser {
		return mixUp{}, false
	}
	calls := map[int]int{}
	var sent []exchange
	for n, call := range h.Subjects() {
		if slices.ContainsFunc(later, func(c history.Call) bool { return c.ID == call.ID && c.Step == call.Step }) {
			calls[callerOf(h, call)]++
			sent = append(sent, s.duringAsAnyone(h, n)...)
		}
	}
	alone, first := s.during(h, 0), callerOf(h, h.Subject())
	for _, e := range sent {
		usual := timesNamed(alone, e.Route, first)
		surplus := func(caller int) int { return timesNamed(sent, e.Route, caller) - usual*calls[caller] }
		for _, call := range later {
			if caller := callerOf(h, call); len(e.Callers) == 1 && surplus(e.Callers[0]) > 0 && surplus(caller) < 0 {
				return mixUp{e.Route, caller, e.Callers[0]}, true
			}
		}
	}
	return mixUp{}, false
}

func timesNamed(exchanges []exchange, route history.Route, caller int) (times int) {
	for _, e := range exchanges {
		if e.Route == route && slices.Contains(e.Callers, caller) {
			times++
		}
	}
	return times
}
