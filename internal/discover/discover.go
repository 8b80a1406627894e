// Package discover learns how each tool behaves when nothing goes wrong.
package discover

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
)

// Discoverer explores the tools of one server.
type Discoverer struct {
	Target *rig.Target
	Pool   *pool.Pool
	// Listed are all of the server's tools.
	Listed []client.Tool
	Seed   uint64
	// Source is the server's package, or nil.
	Source *learn.Source
	// Budget bounds the search for each tool's healthy run.
	Budget time.Duration
	// Frugal lets a healthy run be made on an instance that has served other tools.
	Frugal bool
	// Known returns what an earlier run found for a tool, or nil. It may be nil itself.
	Known func(client.Tool) *learn.Known
}

// Discovery gets an instance before all trials but those that may take the call timeout, since it leads to more of those.
// Its probes come first, so that some tools are ready early.
const (
	searchUrgency = 10 * time.Minute
	probeUrgency  = 2 * searchUrgency
)

// Found is what discovery learned of a tool.
type Found struct {
	Tool   history.Tool
	Recipe rig.Recipe
	// Settings are the arguments and stubs that were found, and Remedy is the value behind Tool.Remedy. Neither is masked.
	Settings config.Tool
	Remedy   config.Remedy
	// Seen holds discovery's calls other than the healthy run: those that the plan has too, and need not run again,
	// and those that showed a crash or a leak.
	Seen []*history.History
	// Known is what a later run can start from, or nil. Reused says that this one did.
	Known  *learn.Known
	Reused bool
	// Hurried says that the search ran out of time after a call had worked.
	Hurried bool
}

// ErrEscaped says that a call which had to reach the mock did not, and so may have reached a real API.
var ErrEscaped = errors.New("the call did not reach the mock upstream")

// UnrunError says that conform or the machine could not make one of discovery's calls.
type UnrunError struct{ Problem string }

func (e *UnrunError) Error() string { return e.Problem }

// keep holds on to a call that may be needed later.
func (f *Found) keep(h *history.History) {
	if h.ShowsIncident() || !h.Probe && h.Scenario != history.HealthyID {
		f.Seen = append(f.Seen, rig.Shrunk(h))
	}
}

// Explore finds the healthy run of a tool, and its routes. With mustReach it makes no further call after one that
// did not reach the mock, and returns ErrEscaped along with what it saw.
func (d *Discoverer) Explore(ctx context.Context, listed client.Tool, mustReach bool) (*Found, error) {
	declared := d.Target.Config.Tools[listed.Name]
	found := &Found{
		Tool: history.Tool{
			Name: d.Target.Secrets.Mask(listed.Name), Kind: listed.Kind, Called: true, Fallback: declared.Fallback, CacheTTL: declared.CacheTTL,
			PerUser: declared.PerUser, RunsCommands: declared.RunsCommands || runsCommands(listed),
		},
	}
	found.Tool.ReadOnly, found.Recipe = listed.ReadOnly(), rig.Recipe{Tool: &found.Tool, Name: listed.Name}
	if declared.Key != "" {
		found.Recipe.KeyNames = []string{declared.Key}
	}
	e := &exploration{Discoverer: d, Found: found, listed: listed, declared: declared, mustReach: mustReach}
	if err := e.findHealthyRun(ctx); err != nil {
		return found, err
	}
	seenRoutes := len(found.Tool.Routes)
	if err := e.dropBackground(ctx); err != nil {
		return found, err
	}
	if err := e.findOptional(ctx); err != nil {
		return found, err
	}
	if found.Tool.Cached && len(found.Tool.Routes) < seenRoutes {
		if err := e.reconsiderCache(ctx); err != nil {
			return found, err
		}
	}
	e.describe()
	if err := e.weighSuccess(ctx); err != nil {
		return found, err
	}
	return found, e.confirmPath(ctx)
}

// exploration is the discovery of one tool.
type exploration struct {
	*Discoverer
	*Found
	listed    client.Tool
	declared  config.Tool
	mustReach bool
	outcome   learn.Outcome
}

// confirmPath accepts a guessed local-file argument only if a missing file makes the call fail.
func (e *exploration) confirmPath(ctx context.Context) error {
	argument := cmp.Or(e.declared.PathArgument, e.outcome.PathArgument)
	if argument == "" || e.Target.Launch == nil {
		return nil
	}
	if e.declared.PathArgument != "" {
		e.Tool.PathArgument = argument
		return nil
	}
	if !e.Tool.Succeeded && !e.Tool.Reached || !e.Recipe.NamesFile(argument) {
		return nil
	}
	lease, err := e.Pool.Lease(ctx, probeUrgency)
	if err != nil {
		return err
	}
	defer lease.Release()
	h, err := lease.Call(ctx, e.Recipe.For(scenario.MissingFile(&e.Tool, argument)))
	if err == nil && h.Result() != nil && len(h.Exchanges) == 0 && (h.Result().Failed() || e.Tool.Reached) {
		e.Tool.PathArgument = argument
	}
	return err
}
