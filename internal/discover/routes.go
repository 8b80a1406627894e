package discover

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

const (
	// MaxRoutes is how many routes of one tool get trials of their own.
	MaxRoutes = 12
	// holdMargin is how much longer than the healthy call a reply is held, to see whether the call waits for it.
	holdMargin = time.Second
)

// listRoutes takes the routes of the healthy run. Token requests and what began after the result are not judged.
func (e *exploration) listRoutes() {
	tool, healthy := &e.Tool, e.Tool.Healthy
	for _, exchange := range healthy.Exchanges {
		if e.isForeground(exchange.Route) || slices.Contains(tool.Background, exchange.Route) {
			continue
		}
		if result := healthy.Result(); exchange.TokenRequest || exchange.Start < healthy.Subject().Sent || result != nil && exchange.Start > result.At {
			tool.Background = append(tool.Background, exchange.Route)
			continue
		}
		if len(tool.Routes) == MaxRoutes {
			continue
		}
		route := history.Route{ID: exchange.Route, Auxiliary: telemetry.MatchString(exchange.Route)}
		for _, use := range healthy.On(route.ID) {
			route.Count++
			if use.Committed {
				route.Commits++
			}
		}
		tool.Routes = append(tool.Routes, route)
	}
}

// dropBackground holds each route's reply in turn. If the result arrives meanwhile, the call did not need it.
func (e *exploration) dropBackground(ctx context.Context) error {
	tool, result := &e.Tool, e.Tool.Healthy.Result()
	if result == nil || !tool.Testable() {
		return nil
	}
	var trials []scenario.Trial
	for _, route := range tool.Routes {
		trials = append(trials, scenario.Hold(tool, route.ID, result.At-tool.Healthy.On(route.ID)[0].Start+holdMargin))
	}
	seen, err := e.runTogether(ctx, e.Found, trials)
	if err != nil {
		return err
	}
	var foreground []history.Route
	for i, route := range tool.Routes {
		if endedWithout(seen[i], trials[i].Script.Faults[0].Delay, route, result) {
			tool.Background = append(tool.Background, route.ID)
		} else {
			foreground = append(foreground, route)
		}
	}
	tool.Routes = foreground
	return nil
}

// endedWithout reports whether a call ended as the healthy one did while its reply was held.
// One that failed or asked again meanwhile has timed out on the reply, and so did need it.
func endedWithout(h *history.History, hold time.Duration, route history.Route, healthy *history.Result) bool {
	result, held := h.Result(), h.Faulted()
	return result != nil && (len(held) == 0 ||
		result.Failed() == healthy.Failed() && len(h.On(route.ID)) <= route.Count && result.At < held[0].Start+hold)
}

func (d *Discoverer) runTogether(ctx context.Context, found *Found, trials []scenario.Trial) ([]*history.History, error) {
	seen := make([]*history.History, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	for i, trial := range trials {
		group.Go(func() (err error) {
			seen[i], err = d.Pool.Run(ctx, found.Subject, trial)
			return err
		})
	}
	if err := group.Wait(); err != nil || len(seen) == 0 {
		return nil, err
	}
	found.Chain += slices.MaxFunc(seen, func(a, b *history.History) int { return cmp.Compare(a.Ended, b.Ended) }).Ended
	return seen, nil
}

// MeasureBackoff finds out, for each route of a tool, whether the server retries it and after how long.
func (d *Discoverer) MeasureBackoff(ctx context.Context, found *Found) error {
	tool := &found.Tool
	if !tool.Testable() {
		return nil
	}
	var trials []scenario.Trial
	for _, route := range tool.Routes {
		trials = append(trials, scenario.BackoffProbes(tool, route.ID)...)
	}
	var err error
	if found.Measured, err = d.runTogether(ctx, found, trials); err != nil {
		return err
	}
	for _, h := range found.Measured {
		route := &tool.Routes[slices.IndexFunc(tool.Routes, func(r history.Route) bool { return r.ID == h.Route })]
		if pause := pauseAfterFault(h, *route); pause > 0 {
			route.Backoff, route.RetriedStatus = max(route.Backoff, pause), h.Faulted()[0].Status
		}
	}
	return nil
}

func pauseAfterFault(h *history.History, route history.Route) time.Duration {
	faulted := h.Faulted()
	if len(faulted) == 0 {
		return 0
	}
	first := faulted[0]
	retries := h.Where(func(e history.Exchange) bool {
		return e.Start > first.Replied && (e.Identical(first) || route.Count == 1 && e.SameTarget(first))
	})
	if len(retries) == 0 {
		return 0
	}
	return retries[0].Start - first.Replied
}
