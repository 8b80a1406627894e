package scenario

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestAUsersStepsNameToolsOrOnePattern(t *testing.T) {
	listed := []string{"get_a", "get_b", "put"}
	for want, calls := range map[string][]string{
		"[call put; call get_a] <nil>":                                                               {"put", "get_a"},
		"[call get_a; call put call get_b; call put] <nil>":                                          {"get_*", "put"},
		`a.yaml:3: scenario "s" calls "putt", but the server has no such tool; the nearest is "put"`: {"putt"},
		"only one pattern":          {"get_*", "p*"},
		"must be in its first call": {"put", "get_*"},
	} {
		s := history.Scenario{ID: "s"}
		for _, name := range calls {
			s.Steps = append(s.Steps, step{Call: name, Source: "a.yaml:3"})
		}
		assert.Contains(t, fmt.Sprintln(Expand(s, listed, func(string, []string) string { return "put" })), want)
	}
}

func TestAUsersScenarioNeedsAnIDOfItsOwn(t *testing.T) {
	assert.NoError(t, CheckIDs([]history.Scenario{{ID: "mine"}}))
	assert.ErrorContains(t, CheckIDs([]history.Scenario{{ID: "silence", Source: "a.yaml:2"}}), "a.yaml:2: another scenario")
}

func TestWhichRoutesAnInjectionCovers(t *testing.T) {
	item, search, stats := history.ParseRoute("GET a/x/{id}"), history.ParseRoute("GET a/x/search"), history.ParseRoute("POST b/stats")
	tool := &history.Tool{Routes: []history.RouteUse{{ID: item}, {ID: search}}, Background: []history.Route{stats}}
	for pattern, want := range map[string][3]bool{
		"": {true, true, false}, item.String(): {true, false, false}, "GET /x/*": {true, true, false}, "/stats": {false, false, true},
	} {
		assert.Equal(t, want, [3]bool{Covers(pattern, item, tool), Covers(pattern, search, tool), Covers(pattern, stats, tool)}, pattern)
	}
}
