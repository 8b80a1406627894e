package discover

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

// callOf is a call with a result and requests. One written "!GET a/x" fails, and one that ends in "+" has a larger body.
func callOf(text string, requests ...string) *history.History {
	h := &history.History{Fired: true, Calls: []history.Call{{Role: history.Subject, Result: &history.Result{Text: text}}}}
	for _, request := range requests {
		e := history.Exchange{Route: history.ParseRoute(strings.Trim(request, "!+")), BodySize: int64(strings.Count(request, "+"))}
		if strings.HasPrefix(request, "!") {
			e.Fault.Status = 503
		}
		h.Exchanges = append(h.Exchanges, e)
	}
	return h
}

func TestARouteIsWeighedByWhatItsFailureChanges(t *testing.T) {
	const main = "PUT api.test/page"
	for _, tc := range []struct {
		name, route          string
		without              *history.History
		optional, background bool
	}{
		{"a report to another host", "POST stats.test/e", callOf("saved at 12:01", "!POST stats.test/e", main), true, true},
		{"one that is sent again", "POST stats.test/e", callOf("saved at 12:01", "!POST stats.test/e", "!POST stats.test/e", main), true, false},
		{"a file on the same host", "GET api.test/robots.txt", callOf("saved at 12:01", "!GET api.test/robots.txt", main), true, false},
		{"a read that feeds the write", "GET cdn.test/page", callOf("saved at 12:01", "!GET cdn.test/page", main+"+"), false, false},
		{"named like telemetry, but needed", "POST stats.test/track", callOf("failed", "!POST stats.test/track"), false, false},
	} {
		tool := &history.Tool{Healthy: callOf("saved at 12:00", tc.route, main), Routes: []history.RouteUse{
			{ID: history.ParseRoute(tc.route), Count: 1, Auxiliary: telemetry.MatchString(tc.route)}, {ID: history.ParseRoute(main), Count: 1},
		}}
		weighRoutes(tool, []*history.History{tc.without, callOf("failed", tc.route, "!"+main)})
		route, judged := tool.Route(history.ParseRoute(tc.route))
		assert.Equal(t, tc.background, !judged, tc.name)
		assert.Equal(t, tc.optional && judged, route.Optional, tc.name)
		assert.False(t, route.Auxiliary && !route.Optional, tc.name)
	}
}

func TestASuccessThatAResetDoesNotChangeIsHollow(t *testing.T) {
	tool := &history.Tool{Healthy: callOf("{}", "GET a/x"), Routes: []history.RouteUse{{ID: history.ParseRoute("GET a/x")}}}
	assert.True(t, isHollow(tool, callOf("{}", "!GET a/x")))
	assert.False(t, isHollow(tool, callOf("fetch failed", "!GET a/x")))

	tool.Healthy.Exchanges[0].Reply = `{"status":"completed"}`
	assert.False(t, quotesReply(tool.Healthy))
	tool.Healthy.Calls[0].Result.Text = "It is completed."
	assert.True(t, quotesReply(tool.Healthy))
}
