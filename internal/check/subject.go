package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

type (
	trial    = *history.History
	exchange = history.Exchange
)

// subject is a tool under judgement.
type subject struct {
	*history.Tool
	run    *history.Run
	limits history.Thresholds
	// trials holds the healthy run, and the attempt that stands of each trial that calls the tool.
	trials []trial
	// byTrial holds all attempts of the run's trials.
	byTrial map[string][]trial
	// parts keeps what callsOf has worked out, which every check that judges calls asks for.
	parts map[trial][]trial
	// rebatched says of a part whether the next one sent its lost write again, inside a batch.
	rebatched map[trial]bool
}

func subjectsOf(run *history.Run) []subject {
	byTrial, byTool := run.ByTrial(), map[string][]trial{}
	for i := range run.Histories {
		if h := &run.Histories[i]; h == byTrial[h.Trial][0] {
			for _, tool := range h.Tools() {
				byTool[tool] = append(byTool[tool], history.Standing(byTrial[h.Trial]))
			}
		}
	}
	var subjects []subject
	for i := range run.Tools {
		tool := &run.Tools[i]
		s := subject{Tool: tool, run: run, limits: run.Settings.Thresholds, trials: byTool[tool.Name], byTrial: byTrial}
		s.parts, s.rebatched = map[trial][]trial{}, map[trial]bool{}
		if tool.Healthy != nil {
			s.trials = append([]trial{tool.Healthy}, s.trials...)
		}
		subjects = append(subjects, s)
	}
	return subjects
}

// attempts returns all attempts of a trial, in order.
func (s subject) attempts(h trial) []trial {
	if all := s.byTrial[h.Trial]; slices.Contains(all, h) {
		return all
	}
	return []trial{h}
}

// callsOf splits a trial by call. A request that its call does not wait for may arrive during any later one, so it is
// left out where there are several.
func (s subject) callsOf(h trial) []trial {
	if len(h.Calls) == 1 && h.Calls[0].Role == history.Subject && h.Calls[0].Tool == h.Tool && !hasEarlyFrames(h) {
		return []trial{h}
	}
	if s.parts[h] == nil {
		parts := h.ByCall()
		for i, part := range parts[min(1, len(parts)):] {
			s.rebatched[parts[i]] = s.inNextBatch(parts[i], part)
			part.Exchanges = slices.DeleteFunc(slices.Clone(part.Exchanges), func(e exchange) bool {
				route, _ := s.Route(e.Route)
				return route.Unawaited || s.followsUp(part, e)
			})
		}
		for i := 1; i < len(parts); i++ {
			s.chargeResends(parts[i-1], parts[i])
		}
		s.parts[h] = parts
	}
	return s.parts[h]
}

// followsUp reports whether a request repeats none of a call's, on a route where one follows even a healthy result.
func (s subject) followsUp(h trial, e exchange) bool {
	if s.Healthy == nil || s.Healthy.Result() == nil || h.Result() == nil {
		return false
	}
	usual := slices.ContainsFunc(s.Healthy.On(e.Route), func(x exchange) bool { return x.Start > s.Healthy.Result().At })
	return usual && e.Start > h.Result().At && !slices.ContainsFunc(h.Exchanges, func(x exchange) bool {
		return x.Start <= h.Result().At && e.Repeats(x)
	})
}

func hasEarlyFrames(h trial) bool { return len(h.Frames) > 0 && h.Frames[0].At < h.Calls[0].Sent }

// where returns the tool's trials of which a fact holds, and whose fault fired.
func (s subject) where(holds fact) []trial {
	return slices.DeleteFunc(slices.Clone(s.trials), func(h trial) bool { return h.Tool != s.Name || h.Probe || !h.Fired || !holds(h.Steps) })
}

// aimedAt returns the route of a trial's first fault, or else the one that the trial is about.
func (s subject) aimedAt(h trial) history.RouteUse {
	id := h.Route
	if first, fired := h.FirstFaulted(); fired {
		id = first.Route
	}
	route, _ := s.Route(id)
	return route
}

func (s subject) isPoll(route history.Route) bool { return s.Job != nil && s.Job.Poll == route }

// during returns the exchanges of the nth call that are steps towards its result, counting from 0.
func (s subject) during(h trial, n int) []exchange {
	return slices.DeleteFunc(h.During(n), func(e exchange) bool {
		route, own := s.Route(e.Route)
		return !own || route.Auxiliary
	})
}

