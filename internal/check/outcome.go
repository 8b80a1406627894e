package check

import (
	"fmt"
	"slices"
)

// outcome is a verdict with its message. The zero value says nothing.
type outcome struct {
	verdict Verdict
	message string
	// resamples marks a finding about random pauses, which rests on those of all attempts together.
	resamples int
	basis     Basis
	// timed marks a finding that a busy machine could have caused, such as a silence.
	timed bool
	// stands says that one sighting is enough all the same, unless the harness itself was held up.
	stands bool
	// refuted says that a used instance showed something worse, which a fresh one did not repeat.
	refuted bool
}

func (o outcome) unlessBusy() outcome {
	o.timed = true
	return o
}

func (o outcome) unlessStalled() outcome {
	o.timed, o.stands = true, true
	return o
}

func (o outcome) convicts() bool { return o.verdict == Fail || o.verdict == Warn }

func say(verdict Verdict, basis Basis) func(string, ...any) outcome {
	return func(format string, args ...any) outcome {
		return outcome{verdict: verdict, basis: basis, message: fmt.Sprintf(format, args...)}
	}
}

var (
	pass         = say(Pass, Observed)
	skip         = say(Skip, Observed)
	inconclusive = say(Inconclusive, Observed)
	// broken becomes a fail or a warn by the check's level.
	broken = say(Fail, Observed)
	// These are never more than a warn: a lesser defect, and two that depend on what the real API does.
	minor       = say(Warn, Observed)
	doubtful    = say(Warn, Guessed)
	speculative = say(Warn, Speculative)
)

// Basis is what a result rests on. The first three are for warnings, from the firmest to the weakest.
type Basis int

const (
	// Observed is wrong whatever the real API does.
	Observed Basis = iota
	// Guessed is wrong only if the real API behaves as conform assumes.
	Guessed
	// Speculative needs a behaviour that most APIs do not have, so that nearly every server gets it.
	Speculative
	// Trait marks a result about something that a server need not do there, or that a busy machine can hide. A baseline
	// records such a pass, and such a skip or warning is worse only where it has one.
	Trait
	// OutsideCalls marks a finding about the process, which the tool of its trial did not cause.
	OutsideCalls
)

func (o outcome) ofTrait() outcome {
	o.basis = Trait
	return o
}

// IsAdvice reports whether a result is a warning that most servers get.
func (r Result) IsAdvice() bool {
	c, _ := ByID(r.Check)
	return r.Verdict == Warn && (r.Basis == Speculative || c.advice)
}

// IsSymptomOf reports whether a warning follows from another finding, so that fixing that one comes first.
func (r Result) IsSymptomOf(other Result) bool {
	if r.Verdict != Warn || other.Verdict.Severity() < Warn.Severity() || r.Tool != other.Tool {
		return false
	}
	own, _ := ByID(r.Check)
	if r.Check == other.Check {
		return other.Verdict == Fail && r.Route == other.Route || own.oneFixPerTool && r.Basis == Guessed && other.Basis == Observed
	}
	cause, _ := ByID(other.Check)
	inSameTrial := r.Trial() == other.Trial() && (cause.explainsTrial || slices.Contains(own.symptomInTrialOf, other.Check))
	return inSameTrial || slices.Contains(own.symptomOf, other.Check)
}
