package baseline

import (
	"slices"

	"github.com/mcpconform/conform/internal/check"
)

// This file has the results that a baseline holds against a recorded pass. See [check.Trait].

func (c *Comparison) passed(found outcome) bool {
	return slices.Contains(c.tools[found.Tool].Passes, found.Check)
}

// neverHad reports whether a warning is about a trait that a known tool was not seen to have.
func (c *Comparison) neverHad(found outcome) bool {
	return found.Basis == check.Trait && c.known[found.Tool] && !c.passed(found)
}

// lostTraits lists what tools no longer do, where that is no warning. It fails the gate as a new warning would.
func (c *Comparison) lostTraits(failOn check.Verdict) (changes []Change) {
	listed := map[subject]bool{}
	for _, found := range c.now.outcomes {
		if found.Basis != check.Trait || found.Verdict != check.Skip || !c.passed(found) || listed[found.subject()] {
			continue
		}
		change := Change{Kind: Worse, Check: found.Check, Tool: found.Tool, Message: "It used to pass. " + found.Message}
		if failOn != check.Fail {
			change = change.blocking(Lost)
		}
		changes, listed[found.subject()] = append(changes, change), true
	}
	return changes
}

// updatedPasses returns the traits of each tool: those of the baseline and of the run, but for any that the run missed.
func (c *Comparison) updatedPasses() map[string][]string {
	passes, missed := map[string][]string{}, map[string][]string{}
	for name, tool := range c.tools {
		passes[name] = slices.Clone(tool.Passes)
	}
	for _, found := range c.now.outcomes {
		switch isTrait := found.Basis == check.Trait; {
		case isTrait && found.Verdict == check.Pass:
			passes[found.Tool] = append(passes[found.Tool], found.Check)
		case isTrait && found.Verdict == check.Skip, found.Verdict.Severity() >= check.Warn.Severity():
			missed[found.Tool] = append(missed[found.Tool], found.Check)
		}
	}
	for name, checks := range passes {
		passes[name] = slices.Compact(slices.Sorted(slices.Values(without(checks, missed[name]))))
	}
	return passes
}
