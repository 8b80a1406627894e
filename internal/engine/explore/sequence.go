// Package explore searches through sequences of faults for those that a server gets wrong, and shrinks them.
package explore

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// Sequence is a list of calls on one instance of the server.
type Sequence []Call

// Call is one call of a tool, with its faults in order.
type Call struct {
	Tool   string
	Faults []Placed
}

// Placed is a fault for one request: the call's Nth on a route, counting from 0.
type Placed struct {
	Route history.Route
	Nth   int
	Fault history.Fault
}

// Steps converts the sequence to a scenario. Each faulted route gets one injection, padded with empty faults for the
// requests that must succeed.
func (s Sequence) Steps() (steps history.Steps) {
	for _, call := range s {
		injections := map[history.Route]*history.Injection{}
		for _, placed := range call.Faults {
			injection := injections[placed.Route]
			if injection == nil {
				injection = &history.Injection{Route: placed.Route.String()}
				injections[placed.Route], steps = injection, append(steps, history.Step{Inject: injection})
			}
			for len(injection.Faults) <= placed.Nth {
				injection.Faults = append(injection.Faults, history.Fault{})
			}
			injection.Faults[placed.Nth] = placed.Fault
		}
		steps = append(steps, history.Step{Call: call.Tool})
	}
	return steps
}

// ID is the same for the same steps in every run.
func (s Sequence) ID() string {
	sum := sha256.Sum256([]byte(s.Steps().String()))
	return fmt.Sprintf("explored-%x", sum[:5])
}

func (s Sequence) faults() (count int) {
	for _, call := range s {
		count += len(call.Faults)
	}
	return count
}

// kindsFor lists the faults to try on a request. A reply can be lost after the commit only where there is a write.
func kindsFor(writes bool) []history.Fault {
	kinds := []history.Fault{
		{Status: 429, RetryAfter: history.Duration(2 * time.Second)}, {Status: 503}, {Break: history.Reset}, {Status: 401}, {Status: 404},
	}
	if writes {
		kinds = append(kinds, history.Fault{Status: 502, AfterCommit: true}, history.Fault{Break: history.Reset, AfterCommit: true})
	}
	return append(kinds, history.Fault{Break: history.Cut}, history.Fault{Break: history.Silence, AfterCommit: writes})
}

// maxPerRoute is how many further requests on one route become branches, since a poll or a loop may have no end.
const maxPerRoute = 3

// branches returns the calls that add one fault to a call, on a request that came after its last fault.
// It has none if one of the call's own faults met no request.
func (c Call) branches(tool *history.Tool, h *history.History) (next []Call) {
	sent, taken, met := map[history.Route]int{}, map[history.Route]int{}, 0
	for _, e := range h.During(0) {
		nth := sent[e.Route]
		sent[e.Route]++
		if e.Faulted() {
			met++
		}
		ignored := slices.Contains(tool.Background, e.Route) && !e.TokenRequest
		// The first requests to a TCP service are a handshake, so they must not use up its share.
		limit := maxPerRoute
		if e.Route.IsTCP() {
			limit += tool.MainRequest(e.Route)
		}
		if e.Faulted() || met < len(c.Faults) || ignored || taken[e.Route] == limit {
			continue
		}
		taken[e.Route]++
		route, known := tool.Route(e.Route)
		for _, fault := range kindsFor(known && route.Safety != history.Reads || !known && !e.Reads()) {
			if !e.Route.IsTCP() || !fault.NeedsHTTP() {
				next = append(next, Call{c.Tool, append(slices.Clone(c.Faults), Placed{e.Route, nth, fault})})
			}
		}
	}
	return next
}
