package baseline

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/gate/hosts"
	"github.com/mcpconform/conform/internal/gate/trials"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// perScenario is the check whose findings differ by scenario, since each is an expectation that a user wrote.
const perScenario = "scenario.expect"

// wholeServer is the Tool of an entry that is about no single tool.
const wholeServer = ""

// Observed is how a server behaves now, as a run or a later baseline shows it, and how much of that was looked at.
type Observed struct {
	// Hosts are those that the server contacts.
	Hosts []hosts.Contact

	server string
	listed map[string]bool
	// tools are those that were tried: selected, and neither skipped by the config nor kept from a call by the machine.
	tools map[string]triedTool
	// gaps are those that matter to the selected checks.
	gaps []gap.Gap
	// outcomes are in the order of the results, and bySubject indexes them.
	outcomes  []outcome
	bySubject map[subject][]outcome

	filter                           history.Filter
	sharded, someScenarios, explored bool
	// file is set if all this is from a baseline, which lists no passes.
	file *File
}

type triedTool struct {
	Tool
	gap gap.Cause
}

// outcome is a result with the routes that its fault met.
type outcome struct {
	*check.Result
	routes []string
	advice bool
	// ofServer says that it is about the whole server, so that any tool may come to show it.
	ofServer bool
	// intermittent says that a used instance showed it, and a fresh one did not.
	intermittent bool
}

func (o outcome) subject() subject { return subject{o.Check, o.Tool} }

// ownScenario is the scenario that an entry for the outcome names.
func (o outcome) ownScenario() string {
	if o.Check == perScenario {
		return o.Scenario
	}
	return ""
}

// Observe takes what a judged run shows.
func Observe(run *history.Run, results []check.Result) *Observed {
	settings := run.Settings
	o := &Observed{
		Hosts: hosts.Contacted(run), server: run.Server.Name, listed: setOf(run.Server.Listed), gaps: gap.Find(run),
		tools: map[string]triedTool{}, bySubject: map[subject][]outcome{},
		filter: settings.Filter, sharded: settings.Shard.Count > 1, explored: run.Exploration != nil,
		someScenarios: len(settings.Filter.Scenarios) > 0 || run.Exploration != nil || settings.Quick,
	}
	for _, tool := range run.Tools {
		o.listed[tool.Name] = true
		o.someScenarios = o.someScenarios || tool.StandIn != ""
		if cause := gap.Of(tool).Cause; cause != gap.Skipped && cause != gap.NotRun {
			o.tools[tool.Name] = triedTool{describe(tool), cause}
		}
	}
	for _, found := range o.gaps { // a trial may show a gap that the healthy call does not
		if tool, tried := o.tools[found.Tool]; tried && tool.gap == "" && found.Cause == gap.Limited {
			o.tools[found.Tool] = triedTool{tool.Tool, found.Cause}
		}
	}
	o.addResults(results, trials.NewIndex(run))
	return o
}

func (o *Observed) addResults(results []check.Result, index *trials.Index) {
	aboutServer, ofTool := map[string]bool{}, map[subject]bool{}
	for _, s := range scenario.All() {
		aboutServer[s.ID] = s.OfServer
	}
	found := make([]outcome, len(results))
	for i, result := range results {
		one := outcome{Result: &results[i], routes: index.Routes(result), advice: result.IsAdvice()}
		if result.Verdict.Severity() >= check.Warn.Severity() {
			one.intermittent = result.Resamples == 0 && index.OnlyAfterOtherCalls(result)
			one.ofServer = one.intermittent || result.Basis == check.OutsideCalls
			ofTool[one.subject()] = ofTool[one.subject()] || !one.ofServer && !aboutServer[result.Scenario]
		}
		found[i] = one
	}
	o.outcomes = make([]outcome, 0, len(found))
	for _, one := range found {
		one.ofServer = one.ofServer || aboutServer[one.Scenario] && !ofTool[one.subject()]
		o.add(one)
	}
}

