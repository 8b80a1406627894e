package suite

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/report"
)

// Verdict is the outcome of a check.
type Verdict string

// The verdicts. Skip says that a check does not apply, and Inconclusive that it does but could not be decided.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Warn         Verdict = "warn"
	Skip         Verdict = "skip"
	Inconclusive Verdict = "inconclusive"
)

// Result is the verdict of one check on one tool. Scenario and Route are empty where no trial was judged.
type Result struct {
	Check, Tool, Scenario, Route string
	Verdict                      Verdict
	Message                      string
	// Blocks is true if the result fails the run. Known is true if the baseline accepts it.
	Blocks, Known bool

	report *report.Report
	index  int
}

// Explain returns the result as `conform run` prints a finding, with its timeline and its fix.
func (r Result) Explain() string {
	if r.report == nil {
		return r.Message
	}
	return r.report.Explain(r.report.Results[r.index])
}

// Report is the outcome of a run.
type Report struct {
	// Passed is true if `conform run` would exit with 0: no result blocks, and Drift and Errors are empty.
	Passed bool
	// Headline sums the run up in a line.
	Headline string
	// Results are ordered by check and tool.
	Results []Result
	// Drift says how the run differs from the baseline other than by a new finding, such as by a new host.
	Drift []string
	// Errors say what could not be tested or written.
	Errors []string
}

// Execute tests a server and returns the results. An error means that the options are wrong or that the server did not
// start. Later problems, such as a cancelled ctx, are in the report's Errors.
func Execute(ctx context.Context, options Options) (*Report, error) {
	if options.Out != "" {
		if err := cmp.Or(report.Prepare(options.Out), report.SetAside(options.Out)); err != nil {
			return nil, fmt.Errorf("the option Out: %w", err)
		}
	}
	gate, err := options.gate()
	if err != nil {
		return nil, err
	}
	run, err := options.engine(gate)
	if err != nil {
		return nil, err
	}
	recorded, err := engine.Run(ctx, run)
	if err != nil {
		return nil, err
	}
	judged := report.New(recorded, check.Judge(recorded), gate)
	if options.Out != "" {
		if err := judged.Write(options.Out); err != nil {
			judged.Errors = append(judged.Errors, fmt.Sprintf("The reports could not be written: %v", err))
		}
	}
	return reportOf(judged), nil
}

func reportOf(judged *report.Report) *Report {
	outcome := &Report{Passed: judged.ExitCode() == 0, Headline: judged.Headline(), Errors: judged.Errors}
	for i, r := range judged.Results {
		outcome.Results = append(outcome.Results, Result{
			Check: r.Check, Tool: r.Tool, Scenario: r.Scenario, Route: r.Route, Verdict: Verdict(r.Verdict), Message: r.Message,
			Blocks: r.Blocks, Known: r.Known, report: judged, index: i,
		})
	}
	for _, drift := range judged.Drift() {
		outcome.Drift = append(outcome.Drift, strings.TrimSpace(drift.Check+" "+drift.Tool+drift.Host)+": "+drift.Message)
	}
	return outcome
}
