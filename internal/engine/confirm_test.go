package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
)

func TestASecondTimingChangesOnlyANarrowPass(t *testing.T) {
	results := func(backoff, bounded check.Verdict) []check.Result {
		return []check.Result{{Check: "retry.backoff", Verdict: backoff, Narrow: backoff == check.Pass}, {Check: "retry.bounded", Verdict: bounded}}
	}
	assert.True(t, overturns(results(check.Pass, check.Pass), results(check.Warn, check.Pass)))
	assert.True(t, overturns(results(check.Pass, check.Fail), results(check.Warn, check.Fail)))
	assert.False(t, overturns(results(check.Pass, check.Pass), results(check.Pass, check.Pass)))
	assert.False(t, overturns(results(check.Pass, check.Fail), results(check.Warn, check.Pass)), "it would drop a confirmed failure")
	assert.False(t, overturns(results(check.Pass, check.Pass), results(check.Warn, check.Fail)), "it would add one that is not confirmed")
}
