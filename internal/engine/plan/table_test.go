package plan

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

var (
	read  = history.RouteUse{ID: history.ParseRoute("GET a/x"), Safety: history.Reads, SafetySource: history.FromProtocol, Count: 1}
	write = history.RouteUse{ID: history.ParseRoute("POST a/x"), Safety: history.Mutates, SafetySource: history.FromName, Count: 1}
)

func toolWith(name string, routes ...history.RouteUse) history.Tool {
	healthy := &history.History{Calls: []history.Call{{Role: history.Subject, Result: &history.Result{At: time.Second}}}, Fresh: true}
	for i, route := range routes {
		healthy.Exchanges = append(healthy.Exchanges, history.Exchange{
			Route: route.ID, Method: route.ID.Method, URL: route.ID.Host + route.ID.Path, Start: time.Duration(i), Reply: "{}",
		})
	}
	return history.Tool{Name: name, Called: true, Reached: true, Succeeded: true, Healthy: healthy, Routes: routes}
}

func runOf(tools ...history.Tool) *history.Run {
	return &history.Run{
		Tools: tools, Server: history.Server{Capture: history.InSandbox, Transport: "stdio", Program: "node"},
		Settings: history.Settings{CallTimeout: time.Minute, Thresholds: history.DefaultThresholds()},
	}
}

// TestMain fixes the seed, so that a run repeats. Another is tried with -rapid.seed.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func trialsOf(run *history.Run, globs ...string) []Trial {
	run.Settings.Filter.Scenarios = globs
	return New(run, nil).Trials
}

func planned(run *history.Run, globs ...string) (keys []string) {
	for _, trial := range trialsOf(run, globs...) {
		keys = append(keys, trial.Key())
	}
	return keys
}

func TestWhatGoesWhere(t *testing.T) {
	robots := history.RouteUse{ID: history.ParseRoute("GET a/robots.txt"), Safety: history.Reads, Count: 1, Optional: true}
	mail := history.RouteUse{ID: history.ParseRoute("POST b/emails"), Safety: history.Mutates, Count: 1, Auxiliary: true}
	search := history.RouteUse{ID: history.ParseRoute("POST a/find"), Safety: history.Reads, SafetySource: history.FromAnnotation, Count: 1}
	declared := search
	declared.SafetySource = history.FromConfig
	for name, tc := range map[string]struct {
		routes   []history.RouteUse
		scenario string
		thorough bool
		want     []string
	}{
		"a must goes to every route":            {[]history.RouteUse{read, write}, "429-forever", false, []string{"GET a/x", "POST a/x"}},
		"a should goes to the last write":       {[]history.RouteUse{read, write}, "400-forever", false, []string{"POST a/x"}},
		"or to the first request that matters":  {[]history.RouteUse{robots, read}, "400-forever", false, []string{"GET a/x"}},
		"and with --thorough to every route":    {[]history.RouteUse{read, write}, "400-forever", true, []string{"GET a/x", "POST a/x"}},
		"one 4xx goes to every route":           {[]history.RouteUse{read, write}, "403-forever", false, []string{"GET a/x", "POST a/x"}},
		"a side request loses its reply too":    {[]history.RouteUse{write, mail}, "reset-after-commit", false, []string{"POST a/x", "POST b/emails"}},
		"but gets nothing about the result":     {[]history.RouteUse{write, mail}, "html-200", true, []string{"POST a/x"}},
		"an annotation removes no trial":        {[]history.RouteUse{search}, "reset-after-commit", false, []string{"POST a/find"}},
		"the config does":                       {[]history.RouteUse{declared}, "reset-after-commit", false, nil},
		"even a GET loses one committed answer": {[]history.RouteUse{read}, "503-after-commit", false, []string{"GET a/x"}},
	} {
		run := runOf(toolWith("a", tc.routes...), toolWith("b", tc.routes...))
		run.Settings.Thorough = tc.thorough
		var want []string
		for _, tool := range []string{"a", "b"} {
			for _, route := range tc.want {
				want = append(want, tool+" "+tc.scenario+" "+route)
			}
		}
		assert.Equal(t, want, planned(run, tc.scenario), name)
	}
}

func TestRetryAfterOutlastsTheServersOwnBackoff(t *testing.T) {
	slow := read
	slow.Backoff = 5 * time.Second
	run := runOf(toolWith("slow", slow), toolWith("none", read))
	run.Settings.Filter.Scenarios = []string{"retry-after-date"}
	trials := New(run, nil).Trials
	assert.Equal(t, history.Duration(11*time.Second), trials[0].Steps.Faults()[0].RetryAfter)
	assert.Equal(t, history.Duration(2*time.Second), trials[1].Steps.Faults()[0].RetryAfter)
}

func TestAnAPIIsSentOnlyTheWaitsThatItWouldSend(t *testing.T) {
	run := runOf(toolWith("a", read))
	run.Settings.Limiting = &history.Limiting{NamesWait: true}
	assert.Equal(t, []string{"a retry-after-429 GET a/x", "a retry-after-3600 GET a/x", "a retry-after-2592000 GET a/x"}, planned(run, "retry-after-*"))
	run.Settings.Limiting.NamesWait = false
	assert.Equal(t, []string{"a 429-once GET a/x", "a 429-forever GET a/x"}, planned(run, "retry-after-*", "429-once", "429-forever*"))
}

