package pool

import (
	"context"
	"errors"

	"github.com/mcpconform/conform/internal/engine/plan"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// Run makes an attempt, and those that the plan asks for at once after it. It returns all of them in order, and after
// them any other call in which the server misbehaved. Once ctx has ended, there may be none.
func (p *Pool) Run(ctx context.Context, task rig.Task) []*history.History {
	lease, err := p.lease(ctx, task.Wait > 0 && p.target.Clock().Name == history.RealClock)
	if err != nil {
		return nil
	}
	defer lease.Release()
	return lease.Run(ctx, task)
}

// Run is [Pool.Run] on the lease's instance, if that suits the task.
func (l *Lease) Run(ctx context.Context, task rig.Task) []*history.History {
	var attempts []*history.History
	next := plan.Attempt{Reason: task.Reason, Fresh: task.Fresh}
	for again := true; again; {
		task.Reason, task.Fresh = next.Reason, next.Fresh
		h, err := l.Call(ctx, task)
		switch {
		case err == nil:
			l.Verify(ctx, task, h)
		case ctx.Err() != nil:
			return append(attempts, l.TakeIncidents()...)
		default:
			h = l.pool.unrun(task, err)
		}
		attempts = append(attempts, h)
		next, again = plan.Again(next, attempts, l.pool.target.Launch != nil)
	}
	return append(attempts, l.TakeIncidents()...)
}

// unrun is the History of a trial that could not be run. It stops no other trial.
func (p *Pool) unrun(task rig.Task, err error) *history.History {
	h := p.target.Blank(task)
	h.EndedBy, h.Problem = history.EndedUnrun, p.target.Secrets.Mask(err.Error())
	if failed := new(rig.StartError); errors.As(err, &failed) {
		h.Problem = failed.History.Problem
	}
	return h
}
