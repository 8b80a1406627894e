package pool

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// Verify sends the next request after an attempt, and completes its History with what that shows. An instance that
// may have changed is not used again.
func (l *Lease) Verify(ctx context.Context, task rig.Task, h *history.History) {
	in, target, recipe := l.instance, l.pool.target, task.Recipes[0]
	if target.Launch == nil && in.Spent() && target.Capture != history.Uncaptured {
		defer in.Drain(ctx, recipe)
	}
	defer l.remember(h)
	if h.Exit != "" || h.EndedBy != history.EndedByResult {
		return
	}
	if !h.Fired && !h.Fresh {
		defer in.Retire() // whatever kept the request from being sent would do so again
	}

	var err error
	if task.Recheck && !in.Spent() && !recipe.Tool.UsesService() && mayHaveChanged(recipe.Tool, h) {
		err = l.recheck(ctx, recipe, h)
	}
	if err == nil && !h.Answered && h.Exit == "" {
		err = in.AskIfAlive(ctx, h)
	}
	if err != nil {
		// What was seen stands. Only the next request says nothing.
		h.Exit, h.Problem = "", target.Secrets.Mask("the next request could not be made: "+err.Error())
	}
	if err != nil || !h.Answered || h.CarriedOver {
		in.Retire()
	}
}

// mayHaveChanged reports whether an attempt leaves a doubt that the next one would not clear up. On the virtual clock a
// limiter has had the aftermath to relent, so that leaves a retry budget, which shows as no retry at all.
func mayHaveChanged(tool *history.Tool, h *history.History) bool {
	if h.Clock != history.VirtualClock {
		return tool.Healthy.Result() != nil // or the call that would tell is never over
	}
	route, gaveUp := abandonedRoute(tool, h)
	faulted := h.Where(func(e history.Exchange) bool { return e.Route == route.ID && e.Faulted() })
	return gaveUp && !h.Fresh && len(faulted) <= len(h.Subjects())
}

// recheck makes the healthy call again. If it goes differently, a breaker, a limiter or a retry budget is at work.
func (l *Lease) recheck(ctx context.Context, recipe rig.Recipe, h *history.History) error {
	// A limiter may hold the call for as long as it was told to, which is no reason to wait for the call timeout.
	const slack = 10 * time.Second
	tool := recipe.Tool
	trial, patience := scenario.Repeat(tool, 1), slack
	if healthy := tool.Healthy.Result(); healthy != nil {
		patience += 2 * healthy.At
	}
	// Giving up may have been the server's policy, or the end of a retry budget that earlier trials spent.
	if route, gaveUp := abandonedRoute(tool, h); gaveUp && !h.Fresh && l.pool.target.Launch != nil {
		trial, patience = scenario.FailOnce(tool, route), patience+2*route.Backoff
		if route.Expires && !l.instance.Rest(ctx, recipe.For(trial)) {
			h.CarriedOver = true
			return nil
		}
	}
	task := recipe.For(trial)
	task.Patience, task.Impatient, task.Brief = min(patience, l.pool.target.Config.CallTimeout), true, true
	next, err := l.instance.Run(ctx, task)
	if err != nil {
		return err
	}

	h.Answered, h.CarriedOver = next.Result() != nil, !sameCourse(tool, next)
	if next.Exit != "" { // the trial may have left the server in that state
		h.Exit, h.Stderr, next.Exit = next.Exit, h.Stderr+next.Stderr, ""
	}
	l.keepIncident(next)
	return nil
}

// abandonedRoute finds a route that the server is known to retry, but whose last request in h met a fault.
func abandonedRoute(tool *history.Tool, h *history.History) (history.RouteUse, bool) {
	for _, route := range tool.Routes {
		if sent := h.On(route.ID); route.Backoff > 0 && (!route.Once || route.Expires) && len(sent) > 0 && sent[len(sent)-1].Faulted() {
			return route, true
		}
	}
	return history.RouteUse{}, false
}

// sameCourse reports whether a call went as the healthy run did, and made the retry that it may have called for.
func sameCourse(tool *history.Tool, probe *history.History) bool {
	differs := func(route history.RouteUse) bool {
		sent := len(probe.On(route.ID))
		if route.ID == probe.Route {
			return sent <= route.Count
		}
		more := sent > route.Count && probe.Route.IsZero() // a retry may start the call over
		return !route.Once && !route.Unsteady && !route.Unawaited && (sent < route.Count || more)
	}
	result, healthy := probe.Result(), tool.Healthy.Result()
	return (result == nil) == (healthy == nil) && result.Failed() == healthy.Failed() && !slices.ContainsFunc(tool.Routes, differs)
}
