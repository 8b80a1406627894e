package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/flawed"
	"github.com/mcpconform/conform/internal/history"
)

func TestTheReferencePassesEveryCheck(t *testing.T) {
	// A check whose flaw shows only over HTTP or in the sandbox need not apply elsewhere.
	var notOnStdio []string
	for _, v := range flawed.Flaws() {
		if v.Mode.Has(flawed.OverHTTP | flawed.InSandbox) {
			notOnStdio = append(notOnStdio, v.Check)
		}
	}
	for name, c := range map[string]struct {
		mode flawed.Mode
		// skipped are the checks that cannot apply to this way of running it.
		skipped []string
	}{
		"stdio":               {flawed.Thoroughly, notOnStdio},
		"HTTP in the sandbox": {flawed.Thoroughly | flawed.OverHTTP | flawed.InSandbox, []string{"server.stdout"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reference := flawed.Variant{Name: flawed.Reference, Mode: c.mode}
			results := check.Judge(runVariant(t, reference, history.Filter{}, scenariosOf(flawed.Flaws()...)...))
			assertQuiet(t, results, nil, check.Fail, check.Warn, check.Inconclusive)
			assert.Subset(t, append(checksWith(results, check.Pass), c.skipped...), check.IDs())
		})
	}
}

// One draw of these pauses looks guilty on about one route in eight, so every tool takes part.
func TestUnluckyPausesConvictNoSoundServer(t *testing.T) {
	for name, checks := range map[string][]string{
		"full-jitter":   {"retry.backoff", "retry-after.malformed"},
		"slight-jitter": {"retry.jitter"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			results := check.Judge(runVariant(t, flawed.Variant{Name: name, Mode: flawed.Thoroughly}, history.Filter{Only: checks}))
			assertQuiet(t, results, nil, check.Fail, check.Warn, check.Inconclusive)
			assert.ElementsMatch(t, checks, checksWith(results, check.Pass))
		})
	}
}

func TestTheNaiveTwinFailsInFiveFamilies(t *testing.T) {
	t.Parallel()
	naive := flawed.Variant{Name: flawed.Naive, Mode: flawed.OutlastsTimeout}
	results := check.Judge(runVariant(t, naive, history.Filter{Tools: []string{"process_file", "lookup_whois"}}))
	assert.Subset(t, checksWith(results, check.Fail),
		[]string{"mutation.once", "retry.same-request", "retry-after.honored", "fault.reported", "progress.increasing"})
}
