package check

import (
	"fmt"
	"math/rand/v2"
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

// simulation is a backoff on a machine that delays each step of the server by lag on average.
type simulation struct {
	backoff
	lag    time.Duration
	random *rand.Rand
}

// attempt fills in a call that fails after all its retries.
func (s simulation) attempt(h history.History) history.History {
	delay := func() time.Duration { return time.Duration(s.random.ExpFloat64() * float64(s.lag)) }
	at, pause := delay(), float64(s.first)
	h.Exchanges = []exchange{{Route: testRoute, Start: at, Replied: at, Status: 503, Fault: fault{Status: 503}}}
	for range s.pauses {
		at += time.Duration(pause*(1+s.jitter*(2*s.random.Float64()-1))).Round(ms) + delay() + delay()
		pause *= s.growth
		h.Exchanges = append(h.Exchanges, exchange{Route: testRoute, Start: at, Replied: at, Status: 503, Fault: fault{Status: 503}})
	}
	return withCalls(h, history.Call{Result: &history.Result{At: at + delay(), IsError: true}})
}

// verdict judges one server as a run does: the trials once, and then the further attempts that a warning asks for.
func (s simulation) verdict(id string, trials []history.History) Verdict {
	run := runOf(history.Reads, one)
	run.Tools[0].Routes[0].Backoff = s.first
	for _, h := range trials {
		run.Histories = append(run.Histories, s.attempt(h))
	}
	c, _ := ByID(id)
	first := judgeBy([]Check{c}, run)[0]
	if first.Resamples == 0 {
		return first.Verdict
	}
	for range first.Resamples {
		run.Histories = append(run.Histories, s.attempt(trials[0]))
	}
	return judgeBy([]Check{c}, run)[0].Verdict
}

func servers() int {
	if testing.Short() {
		return 50
	}
	return 1000
}

// sampleTrials is 503 for ever, and that many samples of the same.
func sampleTrials(samples int) []history.History {
	trials := []history.History{trialOf("503-forever", success)}
	for i := range samples {
		trials = append(trials, trialOf(fmt.Sprint("backoff-sample-", i+1), success))
	}
	return trials
}

func TestChanceDecidesNoVerdictOnPauses(t *testing.T) {
	single, byDefault, samples := sampleTrials(0), sampleTrials(2), sampleTrials(8)
	malformed := []history.History{trialOf("retry-after-garbage", success)}
	for _, tc := range []struct {
		name, check string
		trials      []history.History
		backoff     backoff
		guilty      bool
	}{
		{"one pause of 200 ms, give or take a fifth", "retry.jitter", byDefault, backoff{1, 200 * ms, 1, 0.2}, false},
		{"short pauses before it", "retry.jitter", byDefault, backoff{3, 50 * ms, 2, 0.2}, false},
		{"jitter that is barely more than noise", "retry.jitter", byDefault, backoff{3, 25 * ms, 2, 0.2}, false},
		{"slow growth", "retry.jitter", byDefault, backoff{3, 60 * ms, 1.3, 0.25}, false},
		{"full jitter from 100 ms", "retry.backoff", single, backoff{2, 50 * ms, 2, 1}, false},
		{"full jitter from 100 ms", "retry-after.malformed", malformed, backoff{1, 50 * ms, 2, 1}, false},
		{"full jitter that grows by half", "retry.backoff", samples, backoff{3, time.Second, 1.5, 1}, false},

		{"one fixed pause", "retry.jitter", byDefault, backoff{1, 200 * ms, 1, 0}, true},
		{"jitter within the noise", "retry.jitter", byDefault, backoff{3, time.Second, 1, 0.004}, true},
		{"no pause", "retry.backoff", single, backoff{2, 0, 1, 0}, true},
		{"no pause to grow", "retry.backoff", samples, backoff{9, 0, 1, 0}, true},
		{"a fixed 35 ms", "retry.backoff", single, backoff{2, 35 * ms, 1, 0}, true},
		{"a fixed second", "retry.backoff", samples, backoff{3, time.Second, 1, 0.1}, true},
	} {
		server, wrong := simulation{tc.backoff, ms / 2, rand.New(rand.NewPCG(1, 2))}, 0
		for range servers() {
			if (server.verdict(tc.check, tc.trials) == Warn) != tc.guilty {
				wrong++
			}
		}
		assert.Zero(t, wrong, "%s: %s", tc.check, tc.name)
	}
}

func TestLoadGivesNoWrongVerdictOnJitter(t *testing.T) {
	trials := sampleTrials(2)
	for range 10 { // a run has about 25 trials that show the noise
		trials = append(trials, trialOf("400-forever", success))
		trials[len(trials)-1].Trial += fmt.Sprint(len(trials))
	}
	for _, tc := range []struct {
		backoff      backoff
		never, often Verdict
	}{
		{backoff{3, 500 * ms, 2, 0}, Pass, Warn},
		{backoff{3, 500 * ms, 2, 0.2}, Warn, Pass},
		{backoff{2, 100 * ms, 2, 0.2}, Warn, Skip},
	} {
		server, counts := simulation{tc.backoff, 20 * ms, rand.New(rand.NewPCG(1, 2))}, map[Verdict]int{}
		for range servers() / 5 {
			counts[server.verdict("retry.jitter", trials)]++
		}
		assert.Zero(t, counts[tc.never], "%+v: %v", tc.backoff, counts)
		assert.Greater(t, counts[tc.often], servers()/10, "%+v: %v", tc.backoff, counts)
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

func TestAHotLoopIsNotBlamedOnAMalformedWait(t *testing.T) {
	hot := []exchange{request(0, refusedWith(429)), request(2, refusedWith(429)), request(4, refusedWith(429))}
	run := runOf(history.Reads, one, trialOf("429-forever", success, hot...), trialOf("retry-after-garbage", success, hot...))
	run.Tools[0].Routes[0].Backoff = 80 * ms // the one pause that was measured, on a busy machine
	assert.Equal(t, Pass, verdictOf(t, "retry-after.malformed", run))
}

func TestOnlyAReadIsHeldToItsRetries(t *testing.T) {
	gaveUp := trialOf("503-forever", failure("503"), request(0, refusedWith(503)))
	assert.Equal(t, Trait, resultOf(t, "retry.jitter", readRun(gaveUp)).Basis)
	assert.NotEqual(t, Trait, resultOf(t, "retry.jitter", readRun()).Basis)
	assert.NotEqual(t, Trait, resultOf(t, "retry.jitter", runOf(history.Mutates, one, gaveUp)).Basis)
}
