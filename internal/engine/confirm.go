package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine/pool"
)

// This file runs again the trials whose verdicts may be the doing of the machine, of an earlier trial or of chance.

// retrial says which further attempts a trial has been given.
type retrial struct {
	afterStall, onFresh, onUsed bool
	samples                     int
}

// finding is a failure or a warning, with the trial behind it. That is nil for a healthy run.
type finding struct {
	check.Result
	trial *planned
}

// onFresh reports whether a fresh instance has shown the finding, or is being asked to.
func (f finding) onFresh() bool {
	if f.trial == nil {
		return true
	}
	// Samples of pauses are taken on any instance, and speak for their own warning.
	return f.trial.attempts.Last().Fresh || f.trial.retrial.onFresh || f.trial.retrial.samples > 0 && f.Verdict == check.Warn
}

// defect groups findings: failures by check and tool, and warnings by check.
type defect struct{ check, tool string }

func (f finding) defect() defect {
	if f.Verdict == check.Fail {
		return defect{f.Check, f.Tool}
	}
	return defect{check: f.Check}
}

type confirmation struct {
	// tried holds the defects of which one trial was run again, and announced those that the user has been told of.
	tried, announced map[defect]bool
	// doubted holds the checks of which a failure did not come back.
	doubted map[string]bool
	// sampled says that pauses have been sampled for all findings so far.
	sampled bool
}

func newConfirmation() confirmation {
	return confirmation{tried: map[defect]bool{}, announced: map[defect]bool{}, doubted: map[string]bool{}}
}

// review judges each tool that has nothing left but long waits, and queues the attempts that its findings call for.
func (s *schedule) review() {
	judged, calm := false, !s.discovering
	for i := range s.tools {
		work := &s.tools[i]
		if work.stale && work.busy == 0 && !s.repeatStalled(work) {
			s.judge(work)
			judged, s.confirmation.sampled = true, false
		}
		calm = calm && work.busy == 0
	}
	// A server that is already running has no fresh instance.
	if judged && s.target.Launch != nil && s.confirmFindings() {
		calm = false
	}
	if judged {
		s.announce()
	}
	// Pauses are timed last, since starting instances is the heaviest load.
	if calm && !s.confirmation.sampled {
		s.confirmation.sampled = true
		s.samplePauses()
	}
}

// repeatStalled queues once more each trial that the machine held up, and reports whether the tool is then busy.
func (s *schedule) repeatStalled(work *toolWork) bool {
	for _, p := range work.trials {
		if s.target.Launch == nil || p.pending > 0 || p.retrial.afterStall || len(p.attempts) == 0 {
			continue
		}
		if last := p.attempts.Last(); last.Stalled() || last.CutShort() {
			p.retrial.afterStall = true
			j := s.firstAttempt(p)
			if p.retrial.onFresh {
				j = s.jobOf(p)
				j.task.Fresh = true
			}
			s.enqueue(j)
		}
	}
	return work.busy > 0
}

func (s *schedule) judge(work *toolWork) {
	var attempts pool.Attempts
	for _, p := range work.trials {
		attempts = append(attempts, p.attempts...)
	}
	before := work.findings
	work.findings, work.stale = nil, false
	for _, result := range s.judgeAlone(work.tool, attempts) {
		if result.Tool != work.tool.Name || result.Verdict != check.Fail && result.Verdict != check.Warn {
			continue
		}
		f := finding{Result: result}
		if i := slices.IndexFunc(work.trials, func(p *planned) bool { return p.ID == result.Scenario && p.Route.String() == result.Route }); i >= 0 {
			f.trial = work.trials[i]
		}
		work.findings = append(work.findings, f)
	}
	for _, old := range before {
		isSame := func(f finding) bool { return f.Check == old.Check && f.trial == old.trial }
		if old.Verdict == check.Fail && old.trial != nil && old.trial.retrial.onFresh && !slices.ContainsFunc(work.findings, isSame) {
			s.doubted[old.Check] = true
		}
	}
}

