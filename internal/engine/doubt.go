package engine

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// draw is one run of the trials whose pauses are judged together.
type draw struct {
	histories []history.History
	results   []check.Result
}

// doubt gathers draws until every verdict on their pauses is settled, and one of them shows those verdicts.
type doubt struct {
	trials []int
	draws  []draw
	// open and settled are by check.
	open    map[string]*tally
	settled map[string]check.Verdict
	wasted  int
}

func newDoubt(trials []int, first draw) *doubt {
	d := &doubt{trials: trials, open: map[string]*tally{}, settled: map[string]check.Verdict{}}
	for _, result := range first.results {
		if result.Timing.Measured {
			d.open[result.Check] = newTally()
		}
	}
	d.weigh(first)
	return d
}

// weigh adds a draw. Once no more are needed, it returns the one to keep.
func (d *doubt) weigh(next draw) (kept draw, done bool) {
	const mostWasted = 2
	d.draws = append(d.draws, next)
	counted := false
	for _, result := range next.results {
		if tally := d.open[result.Check]; tally != nil && result.Timing.Measured {
			counted = true
			if tally.settledBy(result) {
				delete(d.open, result.Check)
				d.settled[result.Check] = result.Verdict
			}
		}
	}
	if len(d.open) == 0 {
		// The other checks must say what they said, or a confirmed finding would go, or one come that is not confirmed.
		// The earliest draw is preferred for the same reason.
		wanted := d.draws[0].verdicts(d.settled)
		if i := slices.IndexFunc(d.draws, func(one draw) bool { return slices.Equal(one.verdicts(nil), wanted) }); i >= 0 {
			return d.draws[i], true
		}
	}
	if !counted {
		d.wasted++
	}
	return d.draws[0], d.wasted == mostWasted
}

// verdicts lists what each check said, with those on pauses replaced by any that are given.
func (d draw) verdicts(onPauses map[string]check.Verdict) (lines []string) {
	for _, result := range d.results {
		if verdict, given := onPauses[result.Check]; given && result.Timing.Measured {
			result.Verdict = verdict
		}
		if result.Verdict != check.Skip {
			lines = append(lines, result.Check+" "+string(result.Verdict))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
