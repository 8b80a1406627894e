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

func planned(run *history.Run, kinds ...history.Kind) (names []string) {
	for _, trial := range Plan(run, Select(Demand{Kinds: kinds}, run.Settings)) {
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
	run.Settings.Filter.Scenarios = []string{"silence", "400-*"}
	Sample(run.Tools, []string{"kn*"})
	assert.Equal(t, "a", run.Tools[1].StandIn)
	assert.Equal(t, []string{"a silence GET a/x", "c silence POST a/x", "known silence GET a/x"}, planned(run, history.Stalled))
	assert.Len(t, planned(run, history.Permanent), 4, "a quick scenario goes to every tool")

	run.Settings.Thorough = true
	assert.Len(t, planned(run, history.Permanent), 5, "and with --thorough to every route")
}

func TestRetryAfterOutlastsTheServersOwnBackoff(t *testing.T) {
	slow := read
	slow.Backoff = 5 * time.Second
	run := &history.Run{Tools: []history.Tool{toolWith("slow", slow), toolWith("none", read)}}
	s, _ := ByID("retry-after-date")
	trials := Plan(run, []Scenario{s})
	assert.Equal(t, 11*time.Second, trials[0].Script.Faults[0].RetryAfter)
	assert.Equal(t, 2*time.Second, trials[1].Script.Faults[0].RetryAfter)
}

func TestALongWaitIsFreshWhereAFindingWouldNeedItAgain(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("none"), toolWith("a", read), toolWith("b", read)}}
	run.Settings.Filter.Scenarios = []string{"silence", "slow-upstream", "latency"}
	var fresh []string
	for _, trial := range Plan(run, Select(Demand{Kinds: []history.Kind{history.Stalled, history.SlowReply, history.SlowNetwork}}, run.Settings)) {
		if trial.Fresh {
			fresh = append(fresh, trial.Tool.Name+" "+trial.ID)
		}
	}
	assert.Equal(t, []string{"a slow-upstream", "a silence", "b silence"}, fresh)
}
