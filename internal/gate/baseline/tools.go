package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/gate/gap"
)

// AcceptsGap reports whether the baseline covers a gap. Accepting that a tool never succeeded does not accept that it
// was not tested at all.
func (c *Comparison) AcceptsGap(found gap.Gap) bool {
	return slices.Contains(gap.Lasting, found.Cause) && slices.ContainsFunc(c.before.Gaps, func(accepted Gap) bool {
		return accepted.Tool == found.Tool && (accepted.Cause.Untested() || !found.Cause.Untested())
	})
}

// toolChanges lists the tools that are gone, do less than they did or are new, and the gaps that closed or opened.
func (c *Comparison) toolChanges() (changes []Change) {
	lost := map[string]bool{}
	for _, name := range c.before.names() {
		before, worked := c.tools[name]
		gone := Change{Kind: Gone, Tool: name, Message: "The server no longer lists this tool."}
		switch why := c.now.lost(before); {
		case c.now.gone(name) && worked:
			changes = append(changes, gone.blocking(Lost))
		case c.now.gone(name):
			changes = append(changes, gone.blocking(Stale))
		case why != "":
			changes, lost[name] = append(changes, Change{Kind: Worse, Tool: name, Message: why}.blocking(Lost)), true
		}
	}
	for _, accepted := range c.before.Gaps {
		if c.now.closed(accepted) && !lost[accepted.Tool] {
			closed := Change{Kind: Better, Tool: accepted.Tool, Message: "It is tested in full now."}
			changes = append(changes, closed.blocking(Stale))
		}
	}
	if c.before.Format < 2 { // it names neither gaps nor all tools
		return changes
	}
	for _, found := range c.now.gaps {
		if !c.AcceptsGap(found) && !lost[found.Tool] && slices.Contains(gap.Lasting, found.Cause) {
			why := fmt.Sprintf("It was not tested in full (%s).", found.Cause)
			changes = append(changes, Change{Kind: Worse, Tool: found.Tool, Message: why}.blocking(Untested))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.now.tools)) {
		if !c.known[name] {
			changes = append(changes, Change{Kind: New, Tool: name, Message: "This tool is new."})
		}
	}
	return changes
}

// lost says what a tool no longer does, or that it no longer only reads. It is empty if the tool works as before, or was not tried.
func (o *Observed) lost(before Tool) string {
	switch now, tried := o.tools[before.Name]; {
	case !tried:
		return ""
	case before.Reached && !now.Reached:
		return "It used to reach the upstream and no longer does, so its faults go untested."
	case o.file != nil && o.file.Format < 2: // it records no more
		return ""
	case before.Succeeded && !now.Succeeded:
		return "It used to succeed with no fault injected, and no longer does."
	// Writes are counted, because a route's name changes with the API's version and with the seed of the arguments.
	case len(now.Writes) < len(before.Writes):
		dropped := strings.Join(without(before.Writes, now.Writes), " or ")
		return "It no longer writes to " + dropped + ", so that write goes untested."
	case before.Succeeded && len(before.Reads) > 0 && len(before.Writes) == 0 && len(now.Reads) >= len(before.Reads) && len(now.Writes) > 0:
		return "It used to only read, and now writes to " + strings.Join(now.Writes, " and ") + "."
	}
	return ""
}

// closed reports whether the run proves that a tool no longer has its gap.
func (o *Observed) closed(accepted Gap) bool {
	tool, tried := o.tools[accepted.Tool]
	// A limit may be met in a trial that this run left out.
	return tried && tool.gap == "" && (accepted.Cause != gap.Limited || o.whole())
}
