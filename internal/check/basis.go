package check

// The bases that tell a baseline how to hold a result.
const (
	// Trait marks a result about something that a server need not do there, or that a busy machine can hide. A baseline
	// records such a pass, and such a skip or warning is worse only where it has one.
	Trait Basis = Speculative + 1 + iota
	// OutsideCalls marks a finding about the process, which the tool of its trial did not cause.
	OutsideCalls
)

func (o outcome) ofTrait() outcome {
	o.basis = Trait
	return o
}
