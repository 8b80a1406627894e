package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

func faults() []Scenario {
	var all []Scenario
	for _, status := range []int{401, 500, 503, 504} {
		all = append(all, Scenario{
			ID: fmt.Sprint(status, "-everywhere"), Kind: history.Outage, Script: forever(fault{Status: status}), aim: allRoutes,
		})
	}
	inBody := func(id string, f fault, on func(*history.Tool, history.RouteUse) bool) Scenario {
		f.Status = http.StatusOK
		return Scenario{ID: id, Kind: history.InBody, Script: forever(f), on: on, when: succeeded}
	}
	html := http.Header{"Content-Type": {"text/html"}}
	bigPage := "<html><body>" + strings.Repeat("<p>The gateway could not reach the origin server.</p>\n", 1900) + "</body></html>"
	return append(all,
		Scenario{ID: "reset-everywhere", Kind: history.Outage, Script: forever(fault{Break: mockupstream.Reset}), aim: allRoutes},
		Scenario{ID: "refused", Kind: history.Unreachable, Refuse: true, aim: allRoutes},
		inBody("html-200", fault{Header: html, Body: []byte("<html><body><h1>Down for maintenance</h1></body></html>")}, repliesJSON),
		inBody("broken-json-200", fault{Body: []byte(`{"data": [{"id": "a`)}, repliesJSON),
		inBody("graphql-errors-200", fault{Body: []byte(`{"errors":[{"message":"Something broke"}]}`)}, isGraphQL),
		inBody("not-ok-200", fault{Body: []byte(`{"ok":false,"error":"something_broke"}`)}, repliesOK),
		Scenario{
			ID: "later-step-fails", Kind: history.LaterStep, Script: forever(fault{Status: 500}),
			aim: eachRoute, on: isLaterStep, when: succeeded, fit: spareFirstRequest,
		},
		Scenario{ID: "big-error-page", Kind: history.BigError, Script: forever(fault{Status: 502, Header: html, Body: []byte(bigPage)})},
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

func isGraphQL(_ *history.Tool, route history.RouteUse) bool {
	return route.ID.IsGraphQL()
}

func repliesOK(tool *history.Tool, route history.RouteUse) bool {
	var body struct {
		OK bool `json:"ok"`
	}
	return json.Unmarshal([]byte(healthyReply(tool, route)), &body) == nil && body.OK
}

func isLaterStep(tool *history.Tool, route history.RouteUse) bool {
	isPoll := tool.Job != nil && tool.Job.Poll == route.ID
	return !isPoll && (route.ID != tool.Routes[0].ID || route.Count > 1)
}

// spareFirstRequest makes the second page fail, where the first route is the one that repeats.
func spareFirstRequest(trial *Trial, route history.RouteUse, _ history.Settings) {
	if route.ID == trial.Tool.Routes[0].ID {
		trial.Script.Faults = slices.Insert(trial.Script.Faults, 0, fault{})
	}
}
