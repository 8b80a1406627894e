package report

import (
	"math"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate/baseline"
)

// screenLines is the height of a terminal. All that does not fail the gate fits in it, with the totals.
const screenLines = 25

// screen is the end of the terminal's report: what does not fail the gate, the errors, the totals and the verdict.
type screen struct {
	*Report
	ranked
	gaps  []gapGroup
	notes []string
	// ending is the same at any detail.
	ending string
}

// detail says how many of each kind of block are shown in full. The others are named or counted on one line.
type detail struct{ defects, gaps, remedies, inconclusive, notes int }

func (r *Report) screen(findings ranked) screen {
	// A gap that fails the gate has been shown already, as a difference from the baseline.
	gaps := where(r.Gaps, func(g Gap) bool {
		return !slices.ContainsFunc(r.Drift, func(d baseline.Drift) bool { return d.Tool == g.Tool && d.Kind != baseline.Stale })
	})
	return screen{Report: r, ranked: findings, gaps: r.gapGroups(gaps), notes: r.notes()}
}

// fit shows as much as there is room for, in the order in which a maintainer needs it.
func (s screen) fit(terminal Terminal) string {
	s.ending = s.renderEnding(terminal)
	if terminal.Verbose {
		return s.render(terminal, detail{gaps: math.MaxInt, remedies: math.MaxInt, notes: math.MaxInt})
	}
	// Whoever has a baseline has seen the rest, and wants to know what changed.
	if s.gate.Baseline != nil && len(s.Errors) == 0 && len(s.defects)+len(s.advice)+len(s.inconclusive)+len(s.gaps) > 0 {
		s.ranked, s.gaps = ranked{}, nil
		s.notes = append([]string{"With a baseline, only what fails the gate is shown. --verbose shows the rest."}, s.notes...)
	}
	var shown detail
	if len(s.Errors) > 0 && !s.Run.Partial { // the remedy for an error is shown, however long it is
		shown = detail{gaps: 2, remedies: 2, notes: 2}
	}
	defects := len(s.defects) - s.repeats // a repeat has the same fix as the failure above it
	for _, next := range []struct {
		count *int
		upTo  int
	}{
		{&shown.defects, min(1, defects)}, {&shown.notes, 1}, {&shown.gaps, 1}, {&shown.remedies, 1}, {&shown.defects, defects},
		{&shown.notes, len(s.notes)}, {&shown.gaps, len(s.gaps)}, {&shown.inconclusive, len(s.inconclusive)}, {&shown.remedies, len(s.gaps)},
	} {
		for *next.count < next.upTo {
			if *next.count++; strings.Count(s.render(terminal, shown), "\n") > screenLines {
				*next.count--
				break
			}
		}
	}
	return s.render(terminal, shown)
}

func (s screen) render(terminal Terminal, shown detail) string {
	p := &page{Terminal: terminal}
	s.printWarnings(p, shown.defects)
	s.printGaps(p, shown.gaps, shown.remedies)
	s.printInconclusive(p, shown.inconclusive)
	notes, moreNotes := splitAt(s.notes, shown.notes)
	for _, note := range notes {
		p.paragraph(p.paint(faint, "NOTE")+"  ", len(indent), note)
	}
	if hint := s.hint(shown, len(moreNotes)); hint != "" {
		p.paragraph("", 0, hint)
	}
	p.space()
	return p.String() + s.ending
}

func (s screen) renderEnding(terminal Terminal) string {
	p := &page{Terminal: terminal}
	for _, problem := range s.Errors {
		p.paragraph(p.paint(red, "ERROR")+" ", len(indent), problem)
	}
	p.space()

	for _, line := range p.Footer {
		p.line(Printable(line))
	}
	p.line(p.paint(faint, s.subject()+", "+span(s.Run.Duration)))
	if explored := s.Run.Exploration; explored != nil {
		p.line(oneLine(explored.Coverage))
	}
	p.line(s.checkCounts().String())
	p.line(s.coverage().String())
	p.line(p.paint([...]style{green, red, red}[s.ExitCode()], s.Headline()))
	return p.String()
}

func splitAt[T any](all []T, n int) (first, rest []T) {
	n = min(n, len(all))
	return all[:n], all[n:]
}

func (s screen) printWarnings(p *page, n int) {
	defects, more := splitAt(s.defects, n)
	for _, results := range defects {
		first := results[0]
		p.heading(yellow, "WARN", first.Check, list(toolsOf(results), 2), name(first.Scenario), first.Where())
		p.body(clip(oneLine(first.Message), maxMessage))
		p.field("Fix", s.fixFor(first))
	}
	if len(more) > 0 {
		p.paragraph(p.paint(yellow, "WARN")+"  ", len(indent), "Not shown: "+strings.Join(checksOf(slices.Concat(more...)), ", "))
	}
	if len(s.advice) > 0 {
		p.paragraph(p.paint(yellow, "ADVICE")+"  ", len("ADVICE  "), s.adviceChecks())
	}
}

// printGaps leaves the tools that it has no room for to the verdict line, which names them.
func (s screen) printGaps(p *page, n, remedies int) {
	gaps, _ := splitAt(s.gaps, n)
	for i, g := range gaps {
		p.heading(cyan, strings.ToUpper(string(g.Cause)), list(g.Tools, p.limit(terminalNames)))
		p.body(clip(g.Reason, p.limit(maxMessage)))
		if i < remedies {
			p.field("Try", g.Remedy)
		}
	}
}

func (s screen) printInconclusive(p *page, n int) {
	causes, _ := splitAt(s.inconclusive, n)
	for _, c := range causes {
		p.heading(cyan, "INCONCLUSIVE", list(checksOf(c), 3), list(toolsOf(c), 3))
		p.body(clip(c[0].Message, maxMessage))
	}
}

// hint says what --verbose would add.
func (s screen) hint(shown detail, moreNotes int) string {
	var more []string
	add := func(hidden bool, what string) {
		if hidden {
			more = append(more, what)
		}
	}
	warns := len(s.defects)+len(s.advice) > 0
	_, bare := splitAt(s.gaps, min(shown.gaps, shown.remedies))
	add(warns, "every warning in full")
	add(shown.gaps < len(s.gaps) || slices.ContainsFunc(bare, func(g gapGroup) bool { return g.Remedy != "" }), "how to close each gap")
	add(shown.inconclusive < len(s.inconclusive), "what was inconclusive")
	add(moreNotes > 0, plural(moreNotes, "more note"))
	switch {
	case warns:
		return "--verbose shows " + strings.Join(more, ", ") + "; `conform checks ID` explains a check and its fix."
	case len(more) > 0:
		return "--verbose shows " + strings.Join(more, ", ") + "."
	}
	return ""
}
