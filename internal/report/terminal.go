package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/baseline"
	"github.com/mcpconform/conform/internal/check"
)

// Terminal says how to print. The zero value gives plain lines.
type Terminal struct {
	Color bool
	// Width is where prose wraps, or 0 for nowhere.
	Width int
	// Verbose shows every finding in full, those in the baseline too.
	Verbose bool
	// Footer holds lines that go just above the totals, such as where files were written.
	Footer []string
}

// How much a default run prints.
const (
	terminalEvents   = 8
	terminalNames    = 6
	terminalSets     = 3
	terminalGroups   = 8
	terminalRemedies = 2
)

func (t Terminal) limit(n int) int {
	if t.Verbose {
		return math.MaxInt
	}
	return n
}

var verdictStyles = map[check.Verdict]style{check.Fail: red, check.Warn: yellow, check.Inconclusive: cyan}

// Print writes the findings, what could not be tested, and last the totals and the coverage.
func (r *Report) Print(w io.Writer, terminal Terminal) error {
	p := &page{Terminal: terminal}
	var rest []cause
	for _, c := range r.causes() {
		if !c[0].Blocks && r.explainedByGap(c) {
			continue
		}
		if c[0].Blocks || p.Verbose {
			r.printCause(p, c)
			p.space()
		} else if !c[0].Known {
			rest = append(rest, c)
		}
	}
	r.printDrift(p)

	// Whoever has a baseline has seen the rest, and wants to know what changed.
	if r.gate.Baseline == nil || p.Verbose || len(r.Errors) > 0 {
		r.printWarnings(p, rest)
		r.printGaps(p)
		printInconclusive(p, rest)
	} else if len(rest) > 0 || len(r.gaps()) > 0 {
		p.paragraph(p.paint(faint, "NOTE")+"  ", len(indent), "With a baseline, only what fails the gate is shown. --verbose shows the rest.")
	}
	for _, note := range r.notes() {
		p.paragraph(p.paint(faint, "NOTE")+"  ", len(indent), note)
	}
	p.space()
	for _, problem := range r.Errors {
		p.paragraph(p.paint(red, "ERROR")+" ", len(indent), problem)
	}
	p.space()

	for _, line := range p.Footer {
		p.line(Printable(line))
	}
	p.line(p.paint(faint, r.subject()+", "+span(r.Run.Duration)))
	p.line(count(r.Results).String())
	p.line(r.coverage().String())
	p.line(p.paint([...]style{green, red, red}[r.ExitCode()], r.headline()))
	_, err := io.WriteString(w, p.String())
	return err
}

// BaselineChanges gives a line for each check whose entries an update added or removed.
func BaselineChanges(before, after *baseline.File) []string {
	var changes []string
	describe := func(change string, entries []baseline.Entry) {
		for _, alike := range group(entries, func(entry baseline.Entry) string { return entry.Check }) {
			tools := distinct(alike, func(entry baseline.Entry) string { return entry.Tool })
			changes = append(changes, fmt.Sprintf("  %s %s on %s", change, name(alike[0].Check), list(tools, terminalNames)))
		}
	}
	describe("removed", before.Beyond(after))
	describe("added", after.Beyond(before))
	return changes
}

// Explain gives one result as plain text, with its timeline, its fix and the command that repeats it.
func (r *Report) Explain(result Result) string { return r.explain(cause{result}) }

func (r *Report) explain(c cause) string {
	p := &page{}
	r.printCause(p, c)
	return p.String()
}

func (r *Report) printCause(p *page, c cause) {
	first := c[0]
	known := ""
	if first.Known {
		known = "(in the baseline)"
	}
	p.heading(verdictStyles[first.Verdict], strings.ToUpper(string(first.Verdict)), first.Check, name(first.Tool), name(first.Scenario), known)
	p.body(clip(first.Message, p.limit(maxMessage)))
	printTimeline(p, shorten(r.timeline(first), min(p.limit(terminalEvents), pictureEvents)))
	if checks := checksOf(c); len(checks) > 1 {
		p.field("Checks", list(checks, p.limit(terminalNames)))
	}
	printReach(p, c)
	p.field("Known", first.Reason)
	p.field("Fix", fixFor(first))
	r.printRerun(p, first)
}

// printReach lists the tools of a cause, with a line for those that have it under the same scenarios.
func printReach(p *page, c cause) {
	if len(toolsOf(c)) == 1 && len(scenariosOf(c)) <= 1 {
		return
	}
	byTool := group(c, func(result Result) string { return result.Tool })
	lead := p.fieldLead("In")
	sets := group(byTool, func(results []Result) string { return strings.Join(scenariosOf(results), " ") })
	for i, alike := range sets {
		if i == p.limit(terminalSets) {
			p.paragraph(lead, fieldIndent, "also "+list(toolsOf(slices.Concat(slices.Concat(sets[i:]...)...)), terminalNames))
			break
		}
		text := list(toolsOf(slices.Concat(alike...)), p.limit(terminalNames))
		if scenarios := scenariosOf(alike[0]); len(scenarios) > 0 {
			text += " under " + list(scenarios, p.limit(terminalSets))
		}
		p.paragraph(lead, fieldIndent, text)
		lead = strings.Repeat(" ", fieldIndent)
	}
}

