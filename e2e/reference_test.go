package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/flawed"
)

// The whole run on stdio is TestConformance in package suite. Here, stdio gets only the checks that HTTP left out.
// It has the machine to itself, since jitter cannot be told from the noise of other runs.
func TestTheReferencePassesEveryCheck(t *testing.T) {
	unpassed := func(mode flawed.Mode, ids, only []string) []string {
		reference := flawed.Variant{Name: flawed.Reference, Mode: mode | flawed.Thoroughly | flawed.InSandbox}
		results := check.Judge(runVariant(t, reference, history.Filter{Only: only}, scenariosOf(flawed.Flaws()...)...))
		assertQuiet(t, results, nil, check.Fail, check.Warn, check.Inconclusive)
		passed := checksWith(results, check.Pass)
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(passed, id) })
	}
	rest := unpassed(flawed.OverHTTP, check.IDs(), nil)
	for _, id := range rest {
		assert.True(t, strings.HasPrefix(id, "server."), "%s is not about the process, so it must pass over HTTP", id)
	}
	assert.Empty(t, unpassed(0, rest, rest), "the reference must pass these, not skip them")
}

// Measured only once, these random pauses look wrong on about one route in eight. Testing every tool makes that likely
// to occur.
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
