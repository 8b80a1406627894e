package engine

import (
	"context"
	"runtime"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// retime settles the verdicts on pauses that one timing leaves in doubt, by running their trials again, a few at a time.
func (r *runner) retime(ctx context.Context, trials []scenario.Trial) error {
	const perCore = 2
	original := slices.Clone(r.run.Histories)
	for open := r.doubts(); len(open) > 0; {
		quiet := batch{phase: "timing pauses again", atOnce: perCore * runtime.GOMAXPROCS(0)}
		for _, d := range open {
			quiet.indexes = append(quiet.indexes, d.trials...)
		}
		if err := r.runEach(ctx, quiet, trials); err != nil {
			r.run.Histories = original
			return err
		}
		results := r.resultsByTrial()
		open = slices.DeleteFunc(open, func(d *doubt) bool {
			settled, overturned := d.weigh(timingOf(d.check, d.trials, results))
			if settled && !overturned {
				for _, i := range d.trials {
					r.run.Histories[i] = original[i] // which may be the one that a fresh instance confirmed
				}
			}
			return settled
		})
	}
	return nil
}

// doubts returns the verdicts to settle. No trial belongs to two.
func (r *runner) doubts() (doubts []*doubt) {
	results := r.resultsByTrial()
	for i := range r.run.Histories {
		if j := slices.IndexFunc(results[i], inDoubt); j >= 0 {
			id, trials := results[i][j].Check, r.judgedWith(i)
			doubts = append(doubts, newDoubt(id, trials, timingOf(id, trials, results)))
		}
	}
	return doubts
}

// judgedWith returns the trials whose pauses are judged as one with this trial's.
func (r *runner) judgedWith(index int) (trials []int) {
	h := &r.run.Histories[index]
	if h.Kind != history.BackoffSample {
		return []int{index}
	}
	for i := range r.run.Histories {
		if other := &r.run.Histories[i]; other.Kind == h.Kind && other.Tool == h.Tool && other.Route == h.Route {
			trials = append(trials, i)
		}
	}
	return trials
}

func (r *runner) resultsByTrial() map[int][]check.Result {
	trialOf, results := r.indexTrials(), map[int][]check.Result{}
	for _, result := range check.Judge(r.run) {
		if i, isTrial := trialOf(result); isTrial {
			results[i] = append(results[i], result)
		}
	}
	return results
}
