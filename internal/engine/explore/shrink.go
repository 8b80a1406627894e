package explore

import (
	"context"
	"slices"
)

// shrink drops calls and faults for as long as a fresh instance still shows the defect.
// A sequence that shows it only on a used instance is left as it is.
func (e Explorer) shrink(ctx context.Context, f failure) (Sequence, error) {
	shows := func(s Sequence) (bool, error) {
		outcome, err := e.Run(ctx, s, true)
		return err == nil && slices.Contains(outcome.Defects, f.Defect), err
	}
	best := f.sequence
	for candidates := []Sequence{best}; len(candidates) > 0; {
		candidate := candidates[0]
		candidates = candidates[1:]
		if still, err := shows(candidate); err != nil {
			return best, err
		} else if still {
			best, candidates = candidate, candidate.shorter()
		}
	}
	return best, nil
}

// shorter lists the sequences with one call or one fault less. Removing a fault may also remove the retry that it
// caused, so later faults on its route are also tried one request earlier.
func (s Sequence) shorter() (all []Sequence) {
	for i := range s {
		if len(s) > 1 {
			all = append(all, slices.Delete(slices.Clone(s), i, i+1))
		}
	}
	for i, call := range s {
		for n, dropped := range call.Faults {
			kept := slices.Delete(slices.Clone(call.Faults), n, n+1)
			moved, anyMoved := slices.Clone(kept), false
			for m, placed := range moved {
				if placed.Route == dropped.Route && placed.Nth > dropped.Nth {
					moved[m].Nth, anyMoved = placed.Nth-1, true
				}
			}
			if anyMoved {
				all = append(all, s.with(i, moved))
			}
			all = append(all, s.with(i, kept))
		}
	}
	return all
}

func (s Sequence) with(call int, faults []Placed) Sequence {
	changed := slices.Clone(s)
	changed[call].Faults = faults
	return changed
}
