package classify

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

// callOf is a call with a result and requests. One written "!GET a/x" fails, and one that ends in "+" has a larger body.
func callOf(text string, requests ...string) *history.History {
	h := &history.History{Fired: true, Calls: []history.Call{{Role: history.Subject, Result: &history.Result{Text: text}}}}
	for _, request := range requests {
		e := history.Exchange{Route: history.ParseRoute(strings.Trim(request, "!+")), BodySize: int64(strings.Count(request, "+"))}
		e.Method = e.Route.Method
		if strings.HasPrefix(request, "!") {
			e.Fault.Status = 503
		}
		h.Exchanges = append(h.Exchanges, e)
	}
	return h
}

func TestARouteIsWeighedByWhatItsFailureChanges(t *testing.T) {
	const main = "PUT api.test/page"
	type facts struct {
		optional, auxiliary, telemetry bool
		safety                         history.Safety
	}
	for _, tc := range []struct {
		name, route, text, mainAfter string
		want                         facts
	}{
		{"a report to another host", "POST stats.test/e", "saved at 12:01", main, facts{true, true, true, history.Doubtful}},
		{"an email through another host", "POST mail.test/emails", "saved at 12:01", main, facts{true, true, false, history.Mutates}},
		{"a file on the same host", "GET api.test/robots.txt", "saved at 12:01", main, facts{true, false, false, history.Reads}},
		{"a read that feeds the write", "GET cdn.test/page", "saved at 12:01", main + "+", facts{false, false, false, history.Reads}},
		{"named like telemetry, but needed", "POST stats.test/events", "failed", main, facts{false, false, false, history.Mutates}},
	} {
		tool := &history.Tool{Healthy: callOf("saved at 12:00", tc.route, main)}
		tool.Routes, _ = Routes(tool.Healthy)
		route := &tool.Routes[0]
		route.Optional = GoesAlike(tool, callOf(tc.text, "!"+tc.route, tc.mainAfter), route.ID)
		Sides(Input{Tool: tool})
		Safety(Input{Tool: tool})
		assert.Equal(t, tc.want, facts{route.Optional, route.Auxiliary, route.Telemetry, route.Safety}, tc.name)
	}
}

func TestWhatFollowsTheResultBelongsToTheCallUnlessItNeverStops(t *testing.T) {
	h := callOf("queued", "POST a/emails", "POST a/emails", "POST a/heartbeat", "POST a/heartbeat")
	h.Clock, h.Ended = history.VirtualClock, 10*time.Minute
	for i, minutes := range []time.Duration{1, 2, 4, 8} {
		h.Exchanges[i].Start = minutes * time.Minute
	}
	heartbeat := history.ParseRoute("POST a/heartbeat")
	require.Equal(t, []history.Habit{{Route: heartbeat}}, h.Habits())

	h.MarkUnprompted(func(e history.Exchange) bool { return e.Route == heartbeat })
	routes, background := Routes(h)
	assert.Equal(t, []history.RouteUse{{ID: history.ParseRoute("POST a/emails"), Count: 2, Unawaited: true}}, routes)
	assert.Equal(t, []history.Route{heartbeat}, background)
}

func TestASuccessThatAResetDoesNotChangeIsHollow(t *testing.T) {
	tool := &history.Tool{Healthy: callOf("{}", "GET a/x"), Routes: []history.RouteUse{{ID: history.ParseRoute("GET a/x")}}}
	assert.True(t, IsHollow(tool, callOf("{}", "!GET a/x")))
	assert.False(t, IsHollow(tool, callOf("fetch failed", "!GET a/x")))

	tool.Healthy.Exchanges[0].Reply = `{"status":"completed"}`
	assert.False(t, QuotesReply(tool.Healthy))
	tool.Healthy.Calls[0].Result.Text = "It is completed."
	assert.True(t, QuotesReply(tool.Healthy))
}

func TestARestedInstanceMustEndAsAFreshOneDoes(t *testing.T) {
	ending := func(text string, isError bool, routes ...string) *history.History {
		result := &history.Result{At: time.Second, Text: text, IsError: isError}
		h := &history.History{Answered: true, Calls: []history.Call{{Role: history.Subject, Result: result}}}
		for _, route := range routes {
			h.Exchanges = append(h.Exchanges, history.Exchange{Route: history.ParseRoute(route)})
		}
		return h
	}
	rested, crashed := ending("Failed after 12 ms", true, "GET a/x"), ending("Failed after 12 ms", true, "GET a/x")
	crashed.Answered = false
	assert.True(t, EndAlike(rested, ending("Failed after 31 ms", true, "GET a/x", "GET a/x")))
	assert.False(t, EndAlike(rested, ending("[]", false, "GET a/x")))
	assert.False(t, EndAlike(rested, ending("Failed after 12 ms", true, "GET a/x", "PUT a/x")))
	assert.False(t, EndAlike(rested, crashed))
}
