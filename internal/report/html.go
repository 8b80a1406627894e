package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

var (
	//go:embed html/report.html
	htmlSource string
	//go:embed html/compare.html
	htmlCompareSource string
	//go:embed html/report.css
	htmlStyle string
	//go:embed html/report.js
	htmlScript string

	htmlTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
		"name": name, "moment": moment, "plural": plural, "list": list, "where": routeOf, "changes": groupChanges,
		"text":    func(text string) string { return strings.Join(lines(clip(text, 10*maxMessage)), "\n") },
		"listing": func(text string) string { return strings.Join(lines(text), "\n") },
		"symbol":  func(verdict check.Verdict) string { return symbols[verdict] },
	}).Parse(htmlSource + htmlCompareSource))
)

// symbols tell verdicts apart without colour.
var symbols = map[check.Verdict]string{check.Pass: "✓", check.Fail: "✕", check.Warn: "!", check.Inconclusive: "?", check.Skip: "–"}

type htmlPage struct {
	*Report
	Style                             template.CSS
	Script                            template.JS
	ScriptHash                        string
	Outcome, Headline, Name, Duration string
	Clock                             history.ClockName
	Counts                            counts
	Coverage                          coverage
	Families                          []string
	Rows                              []htmlRow
	Findings                          []htmlFinding
	GapGroups                         []gapGroup
	Scenarios, Replay                 string
	Notes                             []string
}

// htmlFinding is a cause, with a case for each tool that has it.
type htmlFinding struct {
	gate.Result
	Checks, Tools []string
	Rule          check.Check
	Fixes         []htmlFix
	Cases         []htmlCase
}

type htmlCase struct {
	gate.Result
	ID, Steps, Fix, Rerun string
	// Others are the tool's further results of the same cause.
	Others  []gate.Result
	Picture picture
}

type htmlRow struct {
	history.Tool
	ID string
	// State is its gap, or says that it needs no upstream.
	State string
	// Cells has one cell per family, and Checks one per check.
	Cells, Checks []htmlCell
	// Severity is that of its worst finding, or 0. Failures is the number of checks that it fails.
	Severity, Failures int
}

// htmlCell shows the worst of some results. Count is the number of checks with its verdict.
type htmlCell struct {
	gate.Result
	Count int
	// Link is the id of its case, if it is a finding.
	Link string
	// Partly marks a pass where some scenarios did not run on the tool.
	Partly bool
}

func (r *Report) writeHTML(w io.Writer) error {
	hash := sha256.Sum256([]byte(htmlScript))
	page := htmlPage{
		Report: r, Style: template.CSS(htmlStyle), Script: template.JS(htmlScript), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Outcome: r.outcome(), Headline: r.Headline(), Name: r.serverName(), Duration: span(r.Run.Duration),
		Clock: r.clock().Name, Counts: r.checkCounts(), Coverage: r.coverage(),
		GapGroups: r.gapGroups(r.Gaps), Notes: r.notes(),
		Families: distinct(r.Results, appliedFamily), Scenarios: r.scenarios(), Replay: r.replay(""),
	}
	links := map[*check.Result]string{}
	for i, c := range r.causes() {
		finding := htmlFinding{Result: c[0], Checks: checksOf(c), Tools: toolsOf(c)}
		if c[0].Verdict != check.Inconclusive {
			finding.Rule, _ = check.ByID(c[0].Check)
			finding.Fixes = r.fixesOf(finding.Rule)
		}
		for j, results := range group(c, func(result gate.Result) string { return result.Tool }) {
			first := results[0]
			one := htmlCase{Result: first, ID: fmt.Sprintf("finding-%d-%d", i+1, j+1), Rerun: r.repeat(first), Others: results[1:]}
			one.Steps, one.Fix, one.Picture = r.stepsOf(first), r.fixFor(first), draw(r.timeline(first))
			finding.Cases = append(finding.Cases, one)
			for _, result := range results {
				links[result.Result] = one.ID
			}
		}
		page.Findings = append(page.Findings, finding)
	}
	page.Rows = r.htmlRows(page.Families, links)
	return htmlTemplate.Execute(w, page)
}

// appliedFamily is empty for a check that did not apply.
func appliedFamily(result gate.Result) string {
	if result.Verdict == check.Skip {
		return ""
	}
	return familyOf(result)
}

func familyOf(result gate.Result) string { return check.Check{ID: result.Check}.Family() }

func (r *Report) htmlRows(families []string, links map[*check.Result]string) []htmlRow {
	checksByTool := map[string][]gate.Result{}
	for _, results := range group(r.Results, checkAndTool) {
		checksByTool[results[0].Tool] = append(checksByTool[results[0].Tool], worst(results))
	}
	var rows []htmlRow
	untried := newUntried()
	for i, tool := range r.Run.Tools {
		checks := checksByTool[tool.Name]
		row := htmlRow{Tool: tool, ID: fmt.Sprint("tool-", i+1), Cells: make([]htmlCell, len(families))}
		if row.State = string(r.GapOf(tool.Name).Cause); gap.Local(tool) {
			row.State = "no upstream"
		}
		partly := map[string]bool{}
		for _, result := range checks {
			leftOut := result.Verdict.Severity() == 0 && untried.leftOut(tool, result.Check)
			partly[familyOf(result)] = partly[familyOf(result)] || leftOut
			cell := htmlCell{Result: result, Link: links[result.Result]}
			cell.Partly = leftOut && result.Verdict == check.Pass
			row.Checks = append(row.Checks, cell)
			row.Severity = max(row.Severity, result.Verdict.Severity())
		}
		row.Failures = count(checks).Fail
		for _, family := range group(checks, familyOf) {
			shown := worst(family)
			alike := where(family, func(result gate.Result) bool { return result.Verdict == shown.Verdict })
			inPart := shown.Verdict == check.Pass && partly[familyOf(shown)]
			if column := slices.Index(families, familyOf(shown)); column >= 0 {
				row.Cells[column] = htmlCell{shown, len(alike), links[shown.Result], inPart}
			}
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b htmlRow) int { return cmp.Or(b.Severity-a.Severity, b.Failures-a.Failures) })
	return rows
}
