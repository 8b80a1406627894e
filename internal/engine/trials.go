package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/pool"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// planned is a trial of the run, with its attempts so far. Attempts are added, and never changed or dropped.
type planned struct {
	scenario.Trial
	attempts pool.Attempts
}

func (p *planned) add(attempts ...*history.History) {
	for _, h := range attempts {
		h = rig.Shrunk(h)
		h.Attempt = len(p.attempts) + 1
		p.attempts = append(p.attempts, h)
	}
}

// runTrials adds trials to the run. One that discovery has run already is not run again.
func (r *runner) runTrials(ctx context.Context, phase string, trials []scenario.Trial) error {
	added := make([]*planned, len(trials))
	var pending []*planned
	for _, i := range scenario.LongestFirst(trials) {
		added[i] = &planned{Trial: trials[i]}
		for _, h := range r.found[trials[i].Tool.Name].Seen {
			if h.Trial == trials[i].Key() {
				added[i].add(h)
			}
		}
		if len(added[i].attempts) == 0 {
			pending = append(pending, added[i])
		}
	}
	r.trials = append(r.trials, added...)
	return r.attempt(ctx, phase, pending, r.pool.Run)
}

// attempt gives each of the trials one more run. A trial may be listed several times.
func (r *runner) attempt(ctx context.Context, phase string, trials []*planned, run func(context.Context, rig.Task) (pool.Attempts, error)) error {
	r.meter.begin(phase, len(trials))
	results := make([]pool.Attempts, len(trials))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.Parallel)
	for i, trial := range trials {
		group.Go(func() error {
			attempts, err := run(ctx, r.taskOf(trial.Trial))
			for _, h := range attempts {
				results[i] = append(results[i], rig.Shrunk(h))
			}
			if err == nil {
				r.meter.step()
			}
			return err
		})
	}
	err := group.Wait()
	for i, trial := range trials {
		trial.add(results[i]...)
	}
	return err
}

func (r *runner) taskOf(trial scenario.Trial) rig.Task {
	task := r.found[trial.Tool.Name].Recipe.For(trial)
	for _, step := range trial.Steps.Calls() {
		known := slices.ContainsFunc(task.Recipes, func(recipe rig.Recipe) bool { return recipe.Tool.Name == step.Call })
		if !known {
			task.Recipes = append(task.Recipes, r.found[step.Call].Recipe)
		}
	}
	return task
}

// publish writes every attempt into the run. After them come the calls outside the plan that showed a crash or a leak.
func (r *runner) publish(idleCrashes ...*history.History) {
	byKey := map[string]*planned{}
	for _, trial := range r.trials {
		byKey[trial.Key()] = trial
	}
	var others []*history.History
	for _, tool := range r.run.Tools {
		others = append(others, slices.DeleteFunc(slices.Clone(r.found[tool.Name].Seen), func(h *history.History) bool {
			return byKey[h.Trial] != nil || !h.ShowsIncident()
		})...)
	}
	for _, h := range idleCrashes {
		if trial := byKey[h.Trial]; trial != nil {
			trial.add(h)
		} else {
			others = append(others, h)
		}
	}
	r.run.Histories = nil
	for _, trial := range r.trials {
		for _, h := range trial.attempts {
			r.run.Histories = append(r.run.Histories, *h)
		}
	}
	for i, whole := range others {
		h := rig.Shrunk(whole)
		h.Scenario, h.Trial, h.Probe, h.Attempt = history.ProbeID, history.TrialID(h.Tool, history.ProbeID, h.Route), true, i+1
		r.run.Histories = append(r.run.Histories, *h)
	}
}
