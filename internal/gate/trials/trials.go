// Package trials finds the record behind a check's result.
package trials

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
)

// Index holds the tools and the Histories of one run.
type Index struct {
	tools   map[string]history.Tool
	byTool  map[string][]*history.History
	byTrial map[trial][]*history.History
}

type trial struct{ tool, scenario, route string }

// NewIndex indexes a run.
func NewIndex(run *history.Run) *Index {
	x := &Index{
		tools:   map[string]history.Tool{},
		byTool:  map[string][]*history.History{},
		byTrial: map[trial][]*history.History{},
	}
	for _, tool := range run.Tools {
		x.tools[tool.Name] = tool
		if tool.Healthy != nil {
			x.add(tool.Name, tool.Healthy)
		}
	}
	for i := range run.Histories {
		for _, tool := range run.Histories[i].Tools() {
			x.add(tool, &run.Histories[i])
		}
	}
	return x
}

func (x *Index) add(tool string, h *history.History) {
	at := trial{tool, h.Scenario, h.Route.String()}
	x.byTool[tool] = append(x.byTool[tool], h)
	x.byTrial[at] = append(x.byTrial[at], h)
}

// Tool returns a tool of the run, or the zero Tool.
func (x *Index) Tool(name string) history.Tool { return x.tools[name] }

// OfTool returns the Histories in which a tool was called, its healthy run first.
func (x *Index) OfTool(name string) []*history.History { return x.byTool[name] }

// Attempts returns every attempt of the trial behind a result.
func (x *Index) Attempts(result check.Result) []*history.History {
	return x.byTrial[trial{result.Tool, result.Scenario, result.Route}]
}

// Behind returns the attempt that a result rests on, or nil.
func (x *Index) Behind(result check.Result) *history.History {
	for _, h := range x.Attempts(result) {
		if result.Attempt == 0 || result.Attempt == h.Attempt {
			return h
		}
	}
	return nil
}

// OnlyAfterOtherCalls reports whether a result rests on a used instance, though its trial also ran on a fresh one.
// Which trial meets what earlier calls have left behind is a matter of chance.
func (x *Index) OnlyAfterOtherCalls(result check.Result) bool {
	h := x.Behind(result)
	if h == nil || h.Fresh {
		return false
	}
	isFresh := func(other *history.History) bool { return other.Fresh && other.Trial == h.Trial && other.Fired }
	return h.Reason == history.ToRecheck || slices.ContainsFunc(x.Attempts(result), isFresh)
}

// Routes returns the route that a result's fault was aimed at, or else those that it met.
func (x *Index) Routes(result check.Result) []string {
	if result.Route != "" {
		return []string{result.Route}
	}
	h := x.Behind(result)
	if h == nil {
		return nil
	}
	// A refused connection carries no request, so the healthy run says which one it was for.
	refused := h.Steps.Refuses() || len(h.Refusals) > 0
	if usual := x.tools[result.Tool].Routes; refused && len(h.Exchanges) == 0 && len(usual) > 0 {
		return []string{usual[0].ID.String()}
	}
	var routes []string
	for _, e := range h.Faulted() {
		if route := e.Route.String(); route != "" && !slices.Contains(routes, route) {
			routes = append(routes, route)
		}
	}
	return routes
}
