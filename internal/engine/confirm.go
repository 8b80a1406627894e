package engine

import (
	"context"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/scenario"
)

// confirm runs again the trials whose verdicts may be the doing of the machine, of an earlier trial or of chance.
func (r *runner) confirm(ctx context.Context, trials []scenario.Trial) error {
	if r.target.Launch != nil { // a server that is already running has no fresh instance
		if err := r.repeatStalled(ctx, trials); err != nil {
			return err
		}
		if err := r.confirmFindings(ctx, trials); err != nil {
			return err
		}
	}
	return r.retime(ctx, trials) // last, since starting instances is the heaviest load
}

// finding is a distinct finding: a failure is one per check and tool, and a warning one per check.
type finding struct{ check, tool string }

// confirmFindings runs one trial of each distinct finding again on a fresh instance, whose verdict stands.
// Where that acquits, the next round takes all the other trials behind the finding.
func (r *runner) confirmFindings(ctx context.Context, trials []scenario.Trial) error {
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
		if err := r.runEach(ctx, batch{phase: "confirming findings", indexes: round, fresh: true}, trials); err != nil {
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
	return r.runEach(ctx, batch{phase: "repeating trials that the machine held up", indexes: stalled}, trials)
}

// unconfirmed returns the findings that no fresh instance has shown, each with its trials, the shortest first.
func (r *runner) unconfirmed(rerun map[int]bool) map[finding][]int {
	trialOf := r.indexTrials()
	evidence, confirmed := map[finding][]int{}, map[finding]bool{}
	for _, result := range check.Judge(r.run) {
		key := finding{check: result.Check}
		if result.Verdict == check.Fail {
			key.tool = result.Tool
		} else if result.Verdict != check.Warn {
			continue
		}
		i, isTrial := trialOf(result)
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

// indexTrials returns a function that finds the trial behind a result.
func (r *runner) indexTrials() func(check.Result) (int, bool) {
	index := map[[3]string]int{}
	for i, h := range r.run.Histories {
		index[[3]string{h.Tool, h.Scenario, h.Route.String()}] = i
	}
	return func(result check.Result) (int, bool) {
		i, ok := index[[3]string{result.Tool, result.Scenario, result.Route}]
		return i, ok
	}
}
