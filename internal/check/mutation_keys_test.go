package check

import (
	"testing"

	"github.com/mcpconform/conform/internal/history"
)

func TestEachWriteHasAKeyOfItsOwn(t *testing.T) {
	keyed := func(key string) func(*exchange) { return func(e *exchange) { e.Key = key } }
	twoCalls := func(second exchange) *history.Run {
		first := request(1, keyed("first"))
		return runOf(history.Mutates, []exchange{first}, inTurn(trialOf("two-different-calls", nil, first, second), success, success))
	}
	assertRows(t, "mutation.key-unique", []verdictRow{
		{Pass, "of its own", twoCalls(request(1010, keyed("second"), otherBody))},
		{Fail, "under one idempotency key", twoCalls(request(1010, keyed("first"), otherBody))},
		{Inconclusive, "No two different", twoCalls(request(1010, keyed("first")))},
	})
}
