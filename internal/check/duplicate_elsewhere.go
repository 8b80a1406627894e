package check

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// This file follows a lost write that is sent again during the next call, among the server's own requests, or on
// another route.

// committedAndLost returns the write of a single call that took effect and lost its reply. With other arguments than
// the healthy run's, nothing says which further requests are usual.
func (s subject) committedAndLost(h trial) (exchange, bool) {
	lost := h.Where(func(e exchange) bool { return e.Committed && s.lostWrite(e) })
	if len(lost) == 0 || len(h.Subjects()) != 1 || h.Tool != s.Name || !s.Succeeded || !s.usualArguments(h) {
		return exchange{}, false
	}
	return lost[0], true
}

// isUnusual reports whether a request is on a route that the healthy run did not use, on any host.
func (s subject) isUnusual(e exchange) bool {
	usual := slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return r.ID.OnAnyHost() == e.Route.OnAnyHost() })
	return !usual && !e.TokenRequest && !slices.Contains(s.Background, e.Route)
}

func samePayload(a, b exchange) bool { return a.Payload != "" && a.Payload == b.Payload }

// valuesFrom returns what a write took from its call's arguments.
func valuesFrom(call history.Call, write exchange) []leaf {
	const shortest = 4 // a shorter value could be in any request
	return slices.DeleteFunc(leavesOf(string(call.Arguments)), func(l leaf) bool {
		return len(l.text) < shortest || !holds(write, l)
	})
}

func holds(e exchange, l leaf) bool { return strings.Contains(e.URL+e.Body, l.text) }

// holdsSameValues reports whether a request has all of those values, and lacksValues whether it has none.
func holdsSameValues(e, write exchange, call history.Call) bool {
	given := valuesFrom(call, write)
	return len(given) > 0 && !slices.ContainsFunc(given, func(l leaf) bool { return !holds(e, l) })
}

func lacksValues(e, write exchange, call history.Call) bool {
	given := valuesFrom(call, write)
	return len(given) > 0 && !slices.ContainsFunc(given, func(l leaf) bool { return holds(e, l) })
}

// inNextBatch reports whether a request of the next call lists, beside its own data, an item of a write that was lost.
func (s subject) inNextBatch(h, next trial) bool {
	lost, found := s.committedAndLost(h)
	if !found || len(next.Calls) != 1 {
		return false
	}
	items := slices.DeleteFunc(listItems(lost.Body), func(item string) bool { return len(valuesFrom(h.Subject(), exchange{Body: item})) == 0 })
	return slices.ContainsFunc(next.On(lost.Route), func(e exchange) bool {
		repeats := slices.ContainsFunc(listItems(e.Body), func(item string) bool { return slices.Contains(items, item) })
		return repeats && e.Committed && slices.Contains(e.Marks, next.Subject().Mark)
	})
}

// listItems returns the objects in the outermost lists of a JSON document.
func listItems(document string) (items []string) {
	var list []json.RawMessage
	var fields map[string]json.RawMessage
	_, _ = json.Unmarshal([]byte(document), &list), json.Unmarshal([]byte(document), &fields) // it is one of them at most
	for _, item := range list {
		if item[0] == '{' {
			items = append(items, string(item))
		}
	}
	for _, value := range fields {
		items = append(items, listItems(string(value))...)
	}
	return items
}

// chargeResends moves to a call that lost a write what the next one, if it met no fault, sent for it: repeats of that
// write beyond the next call's own, and requests that no healthy call makes, such as a lookup before the repeat.
func (s subject) chargeResends(h, next trial) {
	lost, found := s.committedAndLost(h)
	if !found || len(next.Calls) != 1 || next.Tool != h.Tool || !s.usualArguments(next) || len(next.Faulted()) > 0 {
		return
	}
	route, _ := s.Route(lost.Route)
	surplus := len(next.On(lost.Route)) - route.Count
	var own []exchange
	for _, e := range next.Exchanges {
		alike := e.Route == lost.Route && (samePayload(e, lost) || holdsSameValues(e, lost, h.Subject()))
		switch {
		case slices.Contains(e.Marks, next.Subject().Mark):
			own = append(own, e)
		case e.Unprompted || s.isUnusual(e):
			h.Exchanges = append(h.Exchanges, e)
		case alike && (surplus > 0 || e.Key != "" && e.Key == lost.Key):
			h.Exchanges = append(h.Exchanges, e)
			surplus--
		default:
			own = append(own, e)
		}
	}
	next.Exchanges = own
	h.AssignCalls()
}

// resentAmongUnprompted finds a lost write again on a route that the server also uses of its own accord. A write that
// it renews even after a healthy call, as it might a lease, does not count.
func (s subject) resentAmongUnprompted(h trial) (duplicate, bool) {
	lost, found := s.committedAndLost(h)
	carriesValues := func(e exchange) bool {
		return e.Unprompted && e.Route == lost.Route && holdsSameValues(e, lost, h.Subject())
	}
	if !found || slices.ContainsFunc(s.Healthy.Exchanges, carriesValues) {
		return duplicate{}, false
	}
	route, _ := s.Route(lost.Route)
	for _, e := range repeatsOf(lost, h.Exchanges, route, h) {
		if e.Committed && carriesValues(e) && (!route.MakesID || pathOf(e) != pathOf(lost)) {
			return duplicate{route, lost, e}, true
		}
	}
	return duplicate{}, false
}

var versionSegment = regexp.MustCompile(`/v\d[^/]*`)

func sameButForVersion(a, b exchange) bool {
	unversioned := func(e exchange) string { return versionSegment.ReplaceAllString("/"+pathOf(e), "") }
	return a.Method == b.Method && a.Route.Operation == b.Route.Operation && unversioned(a) == unversioned(b)
}

// judgeOtherRoutes looks for a lost write on routes that only the fault brought out. Another version of its endpoint
// surely does the same. Any other may look the write up, undo it or log it, even with the same payload.
func (s subject) judgeOtherRoutes(h trial) (lesser outcome) {
	lost, found := s.committedAndLost(h)
	if !found {
		return outcome{}
	}
	route, _ := s.Route(lost.Route)
	for _, e := range h.Where(func(e exchange) bool { return e.Start > lost.Start && e.Committed && s.isUnusual(e) }) {
		switch {
		case e.Reads() || e.Method == http.MethodDelete || e.Key != "" && e.Key == lost.Key:
		case samePayload(e, lost) && sameButForVersion(e, lost):
			o := s.judgeDuplicate(h, duplicate{route, lost, e})
			o.message += " The repeat went to " + e.Route.String() + "."
			return o
		case route.Safety == history.Mutates && holdsSameValues(e, lost, h.Subject()):
			lesser = doubtful("The write was committed and its reply lost, and then its values were sent to %s. "+
				"That is a duplicate, unless the request only looks the write up, undoes it or logs it.", e.Route)
		}
	}
	return lesser
}