// printRerun never wraps, so that the command can be copied.
func (r *Report) printRerun(p *page, result Result) {
	if command := r.rerun(result); command != "" {
		p.line(p.fieldLead("Rerun") + command)
	}
}

var arrows = map[eventKind]string{
	callEvent: "client ->", cancelEvent: "client ->", requestEvent: "server ->", serverEvent: "server",
	progressEvent: "client <-", successEvent: "client <-", errorEvent: "client <-", endEvent: "client",
}

func printTimeline(p *page, events []event) {
	for _, e := range events {
		if e.Kind == gapEvent {
			p.line(fmt.Sprintf("%14s%s", "", p.paint(faint, e.Text)))
			continue
		}
		text := arrows[e.Kind] + " " + e.Text
		if e.Outcome != "" {
			emphasis := plain
			if e.Faulted || e.Committed || e.Early {
				emphasis = bold
			}
			text += "   " + p.paint(emphasis, e.Outcome)
		}
		p.line(p.paint(faint, fmt.Sprintf("%12s", millis(e.At))) + "  " + text)
	}
}

func (r *Report) printDrift(p *page) {
	for _, drift := range r.Drift {
		if drift.Check == "" {
			p.heading(red, "LOST", name(drift.Tool))
		} else {
			p.heading(red, "STALE", name(drift.Check), name(drift.Tool))
		}
		p.body(drift.Message)
		if tool := r.tool(drift.Tool); drift.Check == "" {
			p.field("Why", clip(tool.Reason, maxMessage))
			p.field("Mend", tool.Remedy)
		}
	}
	if len(r.Drift) > 0 {
		p.field("Fix", "If that is as it should be, run again with --update-baseline and commit the file.")
		p.space()
	}
}

// byCheck joins the causes of each check that have a verdict.
func byCheck(causes []cause, verdict check.Verdict) [][]Result {
	var results []Result
	for _, c := range causes {
		if c[0].Verdict == verdict {
			results = append(results, c...)
		}
	}
	return group(results, func(result Result) string { return result.Check })
}

// printWarnings gives each check a few lines, and fewer if nearly every tool has the warning.
func (r *Report) printWarnings(p *page, causes []cause) {
	warnings := byCheck(causes, check.Warn)
	slices.SortStableFunc(warnings, func(a, b []Result) int { return len(toolsOf(a)) - len(toolsOf(b)) })
	for _, results := range warnings {
		first, tools := results[0], toolsOf(results)
		judged := toolsOf(where(r.Results, func(result Result) bool { return result.Check == first.Check && result.judged() }))
		if len(tools) >= 3 && 3*len(tools) >= 2*len(judged) {
			p.heading(yellow, "WARN", first.Check, fmt.Sprintf("%d of %d tools tried", len(tools), len(judged)))
			p.body(clip(oneLine(first.Message), 2*maxExcerpt))
			continue
		}
		p.heading(yellow, "WARN", first.Check, list(tools, 3), list(scenariosOf(results), 1))
		p.body(clip(oneLine(first.Message), maxMessage))
		p.field("Fix", fixFor(first))
	}
	if len(warnings) > 0 {
		p.body("--verbose shows each warning with its timeline; `conform checks ID` explains a check and its fix.")
		p.space()
	}
}

func (r *Report) printGaps(p *page) {
	gaps := r.gaps()
	for i, g := range gaps {
		if i == p.limit(terminalGroups) {
			p.body("... and " + plural(len(gaps)-i, "more reason") + ".")
			break
		}
		p.heading(cyan, strings.ToUpper(g.State), list(g.Tools, p.limit(terminalNames)))
		p.body(clip(g.Reason, p.limit(maxMessage)))
		if i < p.limit(terminalRemedies) {
			p.field("Mend", g.Remedy)
		}
	}
	if len(gaps) > p.limit(terminalRemedies) {
		p.body("--verbose gives the remedy for each tool; `conform init` writes a config to start from.")
	}
	p.space()
}

func printInconclusive(p *page, causes []cause) {
	causes = where(causes, func(c cause) bool { return c[0].Verdict == check.Inconclusive })
	for i, c := range causes {
		if i == terminalGroups {
			p.body(plural(len(causes)-i, "more reason") + ": --verbose lists them, as do the reports of --out.")
			break
		}
		p.heading(cyan, "INCONCLUSIVE", list(checksOf(c), 3), list(toolsOf(c), 3))
		p.body(clip(c[0].Message, maxMessage))
	}
	p.space()
}
