package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpconform/conform/internal/check"
)

// confirm runs again the trials whose verdicts may be the doing of the machine, of an earlier trial or of chance.
func (r *runner) confirm(ctx context.Context) error {
	if r.target.Launch != nil { // a server that is already running has no fresh instance
		stalled := slices.DeleteFunc(slices.Clone(r.trials), func(p *planned) bool { return !p.attempts.Last().Stalled() && !p.attempts.Last().CutShort() })
		if err := r.attempt(ctx, "repeating trials that the machine held up", stalled, r.pool.Run); err != nil {
			return err
		}
		if err := r.confirmFindings(ctx); err != nil {
			return err
		}
	}
	return r.samplePauses(ctx) // last, since starting instances is the heaviest load
}

// finding is a failure or a warning, with the trial behind it. That is nil for a healthy run.
type finding struct {
	check.Result
	trial *planned
}

func (r *runner) findings() (all []finding) {
	r.publish()
	trials := map[[3]string]*planned{}
	for _, p := range r.trials {
		trials[[3]string{p.Tool.Name, p.ID, p.Route.String()}] = p
	}
	for _, result := range check.Judge(r.run) {
		if result.Verdict == check.Fail || result.Verdict == check.Warn {
			all = append(all, finding{result, trials[[3]string{result.Tool, result.Scenario, result.Route}]})
		}
	}
	return all
}

// defect groups findings: failures by check and tool, and warnings by check.
type defect struct{ check, tool string }

// confirmFindings runs one trial of each defect again on a fresh instance. Where that acquits, the next round takes
// all the other trials behind the defect.
func (r *runner) confirmFindings(ctx context.Context) error {
	tried, rerun := map[defect]bool{}, map[*planned]bool{}
	for {
		var round []*planned
		for key, evidence := range r.unconfirmed(rerun) {
			if !tried[key] {
				evidence = evidence[:1]
			}
			tried[key] = true
			for _, trial := range evidence {
				if !rerun[trial] {
					round, rerun[trial] = append(round, trial), true
				}
			}
		}
		if len(round) == 0 {
			return nil
		}
		if err := r.attempt(ctx, "confirming findings", round, r.pool.RunAlone); err != nil {
			return err
		}
	}
}

// unconfirmed returns the defects that no fresh instance has shown, each with its trials, the shortest first.
func (r *runner) unconfirmed(rerun map[*planned]bool) map[defect][]*planned {
	evidence, confirmed := map[defect][]*planned{}, map[defect]bool{}
	for _, f := range r.findings() {
		key := defect{check: f.Check}
		if f.Verdict == check.Fail {
			key.tool = f.Tool
		}
		if f.trial == nil || f.trial.attempts.Last().Fresh || rerun[f.trial] {
			confirmed[key] = true
		} else {
			evidence[key] = append(evidence[key], f.trial)
		}
	}
	for key, trials := range evidence {
		if confirmed[key] {
			delete(evidence, key)
		}
		slices.SortStableFunc(trials, func(a, b *planned) int { return cmp.Compare(a.attempts.Last().Ended, b.attempts.Last().Ended) })
	}
	return evidence
}

// samplePauses runs a trial a fixed number of times more if its pauses look wrong, since a sound server draws them
// at random. The check then judges the pauses of all attempts together.
func (r *runner) samplePauses(ctx context.Context) error {
	var again []*planned
	samples := map[*planned]int{}
	for _, f := range r.findings() {
		for ; f.trial != nil && samples[f.trial] < f.Resamples; samples[f.trial]++ {
			again = append(again, f.trial)
		}
	}
	return r.attempt(ctx, "taking more samples of retry pauses", again, r.pool.Run)
}
