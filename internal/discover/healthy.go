package discover

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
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

	input := learn.Input{Tool: forLearning(e.listed), Config: e.declared, Replies: e.Target.Startup.ForTool(e.listed.Name), Seed: e.Seed}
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
	e.Subject.Arguments, e.Subject.OtherArguments, e.Subject.Replies = e.outcome.Arguments, e.outcome.OtherArguments, e.outcome.Replies

	// Trials are compared with a run on a fresh instance, which the first attempt was.
	healthy, instance := e.outcome.Best, attempts.rig
	if healthy != attempts.last || !healthy.Fresh && e.Target.Launch != nil || !attempts.lingered {
		if instance, err = lease.Rig(ctx, true); err != nil {
			return err
		}
		if healthy, err = instance.Run(ctx, e.Subject, scenario.Trial{Scenario: scenario.Healthy, Tool: &e.Tool}); err != nil {
			return err
		}
		e.Chain += healthy.Ended
	}
	e.Tool.Healthy = healthy
	e.listRoutes()
	// A hosted server's writes are real, so nothing is repeated there.
	repeat := rig.Repeatable(&e.Tool) && e.Target.Capture != history.Uncaptured
	unchanged, err := instance.Verify(ctx, e.Subject, &e.Tool, healthy, repeat)
	e.Tool.Cached = repeat && !unchanged
	return err
}

func (f *Found) countSince(began time.Time) { f.Chain += time.Since(began) }

func forLearning(tool client.Tool) learn.Tool {
	return learn.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema}
}

// attempts are the calls of the search for a healthy run.
type attempts struct {
	*exploration
	lease    *rig.Lease
	rig      *rig.Rig
	last     *history.History
	lingered bool
}

func (a *attempts) try(ctx context.Context, arguments json.RawMessage, replies *reply.Plan) (*history.History, error) {
	subject := a.Subject
	subject.Arguments, subject.Replies = arguments, replies
	previous := a.last
	if err := a.call(ctx, subject, previous == nil); err != nil {
		return nil, err
	}
	// The server may have cached a reply from an earlier attempt, and so not see the better one.
	if previous != nil && !a.last.Fresh && string(previous.Subject().Arguments) == string(a.last.Subject().Arguments) &&
		len(previous.Exchanges) > 0 && len(a.last.On(previous.Exchanges[0].Route)) == 0 && !a.mustReach {
		if err := a.call(ctx, subject, true); err != nil {
			return nil, err
		}
	}
	if a.mustReach && !a.showsCapture(a.last) {
		return nil, ErrEscaped
	}
	return a.last, nil
}

func (a *attempts) call(ctx context.Context, subject rig.Subject, fresh bool) (err error) {
	if a.rig, err = a.lease.Rig(ctx, fresh); err != nil {
		return err
	}
	defer a.countSince(time.Now())
	if a.lingered = fresh; fresh {
		a.last, err = a.rig.Run(ctx, subject, scenario.Trial{Scenario: scenario.Healthy, Tool: &a.Tool})
	} else {
		a.last, err = a.rig.Try(ctx, subject, &a.Tool)
	}
	return err
}
