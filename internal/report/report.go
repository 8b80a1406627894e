// Package report renders the gate's decision on a run, and comparisons of runs, for people and for machines.
package report

import (
	"cmp"
	"fmt"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report/fix"
)

// Report is a decision, ready to be rendered.
type Report struct {
	*gate.Decision

	// broken holds each check and tool that has a failure or a warning.
	broken map[[2]string]bool
	// language is the server's, or empty if it is not known.
	language fix.Language
	// scenariosPath is where an exploration's scenarios were saved, or empty.
	scenariosPath string
}

// New returns the report of what a gate makes of a run and its results.
func New(run *history.Run, results []check.Result, g gate.Gate) *Report {
	r := &Report{Decision: g.Decide(run, results), broken: map[[2]string]bool{}, language: fix.LanguageOf(run)}
	for _, result := range r.Results {
		if result.Verdict == check.Fail || result.Verdict == check.Warn {
			r.broken[checkAndTool(result)] = true
		}
	}
	return r
}

// outcome names the exit code in reports for machines.
func (r *Report) outcome() string { return outcomes[r.ExitCode()] }

var outcomes = [...]string{"passed", "failed", "error"}

// historyOf returns the trial behind a result, or nil.
func (r *Report) historyOf(result gate.Result) *history.History {
	return r.Trials.Behind(*result.Result)
}

// routeOf names the route of a finding, or is empty if it was found with no fault.
func routeOf(result gate.Result) string { return cmp.Or(name(result.Route), list(result.Routes, 1)) }

// subject names the server, and how it was tested.
func (r *Report) subject() string {
	server, settings := r.Run.Server, r.Run.Settings
	text := fmt.Sprintf("%s, MCP %s over %s, capture %s, %s clock, seed %d",
		r.serverName(), server.Protocol, server.Transport, server.Capture, r.clock().Name, settings.Seed)
	if r.Sharded() {
		text += fmt.Sprintf(", shard %d/%d", settings.Shard.Index, settings.Shard.Count)
	}
	return oneLine(text)
}

func (r *Report) serverName() string {
	server := r.Run.Server
	return cmp.Or(title(server.Name, server.Version, server.Package), "unnamed server")
}

// title names a server as it does itself, and the package that it comes from, whose version is more to be trusted.
func title(name, version, origin string) string {
	if name != "" {
		name += " " + version
	}
	if origin != "" {
		name += " (" + origin + ")"
	}
	return clip(oneLine(name), maxName)
}

// clock is the run's. One from before there was a choice had the real clock.
func (r *Report) clock() history.Clock {
	clock := r.Run.Clock
	clock.Name = cmp.Or(clock.Name, history.RealClock)
	return clock
}
