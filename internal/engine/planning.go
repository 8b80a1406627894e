package engine

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file plans a tool's trials as early as it can. The plan that counts is made when all tools are discovered,
// so that it does not depend on which of them was faster.

// sampleGrace is how long a tool waits for those before it, one of which may take its place in the sample.
const sampleGrace = 10 * time.Second

// plansEarly is false where a write must first show that it is captured, and where faults would reach the only
// instance that there is before discovery has done with it.
func (s *schedule) plansEarly() bool { return len(s.risky) == 0 && s.target.Launch != nil }

// discovered begins the trials that a tool gets whatever the sample is.
func (s *schedule) discovered(i int, found *discover.Found) {
	work := &s.tools[i]
	work.ended, work.offered = time.Now(), true
	work.tool, s.found[found.Tool.Name], s.byName[found.Tool.Name] = &found.Tool, found, work
	if s.plansEarly() && s.inShard(i) && !s.isStatic(s.selected[i], found.Tool) {
		forAll, _ := scenario.Split(s.scenarios)
		s.add(scenario.PlanTool(s.run, work.tool, forAll))
		work.offered, work.stale = false, true
	}
	s.offerSampled()
}

// offerSampled gives the sampled scenarios to each tool that is the first of its kind so far.
func (s *schedule) offerSampled() {
	if !s.discovering {
		return
	}
	var known []history.Tool
	var due []int
	overtaken := false
	for i, work := range s.tools {
		switch _, called := slices.BinarySearch(s.safe, i); {
		case work.tool != nil:
			if !work.offered && (!overtaken || time.Since(work.ended) > sampleGrace) {
				due = append(due, len(known))
			}
			known = append(known, *work.tool)
		case called:
			overtaken = true
		}
	}
	s.sample(known)
	_, sampled := scenario.Split(s.scenarios)
	for _, i := range due {
		work := s.byName[known[i].Name]
		work.offered = true
		s.add(scenario.PlanTool(s.run, &known[i], sampled))
	}
}

// endDiscovery makes the plan that counts. It adds what is missing, and drops what was begun in vain.
func (s *schedule) endDiscovery(err error) {
	s.discovering, s.err = false, err
	s.handOver()
	if s.stopped {
		return
	}
	for i := range s.run.Tools {
		tool := &s.run.Tools[i]
		if work := s.byName[tool.Name]; work != nil {
			work.tool, work.stale = tool, true
		}
	}
	trials := scenario.Plan(s.run, s.scenarios)
	if err == nil {
		s.remember()
		s.noteCoverage()
		trials = append(trials, s.planWritten()...)
	}
	s.trials = s.add(trials)

	final := map[*planned]bool{}
	for _, p := range s.trials {
		final[p] = true
	}
	for _, work := range s.byName {
		work.trials = slices.DeleteFunc(work.trials, func(p *planned) bool {
			if p.dropped = !final[p]; p.dropped && p.cancel != nil {
				p.cancel()
			}
			return p.dropped
		})
	}
}
