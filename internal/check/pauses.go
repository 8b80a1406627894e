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
	resamplesOfOnePause   = 15
	resamplesOfManyPauses = 7
	// fewestSamples is how many separate trials it takes to speak of growth or jitter.
	fewestSamples = 6
)

func (o outcome) resample(times int) outcome {
	o.resamples = times
	return o
}

// gaps returns the pauses between successive requests. A handshake is the machine's time, and is left out.
func gaps(exchanges []exchange) []time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(exchanges); i++ {
		previous, began := exchanges[i-1], exchanges[i].Start
		if connected := exchanges[i].Connected; !exchanges[i].Reused && connected > previous.Replied {
			began = connected
		}
		pauses = append(pauses, began-previous.Replied)
	}
	return pauses
}

// pauses returns the gaps between the retries of one attempt, if they can be told from its other requests.
func (s subject) pauses(h trial) []time.Duration {
	faulted, fired := h.FirstFaulted()
	if !fired || s.twins(faulted.Route) > 1 && !s.isPoll(faulted.Route) {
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

// samples returns, for the first, second and each further pause, its length in every attempt of the trials like h.
// Only the first of those trials gets the samples, so that a finding is reported once.
func (s subject) samples(h trial) [][]time.Duration {
	like := s.likeTrials(h)
	if len(like) < fewestSamples || like[0].Trial != h.Trial {
		return nil
	}
	var byPosition [][]time.Duration
	for _, sample := range like {
		for _, attempt := range s.attempts(sample) {
			for i, pause := range s.pauses(attempt) {
				if i == len(byPosition) {
					byPosition = append(byPosition, nil)
				}
				byPosition[i] = append(byPosition[i], pause)
			}
		}
	}
	return slices.DeleteFunc(byPosition, func(pauses []time.Duration) bool { return len(pauses) < fewestSamples })
}

// pacedByAPI reports whether a plain 429 named a wait, as it does under upstream.throttle. The pauses are then not the server's own.
func pacedByAPI(faulted exchange) bool { return faulted.NotBefore > 0 }

func judgeBackoff(s subject, h trial, faulted exchange) outcome {
	like := s.likeTrials(h)
	if len(like) == 0 || like[0].Trial != h.Trial || len(like) < fewestSamples && faulted.Fault.Status != 503 || pacedByAPI(faulted) {
		return outcome{}
	}
	switch own := s.pauses(h); {
	case len(own) == 0:
		return outcome{}
	case len(own) == 1:
		return pass("It retries once, which is no loop.")
	case nearlyAll(s.pooled(h, s.pauses)) < s.limits.MinGap:
		return broken("It retries in a hot loop, with less than %s between attempts (thresholds.min_gap).", s.limits.MinGap).resample(resamplesOfManyPauses)
	}
	samples := s.samples(h)
	if len(samples) < 3 || s.isPoll(h.Route) { // fewer pauses cannot tell growth from full jitter
		return pass("It pauses between attempts.")
	}
	longest := slices.MaxFunc(samples[1:], func(a, b []time.Duration) int { return cmp.Compare(mean(a), mean(b)) })
	if mean(longest) < mean(samples[0])*6/5 {
		return broken("Its pauses do not grow from one attempt to the next.").resample(resamplesOfOnePause)
	}
	return pass("Its pauses grow.")
}

// judgeJitter looks for a cluster, since a busy machine scatters some fixed pauses but seldom most of them.
func judgeJitter(s subject, h trial, faulted exchange) outcome {
	const noise = 15 * time.Millisecond
	samples := s.samples(h)
	switch {
	case len(samples) == 0 || pacedByAPI(faulted):
		return outcome{}
	case slices.ContainsFunc(samples, func(pauses []time.Duration) bool { return nearlyAll(pauses)-slices.Min(pauses) > noise }):
		return pass("Its pauses differ between calls.")
	}
	return broken("Its pauses are the same in most calls, to within %s.", noise).resample(resamplesOfOnePause)
}
