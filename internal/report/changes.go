package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

// changeGroup holds the changes that differ only in their tools and routes, and are listed as one.
type changeGroup []baseline.Change

func groupChanges(changes []baseline.Change) (groups []changeGroup) {
	for _, alike := range group(changes, func(c baseline.Change) baseline.Change {
		if c.Tool != "" && (c.Was == "" || c.Route != "") {
			c.Tool = "some tool"
		}
		if c.Was == "" {
			c.Route = ""
		}
		return c
	}) {
		groups = append(groups, alike)
	}
	return groups
}

// Kind is the heading of the group.
func (g changeGroup) Kind() baseline.Kind { return g[0].Kind }

// Message is the sentence that all its changes share.
func (g changeGroup) Message() string { return clip(oneLine(g[0].Message), maxMessage) }

// Subject says what changed, as in "mutation.once on create_job at POST api.example.com/jobs".
func (g changeGroup) Subject(limit int) string {
	first := g[0]
	tools := toolList(distinct(g, func(c baseline.Change) string { return c.Tool }), limit)
	switch {
	case first.Host != "":
		return name(first.Host)
	case first.Was != "" && first.Route != "":
		return fmt.Sprintf("%s to %s in %s", name(first.Was), name(first.Route), tools)
	case first.Was != "":
		return name(first.Was) + " to " + tools
	case first.Check == "":
		return tools
	}
	text := name(first.Check) + " on " + tools
	if first.Scenario != "" {
		text += " under " + name(first.Scenario)
	}
	if routes := distinct(g, func(c baseline.Change) string { return c.Route }); len(routes) > 0 {
		text += " at " + list(routes, max(limit/3, 1))
	}
	return text
}

// toolList names the tools of some findings. One about the server as a whole has none.
func toolList(tools []string, limit int) string { return cmp.Or(list(tools, limit), "the server") }

func subjectOf(change baseline.Change) string { return changeGroup{change}.Subject(1) }

var changeStyles = map[baseline.Kind]style{baseline.Worse: red, baseline.Better: green, baseline.NewHost: red}

// printChanges gives each group one line, so that the first screen holds them all.
func printChanges(p *page, changes []baseline.Change) {
	const width = len(baseline.NewHost) + 2
	for _, g := range groupChanges(changes) {
		label := strings.ToUpper(string(g.Kind()))
		lead := p.paint(cmp.Or(changeStyles[g.Kind()], cyan), label) + strings.Repeat(" ", width-len(label))
		p.paragraph(lead, width, g.Subject(p.limit(terminalNames))+": "+g.Message())
	}
}

func (m *markdown) changes(title string, changes []baseline.Change) {
	section(m, title, groupChanges(changes), func(g changeGroup) string {
		return fmt.Sprintf("- **%s** %s: %s", g.Kind(), code(g.Subject(terminalNames)), code(g.Message()))
	})
}

const howToUpdate = "If that is as it should be, run again with --update-baseline and commit the file."

// printBaseline begins the report of a run that has a baseline.
func (r *Report) printBaseline(p *page) {
	if len(r.Changes) == 0 {
		return
	}
	p.line(p.paint(bold, "Changes since the baseline"))
	printChanges(p, r.Changes)
	p.paragraph("", 0, howToUpdate)
	p.space()
}

// BaselineChanges gives a line for each check, kind of gap and host whose entries an update added or removed.
func BaselineChanges(before, after *baseline.File) []string {
	var changes []string
	describe := func(change string, beyond *baseline.File) {
		add := func(what string) { changes = append(changes, "  "+change+" "+what) }
		for _, alike := range group(beyond.Findings, func(entry baseline.Entry) string { return entry.Check }) {
			tools := distinct(alike, func(entry baseline.Entry) string { return entry.Tool })
			add(name(alike[0].Check) + " on " + toolList(tools, terminalNames))
		}
		for _, alike := range group(beyond.Gaps, func(g baseline.Gap) string { return string(g.Cause) }) {
			tools := distinct(alike, func(g baseline.Gap) string { return g.Tool })
			add(fmt.Sprintf("the gap %q on %s", alike[0].Cause, list(tools, terminalNames)))
		}
		for _, contact := range beyond.Hosts {
			add("the host " + name(contact.Host))
		}
	}
	before = before.Following(after.Observed())
	describe("removed", before.Beyond(after))
	describe("added", after.Beyond(before))
	return changes
}

// describeHost gives a host on one line, as in "api.example.com in calls, with a credential".
func describeHost(contact hosts.Contact) string { return name(contact.Host) + " " + contact.Describe() }
