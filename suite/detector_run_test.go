package suite_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/needs"
)

// detectorMode is a set of flags that say how a row is run.
type detectorMode int

const (
	evenIfShort detectorMode = 1 << iota
	thoroughly
	overHTTP
	inSandbox
	// outlastsTimeout shortens the call timeout, for a flaw that runs into it.
	outlastsTimeout
	// hiddenByLoad is for a flaw of being too quick or too regular. Delay favours the server, so it is convicted in a
	// run of its own, once the other rows have ended.
	hiddenByLoad
)

// detectorRows runs rows side by side. They mostly wait, so the limit of t.Parallel would leave the cores idle.
type detectorRows struct {
	t     *testing.T
	group errgroup.Group
}

func newDetectorRows(t *testing.T) *detectorRows {
	rows := &detectorRows{t: t}
	rows.group.SetLimit(min(3*runtime.GOMAXPROCS(0), 16))
	return rows
}

func (rows *detectorRows) wait() { _ = rows.group.Wait() }

func (rows *detectorRows) run(name, variant, tool string, mode detectorMode, judge func(*testing.T, *history.Run, []check.Result)) {
	rows.group.Go(func() error {
		rows.t.Run(name, func(t *testing.T) {
			run := runVariant(t, variant, history.Filter{Tools: []string{tool}}, mode)
			judge(t, run, check.Judge(run))
		})
		return nil
	})
}

func runVariant(t *testing.T, variant string, filter history.Filter, mode detectorMode) *history.Run {
	if testing.Short() && mode&evenIfShort == 0 {
		t.Skip("-short runs only a few rows")
	}
	cfg, err := builtin.Config(variant, mode&overHTTP != 0)
	require.NoError(t, err)
	if mode&inSandbox != 0 {
		needs.Sandbox(t)
		cfg.Capture = "sandbox"
	}
	if mode&outlastsTimeout != 0 {
		cfg.CallTimeout = 9 * time.Second
	}
	// Instances mostly wait, so a run of every tool can use far more of them than there are cores.
	parallel := 16
	switch {
	case filter.Tools == nil && filter.Only == nil:
		parallel = 64
	case filter.Tools != nil && filter.Only != nil:
		parallel = 3
	}
	run, err := engine.Run(t.Context(), engine.Options{
		Config: cfg, Filter: filter,
		Seed: 1, Thorough: mode&thoroughly != 0, Parallel: parallel, Trusted: true,
	})
	require.NoError(t, err)
	require.Empty(t, run.Errors)
	return run
}

func checksWith(results []check.Result, verdict check.Verdict) (ids []string) {
	for _, r := range results {
		if r.Verdict == verdict && !slices.Contains(ids, r.Check) {
			ids = append(ids, r.Check)
		}
	}
	return ids
}

// assertQuiet fails for each result that has one of the verdicts, unless its check is excused.
func assertQuiet(t *testing.T, results []check.Result, excused []string, verdicts ...check.Verdict) {
	t.Helper()
	for _, r := range results {
		if slices.Contains(verdicts, r.Verdict) && !slices.Contains(excused, r.Check) {
			t.Errorf("%s %s %s %s %s: %s", r.Verdict, r.Check, r.Tool, r.Scenario, r.Route, r.Message)
		}
	}
}

func TestTheReferencePassesEveryCheck(t *testing.T) {
	for name, c := range map[string]struct {
		mode detectorMode
		// skipped are the checks that cannot apply to this way of running it.
		skipped []string
	}{
		"stdio":               {thoroughly, []string{"cache.per-user", "input.no-shell"}},
		"HTTP in the sandbox": {thoroughly | overHTTP | inSandbox, []string{"server.stdout"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			results := check.Judge(runVariant(t, "reference", history.Filter{}, c.mode))
			assertQuiet(t, results, nil, check.Fail, check.Warn, check.Inconclusive)
			passed := append(checksWith(results, check.Pass), c.skipped...)
			for _, c := range check.All() {
				assert.Contains(t, passed, c.ID)
			}
		})
	}
}

// One draw of these pauses looks guilty on about one route in eight, so every tool takes part.
func TestUnluckyPausesConvictNoSoundServer(t *testing.T) {
	for variant, checks := range map[string][]string{
		"full-jitter":   {"retry.backoff", "retry-after.malformed"},
		"slight-jitter": {"retry.jitter"},
	} {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			results := check.Judge(runVariant(t, variant, history.Filter{Only: checks}, thoroughly))
			assertQuiet(t, results, nil, check.Fail, check.Warn, check.Inconclusive)
			assert.ElementsMatch(t, checks, checksWith(results, check.Pass))
		})
	}
}

func TestTheNaiveTwinFailsInFiveFamilies(t *testing.T) {
	t.Parallel()
	filter := history.Filter{Tools: []string{"process_file", "lookup_whois"}}
	results := check.Judge(runVariant(t, "naive", filter, outlastsTimeout))
	assert.Subset(t, checksWith(results, check.Fail),
		[]string{"mutation.once", "retry.same-request", "retry-after.honored", "fault.reported", "progress.increasing"})
}
