package history

import (
	"math"
	"slices"
	"time"
)

// HealthyID is the scenario id of a tool's healthy run, and ProbeID that of discovery's other calls.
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
	for _, step := range h.Steps.Calls() {
		if !slices.Contains(tools, step.Call) {
			tools = append(tools, step.Call)
		}
	}
	return tools
}

// AssignCalls attributes each exchange to the latest tool call that was sent before it.
func (h *History) AssignCalls() {
	for i := range h.Exchanges {
		for n, call := range h.Calls {
			if call.Role == Subject && call.Sent <= h.Exchanges[i].Start {
				h.Exchanges[i].Call = n + 1
			}
		}
	}
}

// During returns the exchanges of the nth call of a tool, counting from 0.
func (h *History) During(n int) []Exchange {
	for i, call := range h.Calls {
		if call.Role != Subject {
			continue
		}
		if n--; n < 0 {
			return filter(h.Exchanges, func(e Exchange) bool { return e.Call == i+1 })
		}
	}
	return nil
}

// ByCall splits a History into one for each call, with the requests and the frames from that call until the next.
// Calls that ran at the same time stay together, since their requests cannot be told apart.
func (h *History) ByCall() []*History {
	var parts []*History
	var busyUntil time.Duration
	for n, call := range h.Subjects() {
		if len(parts) == 0 || call.Sent >= busyUntil {
			part := *h
			part.Tool, part.Calls, part.CallsBefore = call.Tool, nil, n
			parts = append(parts, &part)
		}
		last := parts[len(parts)-1]
		last.Calls, busyUntil = append(last.Calls, call), max(busyUntil, call.end())
	}
	for i, part := range parts {
		from, until := part.Calls[0].Sent, time.Duration(math.MaxInt64)
		if i+1 < len(parts) {
			until = parts[i+1].Calls[0].Sent
			part.Ended, part.EndedBy = until, EndedByResult
		}
		part.Exchanges = filter(h.Exchanges, func(e Exchange) bool { return e.Start >= from && e.Start < until })
		part.Frames = filter(h.Frames, func(f Frame) bool {
			hasToken := func(c Call) bool { return f.Type == Progress && c.Token == f.Token }
			ofAnotherCall := slices.ContainsFunc(h.Calls, hasToken) && !slices.ContainsFunc(part.Calls, hasToken)
			return f.At >= from && f.At < until && !ofAnotherCall
		})
		part.AssignCalls()
	}
	return parts
}

// end returns when the call was over. A call without a result never ends, since the server may go on with it even after
// a cancellation.
func (c Call) end() time.Duration {
	switch {
	case c.Result != nil:
		return c.Result.At
	case c.Failure != "":
		return c.Sent
	}
	return math.MaxInt64
}
