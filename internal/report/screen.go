package report

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
)

// terminalBlocks is how many kinds of gap, and of inconclusive result, a default run explains. The verdict line
// names the rest.
const terminalBlocks = 5

// printRest adds what does not fail the gate. Every defect is shown, and advice is named on one line.
func (r *Report) printRest(p *page, findings ranked) {
	gaps := r.Gaps
	// Whoever has a baseline has seen the rest, and wants to know what changed.
	if r.Baseline != nil && len(r.Errors) == 0 && !p.Verbose {
		findings.advice, findings.telemetry, findings.inconclusive = nil, nil, nil
		gaps = where(gaps, r.failsGate)
	}
	for _, c := range findings.defects {
		p.heading(yellow, "WARN", c[0].Check, list(toolsOf(c), 2), name(c[0].Scenario), routeOf(c[0]))
		p.body(clip(oneLine(c[0].Message), maxMessage))
		p.field("Fix", r.fixFor(c[0]))
	}
	for _, line := range findings.telemetryLines() {
		p.paragraph(p.paint(yellow, "TELEMETRY")+"  ", len(indent), line)
	}
	if len(findings.advice) > 0 {
		p.paragraph(p.paint(yellow, "ADVICE")+"  ", len("ADVICE  "), findings.adviceChecks())
	}
	explained, moreGaps := splitAt(r.gapGroups(gaps), p.limit(terminalBlocks))
	for _, g := range explained {
		p.heading(cyan, strings.ToUpper(string(g.Cause)), list(g.Tools, p.limit(terminalNames)))
		p.body(clip(g.Reason, p.limit(maxMessage)))
		p.field("Try", g.Remedy)
	}
	unsure, moreUnsure := splitAt(findings.inconclusive, terminalBlocks)
	for _, c := range unsure {
		p.heading(cyan, "INCONCLUSIVE", list(checksOf(c), 3), list(toolsOf(c), 3))
		p.body(clip(c[0].Message, maxMessage))
	}
	for _, contact := range r.Hosts {
		p.paragraph(p.paint(faint, "HOST")+"  ", len(indent), describeHost(contact))
	}
	for _, note := range r.notes() {
		p.paragraph(p.paint(faint, "NOTE")+"  ", len(indent), note)
	}
	if len(findings.defects)+len(findings.telemetry)+len(findings.advice)+len(moreGaps)+len(moreUnsure) > 0 {
		p.paragraph("", 0, "--verbose shows every warning and gap in full. `conform checks ID` explains a check.")
	}
	p.space()
}

// failsGate reports whether a gap is a change for the worse.
func (r *Report) failsGate(g gate.Gap) bool {
	return slices.ContainsFunc(r.Changes, func(change baseline.Change) bool {
		return change.Tool == g.Tool && (change.Drift == baseline.Lost || change.Drift == baseline.Untested)
	})
}

func (r *Report) printEnding(p *page) {
	for _, problem := range r.Errors {
		p.paragraph(p.paint(red, "ERROR")+" ", len(indent), problem)
	}
	p.space()

	for _, line := range p.Footer {
		p.line(Printable(line))
	}
	p.line(p.paint(faint, r.subject()+", "+span(r.Run.Duration)))
	if explored := r.Run.Exploration; explored != nil {
		p.line(oneLine(explored.Coverage))
	}
	p.line(r.checkCounts().String())
	p.line(r.coverage().String())
	p.line(p.paint(exitStyles[r.ExitCode()], r.Headline()))
}

var exitStyles = [...]style{green, red, red}

func splitAt[T any](all []T, n int) (first, rest []T) {
	n = min(n, len(all))
	return all[:n], all[n:]
}
