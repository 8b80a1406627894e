package scenario

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestIDsAreUnique(t *testing.T) {
	var ids []string
	for _, s := range All() {
		ids = append(ids, s.ID)
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids))
}

func TestEveryBuiltInScenarioIsOneThatAUserCouldWrite(t *testing.T) {
	for _, s := range Catalogue() {
		assert.NoError(t, s.Validate())
	}
}

func TestAScenarioThatDoesNotAlwaysApplySaysWhatItNeeds(t *testing.T) {
	for _, s := range All() {
		if s.on != nil || s.when != nil {
			assert.NotEmpty(t, s.needs, s.ID)
		}
	}
}

func TestTwoCallsDoNotShareABatch(t *testing.T) {
	route := history.RouteUse{ID: history.ParseRoute("POST a.test/emails"), Safety: history.Mutates, Unawaited: true, Auxiliary: true}
	tool := &history.Tool{Name: "a", Routes: []history.RouteUse{route}, Healthy: &history.History{
		Calls:     []history.Call{{Role: history.Subject, Result: &history.Result{}}},
		Exchanges: []history.Exchange{{Route: route.ID, Start: 5 * time.Second}},
	}}
	for _, id := range []string{"same-call-twice", "two-different-calls", "reset-after-commit-watched"} {
		s, _ := ByID(id)
		all := s.On(tool, route, history.Settings{}).Steps
		assert.Greater(t, time.Duration(all[len(all)-2].Sleep), 5*time.Second, id)
	}
}
