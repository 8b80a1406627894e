package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/check"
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
	err := r.runEach(ctx, "running trials", trials, pending, false)
	r.run.Histories = slices.DeleteFunc(r.run.Histories, func(h history.History) bool { return h.Scenario == "" })
	return err
}

func (r *runner) store(index int, h *history.History) {
	rig.Shrink(h)
	r.run.Histories[index] = *h
}

func (r *runner) runEach(ctx context.Context, phase string, trials []scenario.Trial, indexes []int, fresh bool) error {
	r.meter.begin(phase, len(indexes))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Parallel)
	for _, i := range indexes {
		trial := trials[i]
		trial.Fresh = trial.Fresh || fresh
		group.Go(func() error {
			h, err := r.pool.Run(ctx, r.found[trial.Tool.Name].Subject, trial)
			if err == nil {
				r.meter.step(h.Ended)
				r.store(i, h)
			}
			return err
		})
	}
	return group.Wait()
}

// finding is a distinct finding: a failure is one per check and tool, and a warning one per check.
type finding struct{ check, tool string }

// confirm runs one trial of each distinct finding again on a fresh instance, whose verdict stands.
// Where that acquits, the next round takes all the other trials behind the finding.
func (r *runner) confirm(ctx context.Context, trials []scenario.Trial) error {
	if r.target.Launch == nil {
		return nil // a server that is already running has no fresh instance
	}
	if err := r.repeatStalled(ctx, trials); err != nil {
		return err
	}
	tried, rerun := map[finding]bool{}, map[int]bool{}
	for {
		var round []int
		for key, evidence := range r.unconfirmed(rerun) {
			if !tried[key] {
				evidence = evidence[:1]
			}
			tried[key], round = true, append(round, evidence...)
		}
		if len(round) == 0 {
			return nil
		}
		slices.Sort(round)
		round = slices.Compact(round)
		if err := r.runEach(ctx, "confirming findings", trials, round, true); err != nil {
			return err
		}
		for _, i := range round {
			rerun[i] = true
		}
	}
}

// repeatStalled gives one more run to the trials during which the machine was too busy to run the harness.
func (r *runner) repeatStalled(ctx context.Context, trials []scenario.Trial) error {
	var stalled []int
	for i := range r.run.Histories {
		if r.run.Histories[i].Stalled() {
			stalled = append(stalled, i)
		}
	}
	return r.runEach(ctx, "repeating trials that the machine held up", trials, stalled, false)
}

// unconfirmed returns the findings that no fresh instance has shown, each with its trials, the shortest first.
func (r *runner) unconfirmed(rerun map[int]bool) map[finding][]int {
	index := map[[3]string]int{}
	for i, h := range r.run.Histories {
		index[[3]string{h.Tool, h.Scenario, h.Route}] = i
	}
	evidence, confirmed := map[finding][]int{}, map[finding]bool{}
	for _, result := range check.Judge(r.run) {
		key := finding{check: result.Check}
		if result.Verdict == check.Fail {
			key.tool = result.Tool
		} else if result.Verdict != check.Warn {
			continue
		}
		i, isTrial := index[[3]string{result.Tool, result.Scenario, result.Route}]
		if !isTrial || r.run.Histories[i].Fresh || rerun[i] {
			confirmed[key] = true
		}
		evidence[key] = append(evidence[key], i)
	}
	for key, trials := range evidence {
		if confirmed[key] {
			delete(evidence, key)
		}
		slices.SortStableFunc(trials, func(a, b int) int { return int(r.run.Histories[a].Ended - r.run.Histories[b].Ended) })
	}
	return evidence
}
