package plan

import (
	"cmp"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// Attempt is one run of a trial that is to be made.
type Attempt struct {
	scenario.Trial
	Reason history.Reason
	// Fresh asks for an instance that has served no call.
	Fresh bool
	// Rested asks for one that is fresh, or has been left alone until its caches expired.
	Rested bool
	// Recheck has the healthy call made again afterwards, to show that the instance was as a fresh one is.
	Recheck bool
}

// First returns the first attempt of a trial. It takes a used instance unless that is known to hide something.
func First(trial scenario.Trial) Attempt {
	tool := trial.Tool
	fresh, rested := trial.Stateful || tool.UsesService(), false
	for _, r := range tool.Routes {
		if r.Once && (trial.Route.IsZero() && !r.Auxiliary || r.ID == trial.Route) {
			fresh, rested = fresh || !r.Expires, true
		}
	}
	// A cache or an open breaker shows itself, since the fault then meets no request. A spent retry budget does not.
	return Attempt{Trial: trial, Reason: history.Planned, Fresh: fresh, Rested: rested, Recheck: tool.Retries()}
}

// Again says whether an attempt, with those that followed it, calls for another at once. Each reason is good for one.
func Again(asked Attempt, made []*history.History, canStart bool) (Attempt, bool) {
	switch last := made[len(made)-1]; {
	case last.EndedBy == history.EndedUnrun:
		asked.Reason, asked.Fresh = history.AfterUnrun, true
	case !canStart:
		return asked, false
	case !last.Fresh && (!last.Fired || last.CarriedOver || last.Leftovers || last.Exit != ""):
		asked.Reason, asked.Fresh = history.AfterCarryOver, true
	case last.Stalled() || last.CutShort():
		asked.Reason, asked.Fresh = history.AfterStall, asked.Fresh || last.Fresh && last.CutShort()
	default:
		return asked, false
	}
	return asked, !slices.ContainsFunc(made, func(h *history.History) bool { return h.Reason == asked.Reason })
}

// Next returns the attempts that the record calls for, the most urgent first. The run is over when there are none.
func (t *Table) Next(run *history.Run) []Attempt {
	made := run.ByTrial()
	if next := t.untried(run, made); len(next) > 0 {
		return next
	}
	byKey := map[string]*scenario.Trial{}
	for i, trial := range t.Trials {
		byKey[trial.Key()] = &t.Trials[i].Trial
	}
	results := check.Judge(run)
	state := stateSeenIn(run, results)
	findings := slices.DeleteFunc(results, func(r check.Result) bool { return r.Verdict.Severity() < check.Warn.Severity() })
	if next := confirmations(findings, byKey, made, state); len(next) > 0 && run.Server.StartedByUs() {
		return next
	}
	return samples(findings, byKey, made)
}

func (t *Table) untried(run *history.Run, made map[string][]*history.History) (next []Attempt) {
	inRealTime := run.Clock.Name == history.RealClock
	trials := slices.DeleteFunc(slices.Clone(t.Trials), func(trial Trial) bool { return len(made[trial.Key()]) > 0 })
	turn := map[string]int{} // a tool that takes the scenarios about the server comes first
	for i, tool := range run.Tools {
		if turn[tool.Name] = i; tool.ServerStandIn != "" {
			turn[tool.Name] += len(run.Tools)
		}
	}
	slices.SortStableFunc(trials, func(a, b Trial) int {
		if inRealTime { // the long waits set the length of the run
			return cmp.Or(cmp.Compare(b.Wait, a.Wait), cmp.Compare(a.Rank, b.Rank))
		}
		// A long trial that came last would keep the other cores waiting. Tools stay apart, or all would wait at once.
		return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(turn[a.Tool.Name], turn[b.Tool.Name]), cmp.Compare(b.Wait, a.Wait))
	})
	for _, trial := range trials {
		attempt := First(trial.Trial)
		attempt.Fresh = attempt.Fresh || inRealTime && (trial.MayTimeOut() || trial.Tool.Endless) // or a finding would need a second timeout
		next = append(next, attempt)
	}
	return next
}

func count(attempts []*history.History, reason history.Reason) (n int) {
	for _, h := range attempts {
		if h.Reason == reason {
			n++
		}
	}
	return n
}

// defect groups findings: failures by check and tool, and warnings by check.
type defect struct{ check, tool string }

func defectOf(r check.Result) defect {
	if r.Verdict == check.Fail {
		return defect{r.Check, r.Tool}
	}
	return defect{check: r.Check}
}

// stateSeen is what a run has shown of how earlier calls change what the server does.
type stateSeen struct {
	any bool
	// refuted holds the checks of which a fresh instance did not repeat a finding.
	refuted map[string]bool
}

func stateSeenIn(run *history.Run, results []check.Result) stateSeen {
	seen := stateSeen{refuted: map[string]bool{}}
	for _, r := range results {
		if r.Refuted {
			seen.refuted[r.Check] = true
		}
	}
	seen.any = len(seen.refuted) > 0 || slices.ContainsFunc(run.Tools, func(tool history.Tool) bool { return tool.Cached }) ||
		slices.ContainsFunc(run.Histories, func(h history.History) bool { return h.Reason == history.AfterCarryOver })
	return seen
}

// confirmations runs trials again on a fresh instance, for each defect that only used instances have shown and that
// their state could explain. At first one trial speaks for a defect. If that does not show it, all the others are run.
// Until the server is seen to keep state, one confirmation speaks for all warnings that do not depend on timing.
// Common advice needs none until a fresh instance has refuted some finding.
func confirmations(findings []check.Result, trials map[string]*scenario.Trial, made map[string][]*history.History, state stateSeen) (next []Attempt) {
	begun := false
	for _, attempts := range made {
		begun = begun || count(attempts, history.ToConfirm) > 0
	}
	settled, chosen := map[defect]bool{}, map[string]bool{}
	for _, f := range findings {
		settled[defectOf(f)] = settled[defectOf(f)] || !f.Unconfirmed
	}
	gravestFirst := func(a, b check.Result) int { return b.Verdict.Severity() - a.Verdict.Severity() }
	for _, f := range slices.SortedStableFunc(slices.Values(findings), gravestFirst) {
		key := f.Trial()
		trial, planned := trials[key]
		spokenFor := f.Verdict == check.Warn && !f.Timed && !state.any && (begun || len(next) > 0)
		spokenFor = spokenFor || f.Common && len(state.refuted) == 0
		if settled[defectOf(f)] || spokenFor || !planned || count(made[key], history.ToConfirm) > 0 {
			continue
		}
		if !chosen[key] {
			next = append(next, Attempt{Trial: *trial, Reason: history.ToConfirm, Fresh: true, Recheck: trial.Tool.Retries()})
		}
		chosen[key], settled[defectOf(f)] = true, !state.refuted[f.Check]
	}
	return next
}

// samples runs a trial a fixed number of times more if its pauses look wrong, since a sound server draws them at random.
func samples(findings []check.Result, trials map[string]*scenario.Trial, made map[string][]*history.History) (next []Attempt) {
	queued := map[string]int{}
	for _, f := range findings {
		key := f.Trial()
		trial, planned := trials[key]
		for ; planned && count(made[key], history.ToSample)+queued[key] < f.Resamples; queued[key]++ {
			attempt := First(*trial)
			attempt.Reason, attempt.Recheck = history.ToSample, false // a sample without pauses counts for nothing
			next = append(next, attempt)
		}
	}
	return next
}
