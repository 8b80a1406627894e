package e2e

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/flawed"
)

var everyVariant = flag.Bool("every-variant", false, "compare the clocks on every variant, and not on a sample")

// timedVariants are those whose verdicts rest most on time.
var timedVariants = []string{"resends-writes", "ignores-dates", "no-deadline", "full-jitter"}

func TestTheClockChangesNoVerdict(t *testing.T) {
	variants := append(flawed.Flaws(), flawed.Sound()...)
	if !*everyVariant {
		variants = slices.DeleteFunc(variants, func(v flawed.Variant) bool { return !slices.Contains(timedVariants, v.Name) })
		require.Len(t, variants, len(timedVariants))
	}
	for _, v := range variants {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			options := optionsFor(t, v, history.Filter{Tools: append(v.With, v.Tool)})
			virtual := runWith(t, options)
			require.Equal(t, history.VirtualClock, virtual.Clock.Name, virtual.Clock.Reason)
			options.RealClock, options.Parallel = true, 16 // these instances mostly wait
			assert.Equal(t, findings(runWith(t, options)), findings(virtual))
		})
	}
}

func findings(run *history.Run) []string {
	found := map[string]bool{}
	for _, r := range check.Judge(run) {
		if r.Verdict == check.Fail || r.Verdict == check.Warn {
			found[string(r.Verdict)+" "+r.Check+" "+r.Tool] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}
