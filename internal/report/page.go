package report

import (
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// style is an SGR parameter.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "1;36"
)

// indent lines up the body of a block with the text after its label.
const indent = "      "

// legacyCommand starts a workflow command anywhere in a line of a GitHub Actions log, as "::" does at its start.
const legacyCommand = "##["

func defuse(text string) string { return strings.ReplaceAll(text, legacyCommand, `##\[`) }

// Inert returns lines of text that can steer neither a terminal nor a GitHub Actions runner.
func Inert(text string) string {
	var p page
	p.paragraph("", 0, text)
	return p.String()
}

// page builds text for a terminal or a log.
type page struct {
	Terminal
	strings.Builder
}

func (p *page) paint(s style, text string) string {
	if !p.Color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// line adds printable text, and keeps a CI runner from taking it for a command.
func (p *page) line(text string) {
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	p.WriteString(strings.TrimRight(defuse(text), " ") + "\n")
}

// paragraph adds any text after a lead of the given width, with its further lines aligned beneath.
func (p *page) paragraph(lead string, width int, text string) {
	all := lines(text)
	// Several lines are a listing, such as a piece of YAML, which wrapping would break.
	if len(all) == 1 && p.Width >= width+20 {
		all = strings.Split(wordwrap.WrapString(all[0], uint(p.Width-width-1)), "\n")
	}
	for _, line := range all {
		p.line(lead + line)
		lead = strings.Repeat(" ", width)
	}
}

func (p *page) body(text string) { p.paragraph(indent, len(indent), text) }

const (
	fieldWidth  = 8
	fieldIndent = len(indent) + fieldWidth
)

func (p *page) fieldLead(label string) string {
	return indent + p.paint(bold, label+":") + strings.Repeat(" ", fieldWidth-1-len(label))
}

// field adds labelled text, or nothing if there is no text.
func (p *page) field(label, text string) {
	p.paragraph(p.fieldLead(label), fieldIndent, text)
}

// heading starts a block.
func (p *page) heading(s style, label string, parts ...string) {
	text := p.paint(s, label)
	for i, part := range parts {
		if i == 0 {
			text += "  " + p.paint(bold, part)
		} else if part != "" {
			text += "  " + part
		}
	}
	p.line(text)
}

// space ends a block with one empty line.
func (p *page) space() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.line("")
	}
}
