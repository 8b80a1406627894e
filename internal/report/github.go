package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mcpconform/conform/internal/gate"
)

// GitHubStep is where a step of GitHub Actions takes its results.
type GitHubStep struct {
	Log io.Writer
	// Summary and Output are the files named by GITHUB_STEP_SUMMARY and GITHUB_OUTPUT. An empty name is left out.
	Summary, Output string
}

// annotationsPerLevel is as many errors, and as many warnings, as GitHub shows for a step.
const annotationsPerLevel = 10

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Publish gives GitHub Actions the annotations, the step summary and the step's outputs.
func (r *Report) Publish(step GitHubStep) error {
	r.annotate(step.Log)
	return errors.Join(appendTo(step.Summary, r.writeMarkdown), appendTo(step.Output, r.writeOutputs))
}

func (r *Report) annotate(log io.Writer) {
	given := map[string]int{}
	add := func(level, title, text string) {
		if given[level]++; given[level] <= annotationsPerLevel {
			command := fmt.Sprintf("::%s title=%s::%s", level, escapeProperty.Replace(title), escapeData.Replace(strings.Join(lines(text), "\n")))
			_, _ = fmt.Fprintln(log, defuse(command))
		}
	}
	title := func(results []gate.Result) string { return results[0].Check + " on " + list(toolsOf(results), 2) }

	if len(r.shortfalls(asIs)) > 0 {
		add("warning", "conform did not test everything", r.Headline())
	}
	if explored := r.Run.Exploration; explored != nil {
		add("notice", "conform explored", explored.Coverage)
	}
	for _, problem := range r.Errors {
		add("error", "conform could not test", problem)
	}
	findings := r.rank()
	for _, c := range findings.blocking {
		add("error", title(c), r.explain(c))
	}
	for _, g := range groupChanges(r.Drift()) {
		add("error", fmt.Sprintf("Since the baseline, %s: %s", g.Kind(), g.Subject(2)), g.Message())
	}
	for _, results := range findings.defects {
		first := results[0]
		text := routeOf(first) + "\n" + clip(first.Message, maxMessage) + "\n" + r.fixFor(first)
		add("warning", title(results), strings.TrimSpace(text))
	}
	for _, line := range findings.telemetryLines() {
		add("notice", "A request that is named like telemetry", line)
	}
	if len(findings.advice) > 0 && r.Baseline == nil {
		add("notice", "General advice", findings.adviceChecks())
	}
}

// writeOutputs gives only numbers and fixed words, so that a later step can safely put them in a script.
func (r *Report) writeOutputs(w io.Writer) error {
	c, tools := count(r.Results), r.coverage()
	_, err := fmt.Fprintf(w, "outcome=%s\npass=%d\nfail=%d\nwarn=%d\ninconclusive=%d\nskip=%d\nknown=%d\nblocking=%d\ntools=%d\ntested=%d\n",
		r.outcome(), c.Pass, c.Fail, c.Warn, c.Inconclusive, c.Skip, c.Known, c.Blocking, tools.Selected, tools.Tested)
	return err
}

func appendTo(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
