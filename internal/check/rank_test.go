package check

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheRankingNamesChecksThatExist(t *testing.T) {
	for _, id := range advice {
		declared, _ := ByID(id)
		assert.Equal(t, Should, declared.Level, id)
	}
	for _, s := range symptoms {
		_, hasCause := ByID(s.cause)
		_, hasCheck := ByID(s.check)
		assert.True(t, hasCause && (hasCheck || s.check == ""), "%+v", s)
		assert.NotContains(t, advice, s.cause, "general advice must hide no warning")
	}
}

// In a cycle, every warning would be hidden as the symptom of another.
func TestNoCheckIsItsOwnSymptom(t *testing.T) {
	var follow func(path []string)
	follow = func(path []string) {
		last := Result{Check: path[len(path)-1], Verdict: Warn}
		for _, s := range symptoms {
			if last.IsSymptomOf(Result{Check: s.cause, Verdict: Warn}) && assert.NotContains(t, path, s.cause) {
				follow(append(slices.Clone(path), s.cause))
			}
		}
	}
	for _, c := range All() {
		follow([]string{c.ID})
	}
}

func TestIsSymptomOf(t *testing.T) {
	of := func(id, tool, scenario string, verdict Verdict) Result {
		return Result{Check: id, Tool: tool, Scenario: scenario, Verdict: verdict}
	}
	inBody := of("fault.in-body", "a", "html-200", Warn)
	for name, c := range map[string]struct {
		result, other Result
		want          bool
	}{
		"beside its cause":        {inBody, of("fault.reported", "a", "outage", Fail), true},
		"the cause passes":        {inBody, of("fault.reported", "a", "outage", Pass), false},
		"the cause is unsure":     {inBody, of("fault.reported", "a", "outage", Inconclusive), false},
		"on another tool":         {inBody, of("fault.reported", "b", "outage", Fail), false},
		"raised to a failure":     {of("fault.in-body", "a", "html-200", Fail), of("fault.reported", "a", "outage", Fail), false},
		"a crash in its trial":    {inBody, of("server.survives", "a", "html-200", Fail), true},
		"a crash in another":      {inBody, of("server.survives", "a", "outage", Fail), false},
		"beside an unrelated one": {inBody, of("mutation.once", "a", "html-200", Fail), false},
	} {
		assert.Equal(t, c.want, c.result.IsSymptomOf(c.other), name)
	}
}
