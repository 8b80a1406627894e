package engine

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine/plan"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// runPlan makes the attempts that the plan asks for, round by round, until it asks for none.
func (r *runner) runPlan(ctx context.Context, table *plan.Table) error {
	for _, trial := range table.Trials {
		r.record.expect(trial.Key())
	}
	r.record.addProbes(r.discoveryCalls())
	for phase := "running trials"; ; phase = "confirming findings" {
		r.run.Clock, r.run.Histories = r.target.Clock(), r.record.histories()
		if ctx.Err() != nil {
			break
		}
		next := table.Next(r.run)
		if len(next) == 0 {
			break
		}
		r.meter.begin(phase, len(next))
		r.runRound(ctx, next)
	}
	table.Close(r.run)
	return ctx.Err()
}

func (r *runner) runRound(ctx context.Context, attempts []plan.Attempt) {
	var group errgroup.Group
	group.SetLimit(r.Parallel) // the pool decides how many run, and this only spares the goroutines of the rest
	for _, attempt := range attempts {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			if attempt.MayTimeOut() && r.run.Clock.Name == history.RealClock {
				defer r.meter.nameIfSlow("calls that may take --call-timeout, which --quick leaves out")()
			}
			made := r.pool.Run(ctx, r.taskOf(attempt))
			r.record.add(made...)
			r.announce(attempt.Tool, made)
			r.meter.step()
			return nil
		})
	}
	_ = group.Wait() // no attempt stops another
}

func (r *runner) taskOf(attempt plan.Attempt) rig.Task {
	task := r.found[attempt.Tool.Name].Recipe.For(attempt.Trial)
	task.Reason, task.Fresh, task.Rested, task.Recheck = attempt.Reason, attempt.Fresh, attempt.Rested, attempt.Recheck
	for _, name := range (&history.History{Tool: attempt.Tool.Name, Steps: attempt.Steps}).Tools()[1:] {
		task.Recipes = append(task.Recipes, r.found[name].Recipe)
	}
	return task
}

// announced holds the check and the tool of each failure that the user has been told of.
type announced struct {
	sync.Mutex
	failures map[[2]string]bool
}

// announce tells the user of each new failure that no further attempt can change.
func (r *runner) announce(tool *history.Tool, made []*history.History) {
	if r.Confirmed == nil {
		return
	}
	results := check.Failures(r.runOf(tool, made))
	r.announced.Lock()
	defer r.announced.Unlock()
	for _, result := range results {
		key := [2]string{result.Check, result.Tool}
		if !r.announced.failures[key] && (!result.Unconfirmed || !r.run.Server.StartedByUs()) {
			r.announced.failures[key] = true
			r.meter.tell(func() { r.Confirmed(result) })
		}
	}
}

// runOf returns a run of only some attempts, to judge them before the whole is complete.
func (r *runner) runOf(tool *history.Tool, attempts []*history.History) *history.Run {
	alone := &history.Run{Server: r.run.Server, Settings: r.run.Settings, Tools: []history.Tool{*tool}}
	alone.Server.Credentials, alone.Server.PlainWords = r.target.Secrets.Names(), r.target.Secrets.PlainWords()
	for i, h := range attempts {
		alone.Histories = append(alone.Histories, *h)
		for _, name := range h.Tools()[1:] {
			if i == 0 {
				alone.Tools = append(alone.Tools, r.found[name].Tool)
			}
		}
	}
	return alone
}

func (r *runner) discoveryCalls() (calls []*history.History) {
	for _, tool := range r.run.Tools {
		calls = append(calls, r.found[tool.Name].Seen...)
	}
	return calls
}
