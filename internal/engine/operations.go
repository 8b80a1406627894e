package engine

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
)

// exploreOperations adds the operations of each tool to the selection, after the tool, and explores them.
func (d *discovery) exploreOperations(ctx context.Context) error {
	if !d.target.Capture.Isolated() {
		return nil // confirm: true could make a real write
	}
	operations, err := d.findOperations(ctx)
	if err != nil {
		return err
	}
	var added []int
	selected, all := d.selected, d.all
	d.selected, d.all = nil, nil
	for i, tool := range selected {
		d.selected, d.all, d.places = append(d.selected, tool), append(d.all, all[i]), append(d.places, place{tool: i})
		for _, operation := range operations[i] {
			tool.Name = operation.Name
			all[i].Tool.Operations = append(all[i].Tool.Operations, d.target.Secrets.Mask(tool.Name))
			if !all[i].Tool.Reached && all[i].Tool.Succeeded {
				all[i].Tool.Reason = "Only its operations call an upstream"
			}
			if !d.Filter.Tool(tool.Name) {
				continue
			}
			reason, remedy := d.leftAlone(tool)
			if reason == "" {
				added, reason = append(added, len(d.all)), notYetCalled
			}
			d.selected, d.all = append(d.selected, tool), append(d.all, d.uncalled(tool, reason, remedy))
			d.places = append(d.places, place{i, &operation})
		}
	}
	if len(added) == 0 {
		return nil
	}
	d.meter.begin("discovering operations", len(added))
	err = d.exploreTogether(ctx, added)
	d.dropRepeats(added)
	return err
}

// dropRepeats removes the operations that turned out to make the requests of an earlier one of their tool.
func (d *discovery) dropRepeats(added []int) {
	for _, i := range slices.Backward(added) {
		first := slices.IndexFunc(d.places, func(p place) bool { return p.tool == d.places[i].tool })
		tool, found := d.all[first], d.all[i]
		isEvidence := slices.ContainsFunc(found.Seen, (*history.History).Misbehaves)
		if slices.ContainsFunc(d.all[first:i], found.Repeats) && !isEvidence && !found.Tool.Healthy.Misbehaves() {
			tool.Tool.Operations = slices.DeleteFunc(tool.Tool.Operations, func(name string) bool {
				return name == found.Tool.Name
			})
			d.selected, d.all = slices.Delete(d.selected, i, i+1), slices.Delete(d.all, i, i+1)
			d.places = slices.Delete(d.places, i, i+1)
		}
	}
}

// place says which of the selected tools an entry of the selection is, or is an operation of.
type place struct {
	tool      int
	operation *discover.Operation
}

func (d *discovery) placeOf(i int) place {
	if d.places == nil {
		return place{tool: i}
	}
	return d.places[i]
}

// inShard keeps an operation with its tool.
func (d *discovery) inShard(i int) bool { return d.runner.inShard(d.placeOf(i).tool) }

func (d *discovery) findOperations(ctx context.Context) ([][]discover.Operation, error) {
	operations := make([][]discover.Operation, len(d.all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(d.Parallel)
	for _, i := range d.safe {
		found := d.all[i]
		if found.Tool.Healthy == nil || found.Tool.Kind != history.KindTool {
			continue
		}
		group.Go(func() (err error) {
			defer d.meter.nameIfSlow("the operations of " + found.Tool.Name)()
			operations[i], err = d.discoverer.Operations(ctx, d.selected[i], found)
			if problem := whyUnrun(err); problem != "" {
				found.Tool.Limit, err = "its operations could not be looked for: "+d.target.Secrets.Mask(problem), nil
			}
			return err
		})
	}
	return operations, group.Wait()
}

// namesOperationOf reports whether --tool names an operation of a tool, which only discovery can find.
func (r *runner) namesOperationOf(tool string) bool {
	return slices.ContainsFunc(r.Filter.Tools, func(glob string) bool { return history.Match(history.ToolOf(glob), tool) })
}

// checkNamedOperations refuses a --tool that names an operation which was not found.
func (d *discovery) checkNamedOperations() {
	var names []string
	for _, found := range d.all {
		names = append(names, found.Tool.Operations...)
	}
	for _, glob := range d.Filter.Tools {
		matches := func(name string) bool { return history.Match(glob, name) }
		if history.ToolOf(glob) != glob && !slices.ContainsFunc(names, matches) {
			d.cannotTest("--tool %q matches no operation. These were found: [%s].", glob, strings.Join(names, " "))
		}
	}
}
