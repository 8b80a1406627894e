package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
)

func checkFilter(settings history.Settings, written []history.Scenario) error {
	checks, scenarios := check.IDs(), []string{}
	for _, s := range append(scenario.Catalogue(), written...) {
		scenarios = append(scenarios, s.ID)
	}
	err := errors.Join(
		scenario.CheckIDs(written),
		eachMatches("--only", settings.Filter.Only, "check", checks),
		eachMatches("--skip", settings.Filter.Skip, "check", checks),
		eachMatches("--scenario", settings.Filter.Scenarios, "scenario", scenarios),
	)
	if err == nil && len(check.Selected(settings)) == 0 {
		return errors.New("--only, --skip and the config's levels leave no check to run")
	}
	return err
}

func eachMatches(source string, globs []string, noun string, names []string) error {
	for _, glob := range globs {
		if slices.ContainsFunc(names, func(name string) bool { return history.Match(glob, name) }) {
			continue
		}
		if nearest := config.Nearest(glob, names); nearest != "" {
			return fmt.Errorf("%s %q matches no %s; the nearest is %q", source, glob, noun, nearest)
		}
		return fmt.Errorf("%s %q matches no %s", source, glob, noun)
	}
	return nil
}

// selectTools returns the tools that the filter names or a selected scenario calls, of every shard.
func (r *runner) selectTools() ([]client.Tool, error) {
	var names []string
	for _, tool := range r.listed {
		names = append(names, tool.Name)
	}
	if i := slices.IndexFunc(r.AllowWrites, func(name string) bool { return strings.ContainsAny(name, "*?") }); i >= 0 {
		return nil, fmt.Errorf("--allow-writes takes exact names, not the pattern %q", r.AllowWrites[i])
	}
	var globs []string
	for _, glob := range r.Filter.Tools {
		globs = append(globs, history.ToolOf(glob))
	}
	err := errors.Join(eachMatches("--tool", globs, "tool", names), eachMatches("--allow-writes", r.AllowWrites, "tool", names))
	// A server may list fewer tools under other settings, so this is no error.
	for _, name := range slices.Sorted(maps.Keys(r.Config.Tools)) {
		if unknown := eachMatches("The config's entry", []string{history.ToolOf(name)}, "tool", names); unknown != nil {
			r.note("%s.", unknown)
		}
	}
	return slices.DeleteFunc(slices.Clone(r.listed), func(tool client.Tool) bool {
		return !r.isSelected(tool.Name) && !r.namesOperationOf(tool.Name)
	}), err
}

func (r *runner) isSelected(tool string) bool {
	return r.Filter.Tool(tool) || r.calledByWritten(r.target.Secrets.Mask(tool))
}

// isRisky reports whether calling a tool could change something real.
func (r *runner) isRisky(tool client.Tool) bool {
	writes := !tool.ReadOnly() || r.Config.Tools[tool.Name].Effect == config.Mutates
	return writes && !r.Trusted && !r.target.Capture.Isolated()
}

// leftAlone says why a tool is not called, and what would change that.
func (r *runner) leftAlone(tool client.Tool) (reason, remedy string) {
	switch {
	case r.Config.Tools[tool.Name].Skip != "":
		return "The config skips it: " + r.Config.Tools[tool.Name].Skip, ""
	case r.target.Capture == history.Uncaptured && !slices.Contains(r.Filter.Tools, tool.Name):
		return "The server's upstream is not captured, so a call would be real", "--tool " + tool.Name
	case r.passedOver[tool.Name]:
		return fmt.Sprintf("Only the first %d resources, templates and prompts that call an upstream are tested", maxSubjects), "--thorough"
	case r.isRisky(tool) && !slices.Contains(r.AllowWrites, tool.Name):
		return "It is not annotated read-only, and outside the sandbox a write could be real", "--allow-writes " + tool.Name
	}
	return "", ""
}

func (r *runner) inShard(index int) bool {
	return r.Shard.Count == 0 || index%r.Shard.Count == r.Shard.Index-1
}

func (r *runner) note(format string, args ...any) {
	r.run.Notes = append(r.run.Notes, r.target.Secrets.Mask(fmt.Sprintf(format, args...)))
}

func (r *runner) cannotTest(format string, args ...any) {
	r.run.Errors = append(r.run.Errors, r.target.Secrets.Mask(fmt.Sprintf(format, args...)))
}

// noteCoverage says where the run falls short of what was asked.
func (r *runner) noteCoverage() {
	needsUpstream := slices.ContainsFunc(check.Selected(r.run.Settings), func(c check.Check) bool { return !c.Offline })
	const offline = "To run only the checks that need no upstream: --only 'progress.*,path.*,input.*,server.survives,server.stdout,fault.no-*'"
	switch {
	case r.target.Capture == history.Uncaptured:
		r.note("The upstream of a server that is already running is not captured, so no fault was injected, and its calls were real. " +
			"If you run it yourself, point it at --upstream-listen HOST:PORT.")
		if needsUpstream {
			r.cannotTest("The server's upstream is out of reach. %s", offline)
		}
	case needsUpstream && !r.anyReached && !r.DiscoverOnly:
		r.cannotTest("No tool called an HTTP API or a service, so there was nothing to inject a fault into. %s", offline)
		return
	}
	var ports []int
	for _, tool := range r.run.Tools {
		untested := !tool.Called || !tool.Testable() || !tool.Reached && (!tool.Succeeded || needsUpstream && r.target.Capture != history.Uncaptured)
		if untested && len(tool.Operations) == 0 && slices.Contains(r.Filter.Tools, tool.Name) {
			r.cannotTest("The tool %q, which --tool names, could not be tested: %s", tool.Name, cmp.Or(tool.Reason, "it calls no upstream"))
		}
		if tool.Healthy != nil {
			for _, refusal := range tool.Healthy.Refusals {
				ports = append(ports, refusal.Port)
			}
		}
	}
	if stubs := r.target.Startup.UnusedStubs(r.run.Tools); len(stubs) > 0 {
		r.note("The stub %s matched no request in this run. `conform init` lists the routes that each tool calls.", strings.Join(stubs, ", the stub "))
	}
	if unused := r.target.Startup.UnusedEntries(); unused != "" {
		r.note("%s", unused)
	}
	slices.Sort(ports)
	for _, port := range slices.Compact(ports) {
		r.note("Nothing answered the server's connections to port %d. Add to conform.yaml:\n%s", port, config.RemedyForPort(port))
	}
}

func listOf(routes []history.Route) string {
	var ids []string
	for _, route := range routes {
		ids = append(ids, route.String())
	}
	return cmp.Or(strings.Join(ids, ", "), "none")
}
