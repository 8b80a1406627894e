package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpconform/conform/internal/history"
)

// All returns the catalogue, family by family.
func All() []Check { return slices.Clone(catalogue()) }

// IDs returns the id of every check.
func IDs() []string {
	var ids []string
	for _, c := range catalogue() {
		ids = append(ids, c.ID)
	}
	return ids
}

var catalogue = sync.OnceValue(func() []Check {
	return slices.Concat(
		mutationChecks(), retryChecks(), retryAfterChecks(), faultChecks(), progressChecks(), jobChecks(),
		serverChecks(), authChecks(), urlChecks(), cacheChecks(), pathChecks(), inputChecks(),
	)
})

// Selected returns the checks that the filter and the config's levels leave on.
func Selected(settings history.Settings) []Check {
	return slices.DeleteFunc(All(), func(c Check) bool { return !settings.Filter.Check(c.ID) || settings.Levels[c.ID] == "off" })
}

// Judge gives the results of a run, ordered by check, tool and plan.
func Judge(run *history.Run) []Result {
	byTool := map[string][]*history.History{}
	for i := range run.Histories {
		h := &run.Histories[i]
		byTool[h.Tool] = append(byTool[h.Tool], h)
	}
	var results []Result
	for _, c := range Selected(run.Settings) {
		for i := range run.Tools {
			tool := &run.Tools[i]
			s := subject{Tool: tool, run: run, limits: run.Settings.Thresholds, trials: byTool[tool.Name]}
			if tool.Healthy != nil {
				s.trials = append([]*history.History{tool.Healthy}, s.trials...)
			}
			results = append(results, c.judgeTool(s)...)
		}
	}
	return results
}

func (c Check) judgeTool(s subject) []Result {
	result := func(o outcome, scenario, route string) Result {
		return Result{Check: c.ID, Tool: s.Name, Scenario: scenario, Route: route, Verdict: c.verdict(o, s), Message: o.message, Timing: o.timing}
	}
	if o := c.obstacle(s); o.verdict != "" {
		return []Result{result(o, "", "")}
	}
	var results []Result
	for _, h := range s.trials {
		if !c.ReadsAll && !slices.Contains(c.Reads, h.Kind) {
			continue
		}
		if o := c.judgeTrial(s, h); o.verdict != "" {
			results = append(results, result(o, h.Scenario, h.Route.String()))
		}
	}
	if len(results) == 0 {
		return []Result{result(c.unjudged(s), "", "")}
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

func (c Check) judgeTrial(s subject, h *history.History) outcome {
	switch {
	case h.EndedBy == history.EndedUnrun:
		return inconclusive("The trial could not be run: %s.", h.Problem)
	case !h.Fired && !c.ReadsAll:
		return inconclusive("The fault met no request. If the route is not part of the call, list it in upstream.ignore.")
	}
	o := c.judge(s, h)
	switch convicts := o.verdict == Fail || o.verdict == Warn; {
	case !convicts && h.EndedBy == history.EndedByLimit:
		return inconclusive("The trial was stopped: %s.", h.Problem)
	case convicts && c.timed && h.Stalled():
		return inconclusive("The machine was too busy to time the trial. Lower --parallel.")
	}
	return o
}

// unjudged explains why a check that could apply found no trial to judge.
func (c Check) unjudged(s subject) outcome {
	switch {
	case s.run.Partial:
		return inconclusive("The run was interrupted first.")
	case !s.Testable():
		return s.untested()
	case len(s.run.Settings.Filter.Scenarios) > 0:
		return skip("None of the selected scenarios tests this.")
	case s.StandIn != "" && c.sampled:
		return skip("Sampled: %s stood in for this tool. --thorough tests every tool.", s.StandIn)
	}
	return skip("%s", cmp.Or(c.idle, "Nothing in the tool's trials called for this check."))
}

// verdict turns a broken rule into a fail or a warn. One that rests on a guess stays a warn at any level.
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
	verdict Verdict
	message string
	timing  Timing
}

func (o outcome) byLuck(chance float64) outcome {
	o.timing.Measured, o.timing.Luck = true, chance
	return o
}

func (o outcome) narrowIf(narrow bool) outcome {
	o.timing.Measured, o.timing.Narrow = true, narrow
	return o
}

func say(verdict Verdict) func(string, ...any) outcome {
	return func(format string, args ...any) outcome {
		return outcome{verdict: verdict, message: fmt.Sprintf(format, args...)}
	}
}

var (
	pass = say(Pass)
	// broken becomes a fail or a warn by the check's level; doubtful is never more than a warn.
	broken       = say(Fail)
	doubtful     = say(Warn)
	skip         = say(Skip)
	inconclusive = say(Inconclusive)
)
