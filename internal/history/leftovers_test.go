package history

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhichRequestsAnEarlierTrialMayHaveCaused(t *testing.T) {
	sent := func(method, body string, at time.Duration) Exchange {
		return Exchange{Route: ParseRoute(method + " a/x"), Method: method, URL: "a/x", Digest: body, Keys: Keys{Payload: body}, Start: at, Replied: at, Call: 1}
	}
	answeredAt := func(at time.Duration, exchanges ...Exchange) *History {
		return &History{Calls: []Call{{Role: Subject, Result: &Result{At: at}}}, Exchanges: exchanges}
	}
	write, read := sent("POST", "a", 0), sent("GET", "", 0)
	plain, followsUp := answeredAt(time.Second, write), answeredAt(time.Second, write, sent("POST", "b", time.Minute))
	failedRead := func(at time.Duration) Exchange {
		e := sent("GET", "", at)
		e.Fault.Status = 503
		return e
	}
	report := Exchange{Route: ParseRoute("POST b/reports"), Start: time.Minute}
	unprompted := report
	unprompted.Unprompted = true
	for name, tc := range map[string]struct {
		h, healthy *History
		want       bool
	}{
		"another write, long after":   {followsUp, plain, true},
		"as the healthy run makes it": {followsUp, followsUp, false},
		"a little later than then": {
			answeredAt(0, write, sent("POST", "b", 5100*time.Millisecond)), answeredAt(0, write, sent("POST", "b", 4900*time.Millisecond)), false,
		},
		"the server's own, in a long call": {answeredAt(time.Hour, write, report), answeredAt(time.Second, write, unprompted), false},
		"another write, at once":           {answeredAt(time.Second, write, sent("POST", "b", time.Second)), plain, false},
		"a report of a late result":        {answeredAt(time.Minute, write, sent("POST", "b", time.Minute)), plain, false},
		"the same write again":             {answeredAt(time.Second, write, sent("POST", "a", time.Minute)), plain, false},
		"the same read, in the call":       {answeredAt(time.Hour, read, sent("GET", "", time.Minute)), plain, false},
		"the same read, after its end":     {answeredAt(time.Second, read, sent("GET", "", time.Minute)), plain, true},
		"one that failed in the call":      {answeredAt(time.Second, failedRead(0), failedRead(time.Minute)), plain, true},
		"a retry of a later read":          {answeredAt(time.Second, failedRead(time.Second), failedRead(time.Minute)), plain, false},
	} {
		assert.Equal(t, tc.want, tc.h.HasForeignRequest(tc.healthy), name)
	}
}
