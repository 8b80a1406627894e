// Package discover learns how each tool behaves when nothing goes wrong.
package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/classify"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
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
	// MeasureBackoff also finds out how each route is retried.
	MeasureBackoff bool
	// Known returns what an earlier run found for a tool, or nil. It may be nil itself.
	Known func(client.Tool) *learn.Known

	// operationOf is the name to call, while an operation is explored.
	operationOf string
}

// MaxRoutes is how many routes of one tool get trials. The trials of a tool cost the square of its routes.
const MaxRoutes = 40

// Found is what discovery learned of a tool.
type Found struct {
	Tool   history.Tool
	Recipe rig.Recipe
	// Settings are the arguments and stubs that were found, and Remedy is the value behind Tool.Remedy. Neither is masked.
	Settings config.Tool
	Remedy   config.Remedy
	// Seen holds discovery's calls other than the healthy run: those with a fault, which the plan may have too,
	// and the guesses in which the server misbehaved.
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

// keep holds on to a call with no fault if the server misbehaved in it.
func (e *exploration) keep(h *history.History) {
	if secret.Remask(e.Target.Secrets, h).Misbehaves() {
		e.Seen = append(e.Seen, rig.Shrunk(h))
	}
}

// Explore finds the healthy run of a tool, and its routes. With mustReach it makes no further call after one that
// did not reach the mock, and returns ErrEscaped along with what it saw.
func (d *Discoverer) Explore(ctx context.Context, listed client.Tool, mustReach bool) (*Found, error) {
	declared := d.Target.Config.Tool(listed.Name)
	found := &Found{
		Tool: history.Tool{
			Name: d.Target.Secrets.Mask(listed.Name), Kind: listed.Kind, Called: true, Fallback: declared.Fallback, CacheTTL: declared.CacheTTL,
			PerUser: declared.PerUser, ReadOnly: listed.ReadOnly(), Idempotent: listed.Annotations.Idempotent,
		},
	}
	found.Recipe = rig.Recipe{Tool: &found.Tool, Name: cmp.Or(d.operationOf, listed.Name)}
	if declared.Key != "" {
		found.Recipe.KeyNames = []string{declared.Key}
	}
	e := &exploration{Discoverer: d, Found: found, listed: listed, declared: declared, mustReach: mustReach}
	again, err := e.findHealthyRun(ctx)
	if err != nil {
		return found, err
	}
	for _, step := range []func(context.Context) error{e.findUnawaited, e.findOptional} {
		if err := step(ctx); err != nil {
			return found, err
		}
	}
	classify.Sides(e.input())
	if again != nil {
		classify.Repeat(&found.Tool, again) // a session that telemetry opens once is no cache
	}
	e.describe()
	for _, step := range []func(context.Context) error{e.weighSuccess, e.confirmPath, e.measureBackoff} {
		if err := step(ctx); err != nil {
			return found, err
		}
	}
	found.Tool.Limit = cmp.Or(found.Tool.Limit, e.limitMet())
	return found, nil
}

// limitRoutes keeps the writes first, if there are too many routes.
func (e *exploration) limitRoutes() {
	tool := &e.Tool
	if len(tool.Routes) <= MaxRoutes {
		return
	}
	tool.Limit = fmt.Sprintf("it uses %d routes, of which %d were tested", len(tool.Routes), MaxRoutes)
	for i := len(tool.Routes) - 1; i >= 0 && len(tool.Routes) > MaxRoutes; i-- {
		if tool.Routes[i].ID.Reads() {
			tool.Routes = slices.Delete(tool.Routes, i, i+1)
		}
	}
	tool.Routes = tool.Routes[:MaxRoutes]
}

func (e *exploration) limitMet() string {
	if e.Hurried {
		return "its discovery ran out of time, and may have missed that it polls a job or follows pages (--discovery-timeout)"
	}
	if i := slices.IndexFunc(e.Tool.Routes, func(r history.RouteUse) bool { return r.Unsteady }); i >= 0 {
		return "no fault could be aimed at " + e.Tool.Routes[i].ID.String() + ", which it does not send every time"
	}
	return ""
}

func (e *exploration) input() classify.Input {
	hints := e.listed.Annotations
	return classify.Input{
		Tool: &e.Tool, Name: e.listed.Name, Description: e.listed.Description, Effect: e.declared.Effect,
		ReadOnly: hints.ReadOnly, Destructive: hints.Destructive, Idempotent: hints.Idempotent,
	}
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
	lease, err := e.Pool.Lease(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	h, err := lease.Call(ctx, e.Recipe.For(scenario.MissingFile(&e.Tool, argument)))
	if err == nil {
		e.keep(h)
	}
	if err == nil && h.Result() != nil && len(untilResult(h).Exchanges) == 0 && (h.Result().Failed() || e.Tool.Reached) {
		e.Tool.PathArgument = argument
	}
	return err
}
