package pool

import (
	"context"
	"errors"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// Attempts are the runs of one trial, in order. The last one stands.
type Attempts []*history.History

// Last returns the attempt that stands.
func (a Attempts) Last() *history.History { return a[len(a)-1] }

// Run runs a task under a lease of its own. Its only error is that of the context.
func (p *Pool) Run(ctx context.Context, task rig.Task) (Attempts, error) {
	return p.run(ctx, task, false)
}

// RunAlone runs a task on an instance that serves no other, before or after.
func (p *Pool) RunAlone(ctx context.Context, task rig.Task) (Attempts, error) {
	task.Fresh = true
	return p.run(ctx, task, true)
}

// run makes another attempt, on a fresh instance, after one that could not be run, and after one on a used instance
// whose fault did not fire or that left the instance changed: something may have carried over from an earlier trial.
func (p *Pool) run(ctx context.Context, task rig.Task, alone bool) (attempts Attempts, err error) {
	const triesToRun = 2
	lease, err := p.leaseFor(ctx, task)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	repeatable := p.Repeatable(task.Tool)
	task.Fresh = task.Fresh || !repeatable
	for failures := 0; failures < triesToRun; task.Fresh = true {
		h, err := lease.Call(ctx, task)
		unchanged := false
		if err == nil {
			unchanged, err = lease.Verify(ctx, task.Recipes[0], h, repeatable)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			failures, attempts = failures+1, append(attempts, p.unrun(task, err))
			continue
		}
		attempts = append(attempts, h)
		if task.Fresh || h.Fresh || h.Fired && (unchanged || h.EndedBy != history.EndedByResult && h.Exit == "") {
			break
		}
		p.putBack(lease.instance)
		lease.instance = nil
	}
	if alone {
		lease.Retire()
	}
	return attempts, nil
}

// unrun is the History of a trial that could not be run. It stops no other trial.
func (p *Pool) unrun(task rig.Task, err error) *history.History {
	h := p.target.Blank(task.Trial)
	h.EndedBy, h.Problem = history.EndedUnrun, p.target.Secrets.Mask(err.Error())
	if failed := new(rig.StartError); errors.As(err, &failed) {
		h.Problem = failed.History.Problem
	}
	return h
}
