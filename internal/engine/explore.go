package engine

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine/explore"
	"github.com/mcpconform/conform/internal/engine/plan"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
)

// checkIDs lists the checks that a run is made for. An exploration has only those that hold for any sequence of steps.
func (o Options) checkIDs() (ids []string) {
	for _, c := range check.All() {
		if o.Budget == 0 || c.HoldsForAnySteps() {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// exploration runs and judges the sequences that an explorer asks for.
type exploration struct {
	*runner
	mu sync.Mutex
	// tried holds the attempts of the sequences by id, and guilty the ids of those with a finding.
	tried  map[string][]*history.History
	guilty map[string]bool
}

// explore puts into the run the shortest sequence for each defect, and then every sequence without a finding.
// Longer sequences that show the same defects are left out.
func (r *runner) explore(ctx context.Context) error {
	e := &exploration{runner: r, tried: map[string][]*history.History{}, guilty: map[string]bool{}}
	explorer := explore.Explorer{Seed: r.Seed, Parallel: r.Parallel, Budget: r.Budget, Run: e.try}
	for i := range r.run.Tools {
		if tool := &r.run.Tools[i]; tool.Testable() && len(tool.Routes) > 0 {
			explorer.Tools = append(explorer.Tools, tool)
		}
	}
	r.meter.begin("exploring sequences of faults", 0)
	result, interrupted := explorer.Explore(ctx)

	var saved []history.Scenario
	for _, failure := range result.Failures {
		id := failure.ID()
		r.record.add(e.tried[id]...)
		inConfig := slices.ContainsFunc(r.Config.Scenarios, func(s history.Scenario) bool { return s.ID == id })
		if stands := len(e.defectsOf(e.tried[id])) > 0; stands && !inConfig {
			saved = append(saved, history.Scenario{ID: id, Steps: failure.Steps()})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(e.tried)) {
		// A drawn sequence may hold a fault that its earlier calls made the server avoid. It has tested nothing.
		if h := history.Standing(e.tried[id]); !e.guilty[id] && (h.Fired || h.EndedBy == history.EndedUnrun) {
			r.record.add(e.tried[id]...)
		}
	}
	if len(e.tried) == 0 && interrupted == nil {
		r.cannotTest("The exploration tried no sequence of faults. Raise --budget, and select a tool that calls an upstream.")
	}
	r.run.Exploration = &history.Exploration{Coverage: result.Coverage}
	if len(saved) == 0 {
		return interrupted
	}
	file, err := config.EncodeScenarios(saved)
	r.run.Exploration.Scenarios = string(file)
	return cmp.Or(interrupted, err)
}

func (e *exploration) try(ctx context.Context, s explore.Sequence, fresh bool) (explore.Outcome, error) {
	trial := scenario.Written(s.ID(), &e.found[s[0].Tool].Tool, s.Steps())
	trial.Stateful = fresh
	var attempts []*history.History
	for _, h := range e.pool.Run(ctx, e.taskOf(plan.First(trial))) {
		if h.Reason == history.ToRecheck {
			e.record.add(h)
		} else {
			attempts = append(attempts, rig.Shrunk(h))
		}
	}
	if ctx.Err() != nil {
		return explore.Outcome{}, ctx.Err()
	}
	outcome := explore.Outcome{History: history.Standing(attempts), Defects: e.defectsOf(attempts)}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tried[trial.ID] = append(e.tried[trial.ID], attempts...)
	e.guilty[trial.ID] = e.guilty[trial.ID] || len(outcome.Defects) > 0
	e.meter.step()
	return outcome, nil
}

// defectsOf judges the attempts of one trial. A warning is one defect whichever tool shows it.
func (e *exploration) defectsOf(attempts []*history.History) (defects []explore.Defect) {
	for _, result := range check.Judge(secret.Remask(e.target.Secrets, e.runOf(&e.found[attempts[0].Tool].Tool, attempts))) {
		if result.Scenario != attempts[0].Scenario {
			continue
		}
		// The first sentence says what happened, up to where it quotes the server.
		wording := history.Wording(firstClause.FindString(result.Message))
		switch result.Verdict {
		case check.Fail:
			defects = append(defects, explore.Defect{Check: result.Check, Tool: result.Tool, Wording: wording})
		case check.Warn:
			defects = append(defects, explore.Defect{Check: result.Check, Wording: wording})
		}
	}
	return defects
}

var firstClause = regexp.MustCompile(`^[^.:"]*`)
