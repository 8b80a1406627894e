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
	case t.Kind == history.Healthy:
		return keepsPolling(h)
	case len(faulted) > hotLoopFactor*thresholds.MaxAttempts*len(h.Calls):
		return true
	case t.Kind == history.Stalled && len(faulted) > 0:
		return slices.ContainsFunc(h.FramesOf(history.Progress), func(f history.Frame) bool { return f.At > faulted[0].Start+history.SignOfLife })
	case t.Tool.Endless && len(t.Replies.Job) == 0:
		// Once the call is back to its endless polling, the fault is behind it.
		var lastFault time.Duration
		if len(faulted) > 0 {
			lastFault = faulted[len(faulted)-1].Start
		} else if len(t.Script.Faults) > 0 {
			return keepsPolling(h)
		}
		return len(h.Where(func(e history.Exchange) bool {
			_, foreground := t.Tool.Route(e.Route)
			return foreground && e.Start > lastFault
		})) >= len(t.Tool.Routes)+1
	}
	return false
}

func keepsPolling(h *history.History) bool {
	if len(h.Exchanges) == 0 {
		return false
	}
	last := h.Exchanges[len(h.Exchanges)-1]
	same := h.Where(last.Identical)
	return len(same) >= maxPolls && last.Start-same[0].Start > time.Second
}
