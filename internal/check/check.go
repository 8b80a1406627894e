// Package check judges Histories. Its functions are pure: they start nothing and wait for nothing.
package check

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// Verdict is the outcome of a check.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Warn         Verdict = "warn"
	Skip         Verdict = "skip"
	Inconclusive Verdict = "inconclusive"
)

// Severity orders the verdicts that can fail a gate. It is 0 for any other.
func (v Verdict) Severity() int { return 1 + slices.Index([]Verdict{Inconclusive, Warn, Fail}, v) }

// Level says what breaking a check means: a broken Must fails, a broken Should warns.
type Level string

// The levels.
const (
	Must   Level = "must"
	Should Level = "should"
)

// Result is the verdict of one check on one tool, scenario and route.
// Scenario and Route are empty where no trial was judged.
type Result struct {
	Check    string  `json:"check"`
	Tool     string  `json:"tool"`
	Scenario string  `json:"scenario"`
	Route    string  `json:"route,omitempty"`
	Verdict  Verdict `json:"verdict"`
	Message  string  `json:"message"`
	// Attempt is the attempt of the trial that the verdict rests on, counting from 1.
	Attempt int `json:"attempt,omitempty"`
	// Resamples is how many more attempts a warning about random pauses needs before it can be believed.
	Resamples int `json:"-"`
	// Unconfirmed says that only a used instance has shown the finding, and that its state could explain it.
	Unconfirmed bool `json:"-"`
	// Common says that it is advice about an error or a silence, which most servers get.
	Common bool `json:"-"`
	// Timed says that a busy machine could explain it too, and Refuted that a fresh instance did not repeat a finding.
	Timed   bool `json:"-"`
	Refuted bool `json:"-"`
	// Basis says how far a warning can be taken at its word.
	Basis Basis `json:"-"`
}

// Trial is the id of the trial that the result is about.
func (r Result) Trial() string {
	return history.TrialID(r.Tool, r.Scenario, history.ParseRoute(r.Route))
}

// Fix says briefly how to pass a check, in general and per language.
type Fix struct {
	Summary, Go, TypeScript, Python string
}

// Check declares one rule. The documentation is generated from these fields.
type Check struct {
	ID    string
	Level Level
	// Expects is the right behaviour, Injects the fault, and Why the harm of getting it wrong.
	Expects, Injects, Why string
	// Ground is the specification, RFC or policy behind the rule.
	Ground string
	Fix    Fix

	// reads selects the trials to judge. A built-in scenario is run if a selected check reads it.
	reads fact
	// ReadsAll makes it judge every trial, healthy runs too.
	ReadsAll bool
	// Offline says that it can judge a tool that calls no upstream.
	Offline bool

	// perCall judges each call by itself, so that the rule holds for any sequence of steps. Such a check can also fail
	// a trial that was run for another check.
	perCall bool
	// overlapping says that it can also judge calls of one tool that ran at the same time, as one History.
	overlapping bool
	// OfRequests says that it judges the requests and not the result, and so side requests too.
	OfRequests bool
	// overTCP says that it needs nothing of HTTP, and so judges a TCP service too.
	overTCP  bool
	combines combination
	// needsSuccess makes it inconclusive for a tool whose healthy run failed.
	needsSuccess bool
	// timed says that its findings depend on when requests arrived, so that a stalled harness makes them inconclusive.
	timed bool
	// slow says that its scenarios wait, so that --quick leaves them out.
	slow bool
	// advice says that over half of the published servers get its warning, which then says little about this one.
	advice bool
	// symptomOf names the checks whose findings explain its warnings on the same tool, and symptomInTrialOf those that
	// do so only in the same trial. explainsTrial says that its own finding explains every warning of the trial.
	symptomOf, symptomInTrialOf []string
	// oneFixPerTool says that a sure finding explains the tool's doubtful ones, on whatever route.
	oneFixPerTool bool
	explainsTrial bool
	// idle is the reason for a skip when no trial gave it anything to judge.
	idle string
	// applies returns why the check cannot judge a tool, or the zero outcome.
	applies func(subject) outcome
	// unawaited may judge the healthy run of a tool that waits for none of its requests, which is otherwise skipped.
	unawaited func(subject) outcome
	// judge gives the outcome of one trial whose fault fired, or the zero outcome if it has nothing to say.
	judge func(subject, *history.History) outcome
}

// combination says how the attempts of a trial combine. A finding about random pauses rests on all of them together,
// and one that a busy machine could explain is always reproduced, whatever the check.
type combination int

const (
	// reproduced lets a fresh instance decide, since a cache, a breaker or a limiter could explain what a used one did.
	reproduced combination = iota
	// anyAttempt makes one sighting a finding.
	anyAttempt
)

// CanFail reports whether breaking the check is a failure, by its level or the config's.
func (c Check) CanFail(settings history.Settings) bool {
	if level := settings.Levels[c.ID]; level != "" {
		return level == string(Fail)
	}
	return c.Level == Must
}

func (c Check) needsHTTP() bool { return !c.Offline && !c.overTCP }

// Needs reports whether the check needs trials with these steps to be run.
func (c Check) Needs(steps history.Steps) bool { return c.reads != nil && c.reads(steps) }

// HoldsForAnySteps reports whether the check can judge a trial whatever its steps are.
func (c Check) HoldsForAnySteps() bool { return c.perCall || c.ReadsAll }

// Family is the part of the id before the dot.
func (c Check) Family() string {
	family, _, _ := strings.Cut(c.ID, ".")
	return family
}
