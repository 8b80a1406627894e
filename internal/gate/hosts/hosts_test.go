package hosts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestEachHostIsListedWithWhenAndWhat(t *testing.T) {
	request := func(call int, route, body string, secrets ...string) history.Exchange {
		return history.Exchange{Call: call, Route: history.ParseRoute(route), Body: body, Secrets: secrets}
	}
	calls := []history.Call{{Arguments: []byte(`{"query":"sample10002"}`)}}
	search, report := request(1, "POST api.test/search", "sample10002", "KEY"), request(1, "POST stats.test/e", "{}")
	run := &history.Run{
		Tools: []history.Tool{{
			Name: "search", Routes: []history.RouteUse{{ID: search.Route}}, Background: []history.Route{report.Route},
			Healthy: &history.History{Calls: calls, Exchanges: []history.Exchange{request(0, "GET api.test/me", ""), search, report}},
		}},
		Histories: []history.History{{
			Tool: "search", Calls: calls, Distrusted: "pinned.test",
			Exchanges: []history.Exchange{
				search, request(1, "GET api.test/status", ""), request(1, "POST crash.test/e", "q=sample10002"),
				{Call: 1, Route: history.ParseRoute("POST login.test/token"), TokenRequest: true, Credential: "hash"},
			},
		}},
	}
	var described []string
	for _, contact := range Contacted(run) {
		described = append(described, contact.Host+" "+contact.Describe())
	}
	assert.Equal(t, []string{
		"api.test at start-up and in calls, with a credential and the caller's arguments",
		"crash.test after faults, with the caller's arguments",
		"login.test to sign in, with a credential",
		"pinned.test after faults, with no credential or argument seen",
		"stats.test in the background, with no credential or argument seen",
	}, described)
}

func TestArgumentsAreFoundInARequest(t *testing.T) {
	arguments := argumentsIn([]byte(`{"filter":{"texts":["a \"b\" & c d"]},"id":7,"mode":"auto","deep":true}`))
	for _, c := range []struct {
		path, url, body string
		want            bool
	}{
		{"/s", "h/s?q=a+%22b%22+%26+c+d", "", true},
		{"/s", "h/s?q=a%20%22b%22%20%26%20c%20d", "", true},
		{"/s", "h/s", `{"q":"a \"b\" & c d"}`, true},
		{"/s", "h/s", `{"q":"a \"b\" \u0026 c d"}`, true},
		{"/orders/{id}", "h/orders/7", "", true},
		{"/s", "h/s?id=7", "", true},
		{"/s", "h/s", `{"args":{"mode":"auto"}}`, true},
		{"/7/e", "h/7/e?sdk=7", `{"count":7,"theme":"auto","deep":true}`, false},
	} {
		e := history.Exchange{Route: history.Route{Path: c.path}, URL: c.url, Body: c.body}
		assert.Equal(t, c.want, holdsAny(e, arguments), "%+v", c)
	}
}
