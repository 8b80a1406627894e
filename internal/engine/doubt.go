package engine

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
)

const (
	// negligibleLuck is the chance below which random pauses no longer explain a finding.
	negligibleLuck = 1e-6
	// Pauses just short of a threshold never get there, so this many convictions settle it too.
	enoughConvictions = 7
	// A narrow pass may be the machine's doing, and a spoiled timing an accident. The second is believed.
	enoughNarrowPasses, enoughSpoiled = 2, 2
)

func convicts(result check.Result) bool {
	return result.Verdict == check.Warn || result.Verdict == check.Fail
}

func inDoubt(result check.Result) bool { return result.Narrow || result.Luck >= negligibleLuck }

// timing is what one run of some trials showed.
type timing struct {
	// result is that of the check in doubt.
	result check.Result
	// otherFindings are the ids of the other checks that convict.
	otherFindings []string
}

func timingOf(id string, trials []int, results map[int][]check.Result) (t timing) {
	for _, i := range trials {
		for _, result := range results[i] {
			switch {
			case result.Check == id && (result.Verdict == check.Pass || convicts(result)):
				t.result = result
			case convicts(result):
				t.otherFindings = append(t.otherFindings, result.Check)
			}
		}
	}
	slices.Sort(t.otherFindings)
	t.otherFindings = slices.Compact(t.otherFindings)
	return t
}

// doubt is a verdict on pauses that load or chance could have made, with the evidence so far.
type doubt struct {
	check  string
	trials []int
	first  timing

	luck                               float64
	convictions, narrowPasses, spoiled int
}

func newDoubt(id string, trials []int, first timing) *doubt {
	d := &doubt{check: id, trials: trials, first: first, luck: 1}
	d.weigh(first)
	return d
}

// weigh adds a timing. It reports whether that settles the verdict, and whether as the opposite of the first.
func (d *doubt) weigh(t timing) (settled, overturned bool) {
	switch {
	case t.result.Verdict == "" || !slices.Equal(t.otherFindings, d.first.otherFindings):
		// Keeping it would drop a confirmed finding, or add one that is not confirmed.
		d.spoiled++
		return d.spoiled == enoughSpoiled, false
	case convicts(t.result):
		d.convictions++
		d.luck *= t.result.Luck
		settled = d.luck < negligibleLuck || d.convictions == enoughConvictions
	case t.result.Narrow:
		d.narrowPasses++
		settled = d.narrowPasses == enoughNarrowPasses
	default:
		settled = true
	}
	return settled, settled && convicts(t.result) != convicts(d.first.result)
}
