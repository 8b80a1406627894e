package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/engine/pool"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/client"
)

// This file chooses the resources, templates and prompts to test. Most are static, and a server may list thousands.

// Without --thorough, a run looks at maxGlances of each kind, and tests maxResources resources.
const (
	maxGlances   = 200
	maxResources = 10
)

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
	lease, err := r.pool.Lease(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	s := screening{
		Discoverer: discover.Discoverer{Target: r.target, Seed: r.Seed}, lease: lease, thorough: r.Thorough,
		glances: map[history.Kind]int{}, courses: map[string]bool{},
	}
	var kept []client.Tool
	for _, subject := range selected {
		if subject.Kind == history.KindTool || r.askedFor(subject.Name) || r.target.Capture != history.Uncaptured && s.worthTesting(ctx, subject) {
			kept = append(kept, subject)
		} else {
			r.leaveOut(r.target.Secrets.Mask(subject.Name))
		}
	}
	if s.fetched && r.target.Launch != nil {
		lease.Retire() // it may have cached a reply, which would then be missing from a tool's healthy run
	}
	if len(s.passedOver) > 0 {
		r.note("Resources and prompts were sampled, and %d left out, such as %q. --tool selects one, and --thorough tests all.", len(s.passedOver), s.passedOver[0])
	}
	return kept, ctx.Err()
}

type screening struct {
	discover.Discoverer
	lease    *pool.Lease
	thorough bool
	glances  map[history.Kind]int
	// courses holds the routes of each resource that is kept.
	courses    map[string]bool
	passedOver []string
	// fetched says that a glance called the upstream.
	fetched bool
}

func (s *screening) worthTesting(ctx context.Context, subject client.Tool) bool {
	if s.glances[subject.Kind]++; s.glances[subject.Kind] > maxGlances && !s.thorough {
		s.passedOver = append(s.passedOver, subject.Name)
		return false
	}
	h, err := s.Glance(ctx, s.lease, subject)
	if err != nil {
		return true // discovery tries again, and says what is wrong
	}
	s.fetched = s.fetched || len(h.Exchanges) > 0
	var routes []history.Route
	for _, e := range h.During(0) {
		routes = append(routes, e.Route)
	}
	course := fmt.Sprint(slices.Compact(routes))
	switch {
	case len(routes) == 0 && len(h.Refusals) == 0 && h.Distrusted == "":
		return subject.Kind != history.KindResource && h.Result().Failed() // other arguments may get further
	case subject.Kind != history.KindResource || s.thorough:
		return true
	case s.courses[course] || len(s.courses) == maxResources:
		s.passedOver = append(s.passedOver, subject.Name)
		return false
	}
	s.courses[course] = true
	return true
}

// isStatic reports whether discovery found that a subject which is no tool does not try to call an upstream.
func (r *runner) isStatic(subject client.Tool, found history.Tool) bool {
	return subject.Kind != history.KindTool && !r.askedFor(subject.Name) && found.Called && !found.Reached && gap.Of(found).Cause != gap.NotCaptured
}

// leaveOut makes the run as it would be if the server did not list a subject.
func (r *runner) leaveOut(name string) {
	r.run.Server.Listed = slices.DeleteFunc(r.run.Server.Listed, func(listed string) bool { return listed == name })
	r.written = slices.DeleteFunc(r.written, func(w written) bool { return w.tool() == name })
}
