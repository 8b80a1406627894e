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
	kinds    = []history.Kind
)

// subject is a tool under judgement, with all its trials.
type subject struct {
	*history.Tool
	run    *history.Run
	limits history.Thresholds
	trials []trial
}

func (s subject) of(wanted ...history.Kind) []trial {
	return slices.DeleteFunc(slices.Clone(s.trials), func(h trial) bool { return !h.Fired || !slices.Contains(wanted, h.Kind) })
}

// aimedAt returns the route that a trial's fault was aimed at.
func (s subject) aimedAt(h trial) history.RouteUse {
	route, _ := s.Route(h.Route)
	return route
}

func (s subject) isPoll(route history.Route) bool { return s.Job != nil && s.Job.Poll == route }

// during returns the foreground exchanges of the nth call under test, in a trial whose calls take turns.
func (s subject) during(h trial, n int) []exchange {
	calls := h.Subjects()
	return h.Where(func(e exchange) bool {
		_, foreground := s.Route(e.Route)
		return foreground && e.Start >= calls[n].Sent && (n+1 == len(calls) || e.Start < calls[n+1].Sent)
	})
}

// twins is how often the healthy run sent one and the same request on a route, and at least 1.
func (s subject) twins(route history.Route) int { return max(1, mostIdentical(s.Healthy.On(route))) }

func mostIdentical(exchanges []exchange) int {
	counts, most := map[[3]string]int{}, 0
	for _, e := range exchanges {
		key := [3]string{e.Route.String(), e.URL, e.Digest}
		counts[key]++
		most = max(most, counts[key])
	}
	return most
}

// retries returns the repeats of a faulted request that began after its reply, beyond those of the healthy run.
func (s subject) retries(h trial, faulted exchange) []exchange {
	expected := s.twins(faulted.Route)
	if s.isPoll(faulted.Route) {
		expected = 1
	}
	attempts := s.Attempts(h, faulted)
	return slices.DeleteFunc(attempts[min(expected, len(attempts)):], func(e exchange) bool { return e.Start < faulted.Replied })
}

// gaps returns the pauses between successive requests. A handshake is the machine's time, and is left out.
func gaps(exchanges []exchange) []time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(exchanges); i++ {
		previous, began := exchanges[i-1], exchanges[i].Start
		if connected := exchanges[i].Connected; !exchanges[i].Reused && connected > previous.Replied {
			began = connected
		}
		pauses = append(pauses, began-previous.Replied)
	}
	return pauses
}

func median(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

func (s subject) untested() outcome {
	reason := strings.TrimSuffix(cmp.Or(s.Reason, "The healthy call did not end well"), ".") + "."
	if s.Remedy == "" {
		return inconclusive("%s", reason)
	}
	return inconclusive("%s To mend that:\n%s", reason, s.Remedy)
}

// needsConfig is the skip of a check that lacks knowledge, with the lines that give it.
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
	switch h.EndedBy {
	case history.EndedByExit:
		return inconclusive("The server ended before the call had a result.")
	case history.EndedByTimeout:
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

func seconds(d time.Duration) string { return fmt.Sprintf("%.1f s", d.Seconds()) }

const (
	specification = "https://modelcontextprotocol.io/specification/2026-07-28/"
	ownPolicy     = "This suite's policy"
)
