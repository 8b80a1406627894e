package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

const simulatedRoute = "GET api.test/"

// backoff is a simulated server's way of pausing. Each pause is its predecessor times growth, give or take jitter.
type backoff struct {
	pauses         int
	first          time.Duration
	growth, jitter float64
}

func (b backoff) exchanges(random *rand.Rand) (all []history.Exchange) {
	at, pause := time.Second, float64(b.first)
	for range b.pauses + 1 {
		all = append(all, history.Exchange{Route: history.ParseRoute(simulatedRoute), Start: at, Replied: at, Fault: history.Fault{Status: 503}})
		delay := time.Duration(random.ExpFloat64() * float64(time.Millisecond))
		at += time.Duration(pause*(1+b.jitter*(2*random.Float64()-1))).Round(time.Millisecond) + delay
		pause *= b.growth
	}
	return all
}

// simulate returns a runner whose trials of one kind have each run once.
func (b backoff) simulate(kind history.Kind, random *rand.Rand) *runner {
	run := &history.Run{
		Server: history.Server{Capture: "sandbox"},
		Settings: history.Settings{
			Thresholds: history.DefaultThresholds(),
			Filter:     history.Filter{Only: []string{"retry.backoff", "retry.jitter", "retry-after.malformed"}},
		},
		Tools: []history.Tool{{
			Name: "tool", Called: true, Reached: true, Succeeded: true, Healthy: &history.History{Tool: "tool", Kind: history.Healthy},
			Routes: []history.RouteUse{{ID: history.ParseRoute(simulatedRoute), Count: 1, Backoff: b.first}},
		}},
	}
	for i := range map[bool]int{true: 8, false: 1}[kind == history.BackoffSample] {
		run.Histories = append(run.Histories, history.History{
			Tool: "tool", Scenario: fmt.Sprint(i), Kind: kind, Route: history.ParseRoute(simulatedRoute), Fired: true,
			Calls: []history.Call{{Role: history.Subject, Result: &history.Result{}}}, Exchanges: b.exchanges(random),
		})
	}
	return &runner{run: run}
}

func (r *runner) warnsOf(id string) bool {
	return slices.ContainsFunc(check.Judge(r.run), func(result check.Result) bool { return result.Check == id && result.Verdict == check.Warn })
}

func TestChanceDecidesNoVerdictOnPauses(t *testing.T) {
	if testing.Short() {
		t.Skip("it only computes, and the race detector makes that slow")
	}
	const ms, servers = time.Millisecond, 1000
	const sample = history.BackoffSample
	for _, tc := range []struct {
		name, check string
		kind        history.Kind
		backoff     backoff
		guilty      bool
		// One timing is wrong about some of the servers that can be mistaken.
		mistaken bool
		// allowed are the wrong verdicts that may remain, for pauses right at a threshold.
		allowed int
	}{
		{"one pause of 200 ms, give or take a fifth", "retry.jitter", sample, backoff{1, 200 * ms, 1, 0.2}, false, true, 0},
		{"short pauses before it", "retry.jitter", sample, backoff{3, 50 * ms, 2, 0.2}, false, true, 0},
		{"jitter that is barely more than noise", "retry.jitter", sample, backoff{3, 25 * ms, 2, 0.2}, false, true, 0},
		{"growth in doubt too", "retry.jitter", sample, backoff{3, 60 * ms, 1.3, 0.25}, false, true, 0},
		{"full jitter from 100 ms", "retry.backoff", history.Unavailable, backoff{2, 50 * ms, 2, 1}, false, true, 0},
		{"full jitter from 100 ms", "retry-after.malformed", history.MalformedWait, backoff{1, 50 * ms, 2, 1}, false, true, 0},
		{"full jitter that grows by half", "retry.backoff", sample, backoff{3, time.Second, 1.5, 1}, false, true, 0},
		{"full jitter that never grows", "retry.backoff", sample, backoff{3, time.Second, 1, 1}, true, true, 30},
		{"one fixed pause", "retry.jitter", sample, backoff{1, 200 * ms, 1, 0}, true, false, 0},
		{"jitter within the noise", "retry.jitter", sample, backoff{3, time.Second, 1, 0.004}, true, false, 0},
		{"no pause", "retry.backoff", history.Unavailable, backoff{2, 0, 1, 0}, true, false, 0},
		{"no pause to grow", "retry.backoff", sample, backoff{9, 0, 1, 0}, true, false, 0},
		{"a fixed 35 ms", "retry.backoff", history.Unavailable, backoff{2, 35 * ms, 1, 0}, true, false, 0},
		{"a second, give or take a fifth", "retry.backoff", sample, backoff{3, time.Second, 1, 0.2}, true, false, 0},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var wrongAtFirst, wrong, rounds int
		for range servers {
			r := tc.backoff.simulate(tc.kind, random)
			if r.warnsOf(tc.check) != tc.guilty {
				wrongAtFirst++
			}
			require.NoError(t, r.settleDoubts(func(trials []int) error {
				rounds++
				for _, i := range trials {
					r.run.Histories[i].Exchanges = tc.backoff.exchanges(random)
				}
				return nil
			}))
			if r.warnsOf(tc.check) != tc.guilty {
				wrong++
			}
		}
		t.Logf("%s, %s: %d wrong after one timing, %d after %d more", tc.check, tc.name, wrongAtFirst, wrong, rounds)
		assert.LessOrEqual(t, wrong, tc.allowed, "%s: %s", tc.check, tc.name)
		assert.Equal(t, tc.mistaken, wrongAtFirst > tc.allowed, "%s: %s", tc.check, tc.name)
	}
}

func TestAnInterruptedTimingLeavesTheFirst(t *testing.T) {
	r := backoff{2, 0, 1, 0}.simulate(history.Unavailable, rand.New(rand.NewPCG(1, 2)))
	first := slices.Clone(r.run.Histories)
	err := r.settleDoubts(func(trials []int) error {
		r.run.Histories[trials[0]] = history.History{}
		return context.Canceled
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, first, r.run.Histories)
}
