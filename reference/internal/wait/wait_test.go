package wait

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDoubledStopsAtItsLimitAndNeverOverflows(t *testing.T) {
	for n, want := range map[int]time.Duration{0: 1, 1: 2, 3: 8, 4: 10, 34: 10, 63: 10, 1000: 10} {
		assert.Equal(t, want*time.Second, Doubled(time.Second, 10*time.Second, n), "n=%d", n)
	}
}
