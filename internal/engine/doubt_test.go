package engine

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

func TestWhatSettlesADoubt(t *testing.T) {
	var (
		clear   = timing{result: check.Result{Verdict: check.Pass}}
		narrow  = timing{result: check.Result{Verdict: check.Pass, Narrow: true}}
		certain = timing{result: check.Result{Verdict: check.Warn}}
		likely  = timing{result: check.Result{Verdict: check.Warn, Luck: 1e-4}}
		faint   = timing{result: check.Result{Verdict: check.Warn, Luck: 0.5}}
	)
	beside := func(t timing, id string) timing { t.otherFindings = []string{id}; return t }
	for _, tc := range []struct {
		name       string
		timings    []timing
		overturned bool
	}{
		{"a clear pass acquits", []timing{likely, clear}, true},
		{"one narrow pass does not", []timing{likely, narrow, likely}, false},
		{"two do", []timing{faint, narrow, faint, narrow}, true},
		{"a narrow pass is seen again", []timing{narrow, narrow}, false},
		{"load hid a hot loop", []timing{narrow, certain}, true},
		{"chances multiply", []timing{narrow, likely, likely}, true},
		{"bad luck ends", []timing{narrow, faint, faint, faint, clear}, false},
		{"it does not end", []timing{faint, faint, faint, faint, faint, faint, faint}, false},
		{"the same failure beside it", []timing{beside(narrow, "retry.bounded"), beside(certain, "retry.bounded")}, true},
		{"a confirmed failure would be dropped", []timing{beside(narrow, "retry.bounded"), certain, certain}, false},
		{"an unconfirmed one would be added", []timing{narrow, beside(certain, "retry.bounded"), beside(certain, "retry.bounded")}, false},
		{"no verdict, once", []timing{likely, {}, clear}, true},
		{"no verdict, twice", []timing{likely, {}, {}}, false},
	} {
		d := newDoubt("retry.backoff", nil, tc.timings[0])
		for i, next := range tc.timings[1:] {
			settled, overturned := d.weigh(next)
			last := i == len(tc.timings)-2
			assert.Equal(t, last, settled, tc.name)
			assert.Equal(t, last && tc.overturned, overturned, tc.name)
		}
	}
}

// backoff is a simulated server's way of pausing. Each pause is its predecessor times growth, give or take jitter.
type backoff struct {
	pauses         int
	first          time.Duration
	growth, jitter float64
}

// timed judges the trials that a check reads, as a server with this backoff might run them.
func (b backoff) timed(id string, kind history.Kind, random *rand.Rand) timing {
	const route = "GET api.test/"
	healthy := &history.History{Tool: "tool", Kind: history.Healthy}
	run := &history.Run{
		Server:   history.Server{Capture: "sandbox"},
		Settings: history.Settings{Thresholds: history.DefaultThresholds(), Filter: history.Filter{Only: []string{id}}},
		Tools: []history.Tool{{
			Name: "tool", Called: true, Reached: true, Succeeded: true, Healthy: healthy,
			Routes: []history.Route{{ID: route, Count: 1, Backoff: b.first}},
		}},
	}
	for range map[bool]int{true: 8, false: 1}[kind == history.BackoffSample] {
		h := history.History{Tool: "tool", Kind: kind, Route: route, Fired: true, Calls: []history.Call{{Role: history.Subject, Result: &history.Result{}}}}
		at, pause := time.Second, float64(b.first)
		for range b.pauses + 1 {
			h.Exchanges = append(h.Exchanges, history.Exchange{Route: route, Start: at, Replied: at, Fault: "status"})
			at += time.Duration(pause*(1+b.jitter*(2*random.Float64()-1))).Round(time.Millisecond) + time.Duration(random.ExpFloat64()*float64(time.Millisecond))
			pause *= b.growth
		}
		run.Histories = append(run.Histories, h)
	}
	return timingOf(id, []int{0}, map[int][]check.Result{0: check.Judge(run)})
}

func TestChanceDecidesNoVerdictOnPauses(t *testing.T) {
	const ms, servers = time.Millisecond, 1000
	for _, tc := range []struct {
		name, check string
		kind        history.Kind
		backoff     backoff
		guilty      bool
	}{
		{"one pause of 200 ms, give or take a fifth", "retry.jitter", history.BackoffSample, backoff{1, 200 * ms, 1, 0.2}, false},
		{"full jitter from 100 ms", "retry.backoff", history.Unavailable, backoff{2, 50 * ms, 2, 1}, false},
		{"full jitter from 100 ms", "retry-after.malformed", history.MalformedWait, backoff{1, 50 * ms, 2, 1}, false},
		{"full jitter that grows by half", "retry.backoff", history.BackoffSample, backoff{3, time.Second, 1.5, 1}, false},
		{"one fixed pause", "retry.jitter", history.BackoffSample, backoff{1, 200 * ms, 1, 0}, true},
		{"jitter within the noise", "retry.jitter", history.BackoffSample, backoff{3, time.Second, 1, 0.004}, true},
		{"no pause", "retry.backoff", history.Unavailable, backoff{2, 0, 1, 0}, true},
		{"no pause to grow", "retry.backoff", history.BackoffSample, backoff{9, 0, 1, 0}, true},
		{"a fixed 35 ms", "retry.backoff", history.Unavailable, backoff{2, 35 * ms, 1, 0}, true},
		{"a second, give or take a fifth", "retry.backoff", history.BackoffSample, backoff{3, time.Second, 1, 0.2}, true},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var wrongAtFirst, wrong int
		for range servers {
			first := tc.backoff.timed(tc.check, tc.kind, random)
			d, overturned := newDoubt(tc.check, nil, first), false
			for settled := !inDoubt(first.result); !settled; {
				settled, overturned = d.weigh(tc.backoff.timed(tc.check, tc.kind, random))
			}
			if convicts(first.result) != tc.guilty {
				wrongAtFirst++
			}
			if (convicts(first.result) != overturned) != tc.guilty {
				wrong++
			}
		}
		assert.Zero(t, wrong, "%s: %s", tc.check, tc.name)
		assert.Equal(t, tc.guilty, wrongAtFirst == 0, "%s: %s: one timing must wrong the sound servers at times, and no others", tc.check, tc.name)
	}
}
