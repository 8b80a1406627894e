package discover

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file has the calls that measure whether a tool retries, and after how long.

// findFirstRetry begins to measure the backoff on the instance of the healthy run, which has never retried. Once other
// tools have used that, only a new one would do.
func (e *exploration) findFirstRetry(ctx context.Context, lease *pool.Lease) error {
	i := slices.IndexFunc(e.Tool.Routes, func(r history.RouteUse) bool { return !r.Once && !r.Unawaited })
	if !e.MeasureBackoff || !e.Tool.Testable() || i < 0 {
		return nil
	}
	_, err := e.untilRetry(ctx, lease.Run, scenario.Transients(&e.Tool, e.Tool.Routes[i].ID))
	return err
}

// measureBackoff finds out, for each route, whether the server retries it and after how long.
func (e *exploration) measureBackoff(ctx context.Context) error {
	tool := &e.Tool
	if !e.MeasureBackoff || !tool.Testable() {
		return nil
	}
	var trials []scenario.Trial
	for _, route := range tool.Routes {
		if !route.ID.IsTCP() && !route.Unsteady {
			trials = append(trials, scenario.Transients(tool, route.ID)...)
		}
	}
	trials, err := e.untilRetry(ctx, e.Pool.Run, slices.DeleteFunc(trials, func(trial scenario.Trial) bool {
		return slices.ContainsFunc(e.Seen, func(h *history.History) bool { return h.Trial == trial.Key() })
	}))
	if err != nil {
		return err
	}
	seen, err := e.runTogether(ctx, trials...)
	e.noteBackoff(seen)
	return err
}

// untilRetry runs trials one by one on instances that have never retried, and returns those that are left once the tool
// has. Until then, no recheck can tell a server that does not retry from one whose budget is spent.
func (e *exploration) untilRetry(ctx context.Context, run runner, trials []scenario.Trial) (left []scenario.Trial, err error) {
	unretried := func(ctx context.Context, task rig.Task) []*history.History {
		task.Unretried = true
		return run(ctx, task)
	}
	for ; len(trials) > 0 && !e.Tool.Retries(); trials = trials[1:] {
		seen, err := e.runBy(ctx, unretried, trials[:1])
		if err != nil {
			return nil, err
		}
		e.noteBackoff(seen)
	}
	return trials, nil
}

func (e *exploration) noteBackoff(seen []*history.History) {
	tool := &e.Tool
	for _, h := range seen {
		route := &tool.Routes[slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return r.ID == h.Route })]
		faulted, _ := h.FirstFaulted()
		if pause := classify.Pause(tool, h); pause > 0 {
			route.Backoff, route.RetriedStatus = max(route.Backoff, pause), cmp.Or(faulted.Status, route.RetriedStatus)
		}
	}
}
