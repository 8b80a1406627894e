package baseline

import "github.com/mcpconform/conform/internal/check"

// Change is one difference between a baseline and how the server behaves now.
type Change struct {
	Kind Kind `json:"kind"`
	// Check and Verdict are those of a finding that is new, or that has gone or become milder.
	Check   string        `json:"check,omitempty"`
	Verdict check.Verdict `json:"verdict,omitempty"`
	// Advice marks a new warning that most servers get.
	Advice   bool   `json:"advice,omitempty"`
	Tool     string `json:"tool,omitempty"`
	Route    string `json:"route,omitempty"`
	Scenario string `json:"scenario,omitempty"`
	Host     string `json:"host,omitempty"`
	// Was is the earlier name of a tool, or of a route if Route is set.
	Was     string `json:"was,omitempty"`
	Message string `json:"message"`
	// Blocks says that it fails the gate.
	Blocks bool `json:"blocks,omitempty"`
	// Drift says why, where that is not a finding.
	Drift Drift `json:"-"`
}

// Kind is the heading under which a Change is listed.
type Kind string

// The kinds of change.
const (
	Worse   Kind = "worse"
	Better  Kind = "better"
	New     Kind = "new"
	Gone    Kind = "gone"
	Renamed Kind = "renamed"
	NewHost Kind = "new host"
)

// Kinds lists every Kind, in the order in which changes are listed.
var Kinds = []Kind{Worse, Better, New, Gone, Renamed, NewHost}

// Drift is a reason, other than a finding, why a run does not match its baseline.
type Drift string

// The kinds of drift.
const (
	// Stale is an accepted failure or gap that is gone. Left in the file, it would let the same defect come back.
	Stale Drift = "stale"
	// Lost is a tool that is gone, that no longer gets as far as it did without faults, or that has lost a trait.
	Lost Drift = "lost"
	// Untested is a gap that the baseline does not accept.
	Untested Drift = "untested"
	// Contacted is a host that is new, or that is sent more than before.
	Contacted Drift = "host"
)

// urgency orders the changes of one kind: failures, then defects, then advice.
func (c Change) urgency() int {
	if c.Advice {
		return 2*c.Verdict.Severity() - 1
	}
	return 2 * c.Verdict.Severity()
}

// IsWorse reports whether the server has become worse. A stale entry fails the gate, and is not that.
func (c Change) IsWorse() bool { return c.Blocks && c.Drift != Stale }

func (c Change) blocking(why Drift) Change {
	c.Blocks, c.Drift = true, why
	return c
}
