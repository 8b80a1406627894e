package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

func TestWhichAttemptsAreMadeAgainAtOnce(t *testing.T) {
	type h = history.History
	for name, tc := range map[string]struct {
		made  []h
		want  history.Reason
		fresh bool
	}{
		"one that went well":                 {made: []h{{Fired: true}}},
		"a fault that a used one never met":  {[]h{{}}, history.AfterCarryOver, true},
		"a fault that a fresh one never met": {made: []h{{Fresh: true}}},
		"one that left the instance changed": {[]h{{Fired: true, CarriedOver: true}}, history.AfterCarryOver, true},
		"a request of an earlier trial":      {[]h{{Fired: true, Leftovers: true}}, history.AfterCarryOver, true},
		"a crash of a used instance":         {[]h{{Fired: true, Exit: "exit status 1"}}, history.AfterCarryOver, true},
		"one that could not be run":          {[]h{{EndedBy: history.EndedUnrun}}, history.AfterUnrun, true},
		"but only once":                      {made: []h{{EndedBy: history.EndedUnrun}, {EndedBy: history.EndedUnrun, Reason: history.AfterUnrun}}},
		"one that the machine held up":       {[]h{{Fired: true, Lag: 2 * time.Second}}, history.AfterStall, false},
	} {
		var made []*h
		for i := range tc.made {
			made = append(made, &tc.made[i])
		}
		next, again := Again(Attempt{}, made, true)
		if assert.Equal(t, tc.want != "", again, name) && again {
			assert.Equal(t, Attempt{Reason: tc.want, Fresh: tc.fresh}, next, name)
		}
	}
}

func TestOnlyWhatAUsedInstanceWouldHideNeedsAFreshOne(t *testing.T) {
	signIn := read
	signIn.Once = true
	run := runOf(toolWith("a", signIn, write))
	run.Settings.Filter.Scenarios = []string{"503-once", "500-everywhere"}
	assert.Equal(t, []string{"a 503-once GET a/x fresh", "a 503-once POST a/x", "a 500-everywhere fresh"}, describe(New(run, nil).Next(run)))

	run.Tools[0].Routes[0].Expires = true
	attempts := New(run, nil).Next(run)
	assert.Equal(t, []string{"a 503-once GET a/x", "a 503-once POST a/x", "a 500-everywhere"}, describe(attempts))
	assert.Equal(t, []bool{true, false, true}, []bool{attempts[0].Rested, attempts[1].Rested, attempts[2].Rested})
}

func TestTheCoreMustsComeFirst(t *testing.T) {
	run := runOf(toolWith("a", write))
	run.Settings.Filter.Scenarios = []string{"400-forever", "502-after-commit", "500-everywhere"}
	assert.Equal(t, []string{"a 500-everywhere", "a 502-after-commit POST a/x", "a 400-forever POST a/x"}, describe(New(run, nil).Next(run)))
}

func TestLongTrialsDoNotComeLast(t *testing.T) {
	run := runOf(toolWith("a", write), toolWith("b", read))
	scenario.ChooseForServer(run.Tools, nil)
	run.Settings.Filter.Scenarios = []string{"400-forever", "many-404s-then-heal", "slow-close"}
	assert.Equal(t, []string{
		"b many-404s-then-heal", "b slow-close", "b 400-forever GET a/x", "a slow-close", "a 400-forever POST a/x",
	}, describe(New(run, nil).Next(run)))
}

func describe(attempts []Attempt) (all []string) {
	for _, a := range attempts {
		all = append(all, a.Key()+map[bool]string{true: " fresh"}[a.Fresh])
	}
	return all
}

// rounds plays a server that answers every fault with isError as fails says, and returns the rounds after the first.
func rounds(only string, scenarios []string, requests func(Attempt) int, isError func(Attempt) bool) (later [][]string) {
	run := runOf(toolWith("a", read), toolWith("b", read))
	run.Settings.Filter = history.Filter{Only: strings.Split(only, ","), Scenarios: scenarios}
	table := New(run, nil)
	for next := table.Next(run); len(next) > 0; next = table.Next(run) {
		later = append(later, describe(next))
		for _, a := range next {
			h := history.History{
				Trial: a.Key(), Tool: a.Tool.Name, Scenario: a.ID, Route: a.Route, Steps: a.Steps, Fresh: a.Fresh, Reason: a.Reason, Fired: true,
				Calls: []history.Call{{Role: history.Subject, Tool: a.Tool.Name, Result: &history.Result{At: time.Second, IsError: isError(a)}}},
			}
			for i := range time.Duration(requests(a)) {
				fault := a.Steps.Faults()[0]
				h.Exchanges = append(h.Exchanges, history.Exchange{Route: read.ID, Call: 1, Start: 2 * i, Replied: 2*i + 1, Fault: fault, Status: fault.Status})
			}
			run.Histories = append(run.Histories, h)
		}
	}
	return later[1:]
}

func times(n int) func(Attempt) int { return func(Attempt) int { return n } }

func TestHowFindingsAreConfirmed(t *testing.T) {
	never, always := func(Attempt) bool { return false }, func(Attempt) bool { return true }
	onFresh := func(a Attempt) bool { return a.Fresh }
	outages, refusals := []string{"50?-everywhere"}, []string{"400-forever", "404-forever"}

	assert.Equal(t, [][]string{{"a 500-everywhere fresh", "b 500-everywhere fresh"}},
		rounds("fault.reported", outages, times(1), never), "a failure once for each tool")
	assert.Equal(t, [][]string{{"a 400-forever GET a/x fresh"}},
		rounds("retry.permanent", refusals, times(2), always), "a warning once")
	assert.Equal(t, [][]string{
		{"a 500-everywhere fresh", "b 500-everywhere fresh"},
		{"a 503-everywhere fresh", "a 504-everywhere fresh", "b 503-everywhere fresh", "b 504-everywhere fresh"},
	}, rounds("fault.reported", outages, times(1), onFresh), "all the rest, after an acquittal")
	assert.Empty(t, rounds("retry.bounded", []string{"503-forever"}, times(20), always), "what one sighting proves, never")
}

func TestAdviceIsConfirmedOnceAUsedInstanceHasMisled(t *testing.T) {
	const checks, confirmation = "retry.transient,fault.reported", "a 503-once GET a/x fresh"
	scenarios := []string{"503-once", "500-everywhere"}
	alike := rounds(checks, scenarios, times(1), func(a Attempt) bool { return a.ID == "503-once" })
	assert.NotContains(t, slices.Concat(alike...), confirmation)
	unlike := rounds(checks, scenarios, times(1), func(a Attempt) bool { return a.ID == "503-once" || a.Fresh })
	assert.Contains(t, slices.Concat(unlike...), confirmation)
}

func TestPausesThatLookWrongAreSampledAFixedNumberOfTimes(t *testing.T) {
	later := rounds("retry.backoff", []string{"503-forever"}, times(3), func(Attempt) bool { return true })
	var want []string
	for _, tool := range []string{"a", "b"} {
		want = append(want, slices.Repeat([]string{fmt.Sprint(tool, " 503-forever GET a/x")}, 7)...)
	}
	assert.Equal(t, [][]string{want}, later)
}
