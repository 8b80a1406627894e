package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

var resetEverywhere = Scenario{ID: "reset-everywhere", Steps: steps{everywhere(fault{Break: history.Reset}), call}, aim: allRoutes}

func faults() []Scenario {
	var all []Scenario
	for _, status := range []int{401, 500, 503, 504} {
		all = append(all, Scenario{ID: fmt.Sprint(status, "-everywhere"), Steps: steps{everywhere(fault{Status: status}), call}, aim: allRoutes, Variant: status > 500})
	}
	inBody := func(id string, f fault, on func(*history.Tool, history.RouteUse) bool, needs string) Scenario {
		f.Status = http.StatusOK
		return Scenario{ID: id, Steps: steps{forever(f), call}, on: on, needs: needs, NeedsSuccess: true}
	}
	html := map[string]string{"Content-Type": "text/html"}
	bigPage := fault{Status: 502, Headers: html, Body: jsonOf("<p>The gateway could not reach the origin server.</p>\n"), BodyTimes: 1900}
	return append(all,
		resetEverywhere,
		Scenario{ID: "refused", Steps: steps{network(history.Network{Refuse: true}), call}, aim: allRoutes},
		inBody("html-200", fault{Headers: html, Body: jsonOf("<html><body><h1>Down for maintenance</h1></body></html>")}, repliesJSON, "a reply in JSON"),
		inBody("broken-json-200", fault{Body: jsonOf(`{"data": [{"id": "a`)}, repliesJSON, "a reply in JSON"),
		inBody("graphql-errors-200", fault{Body: []byte(`{"errors":[{"message":"Something broke"}]}`)}, isGraphQL, "GraphQL"),
		inBody("not-ok-200", fault{Body: []byte(`{"ok":false,"error":"something_broke"}`)}, repliesOK, "a reply with the field ok"),
		Scenario{
			ID: "later-step-fails", Steps: steps{forever(fault{Status: 500}), call},
			aim: eachRoute, on: isLaterStep, needs: "a later step or page", NeedsSuccess: true, fit: spareFirstRequest,
		},
		Scenario{ID: "big-error-page", Steps: steps{forever(bigPage), call}},
	)
}

func healthyReply(tool *history.Tool, route history.RouteUse) string {
	if exchanges := tool.Healthy.On(route.ID); len(exchanges) > 0 {
		return strings.TrimSpace(exchanges[0].Reply)
	}
	return ""
}

// repliesJSON leaves out DELETE and downloads, whose bodies a sound server need not parse.
func repliesJSON(tool *history.Tool, route history.RouteUse) bool {
	body := healthyReply(tool, route)
	isDownload := tool.SignedURL != nil && tool.SignedURL.Fetch == route.ID
	return !isDownload && route.ID.Method != http.MethodDelete && (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "["))
}

func isGraphQL(_ *history.Tool, route history.RouteUse) bool { return route.ID.IsGraphQL() }

func repliesOK(tool *history.Tool, route history.RouteUse) bool {
	var body struct {
		OK bool `json:"ok"`
	}
	return json.Unmarshal([]byte(healthyReply(tool, route)), &body) == nil && body.OK
}

func isLaterStep(tool *history.Tool, route history.RouteUse) bool {
	return !isPoll(tool, route) && (!isFirstRoute(tool, route) || route.Count > 1)
}

// spareFirstRequest makes the second page fail, where the first route is the one that repeats.
func spareFirstRequest(trial *Trial, route history.RouteUse, _ history.Settings) {
	if injection := trial.Steps[0].Inject; isFirstRoute(trial.Tool, route) {
		injection.Faults = slices.Insert(injection.Faults, 0, fault{})
	}
}
