package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// What a busy machine adds to a pause: often, and at times.
const usualDelay, longDelay = 40 * time.Millisecond, 75 * time.Millisecond

// pauses returns the gaps between a trial's retries, if they can be told from its other requests.
func (s subject) pauses(h trial) []time.Duration {
	first := h.Faulted()[0]
	if s.twins(first.Route) > 1 && !s.isPoll(first.Route) {
		return nil
	}
	return gaps(s.Attempts(h, first))
}

// nearlyAll returns the length that three quarters of the pauses stay within, which is the longest of up to four.
// A short median would be no proof, since full jitter often draws one.
func nearlyAll(pauses []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(pauses))[len(pauses)*3/4]
}

// couldBeLoad reports whether pauses look like those of a server that tries again at once, on a busy machine.
func (s subject) couldBeLoad(pauses []time.Duration) bool {
	sorted := slices.Sorted(slices.Values(pauses))
	return sorted[0] < s.limits.MinGap+usualDelay && sorted[(len(sorted)-1)/2] < s.limits.MinGap+longDelay
}

func judgeBackoff(s subject, h trial) outcome {
	if h.Kind == history.BackoffSample {
		return judgeGrowth(s, h)
	}
	pauses := s.pauses(h)
	switch {
	case len(pauses) == 0:
		return outcome{}
	case len(pauses) > 1 && nearlyAll(pauses) < s.limits.MinGap:
		return broken("It retries in a hot loop, with less than %s between attempts.", s.limits.MinGap).
			byLuck(chanceOfShort(pauses, s.limits.MinGap))
	case len(pauses) == 1:
		return pass("It retries once, which is no loop.")
	}
	return pass("It pauses between attempts.").narrowIf(s.couldBeLoad(pauses))
}

func (s subject) samplesOf(route history.Route) []trial {
	return slices.DeleteFunc(s.of(history.BackoffSample), func(h trial) bool { return h.Route != route })
}

// scatterByLoad is how much the machine may have varied the pauses of a route's samples, by how late the harness itself ran.
func (s subject) scatterByLoad(route history.Route) time.Duration {
	const perLag = 8 // a pause is late at several steps, and lag is only looked at now and then
	var lags []time.Duration
	for _, sample := range s.samplesOf(route) {
		lags = append(lags, sample.Lag)
	}
	return perLag * mean(lags)
}

// samples returns, for the first, second and each further pause, its length in every sample of the route.
// The first sample speaks for all, so the others get none.
func (s subject) samples(h trial) [][]time.Duration {
	const fewest = 6
	all := s.samplesOf(h.Route)
	if all[0] != h {
		return nil
	}
	var byAttempt [][]time.Duration
	for _, sample := range all {
		for i, pause := range s.pauses(sample) {
			if i == len(byAttempt) {
				byAttempt = append(byAttempt, nil)
			}
			byAttempt[i] = append(byAttempt[i], pause)
		}
	}
	return slices.DeleteFunc(byAttempt, func(pauses []time.Duration) bool { return len(pauses) < fewest })
}

func judgeGrowth(s subject, h trial) outcome {
	samples := s.samples(h)
	if len(samples) < 3 || s.isPoll(h.Route) { // fewer pauses cannot tell growth from full jitter
		return outcome{}
	}
	first, longest := samples[0], slices.MaxFunc(samples[1:], func(a, b []time.Duration) int { return cmp.Compare(mean(a), mean(b)) })
	switch {
	case nearlyAll(longest) < s.limits.MinGap: // where noise alone would look like growth
		return broken("Its pauses never grow to %s.", s.limits.MinGap).byLuck(chanceOfShort(longest, s.limits.MinGap))
	case mean(longest) > mean(first)*3/2:
		return pass("Its pauses grow.").narrowIf(s.couldBeLoad(longest)).byLuck(chanceOfGrowth(first, longest, 1))
	}
	return broken("Its pauses do not grow from one attempt to the next.").byLuck(chanceOfGrowth(first, longest, 2))
}

// judgeJitter looks for a cluster, since a busy machine scatters some fixed pauses but seldom most of them.
func judgeJitter(s subject, h trial) outcome {
	const noise = 15 * time.Millisecond
	samples := s.samples(h)
	if len(samples) == 0 {
		return outcome{}
	}
	widest, luck := time.Duration(0), 0.0
	for _, pauses := range samples {
		widest = max(widest, median(pauses)-slices.Min(pauses))
		luck = max(luck, chanceOfAlike(pauses, noise)) // no product: the short early pauses are always alike
	}
	if widest <= noise {
		return broken("Its pauses are the same in most calls, to within %s.", noise).byLuck(luck)
	}
	differ := pass("Its pauses differ between calls.").narrowIf(widest < usualDelay)
	if widest < s.scatterByLoad(h.Route) {
		return differ.byLuck(1) // fixed pauses would look the same
	}
	return differ
}
