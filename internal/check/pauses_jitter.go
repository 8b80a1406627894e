package check

import (
	"slices"
	"time"
)

// leastNoise is about how much a fixed pause varies on an idle machine.
const leastNoise = 10 * time.Millisecond

// spread is how far three quarters of some times lie above the shortest. A busy machine only lengthens a time, and the
// longest never counts.
func spread(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return sorted[(len(sorted)-1)*3/4] - sorted[0]
}

// refusedOn returns the trials of one call whose first fault was an error status on a route.
func (s subject) refusedOn(first exchange, is func(fault) bool) []trial {
	return slices.DeleteFunc(s.where(func(asked steps) bool { _, ok := asked.Lone(); return ok }), func(h trial) bool {
		faulted, _ := h.FirstFaulted()
		return faulted.Route != first.Route || faulted.Status < 400 || !is(h.Steps.Faults()[0])
	})
}

// noise is how much the server's time to send a request and to handle its error varies. Every pause holds both. With
// five busy processes on two cores it was 52 to 68 ms, and fixed pauses had a spread of 22 to 55 ms.
func (s subject) noise(first exchange) time.Duration {
	var times []time.Duration
	for _, h := range s.refusedOn(first, fault.Fails) {
		for _, attempt := range s.attempts(h) {
			if sent := attempt.On(first.Route); len(sent) > 0 && attempt.Result() != nil && sent[len(sent)-1].Replied > 0 {
				times = append(times, began(sent[0], attempt.Subject().Sent)+attempt.Result().At-sent[len(sent)-1].Replied)
			}
		}
	}
	if len(times) == 0 {
		return leastNoise
	}
	return max(leastNoise, spread(times))
}

// readIsRetried lets a baseline hold a tool that only reads to its retries. A write may lose them on purpose.
func readIsRetried(s subject) outcome {
	refused := s.where(onOneRoute(status(429, 503)))
	if s.OnlyReads() && len(refused) > 0 && !s.Retries() && !slices.ContainsFunc(refused, func(h trial) bool { return len(s.pauses(h)) > 0 }) {
		return skip(neverRetries).ofTrait()
	}
	return outcome{}
}

// judgeJitter compares the pauses after one status, in all the trials that have it, with the machine's noise. Between a
// pass and a warning lies a range in which it says neither, so that load cannot turn one into the other.
func judgeJitter(s subject, h trial, faulted exchange) outcome {
	const fewest = 3 // of two pauses, one may have been held up
	like := s.likeTrials(h)
	// A trial that has no like was not made to sample pauses.
	if len(like) < 2 || like[0].Trial != h.Trial || pacedByAPI(faulted) || len(s.pauses(h)) == 0 {
		return outcome{}
	}
	var widest, longest time.Duration
	for _, pauses := range s.samples(s.refusedOn(faulted, status(faulted.Fault.Status)), fewest) {
		widest, longest = max(widest, spread(pauses)), max(longest, slices.Min(pauses))
	}
	resamples := resamplesFor(s.pauses(h))
	if longest < 50*leastNoise { // a fifth of it then spans only a few times the noise
		resamples = resamplesOfFewPauses
	}
	noise, unsure := s.noise(faulted), len(s.attempts(h)) <= resamples
	switch {
	case widest > 3*noise:
		return pass("Its pauses differ between calls.").ofTrait()
	case nearlyAll(s.pooled(h, s.pauses)) < s.limits.MinGap:
		return skip("It hardly pauses, which retry.backoff judges.")
	case unsure && s.run.Partial:
		return outcome{}
	case unsure, widest <= max(leastNoise, min(2*noise, longest/10)):
		within := max(widest, leastNoise).Round(time.Millisecond)
		return broken("Its pauses are the same in most calls, to within %s.", within).resample(resamples).ofTrait()
	}
	return skip("Its pauses differ too little to be told from this machine's noise. Lower --parallel.")
}
