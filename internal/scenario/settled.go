package scenario

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// maxPolls ends a healthy run that keeps asking the same.
	maxPolls = 8
	// hotLoopFactor times the allowed attempts is past any doubt, and past most servers that do give up.
	hotLoopFactor = 10
)

// Settled reports whether a trial without a result can end, since waiting on would change no verdict.
func (t Trial) Settled(h *history.History, thresholds history.Thresholds) bool {
	faulted := h.Faulted()
	switch {
	case len(faulted) > hotLoopFactor*thresholds.MaxAttempts*len(h.Calls) && !h.Subject().Overdue:
		return true
	case t.Steps.Any(func(s step) bool { return s.Expect != nil }):
		return false
	case t.pastDoubt(h):
		return true
	case t.ID == history.HealthyID:
		return keepsPolling(h)
	case !t.Tool.Endless || slices.ContainsFunc(t.Steps.Injections(), func(i history.Injection) bool { return len(i.Replies.Job) > 0 }):
		return false
	}
	// Once the call is back to its endless polling, the fault is behind it.
	var lastFault time.Duration
	if len(faulted) > 0 {
		lastFault = faulted[len(faulted)-1].Start
	} else if len(t.Steps.Faults()) > 0 {
		return keepsPolling(h)
	}
	return len(h.Where(func(e history.Exchange) bool {
		_, foreground := t.Tool.Route(e.Route)
		return foreground && e.Start > lastFault
	})) >= len(t.Tool.Routes)+1
}

func keepsPolling(h *history.History) bool {
	if len(h.Exchanges) == 0 {
		return false
	}
	last := h.Exchanges[len(h.Exchanges)-1]
	same := h.Where(last.Identical)
	return len(same) >= maxPolls && last.Start-same[0].Start > time.Second
}
