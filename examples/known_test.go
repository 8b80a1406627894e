//go:build corpus

package examples_test

import (
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
)

// withoutAPI names the servers that do not wrap an API.
var withoutAPI = []string{"everything", "filesystem"}

// needsStubsToStart names the server that keeps its upstream stubs when discovery is measured.
const needsStubsToStart = "slackgo"

// localTools are the tools of the other servers that answer without a request.
var localTools = map[string][]string{
	"hubspot":  {"hubspot-generate-feedback-link", "hubspot-get-link"},
	"linear":   {"linear_auth_callback"},          // it refuses until a tool that is not listed has been called
	"slackgo":  {"channels_list", "users_search"}, // they read what it fetched at start-up
	"supabase": {"confirm_cost", "get_project_url"},
}

func callsUpstream(server, tool string) bool {
	if slices.Contains(withoutAPI, server) {
		return tool == "gzip-file-as-resource"
	}
	return !slices.Contains(localTools[server], tool)
}

// finding is something known of a server. Check, tool and scenario are globs.
type finding struct {
	id, tool, scenario string
	// some result must have one of these verdicts, and none may have never.
	some  []check.Verdict
	never check.Verdict
}

func fails(id, tool, scenario string) finding {
	return finding{id: id, tool: tool, scenario: scenario, some: []check.Verdict{check.Fail}}
}

func warns(id, tool string) finding {
	return finding{id: id, tool: tool, scenario: "*", some: []check.Verdict{check.Warn}}
}

func passes(id, tool, scenario string) finding {
	return finding{id: id, tool: tool, scenario: scenario, some: []check.Verdict{check.Pass}, never: check.Fail}
}

func neverFails(id string) finding {
	return finding{id: id, tool: "*", scenario: "*", never: check.Fail}
}

func judged(id string) finding {
	return finding{id: id, tool: "*", scenario: "*", some: []check.Verdict{check.Pass, check.Warn, check.Fail}}
}

var findings = map[string][]finding{
	"stemsplit": {
		fails("mutation.once", "separate_youtube", "reset-after-commit"),
		passes("mutation.once", "separate_youtube", "502-after-commit"),
		fails("retry-after.honored", "get_balance", "*date*"),
		fails("progress.increasing", "separate_*", "*"),
		warns("server.cancel", "*"),
	},
	"replicate": {fails("mutation.once", "create_predictions", "*")},
	"notion":    {fails("fault.reported", "*", "*")},
	"github":    {neverFails("mutation.once"), neverFails("mutation.key-unique"), warns("mutation.late", "create_or_update_file"), neverFails("retry*"), passes("mutation.once", "create_issue", "*")},
	"hubspot":   {neverFails("mutation.*"), neverFails("retry*"), passes("mutation.once", "hubspot-batch-create-objects", "*")},
	"tavily":    {warns("progress.emitted", "tavily_research")},
	"slackgo":   {fails("fault.reported", "conversations_unreads", "*")},
	"postgres":  {fails("server.survives", "query", "service-restart")},
	"redis":     {passes("server.recovers", "get", "service-restart")},
	"everything": {
		passes("progress.token", longRunning, "*"), passes("progress.increasing", longRunning, "*"),
		passes("progress.stops", longRunning, "*"), passes("progress.emitted", longRunning, "*"),
	},
	"filesystem": {judged("path.ambiguous"), judged("path.home")},
}

const longRunning = "trigger-long-running-operation"

func (f finding) check(t *testing.T, results []check.Result) {
	t.Helper()
	matches := func(glob, text string) bool {
		matched, _ := path.Match(glob, text)
		return matched
	}
	var verdicts []check.Verdict
	for _, result := range results {
		if matches(f.id, result.Check) && matches(f.tool, result.Tool) && matches(f.scenario, result.Scenario) {
			verdicts = append(verdicts, result.Verdict)
			assert.NotEqual(t, f.never, result.Verdict, "%+v", result)
		}
	}
	wanted := func(verdict check.Verdict) bool { return len(f.some) == 0 || slices.Contains(f.some, verdict) }
	assert.True(t, slices.ContainsFunc(verdicts, wanted), "%s on %s in %s: want %v, got %v", f.id, f.tool, f.scenario, f.some, verdicts)
}
