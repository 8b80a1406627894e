package history

import (
	"math"
	"slices"
	"sort"
	"time"
)

// HealthyID is the scenario id of a tool's healthy run, and ProbeID that of the calls outside the plan.
const (
	HealthyID = "healthy"
	ProbeID   = "discovery"
)

// TrialID names one scenario on one tool and route.
func TrialID(tool, scenario string, route Route) string {
	return words{tool, scenario}.add(!route.IsZero(), route.String()).join(" ")
}

// Tools returns the tools that the trial calls, its own first.
func (h *History) Tools() []string {
	tools := []string{h.Tool}
	for _, step := range h.Steps {
		if step.Call != "" && !slices.Contains(tools, step.Call) {
			tools = append(tools, step.Call)
		}
	}
	return tools
}

// AssignCalls attributes each exchange to the latest tool call that was sent before it.
func (h *History) AssignCalls() {
	for i := range h.Exchanges {
		e := &h.Exchanges[i]
		e.Call = sort.Search(len(h.Calls), func(n int) bool { return h.Calls[n].Sent > e.Start })
		for e.Call > 0 && h.Calls[e.Call-1].Role != Subject {
			e.Call--
		}
	}
}

// During returns the exchanges of the nth call of a tool, counting from 0.
func (h *History) During(n int) []Exchange {
	if each := h.DuringEach(); n < len(each) {
		return each[n]
	}
	return nil
}

// DuringEach returns the exchanges of each of the [History.Subjects].
func (h *History) DuringEach() (each [][]Exchange) {
	byCall := make([][]Exchange, len(h.Calls)+1)
	for _, e := range h.Exchanges {
		if e.Call < len(byCall) && !e.Unprompted {
			byCall[e.Call] = append(byCall[e.Call], e)
		}
	}
	for i, call := range h.Calls {
		if call.Role == Subject {
			each = append(each, byCall[i+1])
		}
	}
	return each
}

// ByCall splits a History into one for each call, with the requests and the frames from that call until the next.
// Calls that ran at the same time stay together, unless their marks tell their requests apart.
func (h *History) ByCall() []*History {
	var parts []*History
	var busyUntil time.Duration
	for n, call := range h.Subjects() {
		if len(parts) == 0 || call.Sent >= busyUntil {
			if len(parts) > 0 {
				parts[len(parts)-1].Ended, parts[len(parts)-1].EndedBy = call.Sent, EndedByResult
			}
			part := *h
			part.Tool, part.Calls, part.Exchanges, part.Frames, part.CallsBefore = call.Tool, nil, nil, nil, n
			parts = append(parts, &part)
		}
		last := parts[len(parts)-1]
		last.Calls, busyUntil = append(last.Calls, call), max(busyUntil, call.end())
	}

	partAt := func(at time.Duration) *History {
		if i := sort.Search(len(parts), func(i int) bool { return parts[i].Calls[0].Sent > at }); i > 0 {
			return parts[i-1]
		}
		return &History{}
	}
	for _, e := range h.Exchanges {
		part := partAt(e.Start)
		part.Exchanges = append(part.Exchanges, e)
	}
	tokens := map[string]bool{}
	for _, call := range h.Calls {
		tokens[call.Token] = true
	}
	for _, f := range h.Frames {
		part := partAt(f.At)
		isOwn := func(c Call) bool { return c.Token == f.Token }
		if f.Type != Progress || !tokens[f.Token] || slices.ContainsFunc(part.Calls, isOwn) {
			part.Frames = append(part.Frames, f)
		}
	}
	var traced []*History
	for _, part := range parts {
		part.AssignCalls()
		traced = append(traced, part.byMark()...)
	}
	return traced
}

// end returns when the call was over. One that got no response never ends, since the server may go on with it even
// after a cancellation.
func (c Call) end() time.Duration {
	switch {
	case c.Result != nil:
		return c.Result.At
	case c.FailedAt > 0:
		return c.FailedAt
	}
	return math.MaxInt64
}

// AllOverAt returns when the last of the calls got its result or was cancelled, and false if one of them never did.
func (h *History) AllOverAt() (at time.Duration, over bool) {
	for _, call := range h.Subjects() {
		if call.Cancelled > 0 {
			at = max(at, call.Cancelled)
		} else {
			at = max(at, call.end())
		}
	}
	return at, at < math.MaxInt64
}
