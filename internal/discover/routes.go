package discover

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/engine/pool"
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
		route := history.RouteUse{ID: exchange.Route, Auxiliary: !exchange.Route.IsTCP() && telemetry.MatchString(exchange.Route.String())}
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
	// A result that quotes the only reply has waited for it.
	if result == nil || !tool.Testable() || len(tool.Routes) == 1 && len(tool.Background) == 0 && quotesReply(tool.Healthy) {
		return nil
	}
	var trials []scenario.Trial
	var all []history.Route
	for _, route := range tool.Routes {
		trials, all = append(trials, e.hold(false, route.ID)), append(all, route.ID)
	}
	seen, err := e.runTogether(ctx, e.Found, trials)
	if err != nil {
		return err
	}
	var background []history.Route
	for i, route := range all {
		if len(seen[i].Faulted()) == 0 || e.endedMeanwhile(seen[i], trials[i]) {
			background = append(background, route)
		}
	}
	// The call may need any one of them, as with mirrors, or only a later request on the route. One that was not used again proves nothing either.
	if len(background) == len(all) && len(all) > 0 {
		late := tool.Background // the slower mirror may have been asked only after the result
		together := e.hold(true, append(all, late...)...)
		if seen, err = e.runTogether(ctx, e.Found, []scenario.Trial{together}); err != nil || !e.endedMeanwhile(seen[0], together) {
			tool.Background = nil
			return err
		}
	}
	tool.Background = append(tool.Background, background...)
	tool.Routes = slices.DeleteFunc(tool.Routes, func(route history.RouteUse) bool { return slices.Contains(background, route.ID) })
	return nil
}

func (e *exploration) hold(every bool, routes ...history.Route) scenario.Trial {
	healthy := e.Tool.Healthy
	return scenario.Hold(&e.Tool, routes, healthy.Result().At-healthy.On(routes[0])[0].Start+holdMargin, every)
}

// endedMeanwhile reports whether a call ended as the healthy one did while its replies were held.
// One that failed or asked again has timed out on a reply, and so did need it.
func (e *exploration) endedMeanwhile(h *history.History, hold scenario.Trial) bool {
	result, held := h.Result(), h.Faulted()
	if result == nil || len(held) == 0 || result.Failed() != e.Tool.Healthy.Result().Failed() {
		return false
	}
	route := held[0].Route
	return len(h.On(route)) <= len(e.Tool.Healthy.On(route)) && result.At < held[0].Start+time.Duration(hold.Steps.Faults()[0].Delay)
}

// runTogether returns the attempt that stands of each trial.
func (d *Discoverer) runTogether(ctx context.Context, found *Found, trials []scenario.Trial) ([]*history.History, error) {
	all := make([]pool.Attempts, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	for i, trial := range trials {
		group.Go(func() (err error) {
			task := found.Recipe.For(trial)
			task.Urgency = probeUrgency
			all[i], err = d.Pool.Run(ctx, task)
			return err
		})
	}
	if err := group.Wait(); err != nil || len(all) == 0 {
		return nil, err
	}
	var seen []*history.History
	for _, attempts := range all {
		if last := attempts.Last(); last.EndedBy == history.EndedUnrun {
			return nil, &UnrunError{last.Problem}
		}
		for _, h := range attempts {
			found.keep(h)
		}
		seen = append(seen, attempts.Last())
	}
	return seen, nil
}
