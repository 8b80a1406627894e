package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
)

// cause holds results that one change to the server, or to the config, would most likely fix together.
// It is never empty, and its first result is shown for all.
type cause []gate.Result

// particulars are the parts of a message that differ between results of one cause: quoted text, endpoints and numbers.
var particulars = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b[A-Z]{3,7} [\w.:-]+/\S*| \d{4}-\d\d-\d\d|\d+(?:\.\d+)?(?: ?(?:ms|s|m|h)\b)?`)

func gist(result gate.Result) string {
	message := result.Message
	for _, route := range append([]string{result.Route}, result.Routes...) {
		message = strings.ReplaceAll(message, route, "")
	}
	return particulars.ReplaceAllString(message, "")
}

// causes groups the results that are neither a pass nor a skip. What fails the gate comes first, then the more
// severe, with defects before general advice and symptoms, then facts before guesses, and then what fewer tools have.
func (r *Report) causes() []cause {
	type identity struct {
		check, gist, symptomOf string
		verdict                check.Verdict
		known                  bool
	}
	findings := where(r.Results, func(result gate.Result) bool { return result.Verdict.Severity() > 0 })
	var causes []cause
	for _, results := range group(findings, func(result gate.Result) identity {
		id := identity{result.Check, gist(result), result.SymptomOf, result.Verdict, result.Known}
		if result.Verdict == check.Inconclusive {
			id.check = "" // one missing line of config leaves several checks untested
		}
		return id
	}) {
		// Of one tool's requests, a write is the better example.
		if i := slices.IndexFunc(results, func(other gate.Result) bool {
			return history.ToolOf(other.Tool) == history.ToolOf(results[0].Tool) && other.Route != "" && !history.ParseRoute(other.Route).Reads()
		}); i > 0 && results[0].Route != "" {
			results[0], results[i] = results[i], results[0]
		}
		causes = append(causes, results)
	}
	slices.SortStableFunc(causes, func(a, b cause) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a[0].Basis, b[0].Basis), cmp.Compare(a.breadth(), b.breadth()))
	})
	return causes
}

// ranked holds the findings that are worth a reader's time: no symptoms, and nothing that the baseline accepts.
type ranked struct {
	blocking []cause
	// defects, advice and telemetry hold the warnings that do not fail the gate.
	defects      []cause
	advice       []gate.Result
	telemetry    []gate.Result
	inconclusive []cause
}

func (r *Report) rank() ranked {
	var all ranked
	for _, c := range r.causes() {
		switch first := c[0]; {
		case first.Known || first.SymptomOf != "":
		case first.Blocks:
			all.blocking = append(all.blocking, c)
		case first.Verdict == check.Inconclusive:
			if c = where(c, func(result gate.Result) bool { return r.leavesOpen(result) }); len(c) > 0 {
				all.inconclusive = append(all.inconclusive, c)
			}
		case first.Advice:
			all.advice = append(all.advice, c...)
		default:
			all.telemetry = append(all.telemetry, where(c, r.isOfTelemetry)...)
			if c = slices.DeleteFunc(c, r.isOfTelemetry); len(c) > 0 {
				all.defects = append(all.defects, c)
			}
		}
	}
	named := checksOf(slices.Concat(slices.Concat(all.blocking, all.defects)...))
	all.advice = slices.DeleteFunc(all.advice, func(one gate.Result) bool { return slices.Contains(named, one.Check) })
	return all
}

// isOfTelemetry reports whether a result is about a request that the call can do without, and that is named like telemetry.
func (r *Report) isOfTelemetry(result gate.Result) bool {
	return slices.ContainsFunc(r.Run.Tools, func(tool history.Tool) bool {
		if tool.Name != result.Tool {
			return false
		}
		route, _ := tool.Route(history.ParseRoute(result.Route))
		return route.Telemetry
	})
}

// telemetryLines names each such request with the checks that warn of it.
func (all ranked) telemetryLines() (lines []string) {
	for _, results := range group(all.telemetry, func(result gate.Result) string { return result.Route }) {
		lines = append(lines, name(results[0].Route)+" gets warnings of "+strings.Join(slices.Sorted(slices.Values(checksOf(results))), ", ")+
			". If it is telemetry, list it in upstream.ignore.")
	}
	return lines
}

// leavesOpen reports whether an inconclusive result is news. It is not if the tool is named for a gap,
// or if another trial of the tool already broke the check.
func (r *Report) leavesOpen(result gate.Result) bool {
	return !r.explainedByGap(result) && !r.broken[checkAndTool(result)]
}

func (all ranked) adviceChecks() string {
	return strings.Join(slices.Sorted(slices.Values(checksOf(all.advice))), ", ")
}

func (c cause) urgency() int {
	rank := -3 * c[0].Verdict.Severity()
	switch {
	case c[0].SymptomOf != "":
		rank += 2
	case c[0].Advice:
		rank++
	}
	if c[0].Known {
		rank += 100
	}
	return rank
}

// breadth leaves failures in the order of the catalogue, which starts with the most harmful.
func (c cause) breadth() int {
	if c[0].Verdict == check.Fail {
		return 0
	}
	return len(toolsOf(c))
}

// worst returns the first of the gravest results. One that fails the gate is graver than any that does not, and a new
// finding is graver than a known one of its verdict.
func worst(results []gate.Result) gate.Result {
	order := []check.Verdict{check.Skip, check.Pass, check.Inconclusive, check.Warn, check.Fail}
	gravity := func(result gate.Result) int {
		rank := 2 * slices.Index(order, result.Verdict)
		switch {
		case result.Blocks:
			return rank + 2*len(order)
		case result.Known:
			return rank
		}
		return rank + 1
	}
	return slices.MaxFunc(results, func(a, b gate.Result) int { return cmp.Compare(gravity(a), gravity(b)) })
}

func checkAndTool(result gate.Result) [2]string { return [2]string{result.Check, result.Tool} }

func toolsOf(results []gate.Result) []string {
	return distinct(results, func(result gate.Result) string { return result.Tool })
}

func namesOf(tools []history.Tool) []string {
	return distinct(tools, func(tool history.Tool) string { return tool.Name })
}

func scenariosOf(results []gate.Result) []string {
	return distinct(results, func(result gate.Result) string { return result.Scenario })
}

func checksOf(results []gate.Result) []string {
	return distinct(results, func(result gate.Result) string { return result.Check })
}