func TestQuickLeavesOutWaitsAndVariantsAndSaysSo(t *testing.T) {
	run := runOf(toolWith("a", write))
	run.Settings.Quick = true
	assert.Equal(t, []string{"a 503-after-commit POST a/x"}, planned(run, "silence*", "50?-after-commit"))
	assert.Equal(t, []history.Omission{{
		Kind: history.NotTried, Reason: "--quick leaves it out",
		Scenarios: []string{"500-after-commit", "502-after-commit", "504-after-commit", "silence-after-commit", "silence"},
	}}, New(run, nil).Omitted["a"])
}

// names are the words of a tool that say nothing of its protocol.
type names struct {
	tool, argument string
	hints          [2]bool
	paths          []string
}

func drawNames(t *rapid.T, routes int) names {
	tool := rapid.SampledFrom([]string{"get_note", "create_note", "send_sms", "run_command", "track_event", "frob"})
	path := rapid.SampledFrom([]string{"/notes", "/search", "/collect", "/login", "/sendMessage", "/twirp/a.B/GetPost", "/events"})
	return names{
		tool: tool.Draw(t, "tool"), argument: rapid.SampledFrom([]string{"text", "command"}).Draw(t, "argument"),
		hints: [2]bool{rapid.Bool().Draw(t, "read-only"), rapid.Bool().Draw(t, "idempotent")},
		paths: rapid.SliceOfN(path, routes, routes).Draw(t, "paths"),
	}
}

// drawCourse returns routes with only their method, their host and what was measured of them.
func drawCourse(t *rapid.T) []history.RouteUse {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) history.RouteUse {
		id := history.Route{
			Method: rapid.SampledFrom([]string{"GET", "POST", "PUT", "PATCH", "DELETE"}).Draw(t, "method"),
			Host:   rapid.SampledFrom([]string{"a", "b"}).Draw(t, "host"),
		}
		backoff := time.Duration(rapid.IntRange(0, 1).Draw(t, "backoff")) * time.Second
		return history.RouteUse{ID: id, Count: 1, Backoff: backoff, Optional: rapid.Bool().Draw(t, "optional"), Unawaited: rapid.Bool().Draw(t, "unawaited")}
	}), 1, 4).Draw(t, "routes")
}

func classified(course []history.RouteUse, n names) history.Tool {
	routes := slices.Clone(course)
	for i := range routes {
		routes[i].ID.Path = "/" + string(rune('p'+i)) + n.paths[i]
	}
	tool := toolWith("tool", routes...)
	tool.TextArguments = []string{n.argument}
	input := classify.Input{Tool: &tool, Name: n.tool, ReadOnly: &n.hints[0], Idempotent: n.hints[1]}
	classify.Sides(input)
	classify.Safety(input)
	tool.RunsCommands, tool.RunsCommandsSource = classify.RunsCommands(input, nil)
	return tool
}

func TestRenamingNeverRemovesATrial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		course := drawCourse(t)
		trialsUnder := func(n names) (trials []string) {
			for _, trial := range New(runOf(classified(course, n)), nil).Trials {
				position := trial.Route.Path[:min(2, len(trial.Route.Path))]
				trials = append(trials, trial.ID+position)
			}
			return trials
		}
		require.Equal(t, trialsUnder(drawNames(t, len(course))), trialsUnder(drawNames(t, len(course))))
	})
}

func TestEveryCellIsAccountedForOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		course := drawCourse(t)
		run := runOf(classified(course, drawNames(t, len(course))))
		run.Tools[0].Succeeded, run.Settings.Quick = rapid.Bool().Draw(t, "succeeded"), rapid.Bool().Draw(t, "quick")
		table := New(run, nil)
		for _, trial := range table.Trials[:rapid.IntRange(0, len(table.Trials)).Draw(t, "interrupted after")] {
			run.Histories = append(run.Histories, history.History{Trial: trial.Key(), Scenario: trial.ID, Route: trial.Route})
		}
		table.Close(run)

		accounts := map[string][]history.Route{}
		for _, h := range run.Histories {
			accounts[h.Scenario] = append(accounts[h.Scenario], h.Route)
		}
		for _, omission := range run.Tools[0].Omitted {
			require.NotContains(t, []string{"", "it needs "}, omission.Reason)
			for _, id := range omission.Scenarios {
				accounts[id] = append(accounts[id], omission.Route)
			}
		}
		var eachRoute []history.Route
		for _, route := range run.Tools[0].Routes {
			eachRoute = append(eachRoute, route.ID)
		}
		for _, s := range scenario.All() {
			if wholeTool := slices.Equal(accounts[s.ID], []history.Route{{}}); s.ID != history.HealthyID && !wholeTool {
				require.ElementsMatch(t, eachRoute, accounts[s.ID], s.ID)
			}
		}
	})
}
