package compare

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// Source is the kind of record that a Server was made from.
type Source string

// The sources. A baseline lists no passes, and one of format 1 or 2 neither hosts nor all warnings.
const (
	FromRun         Source = "run"
	FromBaseline    Source = "baseline"
	FromOldBaseline Source = "old baseline"
	FromNothing     Source = "none"
)

// Server is one column of the table.
type Server struct {
	Label   string `json:"label"`
	Name    string `json:"name"`
	Version string `json:"version"`
	// Package is where the server comes from, as NAME@VERSION, if that is known.
	Package string `json:"package,omitempty"`
	Source  Source `json:"source"`
	// Tools is the number selected. Tested is how many of them met their faults, and Succeeded how many of those
	// worked with no fault. Local is how many work without an upstream.
	Tools     int `json:"tools"`
	Tested    int `json:"tested"`
	Succeeded int `json:"succeeded"`
	Local     int `json:"local"`
	// Failures, Defects and Advice map checks to the tools that break them. A defect is a warning that is neither
	// advice nor the symptom of another finding.
	Failures map[string][]string `json:"failures"`
	Defects  map[string][]string `json:"defects"`
	Advice   map[string][]string `json:"advice"`
	// Examples maps each of those checks to the message of its gravest finding. A baseline has none.
	Examples map[string]string `json:"examples,omitempty"`
	// Passed names the checks that have a pass and no failure or warning.
	Passed []string        `json:"passed"`
	Hosts  []hosts.Contact `json:"hosts"`
	Errors []string        `json:"errors"`
	// Narrowed says that the run left out some tools, checks or scenarios.
	Narrowed bool `json:"narrowed"`
}

func (s judgedSide) summary() Server {
	server := Server{
		Label: s.Label, Name: s.record.Server, Source: FromOldBaseline,
		Failures: map[string][]string{}, Defects: map[string][]string{}, Advice: map[string][]string{}, Examples: map[string]string{},
		Passed: []string{}, Hosts: append([]hosts.Contact{}, s.record.Hosts...), Errors: []string{},
	}
	server.countTools(s.record)
	results := resultsOf(s.record)
	switch {
	case s.decision != nil:
		settings := s.Run.Settings
		filter := settings.Filter
		server.Source, server.Version, server.Tools = FromRun, s.Run.Server.Version, len(s.Run.Tools)
		server.Package = s.Run.Server.Package
		server.Narrowed = settings.Quick || s.Run.Exploration != nil ||
			len(filter.Tools)+len(filter.Scenarios)+len(filter.Only)+len(filter.Skip) > 0
		server.Errors, results = append(server.Errors, s.decision.Errors...), s.decision.Results
	case s.Baseline == nil:
		server.Source, server.Errors = FromNothing, []string{s.Problem}
	case s.Baseline.RecordsAll():
		server.Source = FromBaseline
	}
	server.sortResults(results)
	return server
}

func (s *Server) countTools(record *baseline.File) {
	untested := map[string]bool{}
	for _, g := range record.Gaps {
		untested[g.Tool] = g.Cause.Untested()
	}
	s.Tools = len(record.Gaps)
	for _, tool := range record.Working {
		if _, hasGap := untested[tool.Name]; !hasGap {
			s.Tools++
		}
		switch {
		case untested[tool.Name]:
		case !tool.Reached:
			s.Local++
		case tool.Succeeded:
			s.Tested, s.Succeeded = s.Tested+1, s.Succeeded+1
		default:
			s.Tested++
		}
	}
}

func resultsOf(record *baseline.File) []gate.Result {
	var results []gate.Result
	for _, entry := range record.Findings {
		result := check.Result{Check: entry.Check, Tool: entry.Tool, Route: entry.Route, Verdict: entry.Verdict}
		results = append(results, gate.Result{Result: &result, Advice: entry.Advice || result.IsAdvice()})
	}
	gate.MarkSymptoms(results)
	return results
}

func (s *Server) sortResults(results []gate.Result) {
	broken := map[string]bool{}
	add := func(to map[string][]string, result gate.Result) {
		isFirstFailure := result.Verdict == check.Fail && len(s.Failures[result.Check]) == 0
		if result.Message != "" && (isFirstFailure || !broken[result.Check]) {
			s.Examples[result.Check] = result.Message
		}
		broken[result.Check] = true
		if !slices.Contains(to[result.Check], result.Tool) {
			to[result.Check] = append(to[result.Check], result.Tool)
		}
	}
	for _, result := range results {
		switch {
		case result.Verdict == check.Fail:
			add(s.Failures, result)
		case result.Verdict == check.Warn && (result.Advice || result.SymptomOf != ""):
			add(s.Advice, result)
		case result.Verdict == check.Warn:
			add(s.Defects, result)
		case result.Verdict == check.Pass && !slices.Contains(s.Passed, result.Check):
			s.Passed = append(s.Passed, result.Check)
		}
	}
	s.Passed = slices.DeleteFunc(s.Passed, func(id string) bool { return broken[id] })
}
