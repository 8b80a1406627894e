package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// CheckIDs refuses a user's scenario whose id is already in use.
func CheckIDs(written []history.Scenario) error {
	taken := []string{history.ProbeID}
	for _, s := range All() {
		taken = append(taken, s.ID)
	}
	for _, s := range written {
		if slices.Contains(taken, s.ID) {
			return fmt.Errorf("%sanother scenario already has the id %q; choose a new one", at(s.Source), s.ID)
		}
		taken = append(taken, s.ID)
	}
	return nil
}

func at(source string) string {
	if source == "" {
		return ""
	}
	return source + ": "
}

// Expand turns a user's scenario into lists of steps that name tools exactly: one for each tool that its glob
// matches, or one if it has no glob. nearest suggests a spelling for a name that is not listed.
func Expand(s history.Scenario, listed []string, nearest func(string, []string) string) ([]history.Steps, error) {
	var glob string
	for _, step := range s.Steps.Calls() {
		where := fmt.Sprintf("%sscenario %q", at(cmp.Or(step.Source, s.Source)), s.ID)
		switch {
		case slices.Contains(listed, step.Call):
		case !slices.ContainsFunc(listed, func(name string) bool { return history.Match(step.Call, name) }):
			err := fmt.Errorf("%s calls %q, but the server has no such tool", where, step.Call)
			if near := nearest(step.Call, listed); near != "" {
				err = fmt.Errorf("%w; the nearest is %q", err, near)
			}
			return nil, err
		case glob != "" && glob != step.Call:
			return nil, fmt.Errorf("%s calls both %q and %q, but a scenario can have only one pattern", where, glob, step.Call)
		default:
			glob = step.Call
		}
	}
	if glob == "" {
		return []history.Steps{s.Steps}, nil
	}
	if first := s.Steps.Calls()[0]; first.Call != glob {
		return nil, fmt.Errorf("%sscenario %q: the pattern %q must be in its first call too", at(cmp.Or(first.Source, s.Source)), s.ID, glob)
	}
	var expanded []history.Steps
	for _, name := range listed {
		if !history.Match(glob, name) {
			continue
		}
		named := slices.Clone(s.Steps)
		for i := range named {
			if named[i].Call == glob {
				named[i].Call = name
			}
		}
		expanded = append(expanded, named)
	}
	return expanded, nil
}

// Written returns the trial of steps that are not from the catalogue. It runs on a fresh instance, so that it can be
// replayed. It is about one route if its injections cover only that one of the tool's routes.
func Written(id string, tool *history.Tool, all history.Steps) Trial {
	trial := Trial{ID: id, Tool: tool, Steps: all, Stateful: true}
	covered := slices.DeleteFunc(slices.Clone(tool.Routes), func(r history.RouteUse) bool {
		return !slices.ContainsFunc(all.Injections(), func(i history.Injection) bool { return Covers(i.Route, r.ID, tool) })
	})
	if len(covered) == 1 && !slices.ContainsFunc(all.Injections(), func(i history.Injection) bool { return i.Route == "" }) {
		trial.Route = covered[0].ID
	}
	return trial
}

// Covers reports whether an injection's route pattern covers a route of a trial that calls these tools.
// The id of one of their routes covers that route alone, although as a pattern its {id} would match any segment.
func Covers(pattern string, route history.Route, tools ...*history.Tool) bool {
	if strings.TrimSpace(pattern) == "" {
		isSide := func(tool *history.Tool) bool {
			use, _ := tool.Route(route)
			return use.Auxiliary && tool.Awaits() || slices.Contains(tool.Background, route)
		}
		isStep := func(tool *history.Tool) bool { _, uses := tool.Route(route); return uses && !isSide(tool) }
		return !slices.ContainsFunc(tools, isSide) || slices.ContainsFunc(tools, isStep)
	}
	named := history.ParseRoute(pattern)
	known := slices.ContainsFunc(tools, func(tool *history.Tool) bool {
		_, uses := tool.Route(named)
		return uses || slices.Contains(tool.Background, named)
	})
	return named == route || !known && reply.MatchRoute(pattern, route)
}
