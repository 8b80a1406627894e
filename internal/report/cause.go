package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/baseline"
	"github.com/mcpconform/conform/internal/check"
)

// cause holds results that one change to the server, or to the config, would most likely mend together.
// It is never empty, and its first result is shown for all.
type cause []Result

// particulars are the parts of a message that differ between results of one cause: quoted text and numbers.
var particulars = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?(?: ?(?:ms|s|m|h)\b)?`)

func gist(result Result) string {
	message := result.Message
	if result.Route != "" {
		message = strings.ReplaceAll(message, result.Route, "")
	}
	return particulars.ReplaceAllString(message, "")
}

// causes groups the results that are neither a pass nor a skip. What fails the gate comes first, then the more
// severe, and then what fewer tools have, so that a warning which every tool gets buries nothing.
func (r *Report) causes() []cause {
	type identity struct {
		check, gist string
		verdict     check.Verdict
		known       bool
	}
	findings := where(r.Results, func(result Result) bool { return result.Verdict.Severity() > 0 })
	var causes []cause
	for _, results := range group(findings, func(result Result) identity {
		id := identity{result.Check, gist(result), result.Verdict, result.Known}
		if result.Verdict == check.Inconclusive {
			id.check = "" // one missing line of config leaves several checks untested
		}
		return id
	}) {
		causes = append(causes, results)
	}
	slices.SortStableFunc(causes, func(a, b cause) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), cmp.Compare(a.breadth(), b.breadth()))
	})
	return causes
}

func (c cause) urgency() int {
	rank := -c[0].Verdict.Severity()
	if c[0].Known {
		rank += 10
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

// worst returns the first of the gravest results, where a new finding is graver than a known one of its verdict.
func worst(results []Result) Result {
	order := []check.Verdict{check.Skip, check.Pass, check.Inconclusive, check.Warn, check.Fail}
	gravity := func(result Result) int {
		if result.Known {
			return 2 * slices.Index(order, result.Verdict)
		}
		return 2*slices.Index(order, result.Verdict) + 1
	}
	return slices.MaxFunc(results, func(a, b Result) int { return cmp.Compare(gravity(a), gravity(b)) })
}

func checkAndTool(result Result) [2]string { return [2]string{result.Check, result.Tool} }

// drifted names the line of the baseline that is out of date.
func drifted(drift baseline.Drift) string {
	if drift.Check == "" {
		return name(drift.Tool)
	}
	return name(drift.Check) + " on " + name(drift.Tool)
}

func toolsOf(results []Result) []string {
	return distinct(results, func(result Result) string { return result.Tool })
}

func scenariosOf(results []Result) []string {
	return distinct(results, func(result Result) string { return result.Scenario })
}

func checksOf(results []Result) []string {
	return distinct(results, func(result Result) string { return result.Check })
}

// fixFor says how to pass the check of a result. An inconclusive result's own message says what to do.
func fixFor(result Result) string {
	if result.Verdict == check.Inconclusive {
		return ""
	}
	declared, _ := check.ByID(result.Check)
	return declared.Fix.Summary
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// group splits items by a key, in order of first appearance.
func group[T any, K comparable](all []T, keyOf func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range all {
		key := keyOf(item)
		i, seen := index[key]
		if !seen {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// distinct returns the names that are not empty, in order of first appearance.
func distinct[T any](all []T, nameOf func(T) string) []string {
	var names []string
	for _, items := range group(all, nameOf) {
		if name := nameOf(items[0]); name != "" {
			names = append(names, name)
		}
	}
	return names
}
