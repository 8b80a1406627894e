package engine

import (
	"context"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
)

// planned is a trial of the run, with its attempts so far. Attempts are added, and never changed or dropped.
type planned struct {
	scenario.Trial
	attempts pool.Attempts
	// pending counts the attempts that are queued or under way, and cancel ends those.
	pending int
	cancel  context.CancelFunc
	// dropped says that the trial was begun for a sample in which its tool turned out not to be.
	dropped bool
	retrial retrial
}

func (p *planned) add(attempts ...*history.History) {
	for _, h := range attempts {
		h = rig.Shrunk(h)
		h.Attempt = len(p.attempts) + 1
		p.attempts = append(p.attempts, h)
	}
}

func (r *runner) taskOf(trial scenario.Trial) rig.Task {
	task := r.found[trial.Tool.Name].Recipe.For(trial)
	task.Urgency = trial.Estimate().Truncate(time.Second) // so that the many short trials go tool by tool
	for _, step := range trial.Steps.Calls() {
		known := slices.ContainsFunc(task.Recipes, func(recipe rig.Recipe) bool { return recipe.Tool.Name == step.Call })
		if !known {
			task.Recipes = append(task.Recipes, r.found[step.Call].Recipe)
		}
	}
	return task
}

// judgeAlone judges some trials before the run is complete.
func (r *runner) judgeAlone(tool *history.Tool, attempts pool.Attempts) []check.Result {
	alone := history.Run{Server: r.run.Server, Settings: r.run.Settings, Tools: []history.Tool{*tool}}
	alone.Server.Credentials, alone.Server.PlainWords = r.target.Secrets.Names(), r.target.Secrets.PlainWords()
	for _, h := range attempts {
		alone.Histories = append(alone.Histories, *h)
		for _, name := range h.Tools() {
			if !slices.ContainsFunc(alone.Tools, func(t history.Tool) bool { return t.Name == name }) {
				alone.Tools = append(alone.Tools, r.found[name].Tool)
			}
		}
	}
	return check.Judge(secret.Remask(r.target.Secrets, &alone))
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
			return byKey[h.Trial] != nil || !secret.Remask(r.target.Secrets, h).ShowsIncident()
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
