package discover

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestOnlyANewLateWriteSetsAnOperationApart(t *testing.T) {
	sending := func(late ...string) *Found {
		h := &history.History{Calls: []history.Call{{Role: history.Subject, Result: &history.Result{At: time.Second}}}}
		for i, name := range append([]string{"POST a.test/orders"}, late...) {
			route := history.ParseRoute(name)
			h.Exchanges = append(h.Exchanges, history.Exchange{Route: route, Method: route.Method, Start: time.Duration(i) * time.Minute})
		}
		return &Found{Tool: history.Tool{Succeeded: true, Healthy: h}}
	}
	assert.False(t, sending().Repeats(sending("POST a.test/mail")))
	assert.True(t, sending().Repeats(sending("GET a.test/status")))
	assert.True(t, sending("POST a.test/mail").Repeats(sending("POST a.test/mail")))
}
