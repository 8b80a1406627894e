package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/compare"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// tableRow has a cell for each server. The rows of hosts have no title, since each column lists its own.
type tableRow struct {
	Title           string
	Section, IsHost bool
	Cells           []tableCell
}

// tableCell holds printable text. Only a host's Text, the Tools and the Example come from a server.
type tableCell struct {
	Text, Detail, Tools, Example string
	Verdict                      check.Verdict
}

var notKnown = tableCell{Text: "not known", Verdict: check.Skip}

func (c Comparison) row(title string, cellOf func(compare.Server) tableCell) tableRow {
	row := tableRow{Title: title}
	for _, server := range c.Servers {
		if server.Source == compare.FromNothing {
			row.Cells = append(row.Cells, tableCell{Text: "not run", Verdict: check.Skip})
		} else {
			row.Cells = append(row.Cells, cellOf(server))
		}
	}
	return row
}

// total is a row of numbers. One that an old baseline does not record is left unknown.
func (c Comparison) total(title string, inOldBaselines bool, number func(compare.Server) int) tableRow {
	return c.row(title, func(s compare.Server) tableCell {
		if s.Source == compare.FromOldBaseline && !inOldBaselines {
			return notKnown
		}
		return tableCell{Text: fmt.Sprint(number(s))}
	})
}

func heading(row tableRow) []tableRow {
	row.Section = true
	return []tableRow{row}
}

func (c Comparison) rows() []tableRow {
	failures := c.checks(func(s compare.Server) map[string][]string { return s.Failures })
	defects := c.checks(func(s compare.Server) map[string][]string { return s.Defects })
	return slices.Concat(
		heading(c.total("Tools", true, func(s compare.Server) int { return s.Tools })),
		[]tableRow{
			c.total("tested with faults", true, func(s compare.Server) int { return s.Tested }),
			c.total("of those, succeeding", true, func(s compare.Server) int { return s.Succeeded }),
			c.total("needing no upstream", true, func(s compare.Server) int { return s.Local }),
			c.total("not tested", true, func(s compare.Server) int { return s.Tools - s.Tested - s.Local }),
		},
		heading(c.total("Checks that fail", true, func(s compare.Server) int { return len(s.Failures) })),
		c.checkRows(failures, check.Fail),
		heading(c.total("Checks that warn of a defect", false, func(s compare.Server) int { return len(s.Defects) })),
		c.checkRows(defects, check.Warn),
		heading(c.total("Hosts contacted", false, func(s compare.Server) int { return len(s.Hosts) })),
		c.hostRows(),
	)
}

// checks names those that any server breaks, in the order of the catalogue.
func (c Comparison) checks(of func(compare.Server) map[string][]string) []string {
	all := map[string][]string{}
	for _, server := range c.Servers {
		maps.Copy(all, of(server))
	}
	order := check.IDs()
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int {
		return cmp.Or(slices.Index(order, a)-slices.Index(order, b), cmp.Compare(a, b))
	})
}

func (c Comparison) checkRows(ids []string, verdict check.Verdict) (rows []tableRow) {
	for _, id := range ids {
		rows = append(rows, c.row(name(id), func(s compare.Server) tableCell { return checkCell(s, id, verdict) }))
	}
	return rows
}

// checkCell says "passes" only of a check that was seen to pass.
func checkCell(s compare.Server, id string, section check.Verdict) tableCell {
	on := func(verb string, tools []string, verdict check.Verdict) tableCell {
		if slices.Equal(tools, []string{""}) { // a baseline names no tool for a finding about the whole server
			return tableCell{Text: verb, Example: excerpt(s.Examples[id]), Verdict: verdict}
		}
		text := verb + " on " + plural(len(tools), "tool")
		return tableCell{Text: text, Example: excerpt(s.Examples[id]), Tools: list(tools, 3*terminalNames), Verdict: verdict}
	}
	switch {
	case len(s.Failures[id]) > 0 && (section == check.Fail || len(s.Defects[id]) == 0):
		return on("fails", s.Failures[id], check.Fail)
	case len(s.Defects[id]) > 0:
		return on("warns", s.Defects[id], check.Warn)
	case len(s.Advice[id]) > 0:
		return tableCell{Text: "lesser warning", Tools: list(s.Advice[id], 3*terminalNames), Verdict: check.Skip}
	case slices.Contains(s.Passed, id):
		return tableCell{Text: "passes", Verdict: check.Pass}
	case s.Source == compare.FromRun:
		return tableCell{Text: "not judged", Verdict: check.Skip}
	case s.Source == compare.FromOldBaseline && section == check.Warn:
		return notKnown
	}
	return tableCell{Text: "no finding", Verdict: check.Skip}
}

func (c Comparison) hostRows() (rows []tableRow) {
	for column, server := range c.Servers {
		for i, contact := range server.Hosts {
			if i == len(rows) {
				rows = append(rows, tableRow{IsHost: true, Cells: make([]tableCell, len(c.Servers))})
			}
			rows[i].Cells[column] = tableCell{Text: name(contact.Host), Detail: briefly(contact)}
		}
	}
	return rows
}

// briefly is a short form of Contact.Describe, as in "call; credential, arguments".
func briefly(contact hosts.Contact) string {
	var when, sent []string
	for _, occasion := range contact.When {
		when = append(when, string(occasion))
	}
	if contact.Credential {
		sent = append(sent, "credential")
	}
	if contact.Arguments {
		sent = append(sent, "arguments")
	}
	return strings.TrimSuffix(strings.Join(when, ", ")+"; "+strings.Join(sent, ", "), "; ")
}