// usualArguments reports whether a call had the healthy run's arguments, so that their requests can be compared.
func (s subject) usualArguments(h trial) bool {
	return !slices.ContainsFunc(h.Calls, func(c history.Call) bool {
		return c.Step > 0 && c.Step <= len(h.Steps) && h.Steps[c.Step-1].Arguments != nil
	})
}

// twins is how often the healthy run sent one and the same request on a route, and at least 1.
func (s subject) twins(route history.Route) int { return max(1, mostIdentical(s.Healthy.On(route))) }

func identityOf(e exchange) [3]string { return [3]string{e.Route.String(), e.URL, e.Digest} }

func mostIdentical(exchanges []exchange) int {
	counts, most := map[[3]string]int{}, 0
	for _, e := range exchanges {
		key := identityOf(e)
		counts[key]++
		most = max(most, counts[key])
	}
	return most
}

// retries returns the repeats of a faulted request that began after its reply, beyond those of the healthy run.
// If the healthy run failed, its repeats may be retries too and are not subtracted. Then every repeat is a retry,
// unless its connection was already being made when the reply went out.
func (s subject) retries(h trial, faulted exchange) []exchange {
	expected := s.twins(faulted.Route)
	mayAllBeRetries := !s.Succeeded && !s.Hollow && expected > 1
	if s.isPoll(faulted.Route) || mayAllBeRetries {
		expected = 1
	}
	attempts := s.Attempts(h, faulted)
	return slices.DeleteFunc(attempts[min(expected, len(attempts)):], func(e exchange) bool {
		return e.Start < faulted.Replied || mayAllBeRetries && !e.Reused && e.Connected < faulted.Replied
	})
}

// withFault wraps a judge of a call that met a fault, and hands it the first request that did.
func withFault(judge func(s subject, h trial, faulted exchange) outcome) func(subject, trial) outcome {
	return func(s subject, h trial) outcome {
		if faulted, fired := h.FirstFaulted(); fired {
			return judge(s, h, faulted)
		}
		return outcome{}
	}
}

func (s subject) untested() outcome {
	reason := strings.TrimSuffix(cmp.Or(s.Reason, "The call did not succeed even with no fault"), ".") + "."
	if s.Remedy == "" {
		return inconclusive("%s", reason)
	}
	return inconclusive("%s To fix that:\n%s", reason, s.Remedy)
}

// unlessUnfinished turns a skip that rests on the healthy run into a gap, if that run failed and so may have stopped short.
func (s subject) unlessUnfinished(o outcome) outcome {
	if !s.Succeeded && !s.Hollow && !s.ReadOnly {
		return s.untested()
	}
	return o
}

// needsConfig skips a check, and shows the lines of config that would make it apply.
func (s subject) needsConfig(reason, lines string) outcome {
	return skip("%s If that is wrong, add to conform.yaml:\ntools:\n  %q:\n    %s", reason, s.Name, strings.ReplaceAll(lines, "\n", "\n    "))
}

// withResults wraps a judge that needs every call of its trial to have a result.
func withResults(judge func(subject, trial) outcome) func(subject, trial) outcome {
	return func(s subject, h trial) outcome {
		if calls := h.Subjects(); len(calls) == 0 || slices.ContainsFunc(calls, func(c history.Call) bool { return c.Result == nil }) {
			return noResult(h)
		}
		return judge(s, h)
	}
}

func noResult(h trial) outcome {
	if failure := h.Subject().Failure; failure != "" {
		return inconclusive("The call ended without a response: %s.", failure)
	}
	switch h.EndedBy {
	case history.EndedByExit:
		return inconclusive("The server ended before the call had a result.")
	case history.EndedByTimeout:
		if h.FollowedToTheEnd(h.Subject()) {
			return inconclusive("The call never had a result.")
		}
		return inconclusive("The call had no result within --call-timeout. A longer one may show it.")
	default:
		return inconclusive("The call kept sending requests, and had no result.")
	}
}

// quote gives the start of a server's text, on one line.
func quote(text string) string {
	const shown = 120
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*shown)]), " "))
	if len(runes) > shown {
		return fmt.Sprintf("%q", string(runes[:shown])+"...")
	}
	return fmt.Sprintf("%q", string(runes))
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

const (
	specification = "https://modelcontextprotocol.io/specification/2026-07-28/"
	ownPolicy     = "This suite's policy"
)

// drawingOn is the ground of a rule that a source describes or allows, but does not demand.
func drawingOn(source string) string { return ownPolicy + ", drawing on " + source }
