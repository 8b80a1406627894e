package scenario

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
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
