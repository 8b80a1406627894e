package engine

import (
	"context"
	"slices"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
)

// This file chooses the resources, templates and prompts to test. Most are static, and a server may list thousands.

// maxSubjects is how many that call an upstream are tested without --thorough. Each further one is a gap.
const maxSubjects = 200

// listSubjects asks a server whose upstream is real only if the user wants more than tools, since listing may call that upstream.
func (r *runner) listSubjects(ctx context.Context, first *rig.Rig) []client.Tool {
	if r.target.Capture == history.Uncaptured && !slices.ContainsFunc(r.Filter.Tools, client.NamesSubject) {
		return nil
	}
	var subjects []client.Tool
	subjects, r.listingProblem = first.Subjects(ctx)
	return subjects
}

// askedFor reports whether the command line, the config or a scenario names a subject exactly.
func (r *runner) askedFor(name string) bool {
	_, configured := r.Config.Tools[name]
	return configured || slices.Contains(r.Filter.Tools, name) || slices.ContainsFunc(r.Config.Scenarios, func(s history.Scenario) bool {
		return s.Steps.Any(func(step history.Step) bool { return step.Call == name })
	})
}

// screen keeps the tools, and the other subjects that were asked for or may call an upstream.
func (r *runner) screen(ctx context.Context, selected []client.Tool) ([]client.Tool, error) {
	if r.listingProblem != nil {
		r.note("Not all resources and prompts could be listed, so some may be untested: %s.", r.listingProblem)
	}
	lease, err := r.pool.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()

	r.passedOver = map[string]bool{}
	var kept []client.Tool
	var found int
	for _, subject := range selected {
		switch {
		case subject.Kind == history.KindTool || r.askedFor(subject.Name):
		case found == maxSubjects && !r.Thorough:
			r.passedOver[subject.Name] = true
		case r.target.Capture != history.Uncaptured && r.worthTesting(ctx, lease, subject):
			found++
		default:
			r.leaveOut(r.target.Secrets.Mask(subject.Name))
			continue
		}
		kept = append(kept, subject)
	}
	return kept, ctx.Err()
}

// worthTesting calls a subject once. Only one that plainly works without an upstream is of no interest.
func (r *runner) worthTesting(ctx context.Context, lease *pool.Lease, subject client.Tool) bool {
	h, err := (&discover.Discoverer{Target: r.target, Seed: r.Seed}).Glance(ctx, lease, subject)
	if err != nil {
		return true // discovery tries again, and says what is wrong
	}
	fetched := len(h.During(0)) > 0
	if fetched && r.target.Launch != nil {
		lease.Retire() // it may have cached a reply, and the next subject would then look static
	}
	misbehaved := slices.ContainsFunc(h.Frames, func(f history.Frame) bool { return f.At >= h.Subject().Sent && (f.Unlawful() || len(f.Secrets) > 0) })
	return fetched || misbehaved || len(h.Refusals) > 0 || h.Distrusted != "" || h.Exit != "" || !h.Result().Succeeded()
}

// isStatic reports whether discovery found that a subject which is no tool works without an upstream.
func (r *runner) isStatic(subject client.Tool, found history.Tool) bool {
	return subject.Kind != history.KindTool && !r.askedFor(subject.Name) && gap.Local(found) && !found.Healthy.Misbehaves()
}

// leaveOut makes the run as it would be if the server did not list a subject.
func (r *runner) leaveOut(name string) {
	r.run.Server.Listed = slices.DeleteFunc(r.run.Server.Listed, func(listed string) bool { return listed == name })
	r.written = slices.DeleteFunc(r.written, func(w written) bool { return w.tool() == name })
}
