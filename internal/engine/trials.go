package engine

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// runTrials gives the run one History per trial, in the same order. If it is interrupted, it leaves out the rest.
func (r *runner) runTrials(ctx context.Context, trials []scenario.Trial) error {
	r.run.Histories = make([]history.History, len(trials))
	var pending []int
	for _, i := range scenario.LongestFirst(trials) {
		measured := r.found[trials[i].Tool.Name].Measured
		if j := slices.IndexFunc(measured, func(h *history.History) bool { return h.Scenario == trials[i].ID && h.Route == trials[i].Route }); j >= 0 {
			r.store(i, measured[j])
		} else {
			pending = append(pending, i)
		}
	}
	err := r.runEach(ctx, batch{phase: "running trials", indexes: pending}, trials)
	r.run.Histories = slices.DeleteFunc(r.run.Histories, func(h history.History) bool { return h.Scenario == "" })
	return err
}

func (r *runner) store(index int, h *history.History) {
	rig.Shrink(h)
	r.run.Histories[index] = *h
}

// batch is some of the plan's trials, and how to run them.
type batch struct {
	phase   string
	indexes []int
	fresh   bool
	// atOnce lowers the run's parallelism, unless it is zero.
	atOnce int
}

func (r *runner) runEach(ctx context.Context, b batch, trials []scenario.Trial) error {
	r.meter.begin(b.phase, len(b.indexes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(r.Parallel, cmp.Or(b.atOnce, r.Parallel)))
	run := r.pool.Run
	if b.fresh {
		run = r.pool.RunAlone // no trial of the batch could use the instance again
	}
	for _, i := range b.indexes {
		group.Go(func() error {
			h, err := run(ctx, r.found[trials[i].Tool.Name].Subject, trials[i])
			if err == nil {
				r.meter.step(h.Ended)
				r.store(i, h)
			}
			return err
		})
	}
	return group.Wait()
}
