package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

func TestWhichDrawSettlesADoubt(t *testing.T) {
	type results = []check.Result
	timed := func(verdict check.Verdict, narrow bool, luck float64) results {
		return results{{Check: "retry.backoff", Verdict: verdict, Timing: check.Timing{Measured: true, Narrow: narrow, Luck: luck}}}
	}
	var (
		clear, narrow, lucky   = timed(check.Pass, false, 0), timed(check.Pass, true, 0), timed(check.Pass, false, 0.2)
		certain, likely, faint = timed(check.Warn, false, 0), timed(check.Warn, false, 1e-4), timed(check.Warn, false, 0.5)
		noPauses               = results{{Check: "retry.backoff", Verdict: check.Pass}}
	)
	bounded := func(backoff results, verdict check.Verdict) results {
		return slices.Concat(backoff, results{{Check: "retry.bounded", Verdict: verdict}})
	}
	both := func(backoff, jitter results) results {
		all := slices.Concat(backoff, jitter)
		all[1].Check = "retry.jitter"
		return all
	}
	for _, tc := range []struct {
		name  string
		draws []results
		kept  int
	}{
		{"a clear pass acquits", []results{likely, clear}, 1},
		{"one narrow pass does not", []results{likely, narrow, likely}, 0},
		{"two do", []results{faint, narrow, faint, narrow}, 1},
		{"a narrow pass is seen again", []results{narrow, narrow}, 0},
		{"load hid a hot loop", []results{narrow, certain}, 1},
		{"chances multiply", []results{narrow, likely, likely}, 1},
		{"those of passes too", []results{lucky, lucky, lucky}, 0},
		{"a lucky pass does not acquit", []results{likely, lucky, likely}, 0},
		{"bad luck ends", []results{narrow, faint, faint, faint, clear}, 0},
		{"it does not end", slices.Repeat([]results{faint}, 10), 0},
		{"nor does the load", slices.Repeat([]results{timed(check.Pass, false, 1)}, 7), 0},
		{"two checks in doubt", []results{both(narrow, likely), both(narrow, clear)}, 1},
		{"no draw is right on both at first", []results{both(likely, clear), both(clear, likely), both(clear, clear)}, 2},
		{"the same failure beside it", []results{bounded(narrow, check.Fail), bounded(certain, check.Fail)}, 1},
		{"a confirmed failure would be dropped", []results{bounded(narrow, check.Fail), certain, certain, certain}, 0},
		{"an unconfirmed one would be added", append([]results{bounded(narrow, check.Warn)}, slices.Repeat([]results{bounded(certain, check.Fail)}, 3)...), 0},
		{"no verdict, once", []results{likely, nil, clear}, 2},
		{"a spent retry budget acquits no hot loop", []results{likely, noPauses, noPauses}, 0},
	} {
		numbered := func(i int) draw {
			return draw{histories: []history.History{{Ended: time.Duration(i)}}, results: tc.draws[i]}
		}
		d := newDoubt(nil, numbered(0))
		for i := 1; i < len(tc.draws); i++ {
			kept, done := d.weigh(numbered(i))
			if assert.Equal(t, i == len(tc.draws)-1, done, tc.name) && done {
				assert.Equal(t, numbered(tc.kept), kept, tc.name)
			}
		}
	}
}
