package check

import "slices"

// advice lists the checks that nearly every published server breaks. A warning from one says little about this server.
var advice = []string{
	"fault.code", "mutation.outcome", "progress.emitted", "retry-after.surfaced", "retry.jitter", "retry.transient",
	"server.cancel", "server.deadline",
}

// Basis is what a warning rests on, from the firmest to the weakest.
type Basis int

const (
	// Observed is wrong whatever the real API does.
	Observed Basis = iota
	// Guessed is wrong only if the real API behaves as conform assumes.
	Guessed
	// Speculative needs a behaviour that most APIs do not have, so that nearly every server gets it.
	Speculative
)

// IsAdvice reports whether a result is a warning that nearly every server gets.
func (r Result) IsAdvice() bool {
	return r.Verdict == Warn && (r.Basis == Speculative || slices.Contains(advice, r.Check))
}

// symptom says that a check warns because of a defect that another check finds.
type symptom struct {
	// check is empty where any check may show the symptom.
	check, cause string
	// sameTrial asks that the cause was found in the very trial, where the warning can have other causes too.
	sameTrial bool
}

var symptoms = []symptom{
	// A tool that passes off every failure as a success has no error in which to say anything.
	{check: "fault.in-body", cause: "fault.reported"},
	{check: "fault.partial", cause: "fault.reported"},
	{check: "fault.size", cause: "fault.reported"},
	{check: "mutation.outcome", cause: "fault.reported"},
	{check: "retry-after.surfaced", cause: "fault.reported"},
	{check: "auth.refresh", cause: "fault.reported", sameTrial: true},
	{check: "auth.refresh", cause: "fault.actionable", sameTrial: true},
	// One defect shows in both, and the cause is the check that names it more exactly.
	{check: "server.recovers", cause: "cache.errors"},
	{check: "server.cancel", cause: "mutation.late", sameTrial: true},
	{check: "fault.partial", cause: "mutation.blind"},
	{check: "mutation.conflict", cause: "mutation.once"},
	// A loop without a bound has no pauses to speak of.
	{check: "retry.backoff", cause: "retry.bounded"},
	{check: "retry.jitter", cause: "retry.bounded"},
	{check: "retry.jitter", cause: "retry.backoff"},
	{cause: "server.survives", sameTrial: true},
}

// IsSymptomOf reports whether a warning follows from another finding, so that fixing that one comes first.
func (r Result) IsSymptomOf(other Result) bool {
	if r.Verdict != Warn || other.Verdict.Severity() < Warn.Severity() || r.Tool != other.Tool || r.Check == other.Check {
		return false
	}
	return slices.ContainsFunc(symptoms, func(s symptom) bool {
		return s.cause == other.Check && (s.check == "" || s.check == r.Check) &&
			(!s.sameTrial || r.Scenario == other.Scenario && r.Route == other.Route)
	})
}
