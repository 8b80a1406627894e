package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/compare"
)

// The files of a comparison.
const (
	compareJSONFile     = "compare.json"
	compareMarkdownFile = "compare.md"
	// CompareHTMLFile is the one for a person to open.
	CompareHTMLFile = "compare.html"
)

// compareFormat is the version of compare.json.
const compareFormat = 1

// Comparison renders the outcome of `conform compare`.
type Comparison struct{ *compare.Comparison }

// Headline is the outcome in one sentence.
func (c Comparison) Headline() string {
	worse := groupChanges(where(c.Changes, baseline.Change.IsWorse))
	switch code := c.ExitCode(); {
	case code == 1:
		return "The second is worse than the first in " + plural(len(worse), "way") + "."
	case code == 2:
		untested := where(c.Servers, func(s compare.Server) bool { return len(s.Errors) > 0 })
		return fmt.Sprintf("The comparison is not complete: %d of %d could not be tested in full.",
			len(untested), len(c.Servers))
	case c.View == compare.Table:
		return "Compared " + plural(len(c.Servers), "server") + "."
	case len(c.Changes) == 0:
		return "Nothing changed."
	}
	return "The second is no worse than the first."
}

// remarks are the notes, and what each server's column does not show.
func (c Comparison) remarks() []string {
	remarks := append([]string{}, c.Notes...)
	for _, server := range c.Servers {
		for _, problem := range server.Errors {
			remarks = append(remarks, name(server.Label)+": "+clip(problem, maxMessage))
		}
		if server.Narrowed {
			remarks = append(remarks, name(server.Label)+": This run left out some tools, checks or scenarios.")
		}
	}
	return remarks
}

func titleOf(server compare.Server) string {
	return cmp.Or(name(server.Package), title(server.Name, server.Version, ""))
}

func (c Comparison) subject() string {
	describe := func(server compare.Server) string {
		if known := titleOf(server); known != "" {
			return name(server.Label) + " (" + known + ")"
		}
		return name(server.Label)
	}
	return "Changes from " + describe(c.Servers[0]) + " to " + describe(c.Servers[1])
}

// Print writes the changes or the table, and last the headline.
func (c Comparison) Print(w io.Writer, terminal Terminal) error {
	p := &page{Terminal: terminal}
	if c.View == compare.Changes {
		p.line(p.paint(bold, c.subject()))
		printChanges(p, c.Changes)
	} else {
		c.printTable(p)
	}
	p.space()
	for _, remark := range c.remarks() {
		p.paragraph(p.paint(faint, "NOTE")+"  ", len(indent), remark)
	}
	for _, line := range p.Footer {
		p.line(Printable(line))
	}
	p.line(p.paint(exitStyles[c.ExitCode()], c.Headline()))
	_, err := io.WriteString(w, p.String())
	return err
}

func (c Comparison) printTable(p *page) {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	labels, titles := []string{""}, []string{""}
	for _, server := range c.Servers {
		labels, titles = append(labels, name(server.Label)), append(titles, titleOf(server))
	}
	rows := [][]string{labels, titles}
	for _, row := range c.rows() {
		texts, details := []string{row.Title}, []string{""}
		if !row.Section {
			texts[0] = "  " + row.Title
		}
		for _, one := range row.Cells {
			texts, details = append(texts, one.Text), append(details, "  "+one.Detail)
		}
		rows = append(rows, texts)
		if row.IsHost {
			rows = append(rows, details)
		}
	}
	for _, row := range rows {
		_, _ = fmt.Fprintln(aligned, strings.Join(row, "\t")) // a strings.Builder takes everything
	}
	_ = aligned.Flush()
	for line := range strings.Lines(text.String()) {
		p.line(strings.TrimSuffix(line, "\n"))
	}
}

func (c Comparison) writeMarkdown(w io.Writer) error {
	m := &markdown{}
	m.block("## conform: %s", c.Headline())
	if c.View == compare.Changes {
		m.block("%s", code(c.subject()))
		m.changes("Changes", c.Changes)
	}
	// In a table a bar ends the cell even inside a code span.
	inCell := func(text string) string {
		if text == "" {
			return ""
		}
		return code(strings.ReplaceAll(text, "|", "¦"))
	}
	header := "| |"
	for _, server := range c.Servers {
		header += " " + inCell(server.Label) + " " + inCell(titleOf(server)) + " |"
	}
	table := []string{header, "|---|" + strings.Repeat("---|", len(c.Servers))}
	for _, row := range c.rows() {
		line := "| " + inCell(row.Title) + " |"
		if row.Section {
			line = "| **" + row.Title + "** |"
		}
		for _, one := range row.Cells {
			if row.IsHost {
				one.Text = inCell(one.Text) + " " + one.Detail
			}
			line += " " + one.Text + " |"
		}
		table = append(table, line)
	}
	m.block("%s", strings.Join(table, "\n"))
	section(m, "Notes", c.remarks(), fenced)
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

func (c Comparison) writeHTML(w io.Writer) error {
	page := struct {
		Comparison
		Style            template.CSS
		Outcome, Subject string
		Titles, Remarks  []string
		Rows             []tableRow
	}{Comparison: c, Style: template.CSS(htmlStyle), Outcome: outcomes[c.ExitCode()]}
	page.Remarks, page.Rows = c.remarks(), c.rows()
	if c.View == compare.Changes {
		page.Subject = c.subject()
	}
	for _, server := range c.Servers {
		page.Titles = append(page.Titles, titleOf(server))
	}
	return htmlTemplate.ExecuteTemplate(w, "compare", page)
}

func (c Comparison) writeJSON(w io.Writer) error {
	return encodeJSON(w, struct {
		Format   int    `json:"format"`
		ExitCode int    `json:"exitCode"`
		Verdict  string `json:"verdict"`
		*compare.Comparison
	}{compareFormat, c.ExitCode(), c.Headline(), c.Comparison})
}

// Write puts the comparison in a directory, as HTML, Markdown and JSON.
func (c Comparison) Write(dir string) error {
	return writeAll(dir, []output{
		{CompareHTMLFile, c.writeHTML}, {compareMarkdownFile, c.writeMarkdown}, {compareJSONFile, c.writeJSON},
	})
}
