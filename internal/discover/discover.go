// Package discover learns how each tool behaves when nothing goes wrong.
package discover

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// Discoverer explores the tools of one server.
type Discoverer struct {
	Target *rig.Target
	Pool   *rig.Pool
	// Listed are all of the server's tools.
	Listed []client.Tool
	Seed   uint64
}

// Found is what discovery learned of a tool.
type Found struct {
	Tool    history.Tool
	Subject rig.Subject
	// Settings are the arguments and stubs that were found, and Remedy is the value behind Tool.Remedy. Neither is masked.
	Settings config.Tool
	Remedy   config.Remedy
	// Measured holds the trials that showed the backoff, so that the plan need not run them again.
	Measured []*history.History
	// Chain is the time of the calls that had to follow each other.
	Chain time.Duration
}

// ErrEscaped says that a call which had to reach the mock did not, and so may have reached a real API.
var ErrEscaped = errors.New("the call did not reach the mock upstream")

// Explore finds the healthy run of a tool, and its routes. With mustReach it makes no further call after one that
// did not reach the mock, and returns ErrEscaped along with what it saw.
func (d *Discoverer) Explore(ctx context.Context, listed client.Tool, mustReach bool) (*Found, error) {
	declared := d.Target.Config.Tools[listed.Name]
	found := &Found{
		Tool: history.Tool{
			Name: d.Target.Secrets.Mask(listed.Name), Called: true, Fallback: declared.Fallback, CacheTTL: declared.CacheTTL,
			PerUser: declared.PerUser, RunsCommands: declared.RunsCommands || runsCommands(listed),
		},
		Subject: rig.Subject{Name: listed.Name},
	}
	if declared.Key != "" {
		found.Subject.KeyNames = []string{declared.Key}
	}
	e := &exploration{Discoverer: d, Found: found, listed: listed, declared: declared, mustReach: mustReach}
	if err := e.findHealthyRun(ctx); err != nil {
		return found, err
	}
	if err := e.dropBackground(ctx); err != nil {
		return found, err
	}
	e.describe()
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
	if !e.Tool.Succeeded && !e.Tool.Reached || !e.Subject.NamesFile(argument) {
		return nil
	}
	missing := scenario.Trial{Scenario: scenario.MissingFile, Tool: &history.Tool{Name: e.Tool.Name, PathArgument: argument}}
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	instance, err := lease.Rig(ctx, false)
	if err != nil {
		return err
	}
	h, err := instance.Run(ctx, e.Subject, missing)
	if err == nil && h.Result() != nil && len(h.Exchanges) == 0 && (h.Result().Failed() || e.Tool.Reached) {
		e.Tool.PathArgument = argument
	}
	return err
}