// Observed takes what a baseline shows, to compare it with an earlier one.
func (f *File) Observed() *Observed {
	o := &Observed{
		Hosts: f.Hosts, server: f.Server, listed: setOf(f.names()), file: f,
		tools: map[string]triedTool{}, bySubject: map[subject][]outcome{},
	}
	for _, tool := range f.Working {
		o.tools[tool.Name] = triedTool{Tool: tool}
	}
	for _, g := range f.Gaps {
		tool := o.tools[g.Tool]
		tool.Name, tool.gap = g.Tool, g.Cause
		o.tools[g.Tool], o.gaps = tool, append(o.gaps, gap.Gap{Tool: g.Tool, Cause: g.Cause})
	}
	for _, entry := range f.Findings {
		routes := []string{entry.Route}
		if entry.Route == "" {
			routes = o.tools[entry.Tool].requests()
		}
		result := &check.Result{
			Check: entry.Check, Tool: entry.Tool, Scenario: entry.Scenario, Route: entry.Route, Verdict: entry.Verdict,
		}
		o.add(outcome{Result: result, routes: routes, advice: entry.Advice, ofServer: entry.Tool == wholeServer})
	}
	return o
}

func (o *Observed) add(one outcome) {
	o.outcomes = append(o.outcomes, one)
	o.bySubject[one.subject()] = append(o.bySubject[one.subject()], one)
	if server := (subject{one.Check, wholeServer}); one.ofServer && one.subject() != server {
		o.bySubject[server] = append(o.bySubject[server], one)
	}
}

func describe(tool history.Tool) Tool {
	described := Tool{
		Name: tool.Name, Reached: tool.Reached, Succeeded: gap.Succeeded(tool),
	}
	for _, route := range tool.Routes {
		switch {
		case route.Unsteady:
		case route.Safety == history.Reads || route.Auxiliary:
			described.Reads = append(described.Reads, route.ID.String())
		default:
			described.Writes = append(described.Writes, route.ID.String())
		}
	}
	slices.Sort(described.Reads)
	slices.Sort(described.Writes)
	return described
}

// gone reports whether the server no longer lists a tool that the run would have selected.
func (o *Observed) gone(name string) bool {
	return name != wholeServer && !o.sharded && o.filter.Tool(name) && o.lacks(name)
}

// lacks reports whether the server has no tool or operation of a name. Operations are known only of tried tools.
func (o *Observed) lacks(name string) bool {
	tool := history.ToolOf(name)
	_, tried := o.tools[tool]
	return !o.listed[name] && (tried || !o.listed[tool])
}

// whole reports whether nothing was left out, so that what was not seen is not there.
func (o *Observed) whole() bool {
	filtered := len(o.filter.Tools)+len(o.filter.Only)+len(o.filter.Skip) > 0
	return !o.sharded && !o.someScenarios && !filtered && !o.oldFormat()
}

// oldFormat reports whether this is from a baseline that lists no reads, no hosts and not all warnings.
func (o *Observed) oldFormat() bool { return o.file != nil && !o.file.RecordsAll() }

// settles reports whether the run tried all that could show an entry's finding, and could judge it.
func (o *Observed) settles(entry Entry) bool {
	_, tried := o.tools[entry.Tool]
	switch {
	case !tried && entry.Tool != wholeServer, o.sharded, o.someScenarios:
		return false
	case !o.filter.Tool(entry.Tool), !o.filter.Check(entry.Check):
		return false
	case (entry.Explored || entry.Intermittent) && o.file == nil, entry.Verdict != check.Fail && o.oldFormat():
		return false
	}
	// The finding may be in the trial that could not be judged.
	unsure := func(one outcome) bool { return one.Verdict == check.Inconclusive }
	return !slices.ContainsFunc(o.about(entry), unsure)
}

// about returns the outcomes that say something of an entry.
func (o *Observed) about(entry Entry) (outcomes []outcome) {
	for _, one := range o.bySubject[entry.subject()] {
		onRoute := entry.Route == "" || len(one.routes) == 0 || slices.Contains(one.routes, entry.Route)
		if onRoute && (entry.Scenario == "" || entry.Scenario == one.Scenario) {
			outcomes = append(outcomes, one)
		}
	}
	return outcomes
}
