package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
)

const notYetCalled = "The run ended before it was called."

// discovery finds the healthy runs of the selected tools. It has those of other shards too, so that all shards agree on the tool that stands for the server.
type discovery struct {
	*runner
	discoverer discover.Discoverer
	selected   []client.Tool
	all        []*discover.Found
	// safe and risky index the tools to call. A call of a risky one could change something real.
	safe, risky []int
	// places has an entry for each of selected, once operations are among them.
	places []place
	// stopped says that the run must not go on, since a write may not have been captured.
	stopped bool
}

func (r *runner) newDiscovery(ctx context.Context, measureBackoff bool) (*discovery, error) {
	selected, err := r.selectTools()
	if err == nil {
		selected, err = r.screen(ctx, selected)
	}
	if err != nil {
		return nil, err
	}
	d := &discovery{runner: r, selected: selected, all: make([]*discover.Found, len(selected))}
	for i, tool := range selected {
		reason, remedy := r.leftAlone(tool)
		remembered, isRemembered := r.memory.outline(tool)
		switch {
		case reason != "":
		case isRemembered && len(remembered.Operations) == 0 && !r.inShard(i) && r.target.Capture.Isolated() && !r.calledByWritten(remembered.Name):
			d.all[i] = &discover.Found{Tool: remembered}
			continue
		case r.isRisky(tool):
			d.risky, reason = append(d.risky, i), notYetCalled
		default:
			d.safe, reason = append(d.safe, i), notYetCalled
		}
		d.all[i] = r.uncalled(tool, reason, remedy)
	}
	d.discoverer = discover.Discoverer{
		Target: r.target, Pool: r.pool, Listed: r.listed, Seed: r.Seed, Source: &learn.Source{Server: r.target.Config.Server},
		Budget: r.discoveryTimeout(), MeasureBackoff: measureBackoff, Known: r.memory.known,
	}
	return d, nil
}

func (r *runner) uncalled(tool client.Tool, reason, remedy string) *discover.Found {
	mask := r.target.Secrets.Mask
	return &discover.Found{Tool: history.Tool{
		Name: mask(tool.Name), Kind: tool.Kind, Reason: mask(reason), Remedy: mask(remedy), Skipped: r.Config.Tool(tool.Name).Skip != "",
	}}
}

func (d *discovery) exploreTogether(ctx context.Context, indexes []int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(d.Parallel)
	for _, i := range indexes {
		group.Go(func() error { return d.explore(ctx, i, false) })
	}
	return group.Wait()
}

func (d *discovery) exploreAll(ctx context.Context) error {
	d.meter.begin("discovering tools", len(d.safe)+len(d.risky))
	if err := d.exploreTogether(ctx, d.safe); err != nil {
		return err
	}
	if err := d.exploreWrites(ctx, d.risky); err != nil || d.stopped {
		return err
	}
	if err := d.exploreOperations(ctx); err != nil {
		return err
	}
	d.checkNamedOperations()
	return d.exploreWriters(ctx)
}

// exploreWriters discovers the remembered tools of other shards that write what a tool of this shard reads.
func (d *discovery) exploreWriters(ctx context.Context) error {
	tools := d.related()
	for reader, tool := range tools {
		if tool.Writer == nil || !d.inShard(reader) {
			continue
		}
		i := slices.IndexFunc(tools, func(other history.Tool) bool { return other.Name == tool.Writer.Tool })
		if d.all[i].Recipe.Tool != nil {
			continue
		}
		d.all[i] = &discover.Found{Tool: history.Tool{Name: tools[i].Name, Kind: tools[i].Kind, Reason: notYetCalled}}
		if err := d.explore(ctx, i, false); err != nil {
			return err
		}
		return d.exploreWriters(ctx) // it may turn out to be no writer any more, and another take its place
	}
	return nil
}

// exploreWrites calls, one at a time, the writing tools of a server that is not isolated.
func (d *discovery) exploreWrites(ctx context.Context, indexes []int) error {
	hosted := d.target.Capture == history.Uncaptured
	if len(indexes) > 0 && !hosted && !d.reachedAny() {
		d.cannotTest("No read-only tool reached the mock upstream, so nothing shows that capture %s works for this server, "+
			"and no write was tried. Select a tool that is annotated read-only too, or use the sandbox.", d.target.Capture)
		d.stopped = true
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
			d.stopped = true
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
	defer d.meter.step()
	defer d.meter.nameIfSlow("the discovery of " + d.all[i].Tool.Name)()
	found, err := d.exploreOnce(ctx, i, mustReach)
	if whyUnrun(err) != "" {
		seen := found.Seen
		found, err = d.exploreOnce(ctx, i, mustReach)
		found.Seen = append(seen, found.Seen...)
	}
	d.all[i].Seen = found.Seen // they are evidence even if discovery cannot end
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
	discoverer := d.discoverer
	discoverer.MeasureBackoff = discoverer.MeasureBackoff && d.inShard(i)
	if operation := d.placeOf(i).operation; operation != nil {
		return discoverer.ExploreOperation(ctx, *operation)
	}
	return discoverer.Explore(ctx, d.selected[i], mustReach)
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

// chooseForServer tells each of the tools which one takes the scenarios about the whole server.
func (d *discovery) chooseForServer(tools []history.Tool) {
	if d.Thorough || d.Budget > 0 {
		return
	}
	// A tool that was asked for by name gets every scenario.
	exact := slices.DeleteFunc(slices.Clone(d.Filter.Tools), func(glob string) bool { return strings.ContainsAny(glob, "*?") })
	scenario.ChooseForServer(tools, slices.Concat(d.Unsampled, exact))
}

// related returns copies of all tools, with what can be said only once all are discovered.
func (d *discovery) related() []history.Tool {
	tools := make([]history.Tool, len(d.all))
	for i, found := range d.all {
		tools[i] = found.Tool
	}
	scenario.FindWriters(tools)
	d.chooseForServer(tools)
	return tools
}

// handOver gives this shard's tools to the run.
func (d *discovery) handOver() {
	d.anyReached = d.reachedAny()
	for i, tool := range d.related() {
		if d.isStatic(d.selected[i], tool) {
			d.leaveOut(tool.Name)
			continue
		}
		d.found[tool.Name] = d.all[i]
		if d.inShard(i) && d.isSelected(d.selected[i].Name) {
			d.run.Tools = append(d.run.Tools, tool)
			if d.Discovered != nil {
				d.Discovered(d.all[i])
			}
		}
	}
}
