package discover

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
	"github.com/mcpconform/conform/internal/pool"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

func (e *exploration) findHealthyRun(ctx context.Context) error {
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()

	input := learn.Input{Tool: forLearning(e.listed), Config: e.declared, Replies: e.Target.Startup.ForTool(e.listed.Name), Seed: e.Seed, Source: e.Source}
	for _, other := range e.Listed {
		input.All = append(input.All, forLearning(other))
	}
	attempts := &attempts{exploration: e, lease: lease}
	if e.outcome, err = learn.Call(ctx, input, attempts.try); err != nil {
		if errors.Is(err, ErrEscaped) {
			e.Tool.Healthy = attempts.last
			e.Tool.Healthy.Answered, e.Tool.Succeeded = true, attempts.last.Result().Succeeded()
		}
		return err
	}
	e.Recipe.Arguments, e.Recipe.Replies = e.outcome.Arguments, e.outcome.Replies

	// Trials are compared with a run on a fresh instance, which the first attempt was.
	healthy := e.outcome.Best
	if healthy != attempts.last || !healthy.Fresh && e.Target.Launch != nil || !attempts.lingered {
		if err := attempts.call(ctx, e.Recipe, true); err != nil {
			return err
		}
		healthy = attempts.last
	}
	e.Tool.Healthy = healthy
	e.listRoutes()
	// A hosted server's writes are real, so nothing is repeated there.
	repeat := pool.Repeatable(&e.Tool) && e.Target.Capture != history.Uncaptured
	unchanged, err := lease.Verify(ctx, e.Recipe, healthy, repeat)
	e.Tool.Cached = repeat && !unchanged
	return err
}

func forLearning(tool client.Tool) learn.Tool {
	return learn.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
}

// attempts are the calls of the search for a healthy run.
type attempts struct {
	*exploration
	lease    *pool.Lease
	last     *history.History
	lingered bool
}

func (a *attempts) try(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	recipe := a.Recipe
	recipe.Arguments, recipe.Replies = arguments, replies
	previous := a.last
	if err := a.call(ctx, recipe, previous == nil); err != nil {
		return nil, err
	}
	// The server may have cached a reply from an earlier attempt, and so not see the better one.
	if previous != nil && !a.last.Fresh && string(previous.Subject().Arguments) == string(a.last.Subject().Arguments) &&
		len(previous.Exchanges) > 0 && len(a.last.On(previous.Exchanges[0].Route)) == 0 && !a.mustReach {
		if err := a.call(ctx, recipe, true); err != nil {
			return nil, err
		}
	}
	if a.mustReach && !a.showsCapture(a.last) {
		return nil, ErrEscaped
	}
	return a.last, nil
}

// call records past the result only on a fresh instance, since only such a call can become the healthy run.
func (a *attempts) call(ctx context.Context, recipe rig.Recipe, fresh bool) error {
	task := recipe.For(scenario.Healthy(&a.Tool))
	task.Fresh, task.Brief = fresh, !fresh
	h, err := a.lease.Call(ctx, task)
	if err != nil {
		return err
	}
	if a.last != nil {
		a.keep(a.last)
	}
	a.last, a.lingered = h, fresh
	return nil
}
