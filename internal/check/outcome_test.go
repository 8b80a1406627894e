package check

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASymptomNamesChecksThatExist(t *testing.T) {
	for _, c := range All() {
		assert.False(t, c.advice && c.Level == Must, c.ID)
		for _, id := range slices.Concat(c.symptomOf, c.symptomInTrialOf) {
			cause, exists := ByID(id)
			assert.True(t, exists, id)
			assert.False(t, cause.advice, "general advice must hide no warning")
		}
	}
}

// In a cycle, every warning would be hidden as the symptom of another.
func TestNoCheckIsItsOwnSymptom(t *testing.T) {
	var follow func(path []string)
	follow = func(path []string) {
		last := Result{Check: path[len(path)-1], Verdict: Warn}
		for _, cause := range IDs() {
			if last.IsSymptomOf(Result{Check: cause, Verdict: Warn}) && assert.NotContains(t, path, cause) {
				follow(append(slices.Clone(path), cause))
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

func TestAWarningAddsNothingToAFailureOfItsCheckAndRoute(t *testing.T) {
	warning := Result{Check: "retry-after.honored", Tool: "a", Route: "GET a/x", Verdict: Warn}
	failure, elsewhere := warning, warning
	failure.Verdict, elsewhere.Verdict, elsewhere.Route = Fail, Fail, "GET a/y"
	assert.True(t, warning.IsSymptomOf(failure))
	assert.False(t, warning.IsSymptomOf(elsewhere))
	assert.False(t, warning.IsSymptomOf(warning))
}

func TestASureLateWriteExplainsADoubtfulOne(t *testing.T) {
	for id, want := range map[string]bool{"mutation.late": true, "retry.permanent": false} {
		sure := Result{Check: id, Tool: "a", Route: "GET a/x", Verdict: Warn, Basis: Observed}
		unsure := Result{Check: id, Tool: "a", Route: "POST a/y", Verdict: Warn, Basis: Guessed}
		assert.Equal(t, want, unsure.IsSymptomOf(sure), id)
		assert.False(t, sure.IsSymptomOf(unsure), id)
	}
}
