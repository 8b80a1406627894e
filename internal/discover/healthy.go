package discover

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

func (e *exploration) findHealthyRun(ctx context.Context) error {
	lease, err := e.Pool.Lease(ctx, searchUrgency)
	if err != nil {
		return err
	}
	defer lease.Release()

	attempts := &attempts{exploration: e, lease: lease, needsFresh: !e.Frugal || e.Pool.FirstCallDiffers()}
	err = attempts.find(ctx)
	if errors.Is(err, ErrEscaped) {
		e.Tool.Healthy = attempts.last
		e.Tool.Healthy.Answered, e.Tool.Succeeded = true, attempts.last.Result().Succeeded()
	}
	if err != nil {
		return err
	}
	e.Found.Known, e.Reused, e.Hurried = e.outcome.Known, e.outcome.Reused, e.outcome.Hurried
	e.listRoutes()
	// A hosted server's writes are real, so nothing is repeated there.
	repeat := e.Pool.Repeatable(&e.Tool) && e.Target.Capture != history.Uncaptured
	unchanged, err := lease.Verify(ctx, e.Recipe, e.Tool.Healthy, repeat)
	e.Tool.Cached = repeat && !unchanged
	return err
}

// reconsiderCache asks again whether a second call repeats the first, now that some routes are known to be background.
// A session that telemetry opens once is no cache, and would otherwise cost a fresh instance for every trial.
func (e *exploration) reconsiderCache(ctx context.Context) error {
	lease, err := e.Pool.Lease(ctx, probeUrgency)
	if err != nil {
		return err
	}
	defer lease.Release()
	task := e.Recipe.For(scenario.Healthy(&e.Tool))
	task.Fresh = true
	h, err := lease.Call(ctx, task)
	if err != nil {
		return err
	}
	unchanged, err := lease.Verify(ctx, e.Recipe, h, true)
	e.Tool.Cached = !unchanged
	e.keep(h)
	return err
}

func forLearning(tool client.Tool) learn.Tool {
	return learn.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
}

// attempts are the calls of the search for a healthy run.
type attempts struct {
	*exploration
	lease *pool.Lease
	// needsFresh asks for a fresh instance, and beganFresh says that the search got one.
	needsFresh, beganFresh bool
	// count is the number of calls in this search, and mostSent the most requests that one of them sent on each route.
	count    int
	mostSent map[history.Route]int
	last     *history.History
	// lingered says that the last call was recorded past its result, as a healthy run must be.
	lingered bool
}

// find sets the recipe and the healthy run.
func (a *attempts) find(ctx context.Context) error {
	err := a.search(ctx)
	// What other tools did on a used instance may be why this one made no request.
	if err == nil && a.Target.Launch != nil && !a.beganFresh && len(a.outcome.Best.Exchanges) == 0 {
		a.needsFresh = true
		err = a.search(ctx)
	}
	if err != nil {
		return err
	}
	a.Recipe.Arguments, a.Recipe.Replies = a.outcome.Arguments, a.outcome.Replies
	a.Tool.Healthy, err = a.healthyRun(ctx)
	return err
}

func (a *attempts) search(ctx context.Context) (err error) {
	input := learn.Input{
		Tool: forLearning(a.listed), Config: a.declared, Replies: a.Target.Startup.ForTool(a.listed.Name),
		Seed: a.Seed, Source: a.Source, Budget: a.Budget,
	}
	if a.Discoverer.Known != nil {
		input.Known = a.Discoverer.Known(a.listed)
	}
	for _, other := range a.Listed {
		input.All = append(input.All, forLearning(other))
	}
	a.count, a.mostSent = 0, map[history.Route]int{}
	a.outcome, err = learn.Call(ctx, input, a.try)
	return err
}

func (a *attempts) try(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	recipe := a.Recipe
	recipe.Arguments, recipe.Replies = arguments, replies
	previous, first := a.last, a.count == 0
	if err := a.call(ctx, recipe, first && a.needsFresh, first); err != nil {
		return nil, err
	}
	if first {
		a.beganFresh = a.last.Fresh
	}
	// The server may have cached a reply from an earlier attempt, and so not see the better one.
	if !first && !a.last.Fresh && string(previous.Subject().Arguments) == string(a.last.Subject().Arguments) &&
		len(previous.Exchanges) > 0 && len(a.last.On(firstOwnRoute(previous))) == 0 && !a.mustReach {
		if err := a.call(ctx, recipe, true, true); err != nil {
			return nil, err
		}
	}
	if a.mustReach && !a.showsCapture(a.last) {
		return nil, ErrEscaped
	}
	return a.last, nil
}

// firstOwnRoute passes over a request for a token, which a sound server keeps.
func firstOwnRoute(h *history.History) history.Route {
	return h.Exchanges[max(0, slices.IndexFunc(h.Exchanges, func(e history.Exchange) bool { return !e.TokenRequest }))].Route
}

// healthyRun returns the call that trials are compared with. It must be what a fresh instance would do. A used one
// will do if the call still sends every request that a guess did, since nothing was cached then.
func (a *attempts) healthyRun(ctx context.Context) (*history.History, error) {
	isLast := a.outcome.Best == a.last && a.lingered
	if isLast && (a.last.Fresh || a.Target.Launch == nil) {
		return a.last, nil
	}
	if !a.needsFresh && !a.Pool.FirstCallDiffers() {
		if !isLast {
			if err := a.call(ctx, a.Recipe, false, true); err != nil {
				return nil, err
			}
		}
		if a.last.Fresh || a.sentAll(a.last) && a.last.Result().Failed() == a.outcome.Best.Result().Failed() {
			return a.last, nil
		}
	}
	err := a.call(ctx, a.Recipe, true, true)
	return a.last, err
}

func (a *attempts) sentAll(h *history.History) bool {
	for route, most := range a.mostSent {
		if len(h.On(route)) < most {
			return false
		}
	}
	return true
}

// call records past the result only with linger, since most guesses never become the healthy run.
func (a *attempts) call(ctx context.Context, recipe rig.Recipe, fresh, linger bool) error {
	task := recipe.For(scenario.Healthy(&a.Tool))
	task.Fresh, task.Brief = fresh, !linger
	h, err := a.lease.Call(ctx, task)
	if err != nil {
		return err
	}
	if a.last != nil {
		a.keep(a.last)
	}
	for _, e := range h.Where(func(e history.Exchange) bool { return !e.TokenRequest }) {
		a.mostSent[e.Route] = max(a.mostSent[e.Route], len(h.On(e.Route)))
	}
	a.last, a.lingered, a.count = h, linger, a.count+1
	return nil
}
