package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/engine/pool"
)

func TestTheTightestLimitSetsTheParallelism(t *testing.T) {
	for _, tc := range []struct {
		wanted           pool.Size
		files, processes int
		want             pool.Size
		note             string
	}{
		{pool.Size{Min: 16, Max: 16}, 16, 500, pool.Size{Min: 16, Max: 16}, ""},
		{pool.Size{Min: 16, Max: 128}, 40, 500, pool.Size{Min: 16, Max: 40}, ""},
		{pool.Size{Min: 16, Max: 16}, 4, 9, pool.Size{Min: 4, Max: 4}, "from 16 to 4, to fit the limit on files"},
		{pool.Size{Min: 16, Max: 128}, 4, 1, pool.Size{Min: 1, Max: 1}, "from 16 to 1, to fit the limit on processes"},
	} {
		size, note := lowered(tc.wanted, ceiling{tc.files, "files"}, ceiling{tc.processes, "processes"})
		assert.Equal(t, tc.want, size)
		assert.Contains(t, note, tc.note)
		assert.Equal(t, tc.note == "", note == "", note)
	}
}
