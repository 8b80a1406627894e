// Package suite runs the conformance suite from Go: [Run] as a subtest for each check and tool, and [Execute] for
// the results as values.
//
// The sandbox needs nothing from the caller: the program serves as its own helper process.
package suite

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Run tests a server, and reports each check on each tool that it applies to as the subtest CHECK/TOOL.
// The trials all run first, so narrow a run with [Options] rather than with -run. A server that cannot be tested fails t.
func Run(t *testing.T, options Options) {
	t.Helper()
	outcome, err := Execute(t.Context(), options)
	require.NoError(t, err)
	applicable := slices.DeleteFunc(outcome.Results, func(r Result) bool { return r.Verdict == Skip })
	for _, ofCheck := range groupBy(applicable, func(r Result) string { return r.Check }) {
		t.Run(ofCheck[0].Check, func(t *testing.T) {
			for _, ofTool := range groupBy(ofCheck, func(r Result) string { return r.Tool }) {
				t.Run(ofTool[0].Tool, func(t *testing.T) { conclude(t, ofTool) })
			}
		})
	}
	t.Log(outcome.Headline)
	assert.Empty(t, outcome.Drift, "the run differs from the baseline")
	assert.Empty(t, outcome.Errors, "the server could not be tested")
}

// conclude reports only the first finding of a subtest, because the others usually have the same cause.
func conclude(t *testing.T, results []Result) {
	first := func(matters func(Result) bool) int { return slices.IndexFunc(results, matters) }
	if i := first(func(r Result) bool { return r.Blocks }); i >= 0 {
		t.Error(results[i].Explain())
	} else if i := first(func(r Result) bool { return r.Verdict == Fail || r.Verdict == Warn }); i >= 0 {
		t.Log(results[i].Explain())
	} else if first(func(r Result) bool { return r.Verdict == Pass }) < 0 {
		t.Skipf("%s: %q", results[0].Verdict, results[0].Message)
	}
}

// groupBy groups consecutive results that have the same key.
func groupBy(results []Result, key func(Result) string) [][]Result {
	var groups [][]Result
	for i, result := range results {
		if i == 0 || key(result) != key(results[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], result)
	}
	return groups
}
