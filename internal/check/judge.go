package check

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/history"
)

// Judge gives the results of a run, ordered by check, tool and plan.
func Judge(run *history.Run) []Result { return judgeBy(Selected(run.Settings), run) }

// Failures gives only the results that fail, at a part of the cost.
func Failures(run *history.Run) []Result {
	checks := slices.DeleteFunc(Selected(run.Settings), func(c Check) bool { return !c.CanFail(run.Settings) })
	return slices.DeleteFunc(judgeBy(checks, run), func(r Result) bool { return r.Verdict != Fail })
}

func judgeBy(checks []Check, run *history.Run) []Result {
	subjects := subjectsOf(run)
	// Nothing else runs between the rounds of a plan, so the tools are judged side by side.
	byTool := make([][][]Result, len(subjects))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range subjects {
		group.Go(func() error {
			for _, c := range checks {
				byTool[i] = append(byTool[i], c.judgeTool(s))
			}
			subjects[i] = subject{} // it has gathered copies of its trials
			return nil
		})
	}
	_ = group.Wait() // none fails
	var inOrder [][]Result
	for i := range checks {
		for _, ofTool := range byTool {
			inOrder = append(inOrder, ofTool[i])
		}
	}
	return slices.Concat(inOrder...)
}

// judgeTool judges the trials that the check reads. A failure in any other trial counts too, unless one of those has
// shown it on the same route, or on all.
func (c Check) judgeTool(s subject) []Result {
	result := func(o outcome, h trial) Result {
		return Result{
			Check: c.ID, Tool: s.Name, Scenario: h.Scenario, Route: h.Route.String(), Attempt: h.Attempt,
			Verdict: c.verdict(o, s), Message: o.message, Basis: o.basis,
			Resamples: o.resamples, Unconfirmed: c.needsReproducing(o) && !h.Fresh, Timed: o.timed, Refuted: o.refuted,
			Common: c.advice && !h.Result().Succeeded(),
		}
	}
	if o := c.obstacle(s); o.convicts() {
		return []Result{result(o, s.Healthy)}
	} else if o.verdict != "" {
		return []Result{result(o, &history.History{})}
	}
	var results, elsewhere []Result
	for _, h := range s.trials {
		route, _ := s.Route(h.Route)
		switch {
		case h.Tool != s.Name && !c.perCall, h.Route.IsTCP() && c.needsHTTP():
		case route.Auxiliary && !c.OfRequests && !c.ReadsAll:
		case !h.Probe && (c.ReadsAll || c.Needs(h.Steps)):
			if o, attempt := c.combine(s, h); o.verdict != "" {
				results = append(results, result(o, attempt))
			}
		case c.perCall && !h.Probe || c.combines == anyAttempt && c.HoldsForAnySteps():
			if o, attempt := c.combine(s, h); o.verdict == Fail || o.verdict == Warn && h.Probe && c.ReadsAll {
				elsewhere = append(elsewhere, result(o, attempt))
			}
		}
	}
	results = append(results, slices.DeleteFunc(elsewhere, func(other Result) bool {
		return slices.ContainsFunc(results, func(r Result) bool {
			return r.Verdict == Fail && (r.Route == other.Route || r.Route == "" || other.Route == "")
		})
	})...)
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
	case c.Offline:
	case s.run.Server.Capture == history.Uncaptured:
		return inconclusive("The upstream of this server is not captured, so no fault can be injected.")
	case len(s.Routes) == 0 && s.Succeeded:
		return skip("The tool calls no upstream.")
	case len(s.Routes) == 0 || !s.Testable():
		return s.untested()
	case !s.Awaits() && !c.OfRequests:
		if c.unawaited != nil {
			if o := c.unawaited(s); o.convicts() {
				return o
			}
		}
		return skip("The tool answers without waiting for its requests.")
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

// needsReproducing reports whether a finding counts only once a fresh instance has shown it.
func (c Check) needsReproducing(o outcome) bool {
	return o.convicts() && o.resamples == 0 && (c.combines == reproduced || o.timed && !o.stands)
}

// combine judges every attempt of a trial, and returns the outcome with the attempt that it rests on.
func (c Check) combine(s subject, standing trial) (outcome, trial) {
	verdict, basis := c.judgeAttempt(s, standing), standing
	shown := verdict.convicts()
	var explained trial
	for _, h := range s.attempts(standing) {
		if h == standing {
			continue
		}
		switch o := c.judgeAttempt(s, h); {
		case !o.convicts() || o.verdict.Severity() <= verdict.verdict.Severity():
		case (c.needsReproducing(o) || h.Leftovers && !c.ReadsAll) && standing.Fresh && !h.Fresh:
			explained = h
		default:
			verdict, basis = o, h
		}
	}
	verdict.refuted = explained != nil
	switch {
	case basis != standing && !shown && !basis.Fresh && verdict.resamples == 0:
		verdict.message += fmt.Sprintf(" It was seen once, after %d earlier calls.", basis.EarlierCalls)
	case explained != nil && verdict.verdict == Pass:
		verdict.message += fmt.Sprintf(" Attempt %d went wrong on a used instance, which a fresh one did not repeat.", explained.Attempt)
	}
	return verdict, basis
}

func (c Check) judgeAttempt(s subject, h trial) outcome {
	if h.EndedBy == history.EndedUnrun {
		return inconclusive("The trial could not be run: %s.", h.Problem)
	}
	var o outcome
	if c.perCall {
		o = c.judgeCalls(s, h)
	} else if h.Fired || c.ReadsAll {
		o = c.judge(s, h)
	}
	switch route, _ := s.Route(h.Route); {
	case o.convicts() && (c.timed || o.timed) && h.Stalled():
		return inconclusive("The machine was too busy to time the trial. Lower --parallel.")
	case o.convicts() && o.timed && h.CutShort():
		return inconclusive("The call timed out, but much of its time had gone before its first request, as on a busy machine. " +
			"Lower --parallel, or raise --call-timeout.")
	case o.verdict == Fail && route.Telemetry && !c.ReadsAll:
		return doubtful("%s The request is named like telemetry: if it is, list it in upstream.ignore.", o.message)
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
	for _, part := range s.callsOf(h) {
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
	case s.run.Settings.Quick && c.slow:
		return skip("--quick left out the scenarios that test this.")
	case s.StandIn != "" && c.slow:
		return skip("Not tried: the slow scenarios ran only on %s, which sends similar requests.", s.StandIn)
	}
	return skip("%s", cmp.Or(c.idle, "No trial of the tool did anything that this check judges."))
}

// verdict turns a broken rule into a fail or a warn, by the level of the check. A warning is never raised.
func (c Check) verdict(o outcome, s subject) Verdict {
	if o.verdict != Fail || c.CanFail(s.run.Settings) {
		return o.verdict
	}
	return Warn
}
