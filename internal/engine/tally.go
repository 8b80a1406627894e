package engine

import "github.com/mcpconform/conform/internal/check"

const (
	// Below these chances, random pauses no longer explain a finding, or a pass.
	luckOfFinding, luckOfPass = 1e-6, 0.02
	// Pauses right at a threshold never get there, so this many verdicts alike settle it too.
	enoughFindings, enoughPasses = 10, 7
	// A narrow pass may be the machine's doing. The second is believed.
	enoughNarrow = 2
)

// tally weighs one check's verdicts on the pauses of the same trials, run again and again.
type tally struct {
	// odds fall with each finding and rise with each pass, the more the less luck explains it.
	odds             float64
	findings, passes int
}

func newTally() *tally { return &tally{odds: 1} }

// settledBy adds a result, and reports whether its verdict can now be believed.
func (t *tally) settledBy(result check.Result) bool {
	luck := result.Timing.Luck
	if result.Verdict != check.Pass {
		t.findings++
		t.odds *= luck
		return t.odds < luckOfFinding || t.findings == enoughFindings
	}
	t.passes++
	if luck > 0 {
		t.odds /= luck
	}
	beyondLuck := luck == 0 || t.odds > 1/luckOfPass || t.passes == enoughPasses
	return beyondLuck && (!result.Timing.Narrow || t.passes >= enoughNarrow)
}
