package history

import (
	"slices"
	"time"
)

// SignOfLife is how long after the mock holds a request a progress notification must come to count for that wait. An
// earlier one may be about the step before.
const SignOfLife = time.Second

// InFlight is how long after a cancellation or a result a request may still have been on its way.
const InFlight = 500 * time.Millisecond

// Subjects returns the calls under test.
func (h *History) Subjects() []Call {
	return filter(h.Calls, func(c Call) bool { return c.Role == Subject })
}

// Subject returns the first call under test, or the zero Call.
func (h *History) Subject() Call {
	for i := range h.Calls {
		if h.Calls[i].Role == Subject {
			return h.Calls[i]
		}
	}
	return Call{}
}

// Result returns the result of the first call under test, or nil.
func (h *History) Result() *Result { return h.Subject().Result }

// Where returns the exchanges for which keep is true. It leaves out those from before the first call, and unprompted ones.
func (h *History) Where(keep func(Exchange) bool) []Exchange {
	sent := h.Subject().Sent
	var kept []Exchange
	for i := range h.Exchanges {
		if e := &h.Exchanges[i]; e.Start >= sent && !e.Unprompted && keep(*e) {
			kept = append(kept, *e)
		}
	}
	return kept
}

// On returns the exchanges on a route.
func (h *History) On(route Route) []Exchange {
	return h.Where(func(e Exchange) bool { return e.Route == route })
}

// Faulted returns the exchanges to which a fault was applied.
func (h *History) Faulted() []Exchange {
	return h.Where(Exchange.Faulted)
}

// FirstFaulted returns the first of those, if there is one.
func (h *History) FirstFaulted() (Exchange, bool) {
	if faulted := h.Faulted(); len(faulted) > 0 {
		return faulted[0], true
	}
	return Exchange{}, false
}

// AfterCancel returns the requests that began well after the call was cancelled, on the trial's route if it has one.
func (h *History) AfterCancel() []Exchange {
	cancelled := h.Subject().Cancelled
	return h.Where(func(e Exchange) bool {
		return cancelled > 0 && (h.Route.IsZero() || e.Route == h.Route) && e.Start > cancelled+InFlight
	})
}

// Misbehaves reports whether the server crashed, leaked a credential, or sent a frame that it must not.
func (h *History) Misbehaves() bool {
	return h.Exit != "" || len(h.StderrSecrets) > 0 || slices.ContainsFunc(h.Frames, Frame.Misbehaves)
}

// Misbehaves reports whether no server may ever send the frame.
func (f Frame) Misbehaves() bool { return f.Unlawful() || len(f.Secrets) > 0 }

// Stalled reports whether the machine was so busy that the recorded times are too unreliable to fail a check.
func (h *History) Stalled() bool { return h.Lag > time.Second }

// CutShort reports whether the trial timed out in real time after a busy machine had used up much of the server's time.
// The harness seldom lags while servers wait for the CPU, so the time to the first request counts as lost too.
func (h *History) CutShort() bool {
	calls := h.Subjects()
	if h.EndedBy != EndedByTimeout || len(calls) == 0 || h.Clock == VirtualClock {
		return false
	}
	var lost time.Duration
	if requests := h.Where(func(Exchange) bool { return true }); len(requests) > 0 && !h.Steps.Refuses() {
		lost = requests[0].Start - calls[0].Sent
	}
	return lost > max(time.Second, (h.Ended-calls[len(calls)-1].Sent)/4)
}

// FramesOf returns the frames of one type.
func (h *History) FramesOf(t FrameType) []Frame {
	return filter(h.Frames, func(f Frame) bool { return f.Type == t })
}

// SameTarget reports whether two exchanges have the same method, URL and operation.
func (e Exchange) SameTarget(other Exchange) bool {
	return e.Route == other.Route && e.URL == other.URL
}

// Identical reports whether two exchanges have the same target and the same body.
func (e Exchange) Identical(other Exchange) bool {
	return e.SameTarget(other) && e.Digest == other.Digest
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
