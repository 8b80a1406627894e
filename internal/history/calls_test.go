package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAPeriodicRequestIsUnpromptedWhileNoCallIsOpen(t *testing.T) {
	for start, want := range map[time.Duration]bool{0: false, 15: false, 25: true, 35: false, 45: true} {
		h := History{
			Calls:     []Call{{Role: Subject, Sent: 10, Result: &Result{At: 20}}, {Role: Subject, Sent: 30, Result: &Result{At: 40}}},
			Exchanges: []Exchange{{Start: start}},
		}
		h.MarkUnprompted(func(Exchange) bool { return true })
		assert.Equal(t, want, h.Exchanges[0].Unprompted, start)
	}
}
