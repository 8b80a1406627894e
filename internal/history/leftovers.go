package history

import (
	"slices"
	"time"
)

// timerSilence is a pause after which a request is taken to come from a timer, and not from what went before.
const timerSilence = 5 * time.Second

// afterSilence returns the indexes of the requests that a timer seems to have sent.
func (h *History) afterSilence() (indexes []int) {
	var latest time.Duration
	for i, e := range h.Exchanges {
		if e.Unprompted || e.TokenRequest {
			continue
		}
		if e.Call > 0 {
			call := h.Calls[e.Call-1]
			if latest = max(latest, call.Sent); call.Result != nil && call.Result.At < e.Start+InFlight {
				latest = max(latest, call.Result.At)
			}
		}
		if e.Start-latest >= timerSilence {
			indexes = append(indexes, i)
		}
		latest = max(latest, e.Start, e.Replied)
	}
	return indexes
}

// HasForeignRequest reports whether a timer sent a request that neither this attempt nor the healthy run accounts for.
// On a used instance, an earlier trial may have set that timer.
func (h *History) HasForeignRequest(healthy *History) bool {
	usual := map[Route]bool{}
	for _, i := range healthy.afterSilence() {
		usual[healthy.Exchanges[i].Route] = true
	}
	for _, e := range healthy.Exchanges {
		usual[e.Route] = usual[e.Route] || e.Unprompted && len(healthy.On(e.Route)) == 0
	}
	over, ended := h.AllOverAt()
	healthyOver, _ := healthy.AllOverAt()
	return slices.ContainsFunc(h.afterSilence(), func(i int) bool {
		e := h.Exchanges[i]
		repeats := slices.ContainsFunc(h.Exchanges[:i], func(earlier Exchange) bool {
			// After the result, the same read may as well be a cache that refreshes itself, unless it has just failed.
			explains := !ended || e.Start <= over || !e.Reads() || earlier.Start >= over && earlier.Fault.Fails()
			return explains && e.Repeats(earlier)
		})
		onTime := ended && slices.ContainsFunc(healthy.On(e.Route), func(x Exchange) bool {
			return (e.Start - over - (x.Start - healthyOver)).Abs() < InFlight
		})
		return !usual[e.Route] && !repeats && !onTime
	})
}

// Repeats reports whether a request is an earlier one again, perhaps under another key.
func (e Exchange) Repeats(earlier Exchange) bool {
	return earlier.Identical(e) || earlier.Route == e.Route && e.Payload != "" && earlier.Payload == e.Payload
}
