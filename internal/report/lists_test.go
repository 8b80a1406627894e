package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGroupingLeavesItsInputAsItWas(t *testing.T) {
	t.Parallel()
	all := []string{"a1", "a2", "b1", "a3", "c1", "b2", "b3"}
	groups := group(all, func(item string) byte { return item[0] })
	assert.Equal(t, [][]string{{"a1", "a2", "a3"}, {"b1", "b2", "b3"}, {"c1"}}, groups)
	assert.Equal(t, []string{"a1", "a2", "b1", "a3", "c1", "b2", "b3"}, all)
}
