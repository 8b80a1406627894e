package report

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// untried finds the scenarios of a check that a tool went without, although they apply to it.
type untried struct {
	scenarios map[string]scenario.Scenario
}

func newUntried() untried {
	u := untried{scenarios: map[string]scenario.Scenario{}}
	for _, s := range scenario.All() {
		u.scenarios[s.ID] = s
	}
	return u
}

// leftOut reports whether a pass of a check on a tool is only of some of its scenarios. One about the whole server
// that went to another tool counts as left out.
func (u untried) leftOut(tool history.Tool, checkID string) bool {
	if tool.StandIn != "" { // a run from before omissions were recorded does not say which scenarios it gave to another
		return true
	}
	declared, _ := check.ByID(checkID)
	for _, omission := range tool.Omitted {
		needed := func(id string) bool {
			s := u.scenarios[id]
			elsewhere := s.OfServer && tool.ServerStandIn != ""
			return (omission.Kind == history.NotTried || elsewhere) && len(s.Steps) > 0 && declared.Needs(s.Steps)
		}
		if slices.ContainsFunc(omission.Scenarios, needed) {
			return true
		}
	}
	return false
}
