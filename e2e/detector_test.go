package e2e

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/flawed"
)

func TestEveryCheckHasAFlawedVariant(t *testing.T) {
	var convicting []string
	for _, v := range flawed.Flaws() {
		convicting = append(convicting, v.Check)
	}
	for _, id := range check.IDs() {
		assert.True(t, slices.Contains(convicting, id), "%s needs a variant in internal/testkit/flawed/flaws.go that it convicts", id)
	}
}

func TestVariantsAreWellDeclared(t *testing.T) {
	seen := map[string]bool{}
	for _, v := range append(flawed.Flaws(), flawed.Sound()...) {
		assert.False(t, seen[v.Name], "two variants are named %s", v.Name)
		seen[v.Name] = true
		assert.Subset(t, check.IDs(), append(v.Also, v.Check), v.Name)
	}
	for _, v := range flawed.Sound() {
		assert.NotNil(t, v.Shows, "%s must say how its behaviour shows", v.Name)
	}
}

// TestDetector runs real servers to show that each check catches its own flaw and no other, and passes sound variants.
func TestDetector(t *testing.T) {
	var group errgroup.Group
	group.SetLimit(3 * runtime.GOMAXPROCS(0)) // slow networks take real time
	start := func(name string, test func(*testing.T)) {
		group.Go(func() error { t.Run(name, test); return nil })
	}
	flaws := flawed.Flaws()
	hidden := make([]bool, len(flaws))
	for i, v := range flaws {
		start("flawed/"+v.Check+"/"+v.Name, func(t *testing.T) {
			results := check.Judge(runVariant(t, v, history.Filter{Tools: append(v.With, v.Tool)}))
			if hidden[i] = v.Mode.Has(flawed.HiddenByLoad) && !convicted(v, results); !hidden[i] {
				assertConvicted(t, v, results)
			}
			assertQuiet(t, results, append(v.Also, v.Check), check.Fail, check.Warn)
		})
	}
	for _, v := range flawed.Sound() {
		start("sound/"+v.Check+"/"+v.Name, func(t *testing.T) {
			run := runVariant(t, v, history.Filter{Tools: append(v.With, v.Tool)})
			results := check.Judge(run)
			assert.True(t, v.Shows(run), "the behaviour never took place")
			assert.Contains(t, checksWith(results, check.Pass), v.Check)
			assertQuiet(t, results, nil, check.Fail)
			// A variant that drops or ignores the arguments leaves nothing by which to trace overlapping calls.
			untraced := slices.DeleteFunc(slices.Clone(v.Also), func(id string) bool { return id != "server.parallel" })
			assertQuiet(t, results, untraced, check.Inconclusive)
			assertQuiet(t, results, v.Also, check.Warn)
		})
	}
	_ = group.Wait()

	for i, v := range flaws {
		if hidden[i] {
			t.Run("flawed/"+v.Check+"/"+v.Name+"/alone", func(t *testing.T) {
				filter := history.Filter{Tools: append(v.With, v.Tool), Only: []string{v.Check}}
				assertConvicted(t, v, check.Judge(runVariant(t, v, filter)))
			})
		}
	}
}

func convicted(v flawed.Variant, results []check.Result) bool {
	declared, _ := check.ByID(v.Check)
	verdict := map[check.Level]check.Verdict{check.Must: check.Fail, check.Should: check.Warn}[declared.Level]
	if v.Mode.Has(flawed.OnlyWarns) {
		verdict = check.Warn
	}
	return slices.Contains(checksWith(results, verdict), v.Check)
}

func assertConvicted(t *testing.T, v flawed.Variant, results []check.Result) {
	t.Helper()
	own := slices.DeleteFunc(slices.Clone(results), func(r check.Result) bool { return r.Check != v.Check })
	assert.True(t, convicted(v, own), "%s was not found out: %v", v.Name, own)
}
