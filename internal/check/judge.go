package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// Judge gives the results of a run, ordered by check, tool and plan.
func Judge(run *history.Run) []Result {
	subjects := subjectsOf(run)
	var results []Result
	for _, c := range Selected(run.Settings) {
		for _, s := range subjects {
			results = append(results, c.judgeTool(s)...)
		}
	}
	return results
}

// judgeTool judges the trials that the check reads. If none of those fails, a failure in any other trial counts too.
func (c Check) judgeTool(s subject) []Result {
	result := func(o outcome, h trial) Result {
		return Result{
			Check: c.ID, Tool: s.Name, Scenario: h.Scenario, Route: h.Route.String(), Attempt: h.Attempt,
			Verdict: c.verdict(o, s), Message: o.message, Resamples: o.resamples, Basis: o.basis,
		}
	}
	if o := c.obstacle(s); o.verdict != "" {
		return []Result{result(o, &history.History{})}
	}
	var results, elsewhere []Result
	convicted := false
	for _, h := range s.trials {
		switch {
		case h.Tool != s.Name && !c.perCall, h.Route.IsTCP() && c.needsHTTP():
		case !h.Probe && (c.ReadsAll || c.Needs(h.Steps)):
			if o, attempt := c.judgeAttempts(s, h); o.verdict != "" {
				results, convicted = append(results, result(o, attempt)), convicted || o.verdict == Fail
			}
		case c.perCall && !h.Probe || c.seenOnce:
			if o, attempt := c.judgeAttempts(s, h); o.verdict == Fail || o.verdict == Warn && h.Probe && c.ReadsAll {
				elsewhere = append(elsewhere, result(o, attempt))
			}
		}
	}
	if !convicted {
		results = append(results, elsewhere...)
	}
	if len(results) == 0 {
		return []Result{result(c.unjudged(s), &history.History{})}
	}
	return results
}

// obstacle says why no trial of the tool can be judged.
func (c Check) obstacle(s subject) outcome {
	switch {
	case !s.Called && s.Remedy == "":
		return skip("%s", s.Reason)
	case !s.Called:
		return s.untested()
	case !c.Offline && s.run.Server.Capture == history.Uncaptured:
		return inconclusive("The upstream of this server is not captured, so no fault can be injected.")
	case !c.Offline && len(s.Routes) == 0 && s.Succeeded:
		return skip("The tool calls no upstream.")
	case !c.Offline && (len(s.Routes) == 0 || !s.Testable()):
		return s.untested()
	case s.OnlyTCP() && c.needsHTTP():
		return skip("This check needs HTTP, and the tool calls only a TCP service.")
	}
	if c.applies != nil {
		if o := c.applies(s); o.verdict != "" {
			return o
		}
	}
	if c.needsSuccess && !s.Succeeded {
		return s.untested()
	}
	return outcome{}
}

// judgeAttempts judges a trial's last attempt. A crash, a duplicate or a leak counts in an earlier attempt too.
func (c Check) judgeAttempts(s subject, last trial) (outcome, trial) {
	o := c.judgeTrial(s, last)
	if !c.seenOnce || o.convicts() && !last.Probe {
		return o, last
	}
	for _, h := range s.attempts(last) {
		if seen := c.judgeTrial(s, h); seen.convicts() {
			seen.message += fmt.Sprintf(" It was seen once, after %d earlier calls.", h.EarlierCalls)
			return seen, h
		}
	}
	return o, last
}

func (c Check) judgeTrial(s subject, h trial) outcome {
	if h.EndedBy == history.EndedUnrun {
		return inconclusive("The trial could not be run: %s.", h.Problem)
	}
	var o outcome
	if c.perCall {
		o = c.judgeCalls(s, h)
	} else if h.Fired || c.ReadsAll {
		o = c.judge(s, h)
	}
	switch {
	case o.convicts() && (c.timed || o.timed) && h.Stalled():
		return inconclusive("The machine was too busy to time the trial. Lower --parallel.")
	case o.convicts() && o.timed && h.CutShort():
		return inconclusive("The call timed out, but much of its time had gone before its first request, as on a busy machine. " +
			"Lower --parallel, or raise --call-timeout.")
	case o.convicts():
	case !h.Fired && c.ReadsAll:
		return outcome{}
	case !h.Fired:
		return inconclusive("The fault met no request. If the route is not part of the call, list it in upstream.ignore.")
	case h.EndedBy == history.EndedByLimit:
		return inconclusive("The trial was stopped: %s.", h.Problem)
	}
	return o
}

// judgeCalls judges each call of the tool by itself, and returns the worst outcome.
func (c Check) judgeCalls(s subject, h trial) (worst outcome) {
	rank := func(o outcome) int {
		return slices.Index([]Verdict{"", Skip, Pass, Inconclusive, Warn, Fail}, o.verdict)
	}
	for _, part := range h.ByCall() {
		mixed := slices.ContainsFunc(part.Calls, func(call history.Call) bool { return call.Tool != part.Tool })
		if part.Tool != s.Name || len(part.Calls) > 1 && (mixed || !c.overlapping) {
			continue
		}
		if o := c.judge(s, part); rank(o) > rank(worst) {
			worst = o
		}
	}
	return worst
}

// unjudged explains why a check that could apply found no trial to judge.
func (c Check) unjudged(s subject) outcome {
	switch {
	case s.run.Partial:
		return inconclusive("The run was interrupted first.")
	case !s.Testable():
		return s.untested()
	case len(s.run.Settings.Filter.Scenarios) > 0 || s.run.Exploration != nil:
		return skip("None of the selected scenarios tests this.")
	case s.run.Settings.Quick && (c.sampled || s.StandIn != "" && c.Level == Should):
		return skip("--quick left out the scenarios that test this.")
	case s.StandIn != "" && c.sampled:
		return skip("Sampled: the slow scenarios ran on %s, which sends similar requests. --thorough tests every tool.", s.StandIn)
	}
	return skip("%s", cmp.Or(c.idle, "No trial of the tool did anything that this check judges."))
}

// verdict turns a broken rule into a fail or a warn, by the level of the check. A warning is never raised.
func (c Check) verdict(o outcome, s subject) Verdict {
	if o.verdict != Fail {
		return o.verdict
	}
	if level := s.run.Settings.Levels[c.ID]; level != "" {
		return Verdict(level)
	}
	if c.Level == Should {
		return Warn
	}
	return Fail
}

// outcome is a verdict with its message. The zero value says nothing.
type outcome struct {
	verdict   Verdict
	message   string
	resamples int
	basis     Basis
	// timed marks a finding that a busy machine could have caused, such as a silence.
	timed bool
}

func (o outcome) unlessBusy() outcome {
	o.timed = true
	return o
}

func (o outcome) convicts() bool { return o.verdict == Fail || o.verdict == Warn }

func say(verdict Verdict, basis Basis) func(string, ...any) outcome {
	return func(format string, args ...any) outcome {
		return outcome{verdict: verdict, basis: basis, message: fmt.Sprintf(format, args...)}
	}
}

var (
	pass         = say(Pass, Observed)
	skip         = say(Skip, Observed)
	inconclusive = say(Inconclusive, Observed)
	// broken becomes a fail or a warn by the check's level.
	broken = say(Fail, Observed)
	// These are never more than a warn: a lesser defect, and two that depend on what the real API does.
	minor       = say(Warn, Observed)
	doubtful    = say(Warn, Guessed)
	speculative = say(Warn, Speculative)
)
