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
	return r.settleDoubts(func(indexes []int) error {
		return r.runEach(ctx, batch{phase: "timing pauses again", indexes: indexes, atOnce: perCore * runtime.GOMAXPROCS(0)}, trials)
	})
}

func (r *runner) settleDoubts(runAgain func(trials []int) error) error {
	for open := r.doubts(); len(open) > 0; {
		var trials []int
		for _, d := range open {
			trials = append(trials, d.trials...)
		}
		if err := runAgain(trials); err != nil {
			for _, d := range open {
				r.keep(d.trials, d.draws[0])
			}
			return err
		}
		results := r.resultsByTrial()
		open = slices.DeleteFunc(open, func(d *doubt) bool {
			kept, done := d.weigh(r.drawOf(d.trials, results))
			if done {
				r.keep(d.trials, kept)
			}
			return done
		})
	}
	return nil
}

// doubts returns the trials to time again. No trial belongs to two.
func (r *runner) doubts() (doubts []*doubt) {
	inDoubt := func(result check.Result) bool { return result.Timing.Measured && !newTally().settledBy(result) }
	results := r.resultsByTrial()
	for i := range r.run.Histories {
		if slices.ContainsFunc(results[i], inDoubt) {
			trials := r.judgedWith(i)
			doubts = append(doubts, newDoubt(trials, r.drawOf(trials, results)))
		}
	}
	return doubts
}

func (r *runner) drawOf(trials []int, results map[int][]check.Result) (d draw) {
	for _, i := range trials {
		d.histories, d.results = append(d.histories, r.run.Histories[i]), append(d.results, results[i]...)
	}
	return d
}

func (r *runner) keep(trials []int, d draw) {
	for n, i := range trials {
		r.run.Histories[i] = d.histories[n]
	}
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
