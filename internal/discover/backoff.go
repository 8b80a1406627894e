package discover

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// MeasureBackoff finds out, for each route of a tool, whether the server retries it and after how long.
func (d *Discoverer) MeasureBackoff(ctx context.Context, found *Found) error {
	tool := &found.Tool
	if !tool.Testable() {
		return nil
	}
	var trials []scenario.Trial
	for _, route := range tool.Routes {
		if !route.ID.IsTCP() {
			trials = append(trials, scenario.StatusOnce(tool, route.ID, 429), scenario.StatusOnce(tool, route.ID, 503))
		}
	}
	seen, err := d.runTogether(ctx, found, trials)
	if err != nil {
		return err
	}
	for _, h := range seen {
		route := &tool.Routes[slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return r.ID == h.Route })]
		if pause := pauseAfterFault(tool, h); pause > 0 {
			route.Backoff, route.RetriedStatus = max(route.Backoff, pause), h.Faulted()[0].Status
		}
	}
	return nil
}

func pauseAfterFault(tool *history.Tool, h *history.History) time.Duration {
	if faulted := h.Faulted(); len(faulted) > 0 {
		for _, attempt := range tool.Attempts(h, faulted[0]) {
			if attempt.Start > faulted[0].Replied {
				return attempt.Start - faulted[0].Replied
			}
		}
	}
	return 0
}
