package check

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

// backoff is a simulated server's way of pausing. Each pause is its predecessor times growth, give or take jitter.
type backoff struct {
	pauses         int
	first          time.Duration
	growth, jitter float64
}

func (b backoff) exchanges(random *rand.Rand) (all []exchange) {
	at, pause := time.Second, float64(b.first)
	for range b.pauses + 1 {
		all = append(all, exchange{Route: testRoute, Start: at, Replied: at, Fault: fault{Status: 503}})
		delay := time.Duration(random.ExpFloat64() * float64(ms))
		at += time.Duration(pause*(1+b.jitter*(2*random.Float64()-1))).Round(ms) + delay
		pause *= b.growth
	}
	return all
}

// isWarned judges one server as a run does: the trials once, and then the further attempts that a warning asks for.
func (b backoff) isWarned(id string, trials []history.History, random *rand.Rand) bool {
	run := runOf(history.Reads, one, slices.Clone(trials)...)
	run.Tools[0].Routes[0].Backoff, run.Settings.Thorough, run.Settings.Filter.Only = b.first, true, []string{id}
	for i := range run.Histories {
		run.Histories[i].Exchanges = b.exchanges(random)
	}
	for _, result := range Judge(run) {
		for range result.Resamples {
			again := trials[0]
			again.Exchanges = b.exchanges(random)
			run.Histories = append(run.Histories, again)
		}
	}
	return slices.ContainsFunc(Judge(run), func(result Result) bool { return result.Verdict == Warn })
}

func TestChanceDecidesNoVerdictOnPauses(t *testing.T) {
	servers := 1000
	if testing.Short() {
		servers = 50
	}
	single, malformed := []history.History{trialOf("503-forever", success)}, []history.History{trialOf("retry-after-garbage", success)}
	samples := slices.Clone(single)
	for i := range 8 {
		samples = append(samples, trialOf(fmt.Sprint("backoff-sample-", i+1), success))
	}
	for _, tc := range []struct {
		name, check string
		trials      []history.History
		backoff     backoff
		guilty      bool
	}{
		{"one pause of 200 ms, give or take a fifth", "retry.jitter", samples, backoff{1, 200 * ms, 1, 0.2}, false},
		{"short pauses before it", "retry.jitter", samples, backoff{3, 50 * ms, 2, 0.2}, false},
		{"jitter that is barely more than noise", "retry.jitter", samples, backoff{3, 25 * ms, 2, 0.2}, false},
		{"slow growth", "retry.jitter", samples, backoff{3, 60 * ms, 1.3, 0.25}, false},
		{"full jitter from 100 ms", "retry.backoff", single, backoff{2, 50 * ms, 2, 1}, false},
		{"full jitter from 100 ms", "retry-after.malformed", malformed, backoff{1, 50 * ms, 2, 1}, false},
		{"full jitter that grows by half", "retry.backoff", samples, backoff{3, time.Second, 1.5, 1}, false},

		{"one fixed pause", "retry.jitter", samples, backoff{1, 200 * ms, 1, 0}, true},
		{"jitter within the noise", "retry.jitter", samples, backoff{3, time.Second, 1, 0.004}, true},
		{"no pause", "retry.backoff", single, backoff{2, 0, 1, 0}, true},
		{"no pause to grow", "retry.backoff", samples, backoff{9, 0, 1, 0}, true},
		{"a fixed 35 ms", "retry.backoff", single, backoff{2, 35 * ms, 1, 0}, true},
		{"a fixed second", "retry.backoff", samples, backoff{3, time.Second, 1, 0.1}, true},
	} {
		random, wrong := rand.New(rand.NewPCG(1, 2)), 0
		for range servers {
			if tc.backoff.isWarned(tc.check, tc.trials, random) != tc.guilty {
				wrong++
			}
		}
		assert.Zero(t, wrong, "%s: %s", tc.check, tc.name)
	}
}

func TestShortPausesConvictOnlyTogether(t *testing.T) {
	for _, tc := range []struct {
		name, check string
		starts      []time.Duration
		want        Verdict
	}{
		{"at once", "retry-after.malformed", []time.Duration{0, 5, 10, 15}, Warn},
		{"full jitter", "retry-after.malformed", []time.Duration{0, 5, 400, 1500}, Pass},
		{"a hot loop", "retry.backoff", []time.Duration{0, 5, 10, 15}, Warn},
		{"a hot loop, held up once", "retry.backoff", []time.Duration{0, 1, 2, 47}, Warn},
		{"short draws of full jitter", "retry.backoff", []time.Duration{0, 20, 60, 400}, Pass},
		{"a backoff", "retry.backoff", []time.Duration{0, 100, 300, 700}, Pass},
	} {
		var seen []exchange
		for _, start := range tc.starts {
			seen = append(seen, request(start, refusedWith(503)))
		}
		id := map[string]string{"retry.backoff": "503-forever", "retry-after.malformed": "retry-after-garbage"}[tc.check]
		run := runOf(history.Reads, one, trialOf(id, success, seen...))
		run.Tools[0].Routes[0].Backoff = time.Second
		assert.Equal(t, tc.want, verdictOf(t, tc.check, run), tc.name)
	}
}
