package check

import (
	"math"
	"slices"
	"time"
)

// A sound server draws its pauses at random, so any rule about them convicts it now and then.
// These functions estimate how often, for [Timing.Luck].

// chanceOfShort is the chance that pauses drawn evenly around a limit, from zero to twice it, are as short as these.
// It goes by the shortest few that are least likely, since a busy machine stretches the others.
func chanceOfShort(pauses []time.Duration, limit time.Duration) float64 {
	const tick = time.Millisecond // of most runtimes' timers
	var logChoices, logChance float64
	for i, pause := range slices.Sorted(slices.Values(pauses)) {
		k := float64(i + 1)
		logChoices += math.Log(float64(len(pauses)-i) / k)
		logChance = min(logChance, logChoices+k*math.Log(float64(max(pause, tick))/float64(2*limit)))
	}
	return math.Exp(logChance)
}

// chanceOfAlike is the chance that pauses which vary by twice the noise lie as close to their shortest as these.
func chanceOfAlike(pauses []time.Duration, noise time.Duration) float64 {
	sorted := slices.Sorted(slices.Values(pauses))
	var excesses []time.Duration
	for _, pause := range sorted[1:] {
		excesses = append(excesses, pause-sorted[0])
	}
	return chanceOfShort(excesses, noise)
}

// chanceOfGrowth is the chance that pauses which grow by a factor on average stray as far from that as these.
func chanceOfGrowth(first, later []time.Duration, factor float64) float64 {
	const caution = 2 // so few samples often understate their own error
	spread := caution * math.Hypot(factor*errorOfMean(first), errorOfMean(later))
	return math.Erfc(math.Abs(factor*float64(mean(first))-float64(mean(later)))/max(spread, 1)/math.Sqrt2) / 2
}

func mean(pauses []time.Duration) (mean time.Duration) {
	for _, pause := range pauses {
		mean += pause / time.Duration(len(pauses))
	}
	return mean
}

func errorOfMean(pauses []time.Duration) float64 {
	center, squares, n := mean(pauses), 0.0, float64(len(pauses))
	for _, pause := range pauses {
		squares += float64(pause-center) * float64(pause-center)
	}
	return math.Sqrt(squares / (n - 1) / n)
}
