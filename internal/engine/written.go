package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// written is a user's scenario with its tools named exactly. byPattern says that a glob chose its first tool.
type written struct {
	id        string
	steps     history.Steps
	byPattern bool
}

func (w written) tool() string { return w.steps.Calls()[0].Call }

// selectWritten checks all of the user's scenarios against the server's tools, and keeps those that the filter selects.
func (r *runner) selectWritten() error {
	for _, s := range r.Config.Scenarios {
		expanded, err := scenario.Expand(s, r.run.Server.Listed, config.Nearest)
		if err != nil {
			return err
		}
		for _, steps := range expanded {
			w := written{id: s.ID, steps: steps}
			w.byPattern = w.tool() != s.Steps.Calls()[0].Call
			callsSelected := steps.Any(func(step history.Step) bool { return step.Call != "" && r.Filter.Tool(step.Call) })
			if r.Filter.Scenario(s.ID) && (r.Filter.Tool(w.tool()) || callsSelected && !w.byPattern) {
				r.written = append(r.written, w)
			}
		}
	}
	return nil
}

// calledByWritten reports whether a selected scenario of the user's calls the tool.
func (r *runner) calledByWritten(name string) bool {
	return slices.ContainsFunc(r.written, func(w written) bool {
		return w.steps.Any(func(step history.Step) bool { return step.Call == name })
	})
}

// planWritten returns the trials of the user's scenarios whose first tool is in this shard.
func (r *runner) planWritten(ctx context.Context) (trials []scenario.Trial) {
	for _, w := range r.written {
		first := slices.IndexFunc(r.run.Tools, func(tool history.Tool) bool { return tool.Name == w.tool() })
		calls := w.steps.Calls()
		uncalled := slices.IndexFunc(calls, func(step history.Step) bool { return r.found[step.Call].Tool.Healthy == nil })
		switch {
		case ctx.Err() != nil || first < 0 || uncalled == 0 && w.byPattern:
		case uncalled >= 0:
			tool := r.found[calls[uncalled].Call].Tool
			r.cannotTest("The scenario %q needs the tool %q, which was not called: %s", w.id, tool.Name, cmp.Or(tool.Reason, tool.Unrun))
		case r.target.Capture == history.Uncaptured:
			r.cannotTest("The scenario %q cannot run, since the server's upstream is not captured.", w.id)
		default:
			trials = append(trials, scenario.Written(w.id, &r.run.Tools[first], w.steps))
		}
	}
	return trials
}

// checkWrittenFired refuses a scenario of the user's that tested less than it says. One with a pattern need only fit one tool.
func (r *runner) checkWrittenFired() {
	fired, unfired := map[string]bool{}, map[string]*history.History{}
	for _, h := range r.run.Standing() {
		if h.Fired || h.EndedBy != history.EndedByResult { // otherwise it ended before it got that far
			fired[h.Scenario] = true
		} else {
			unfired[h.Scenario] = h
		}
	}
	for _, s := range r.Config.Scenarios {
		byPattern := slices.ContainsFunc(r.written, func(w written) bool { return w.id == s.ID && w.byPattern })
		h := unfired[s.ID]
		if h == nil || fired[s.ID] || byPattern && (r.Shard.Count > 1 || len(r.Filter.Tools) > 0) {
			continue
		}
		var used []history.Route
		for _, route := range r.found[h.Tool].Tool.Routes {
			used = append(used, route.ID)
		}
		r.cannotTest("In the scenario %q, an inject or network step met no request. The tool %q uses these routes: %s.", s.ID, h.Tool, listOf(used))
	}
}
