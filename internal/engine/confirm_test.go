package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
)

// convict gives each tool a finding, from a used instance, in each of the scenarios.
func (s *schedule) convict(verdict check.Verdict, scenarios ...string) {
	for i := range s.tools {
		work := &s.tools[i]
		for _, id := range scenarios {
			p := &planned{Trial: s.trialOf(work.tool.Name, id), attempts: pool.Attempts{new(history.History)}}
			work.findings = append(work.findings, finding{check.Result{Check: "some.check", Tool: work.tool.Name, Scenario: id, Verdict: verdict}, p})
		}
	}
}

func TestAWarningIsConfirmedOnceAndAnAcquittalRepeatsAllTheRest(t *testing.T) {
	s := scheduleOf(false, "a", "b")
	s.convict(check.Warn, "503-once", "429-once")
	s.confirmFindings()
	assert.Equal(t, []string{"a 503-once fresh"}, s.queued())
	assert.False(t, s.confirmFindings())

	s.tools[0].findings = s.tools[0].findings[1:]
	s.confirmFindings()
	assert.Equal(t, []string{"a 429-once fresh", "b 503-once fresh", "b 429-once fresh"}, s.queued())
}

func TestAFailureIsConfirmedForEachTool(t *testing.T) {
	s := scheduleOf(false, "a", "b")
	s.convict(check.Fail, "503-once", "429-once")
	s.confirmFindings()
	assert.Equal(t, []string{"a 503-once fresh", "b 503-once fresh"}, s.queued())
}

func TestWhereStartsAreCostlyOneFreshInstanceSpeaksForOthersUntilItAcquits(t *testing.T) {
	s := scheduleOf(true, "a", "b", "c")
	s.convict(check.Fail, "503-once")
	s.confirmFindings()
	assert.Equal(t, []string{"a 503-once fresh", "b 503-once", "c 503-once"}, s.queued())

	for _, f := range s.findings() {
		f.trial.pending = 0
	}
	s.tools[0].findings, s.doubted["some.check"] = nil, true
	s.confirmFindings()
	assert.Equal(t, []string{"b 503-once fresh", "c 503-once fresh"}, s.queued())
}

func TestAFailureInTheLastSampleOfPausesIsConfirmed(t *testing.T) {
	s := scheduleOf(false, "a")
	s.convict(check.Warn, "503-forever")
	f := &s.tools[0].findings[0]
	f.Resamples, f.trial.retrial.onFresh = 2, true
	s.samplePauses()
	assert.Equal(t, []string{"a 503-forever", "a 503-forever"}, s.queued())

	f.trial.pending = 0
	assert.False(t, s.confirmFindings())
	f.Verdict = check.Fail
	s.confirmFindings()
	assert.Equal(t, []string{"a 503-forever fresh"}, s.queued())
}