func (s *schedule) findings() (all []finding) {
	for _, work := range s.tools {
		all = append(all, work.findings...)
	}
	return slices.DeleteFunc(all, func(f finding) bool { return f.trial != nil && f.trial.dropped })
}

// confirmFindings runs one trial of each defect again on a fresh instance, the shortest. Where that acquits, the next
// round takes all the other trials behind the defect. It reports whether it queued any.
func (s *schedule) confirmFindings() (queued bool) {
	findings := s.findings()
	// Where starts are costly, a failure that a fresh instance shows for another tool, in the same scenario, need only
	// come back on any instance. That ends once a fresh one has acquitted a tool.
	shown := map[[2]string]bool{}
	proven := func(f finding) bool {
		return s.frugal && f.Verdict == check.Fail && !s.doubted[f.Check] && shown[[2]string{f.Check, f.Scenario}]
	}
	show := func(f finding) {
		if f.Verdict == check.Fail && f.onFresh() {
			shown[[2]string{f.Check, f.Scenario}] = true
		}
	}
	for _, f := range findings {
		show(f)
	}
	confirmed := map[defect]bool{}
	for _, f := range findings {
		confirmed[f.defect()] = confirmed[f.defect()] || f.onFresh() || f.trial.retrial.onUsed && proven(f)
	}
	findings = slices.DeleteFunc(findings, func(f finding) bool { return confirmed[f.defect()] })
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Compare(a.trial.attempts.Last().Ended.Round(timingNoise), b.trial.attempts.Last().Ended.Round(timingNoise))
	})
	for _, f := range findings {
		key, p := f.defect(), f.trial
		if f.Verdict == check.Warn && s.awaitsFresh(p.ID) {
			continue
		}
		// A trial gets one further attempt at a time, since the last to end would stand.
		if confirmed[key] || p.pending > 0 || p.retrial.onFresh || p.retrial.onUsed && proven(f) {
			continue
		}
		j := s.jobOf(p)
		if proven(f) {
			p.retrial.onUsed = true
		} else {
			p.retrial.onFresh, j.task.Fresh = true, true
			show(f)
		}
		j.task.Urgency += confirmUrgency
		s.enqueue(j)
		confirmed[key], s.tried[key], queued = !s.tried[key], true, true
	}
	return queued
}

const (
	// timingNoise makes trials of about one length equal, so that each tool's failure is confirmed by the same scenario.
	timingNoise = 4 * time.Second
	// confirmUrgency puts a confirmation before the trials of other tools, so that failures are known early.
	confirmUrgency = time.Minute
)

// awaitsFresh reports whether the scenario's first trial on a fresh instance is still to be judged. It may well confirm a warning.
func (s *schedule) awaitsFresh(id string) bool {
	first := s.firstFresh[id]
	return first != nil && !first.dropped && (first.pending > 0 || s.byName[first.Tool.Name].stale)
}

// announce tells the user of each failure that a fresh instance has shown.
func (s *schedule) announce() {
	for _, f := range s.findings() {
		stands := f.trial == nil || f.trial.pending == 0 && !s.byName[f.Tool].stale && (f.trial.attempts.Last().Fresh || f.trial.retrial.onUsed || s.target.Launch == nil)
		if f.Verdict == check.Fail && stands && !s.announced[f.defect()] && s.Confirmed != nil {
			s.announced[f.defect()] = true
			s.Confirmed(f.Result)
		}
	}
}

// samplePauses runs a trial a fixed number of times more if its pauses look wrong, since a sound server draws them
// at random. The check then judges the pauses of all attempts together.
func (s *schedule) samplePauses() {
	wanted := map[*planned]int{}
	findings := slices.DeleteFunc(s.findings(), func(f finding) bool { return f.trial == nil || f.trial.retrial.samples > 0 })
	for _, f := range findings {
		wanted[f.trial] = max(wanted[f.trial], f.Resamples)
	}
	for _, f := range findings {
		for p := f.trial; p.retrial.samples < wanted[p]; p.retrial.samples++ {
			s.enqueue(s.jobOf(p))
			p.retrial.onFresh = false // a failure in the last sample is yet to be confirmed
		}
	}
}
