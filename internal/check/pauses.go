package check

import (
	"cmp"
	"reflect"
	"slices"
	"time"
)

// A server with jitter picks its pauses at random, so a few short or equal ones prove nothing. A warning about pauses
// therefore asks for a fixed number of further attempts, and stands only if the pauses of all of them show it.
const (
	resamplesOfFewPauses  = 15
	resamplesOfManyPauses = 7
	// fewestSamples is how many separate trials it takes to speak of growth.
	fewestSamples = 6
)

// resamplesFor is how many more attempts it takes to judge the pauses of one. Full jitter often draws two that are
// short, but seldom two that are no more than noise.
func resamplesFor(pauses []time.Duration) int {
	if len(pauses) < 3 && slices.Max(pauses) > leastNoise {
		return resamplesOfFewPauses
	}
	return resamplesOfManyPauses
}

func (o outcome) resample(times int) outcome {
	o.resamples = times
	return o
}

// began returns how long after a moment a request began. A handshake is the machine's time, and is left out.
func began(e exchange, after time.Duration) time.Duration {
	if !e.Reused && e.Connected > after {
		return e.Connected - after
	}
	return e.Start - after
}

// gaps returns the pauses between successive requests.
func gaps(exchanges []exchange) []time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(exchanges); i++ {
		pauses = append(pauses, began(exchanges[i], exchanges[i-1].Replied))
	}
	return pauses
}

// pauses returns the gaps between the retries of one attempt, if they can be told from its other requests.
func (s subject) pauses(h trial) []time.Duration {
	faulted, fired := h.FirstFaulted()
	if !fired || h.Leftovers || s.twins(faulted.Route) > 1 && !s.isPoll(faulted.Route) {
		return nil
	}
	return gaps(s.Attempts(h, faulted))
}

// pooled returns what measure finds in every attempt of a trial.
func (s subject) pooled(h trial, measure func(trial) []time.Duration) (all []time.Duration) {
	for _, attempt := range s.attempts(h) {
		all = append(all, measure(attempt)...)
	}
	return all
}

// nearlyAll returns the length that three quarters of the pauses stay within, which is the longest of up to four.
// A short median would be no proof, since full jitter often draws one.
func nearlyAll(pauses []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(pauses))[len(pauses)*3/4]
}

func mean(pauses []time.Duration) (mean time.Duration) {
	for _, pause := range pauses {
		mean += pause / time.Duration(len(pauses))
	}
	return mean
}

// likeTrials returns the trials that asked the same of the same route.
func (s subject) likeTrials(h trial) []trial {
	return s.where(func(other steps) bool {
		return reflect.DeepEqual(other.Injections(), h.Steps.Injections()) && len(other) == len(h.Steps)
	})
}

// samples returns, for the first, second and each further pause, its length in every attempt of some trials.
// It leaves out the pauses that were seen too seldom.
func (s subject) samples(trials []trial, fewest int) (byPosition [][]time.Duration) {
	for _, sample := range trials {
		for _, attempt := range s.attempts(sample) {
			for i, pause := range s.pauses(attempt) {
				if i == len(byPosition) {
					byPosition = append(byPosition, nil)
				}
				byPosition[i] = append(byPosition[i], pause)
			}
		}
	}
	return slices.DeleteFunc(byPosition, func(pauses []time.Duration) bool { return len(pauses) < fewest })
}

// pacedByAPI reports whether a plain 429 named a wait, as it does under upstream.throttle. The pauses are then not the server's own.
func pacedByAPI(faulted exchange) bool { return faulted.NotBefore > 0 }

func judgeBackoff(s subject, h trial, faulted exchange) outcome {
	like := s.likeTrials(h)
	// One status and one of its trials speak for a route, so that a finding is reported once.
	speaks := len(like) > 0 && like[0].Trial == h.Trial && faulted.Fault.Status == cmp.Or(s.aimedAt(h).RetriedStatus, 503)
	switch own := s.pauses(h); {
	case !speaks || pacedByAPI(faulted) || len(own) == 0:
		return outcome{}
	case len(own) == 1:
		return pass("It retries once, which is no loop.")
	case nearlyAll(s.pooled(h, s.pauses)) < s.limits.MinGap:
		return broken("It retries in a hot loop, with less than %s between attempts (thresholds.min_gap).", s.limits.MinGap).resample(resamplesFor(own))
	}
	samples := s.samples(like, fewestSamples)
	// Fewer pauses cannot tell growth from full jitter.
	if len(like) < fewestSamples || len(samples) < 3 || s.isPoll(h.Route) {
		return pass("It pauses between attempts.")
	}
	longest := slices.MaxFunc(samples[1:], func(a, b []time.Duration) int { return cmp.Compare(mean(a), mean(b)) })
	if mean(longest) < mean(samples[0])*6/5 {
		return broken("Its pauses do not grow from one attempt to the next.").resample(resamplesOfFewPauses)
	}
	return pass("Its pauses grow.")
}
