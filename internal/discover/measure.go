package discover

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/engine/plan"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file has the calls that measure how a tool uses its routes.

// findExpiring fails each request that the lease's instance has cached, after a rest, and then on a fresh instance. If
// the call ends alike on both, the used one kept nothing, not even to fall back on.
func (e *exploration) findExpiring(ctx context.Context, lease *pool.Lease) error {
	tool := &e.Tool
	if e.Target.Clock().Name != history.VirtualClock || !tool.Healthy.Result().Succeeded() {
		return nil
	}
	without := func(route history.RouteUse, fresh bool) (*history.History, error) {
		task := e.Recipe.For(scenario.Without(tool, route.ID))
		task.Fresh, task.Rested = fresh, true
		h, err := lease.Call(ctx, task)
		if err == nil {
			lease.Verify(ctx, task, h)
			e.keep(h)
		}
		return h, err
	}
	rested := make([]*history.History, len(tool.Routes))
	for i, route := range tool.Routes {
		if !route.Once || route.Unawaited || route.Count > 1 {
			continue
		}
		h, err := without(route, false)
		if err != nil {
			return err
		}
		if h.Fresh || !h.Answered || !h.Fired {
			break // the instance that has the replies is gone
		}
		rested[i] = h
	}
	for i, h := range rested {
		if h == nil {
			continue
		}
		fresh, err := without(tool.Routes[i], true)
		if err != nil {
			return err
		}
		tool.Routes[i].Expires = classify.EndAlike(h, fresh)
	}
	return nil
}

// findUnawaited holds each route's replies in turn. If the result arrives meanwhile, the call does not wait for it.
func (e *exploration) findUnawaited(ctx context.Context) error {
	tool := &e.Tool
	// A result that quotes the only reply has waited for it.
	if tool.Healthy.Result() == nil || !tool.Testable() || len(tool.Routes) == 1 && classify.QuotesReply(tool.Healthy) {
		return nil
	}
	awaited, seen, err := e.onAwaited(ctx, func(route history.Route) scenario.Trial { return e.hold(route) })
	if err != nil {
		return err
	}
	for i, route := range awaited {
		route.Unsteady, route.Unawaited = !seen[i].Fired, classify.EndedMeanwhile(tool, seen[i])
	}
	if len(awaited) == 0 || len(tool.Routes) == 1 || slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool { return !r.Unawaited }) {
		return nil
	}
	// The call may need any one of them, as with mirrors.
	var all []history.Route
	for _, route := range tool.Routes {
		all = append(all, route.ID)
	}
	if seen, err = e.runTogether(ctx, e.hold(all...)); err == nil && !classify.EndedMeanwhile(tool, seen[0]) {
		for i := range tool.Routes {
			tool.Routes[i].Unawaited = false
		}
	}
	return err
}

func (e *exploration) hold(routes ...history.Route) scenario.Trial {
	const margin = time.Second // beyond the rest of the healthy call
	healthy := e.Tool.Healthy
	return scenario.Hold(&e.Tool, routes, max(0, healthy.Result().At-healthy.On(routes[0])[0].Start)+margin)
}

// findOptional fails each route in turn, and marks those without which the call goes the same way.
func (e *exploration) findOptional(ctx context.Context) error {
	tool := &e.Tool
	if !tool.Healthy.Result().Succeeded() || !e.outcome.Succeeded || len(tool.Routes) == 1 && !classify.MayBeTelemetry(tool) {
		return nil
	}
	awaited, seen, err := e.onAwaited(ctx, func(route history.Route) scenario.Trial { return scenario.Without(tool, route) })
	for i, h := range seen {
		awaited[i].Optional = classify.GoesAlike(tool, h, awaited[i].ID)
	}
	return err
}

// onAwaited runs one trial on each route that the call may wait for.
func (e *exploration) onAwaited(ctx context.Context, trialOn func(history.Route) scenario.Trial) ([]*history.RouteUse, []*history.History, error) {
	var awaited []*history.RouteUse
	var trials []scenario.Trial
	for i, route := range e.Tool.Routes {
		if !route.Unawaited && !route.Unsteady {
			awaited, trials = append(awaited, &e.Tool.Routes[i]), append(trials, trialOn(route.ID))
		}
	}
	seen, err := e.runTogether(ctx, trials...)
	return awaited, seen, err
}

// weighSuccess settles a doubtful success by what the tool says when every connection is reset. If that is the same,
// the success is hollow. A result that only reads like an error is a success if it shows the reply, and the tool
// does flag a real failure.
func (e *exploration) weighSuccess(ctx context.Context) error {
	tool := &e.Tool
	if !tool.Healthy.Result().Succeeded() || !tool.Awaits() || tool.Fallback || tool.Succeeded == classify.QuotesReply(tool.Healthy) {
		return nil
	}
	seen, err := e.runTogether(ctx, scenario.ResetEverywhere(tool))
	switch {
	case err != nil:
	case tool.Succeeded && classify.IsHollow(tool, seen[0]):
		tool.Hollow, tool.Succeeded = true, false
		tool.Reason = "Its result is the same when every connection is reset, so it does not show that the call worked"
	case !tool.Succeeded && seen[0].Result().Failed():
		tool.Succeeded, tool.Reason, tool.Remedy, e.Remedy = true, "", "", config.Remedy{}
	}
	return err
}

// runner makes an attempt, and those that must follow it at once.
type runner func(context.Context, rig.Task) []*history.History

// runTogether returns the attempt that stands of each trial, and keeps them all.
func (e *exploration) runTogether(ctx context.Context, trials ...scenario.Trial) ([]*history.History, error) {
	return e.runBy(ctx, e.Pool.Run, trials)
}

func (e *exploration) runBy(ctx context.Context, run runner, trials []scenario.Trial) (standing []*history.History, err error) {
	all := make([][]*history.History, len(trials))
	var group sync.WaitGroup
	for i, trial := range trials {
		task, first := e.Recipe.For(trial), plan.First(trial)
		task.Fresh, task.Rested = first.Fresh, first.Rested
		task.Recheck = e.Tool.Healthy.Result() != nil // whether the tool retries may not be known yet
		group.Go(func() { all[i] = run(ctx, task) })
	}
	group.Wait()
	for i, made := range all {
		for _, h := range made {
			e.Seen = append(e.Seen, rig.Shrunk(h))
		}
		own := slices.DeleteFunc(made, func(h *history.History) bool { return h.Reason == history.ToRecheck })
		if len(own) == 0 || ctx.Err() != nil {
			return nil, ctx.Err()
		}
		standing = append(standing, history.Standing(own))
		if standing[i].EndedBy == history.EndedUnrun {
			return nil, &UnrunError{standing[i].Problem}
		}
	}
	return standing, nil
}
