package engine

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/learn"
	"github.com/mcpconform/conform/internal/machine"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// discover fills in the run's tools. Every shard explores them all, so that all shards draw the same sample.
func (r *runner) discover(ctx context.Context, measureBackoff bool) error {
	selected, err := r.selectTools()
	if err == nil {
		selected, err = r.screen(ctx, selected)
	}
	if err != nil {
		return err
	}
	d := &discovery{
		runner: r, selected: selected, all: make([]*discover.Found, len(selected)), measureBackoff: measureBackoff,
		Discoverer: discover.Discoverer{Target: r.target, Pool: r.pool, Listed: r.listed, Seed: r.Seed, Source: &learn.Source{Server: r.target.Config.Server}},
	}
	var safe, risky []int
	for i, tool := range selected {
		reason, remedy := r.leftAlone(tool)
		switch {
		case reason != "":
		case r.isRisky(tool):
			risky, reason = append(risky, i), notYetCalled
		default:
			safe, reason = append(safe, i), notYetCalled
		}
		mask := r.target.Secrets.Mask
		d.all[i] = &discover.Found{Tool: history.Tool{Name: mask(tool.Name), Kind: tool.Kind, Reason: mask(reason), Remedy: mask(remedy)}}
		d.all[i].Tool.Skipped = r.Config.Tools[tool.Name].Skip != ""
	}
	r.meter.begin("discovering tools", len(safe)+len(risky))
	defer d.handOver()
	if err := d.exploreAll(ctx, safe); err != nil {
		return err
	}
	return d.exploreWrites(ctx, risky)
}

const notYetCalled = "The run ended before it was called."

type discovery struct {
	*runner
	discover.Discoverer
	selected       []client.Tool
	all            []*discover.Found
	measureBackoff bool
}

func (d *discovery) exploreAll(ctx context.Context, indexes []int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(d.Parallel)
	for _, i := range indexes {
		group.Go(func() error { return d.explore(ctx, i, false) })
	}
	return group.Wait()
}

// exploreWrites calls, one at a time, the writing tools of a server that is not isolated.
func (d *discovery) exploreWrites(ctx context.Context, indexes []int) error {
	hosted := d.target.Capture == history.Uncaptured
	if len(indexes) > 0 && !hosted && !d.reachedAny() {
		d.cannotTest("No read-only tool reached the mock upstream, so nothing shows that capture %s works for this server, "+
			"and no write was tried. Select a tool that is annotated read-only too, or use the sandbox.", d.target.Capture)
		return nil
	}
	for _, i := range indexes {
		err := d.explore(ctx, i, true)
		switch {
		case errors.Is(err, discover.ErrEscaped) && hosted:
		case errors.Is(err, discover.ErrEscaped):
			d.cannotTest("The write %q did not reach the mock upstream, and may have reached a real API. The run was stopped. "+
				"If the tool refused its arguments or a reply, or only reads, say so in conform.yaml (arguments, stubs, effect: reads); "+
				"or leave it out of --allow-writes.", d.selected[i].Name)
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

// explore gives a tool a second try if conform or the machine could not run one of its calls.
func (d *discovery) explore(ctx context.Context, i int, mustReach bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	found, err := d.exploreOnce(ctx, i, mustReach)
	if whyUnrun(err) != "" {
		found, err = d.exploreOnce(ctx, i, mustReach)
	}
	d.meter.step()
	if problem := d.target.Secrets.Mask(whyUnrun(err)); problem != "" {
		// The first instance started, so this is a clash between instances or a busy machine, and other tools may do.
		tool := &d.all[i].Tool
		tool.Unrun, tool.Reason, tool.Remedy = problem, "A further instance of the server could not be run: "+problem, "--parallel 1"
		return nil
	}
	if err == nil || errors.Is(err, discover.ErrEscaped) {
		d.all[i] = found
	}
	return err
}

func (d *discovery) exploreOnce(ctx context.Context, i int, mustReach bool) (*discover.Found, error) {
	found, err := d.Explore(ctx, d.selected[i], mustReach)
	if err == nil && d.measureBackoff && d.inShard(i) {
		err = d.MeasureBackoff(ctx, found)
	}
	return found, err
}

func whyUnrun(err error) string {
	if failed := new(rig.StartError); errors.As(err, &failed) {
		return failed.History.Problem
	}
	if unrun := new(discover.UnrunError); errors.As(err, &unrun) || machine.ShortageIn(err) != nil {
		return err.Error()
	}
	return ""
}

func (d *discovery) reachedAny() bool {
	return slices.ContainsFunc(d.all, func(found *discover.Found) bool { return found.Tool.Reached })
}

// handOver gives this shard's tools to the run.
func (d *discovery) handOver() {
	tools := make([]history.Tool, len(d.all))
	for i, found := range d.all {
		tools[i] = found.Tool
	}
	scenario.FindWriters(tools)
	if !d.Thorough && d.Budget == 0 {
		// A tool that was asked for by name gets every scenario.
		exact := slices.DeleteFunc(slices.Clone(d.Filter.Tools), func(glob string) bool { return !slices.Contains(d.run.Server.Listed, glob) })
		scenario.Sample(tools, slices.Concat(d.Unsampled, exact))
	}
	d.anyReached = d.reachedAny()
	for i, tool := range tools {
		if d.isStatic(d.selected[i], tool) {
			d.leaveOut(tool.Name)
		} else if d.found[tool.Name] = d.all[i]; d.inShard(i) {
			d.run.Tools = append(d.run.Tools, tool)
			if d.Discovered != nil {
				d.Discovered(d.all[i])
			}
		}
	}
}
