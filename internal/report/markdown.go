package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// markdownGroups bounds each list, since GitHub drops a step summary of more than 1 MiB.
const markdownGroups = 30

// markdown builds a summary. Text from the server goes only into code spans and fenced blocks,
// where no renderer finds links, mentions or HTML.
type markdown struct{ strings.Builder }

func (m *markdown) block(format string, args ...any) { fmt.Fprintf(&m.Builder, format+"\n\n", args...) }

var backticks = regexp.MustCompile("`+")

// ticks returns at least n backticks, and more than any run of them in the text.
func ticks(text string, n int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		n = max(n, len(run)+1)
	}
	return strings.Repeat("`", n)
}

func code(text string) string {
	text = clip(oneLine(text), maxMessage)
	fence := ticks(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func fenced(text string) string {
	text = clip(strings.Join(lines(text), "\n"), 10*maxMessage)
	return ticks(text, 3) + "text\n" + text + "\n" + ticks(text, 3)
}

// section adds a heading and an item for each of the first few, or nothing if there are none.
func section[T any](m *markdown, title string, all []T, item func(T) string) {
	if len(all) == 0 {
		return
	}
	m.block("### %s", title)
	for _, one := range all[:min(len(all), markdownGroups)] {
		m.block("%s", item(one))
	}
	if len(all) > markdownGroups {
		m.block("%d more are in %s.", len(all)-markdownGroups, HTMLFile)
	}
}

func (r *Report) writeMarkdown(w io.Writer) error {
	m := &markdown{}
	m.block("## conform: %s", r.headline(code))
	m.changes("Changes since the baseline", r.Changes)
	if len(r.Changes) > 0 {
		m.block("%s\n\n### This run", howToUpdate)
	}
	m.block("%s", code(r.subject()))
	m.block("%s. %s.", r.coverage(), r.checkCounts())
	if explored := r.Run.Exploration; explored != nil {
		m.block("%s", code(explored.Coverage))
	}

	findings := r.rank()
	brief := func(results cause) string {
		place := code(list(toolsOf(results), 3))
		if route := routeOf(results[0]); route != "" {
			place += " at " + code(route)
		}
		return fmt.Sprintf("- **%s** on %s: %s", list(checksOf(results), 3), place, code(results[0].Message))
	}
	section(m, "Errors", r.Errors, fenced)
	section(m, "What fails the gate", findings.blocking, func(c cause) string {
		return fmt.Sprintf("**%s** on %s\n\n%s", c[0].Check, code(list(toolsOf(c), 3)), fenced(r.explain(c)))
	})
	if scenarios := r.scenarios(); scenarios != "" {
		m.block("### Scenarios that replay the failures\n\n%s\n\n%s", fenced(scenarios), fenced(r.replay("")))
	}
	section(m, "Warnings", findings.defects, brief)
	section(m, "Requests that are named like telemetry", findings.telemetryLines(), code)
	if len(findings.advice) > 0 {
		m.block("General advice: %s.", findings.adviceChecks())
	}
	section(m, "Inconclusive", findings.inconclusive, brief)
	section(m, "Tools that were not fully tested", r.gapGroups(r.Gaps), func(g gapGroup) string {
		return fmt.Sprintf("%s: %s\n\n%s", code(list(g.Tools, terminalNames)), g.Cause, fenced(g.Reason+"\n"+g.Remedy))
	})
	known := where(r.Results, func(result gate.Result) bool { return result.Known })
	checkAndReason := func(result gate.Result) [2]string { return [2]string{result.Check, result.Reason} }
	section(m, "In the baseline", group(known, checkAndReason),
		func(results []gate.Result) string {
			item := fmt.Sprintf("- **%s** on %s", results[0].Check, code(list(toolsOf(results), terminalNames)))
			if results[0].Reason != "" {
				item += ": " + code(results[0].Reason)
			}
			return item
		})
	section(m, "Hosts", r.Hosts, func(c hosts.Contact) string { return "- " + code(c.Host) + " " + c.Describe() })
	section(m, "Notes", r.notes(), fenced)
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}
