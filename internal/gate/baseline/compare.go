package baseline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// Accepts returns the entry that covers a result. An accepted warning does not cover a failure.
func (f *File) Accepts(result check.Result) (Entry, bool) {
	if severity := result.Verdict.Severity(); severity > 0 {
		for _, entry := range f.Findings {
			if entry.key() == (key{result.Check, result.Tool}) {
				return entry, severity <= entry.Verdict.Severity()
			}
		}
	}
	return Entry{}, false
}

// Drift is one difference between a run and the baseline. Check is empty if it concerns the tool as a whole.
type Drift struct {
	Kind    DriftKind `json:"kind"`
	Check   string    `json:"check,omitempty"`
	Tool    string    `json:"tool"`
	Message string    `json:"message"`
}

// DriftKind says how a run differs from the baseline.
type DriftKind string

// The kinds of drift.
const (
	// Stale is an accepted finding or gap that is gone.
	Stale DriftKind = "stale"
	// Lost is a tool that is gone, or that no longer gets as far as it did without faults.
	Lost DriftKind = "lost"
	// Untested is a gap that the baseline does not accept.
	Untested DriftKind = "untested"
)

// Drift lists how a complete run differs from the baseline. It ignores entries that the run did not test.
func (f *File) Drift(run *history.Run, results []check.Result) []Drift {
	seen := observe(run, results)
	var drift []Drift
	for _, entry := range f.Findings {
		if why := seen.stale(entry); why != "" {
			drift = append(drift, Drift{Kind: Stale, Check: entry.Check, Tool: entry.Tool, Message: why})
		}
	}
	return append(drift, f.toolDrift(seen)...)
}

// Updated returns a baseline that accepts the findings of a complete run, from the verdict failOn up. Entries keep
// their reasons, and those that the run did not test stay as they are.
func (f *File) Updated(run *history.Run, results []check.Result, failOn check.Verdict) *File {
	seen := observe(run, results)
	entries, reasons := map[key]Entry{}, map[key]string{}
	for _, entry := range f.Findings {
		reasons[entry.key()] = entry.Reason
		if seen.stale(entry) == "" {
			entries[entry.key()] = entry
		}
	}
	for _, result := range results {
		at := key{result.Check, result.Tool}
		if severity := result.Verdict.Severity(); severity >= failOn.Severity() && severity > entries[at].Verdict.Severity() {
			entries[at] = Entry{Check: result.Check, Tool: result.Tool, Verdict: result.Verdict, Reason: reasons[at]}
		}
	}

	updated := &File{Format: Format, Findings: slices.SortedFunc(maps.Values(entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Tool, b.Tool))
	})}
	updated.Gaps, updated.Working = f.updatedTools(seen)
	return updated
}

// observed is a run with its tools and results indexed.
type observed struct {
	*history.Run
	tools   map[string]history.Tool
	results map[key][]check.Result
}

func observe(run *history.Run, results []check.Result) observed {
	seen := observed{Run: run, tools: map[string]history.Tool{}, results: map[key][]check.Result{}}
	for _, tool := range run.Tools {
		seen.tools[tool.Name] = tool
	}
	for _, result := range results {
		at := key{result.Check, result.Tool}
		seen.results[at] = append(seen.results[at], result)
	}
	return seen
}

func (o observed) sharded() bool { return o.Settings.Shard.Count > 1 }

// stale says why an entry should be removed. It is empty unless the run proves that it should.
func (o observed) stale(entry Entry) string {
	filter := o.Settings.Filter
	if o.sharded() || !filter.Tool(entry.Tool) || !filter.Check(entry.Check) {
		return ""
	}
	if _, known := check.ByID(entry.Check); !known {
		return "There is no such check."
	}
	if !slices.Contains(o.Server.Listed, entry.Tool) {
		return "The server no longer lists this tool."
	}
	if len(filter.Scenarios) > 0 || o.Exploration != nil || o.Settings.Quick || o.sampledAway(entry) {
		return ""
	}
	verdicts := map[check.Verdict]bool{}
	for _, result := range o.results[entry.key()] {
		if result.Verdict.Severity() >= entry.Verdict.Severity() {
			return ""
		}
		verdicts[result.Verdict] = true
	}
	switch {
	case verdicts[check.Inconclusive]: // the finding may be in the trial that could not be judged
		return ""
	case verdicts[check.Warn]:
		return "It no longer fails, and only warns."
	case verdicts[check.Pass]:
		return "It passes now."
	}
	return ""
}

// sampledAway reports whether sampling may have hidden the finding: the tool's stand-in has it, in a scenario that the
// tool itself did not run.
func (o observed) sampledAway(entry Entry) bool {
	standIn := o.tools[entry.Tool].StandIn
	return standIn != "" && slices.ContainsFunc(o.results[key{entry.Check, standIn}], func(theirs check.Result) bool {
		return theirs.Verdict.Severity() > 0 && !slices.ContainsFunc(o.results[entry.key()], func(ours check.Result) bool {
			return ours.Scenario == theirs.Scenario && ours.Verdict != check.Skip
		})
	})
}
