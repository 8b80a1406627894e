package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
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
	terminalEvents = 8
	terminalNames  = 6
	terminalSets   = 3
)

func (t Terminal) limit(n int) int {
	if t.Verbose {
		return math.MaxInt
	}
	return n
}

var verdictStyles = map[check.Verdict]style{check.Fail: red, check.Warn: yellow, check.Inconclusive: cyan}

// Print writes what changed, then what fails the gate in full, the rest in brief, and last the totals and the verdict.
func (r *Report) Print(w io.Writer, terminal Terminal) error {
	p := &page{Terminal: terminal}
	r.printBaseline(p)
	findings := r.rank()
	full := findings.blocking
	if p.Verbose {
		full = where(r.causes(), func(c cause) bool {
			isNews := func(result gate.Result) bool { return result.Scenario != "" || !r.explainedByGap(result) }
			return c[0].Blocks || slices.ContainsFunc(c, isNews)
		})
		findings = ranked{}
	}
	for _, c := range full {
		r.printCause(p, c)
		p.space()
	}
	r.printScenarios(p)
	r.printRest(p, findings)
	r.printEnding(p)
	_, err := io.WriteString(w, p.String())
	return err
}

// Explain gives one result as plain text, with its timeline, its fix and the command that repeats it.
func (r *Report) Explain(result gate.Result) string { return r.explain(cause{result}) }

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
	p.heading(verdictStyles[first.Verdict], strings.ToUpper(string(first.Verdict)), first.Check,
		name(first.Tool), name(first.Scenario), routeOf(first), known)
	p.body(clip(first.Message, p.limit(maxMessage)))
	p.field("Steps", clip(r.stepsOf(first), p.limit(maxMessage)))
	printTimeline(p, shorten(r.timeline(first), min(p.limit(terminalEvents), pictureEvents)))
	if checks := checksOf(c); len(checks) > 1 {
		p.field("Checks", list(checks, p.limit(terminalNames)))
	}
	printReach(p, c)
	sameTool := where(c, func(result gate.Result) bool { return result.Tool == first.Tool })
	if routes := distinct(sameTool, func(result gate.Result) string { return result.Route }); len(routes) > 1 {
		p.field("Routes", list(routes, p.limit(terminalSets)))
	}
	p.field("Cause", first.SymptomOf)
	p.field("Known", first.Reason)
	p.field("Fix", r.fixFor(first))
	p.field("Code", r.codeFor(first))
	r.printRerun(p, first)
}

// printReach lists the tools of a cause, with a line for those that have it under the same scenarios.
func printReach(p *page, c cause) {
	if len(toolsOf(c)) == 1 && len(scenariosOf(c)) <= 1 {
		return
	}
	byTool := group(c, func(result gate.Result) string { return result.Tool })
	lead := p.fieldLead("In")
	sets := group(byTool, func(results []gate.Result) string { return strings.Join(scenariosOf(results), " ") })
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
func (r *Report) printRerun(p *page, result gate.Result) {
	if command := r.repeat(result); command != "" {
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
		p.line(p.paint(faint, fmt.Sprintf("%12s", moment(e.At))) + "  " + text)
	}
}
