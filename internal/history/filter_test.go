package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	assert.True(t, Match("retry*", "retry-after.long"))
	assert.True(t, Match("*/get?", "a/b/get1"))
	assert.True(t, Match("a[1]*", "a[1].b"))
	assert.False(t, Match("retry.*", "retry-after.long"))
	assert.False(t, Match("get", "get_job"))
}

func TestSkipWinsOverOnly(t *testing.T) {
	filter := Filter{Only: []string{"fault.*"}, Skip: []string{"fault.code"}}
	assert.True(t, filter.Check("fault.size"))
	assert.False(t, filter.Check("fault.code"))
	assert.False(t, filter.Check("retry.bounded"))
}
