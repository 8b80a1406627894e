package scenario

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func toolWith(name string, routes ...history.RouteUse) history.Tool {
	healthy := &history.History{Calls: []history.Call{{Role: history.Subject, Result: &history.Result{}}}}
	return history.Tool{Name: name, Called: true, Reached: true, Succeeded: true, Healthy: healthy, Routes: routes}
}

var (
	read  = history.RouteUse{ID: history.ParseRoute("GET a/x"), Safety: history.Reads, Count: 1}
	write = history.RouteUse{ID: history.ParseRoute("POST a/x"), Safety: history.Mutates, Count: 1}
)

func always(history.Steps) bool { return true }

func plan(run *history.Run, globs ...string) []Trial {
	run.Settings.Filter.Scenarios = globs
	return Plan(run, Select(Demand{Reads: always, MustReads: always}, run.Settings))
}

func planned(run *history.Run, globs ...string) (names []string) {
	for _, trial := range plan(run, globs...) {
		names = append(names, trial.Tool.Name+" "+trial.ID+" "+trial.Route.String())
	}
	return names
}

func TestIDsAreUnique(t *testing.T) {
	var ids []string
	for _, s := range All() {
		ids = append(ids, s.ID)
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids))
}

func TestWaitingScenariosGoToOneToolOfEachKind(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("a", read), toolWith("b", read), toolWith("c", read, write), toolWith("known", read)}}
	Sample(run.Tools, []string{"kn*"})
	assert.Equal(t, "a", run.Tools[1].StandIn)
	assert.Equal(t, []string{"a silence GET a/x", "c silence POST a/x", "known silence GET a/x"}, planned(run, "silence"))
	assert.Len(t, planned(run, "400-*"), 4, "a quick scenario goes to every tool")

	run.Settings.Thorough = true
	assert.Len(t, planned(run, "400-*"), 5, "and with --thorough to every route")
}

func TestRetryAfterOutlastsTheServersOwnBackoff(t *testing.T) {
	slow := read
	slow.Backoff = 5 * time.Second
	run := &history.Run{Tools: []history.Tool{toolWith("slow", slow), toolWith("none", read)}}
	s, _ := ByID("retry-after-date")
	trials := Plan(run, []Scenario{s})
	assert.Equal(t, seconds(11), trials[0].firstFault().RetryAfter)
	assert.Equal(t, seconds(2), trials[1].firstFault().RetryAfter)
}

func TestEveryWritingToolGetsEveryLostReply(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("a", write), toolWith("b", write)}}
	Sample(run.Tools, nil)
	assert.Equal(t, "a", run.Tools[1].StandIn)
	assert.Subset(t, planned(run, "*-after-commit*"), []string{"b silence-after-commit POST a/x", "b reset-after-commit-watched POST a/x"})
}

func TestFaultsAimAtTheRequestThatMatters(t *testing.T) {
	robots := history.RouteUse{ID: history.ParseRoute("GET a/robots.txt"), Safety: history.Reads, Count: 1, Optional: true}
	audit := history.RouteUse{ID: history.ParseRoute("POST a/audit"), Safety: history.Mutates, Count: 1, Optional: true}
	run := &history.Run{Tools: []history.Tool{toolWith("fetch", robots, read), toolWith("save", write, audit)}}
	assert.Equal(t, []string{"fetch 400-forever GET a/x", "save 400-forever POST a/x"}, planned(run, "400-forever"))
}

func TestEveryBuiltInScenarioIsOneThatAUserCouldWrite(t *testing.T) {
	for _, s := range Catalogue() {
		assert.NoError(t, s.Validate())
	}
}

func TestAnAPIIsSentOnlyTheWaitsThatItWouldSend(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("a", read)}}
	run.Settings.Limiting = &history.Limiting{NamesWait: true}
	assert.Equal(t, []string{"a retry-after-429 GET a/x", "a retry-after-3600 GET a/x", "a retry-after-2592000 GET a/x"}, planned(run, "retry-after-*"))
	run.Settings.Limiting.NamesWait = false
	assert.Equal(t, []string{"a 429-once GET a/x", "a 429-forever GET a/x"}, planned(run, "retry-after-*", "429-*"))
}

func TestQuickDropsWaitsAndSamplesVariantsAndWhatCannotFail(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("a", write), toolWith("b", write), toolWith("c", write)}}
	run.Tools[0].Routes[0].Backoff = time.Second
	Sample(run.Tools, []string{"c"})
	run.Settings = history.Settings{Quick: true, Filter: history.Filter{Scenarios: []string{"silence*", "502-after-commit", "503-after-commit", "400-forever"}}}
	losesReply := func(s history.Steps) bool { return slices.ContainsFunc(s.Faults(), fault.LosesReply) }
	var names []string
	for _, trial := range Plan(run, Select(Demand{Reads: always, MustReads: losesReply}, run.Settings)) {
		names = append(names, trial.Tool.Name+" "+trial.ID)
	}
	assert.Equal(t, []string{"a 502-after-commit", "a 503-after-commit", "a 400-forever", "b 503-after-commit", "c 503-after-commit", "c 400-forever"}, names)
}

func TestToolsThatNeverRetryShareTheVariantsThatNoMustReads(t *testing.T) {
	retried := write
	retried.Backoff = time.Second
	run := &history.Run{Tools: []history.Tool{toolWith("a", write), toolWith("b", write), toolWith("retries", retried)}}
	Sample(run.Tools, nil)
	run.Settings.Filter.Scenarios = []string{"502-after*", "413-*"}
	losesReply := func(s history.Steps) bool { return slices.ContainsFunc(s.Faults(), fault.LosesReply) }
	var names []string
	for _, trial := range Plan(run, Select(Demand{Reads: always, MustReads: losesReply}, run.Settings)) {
		names = append(names, trial.Tool.Name+" "+trial.ID)
	}
	assert.Equal(t, []string{"a 502-after-commit", "a 413-forever", "b 502-after-commit", "retries 502-after-commit", "retries 413-forever"}, names)
}
