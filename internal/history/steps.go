package history

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Any reports whether one of the steps satisfies is.
func (s Steps) Any(is func(Step) bool) bool { return slices.ContainsFunc(s, is) }

// Around splits the steps at the last one that satisfies is.
func (s Steps) Around(is func(Step) bool) (before, after Steps, found bool) {
	for i, step := range slices.Backward(s) {
		if is(step) {
			return s[:i:i], s[i+1:], true
		}
	}
	return nil, nil, false
}

// Calls returns the steps that call a tool.
func (s Steps) Calls() Steps { return filter(s, func(step Step) bool { return step.Call != "" }) }

// Injections returns what the steps inject, in order.
func (s Steps) Injections() []Injection {
	var injections []Injection
	for _, step := range s {
		if step.Inject != nil {
			injections = append(injections, *step.Inject)
		}
	}
	return injections
}

// Faults returns the faults that the steps inject, without the empty ones.
func (s Steps) Faults() []Fault {
	var faults []Fault
	for _, injection := range s.Injections() {
		faults = append(faults, filter(injection.Faults, func(f Fault) bool { return !f.IsZero() })...)
	}
	return faults
}

// Refuses reports whether a step refuses connections.
func (s Steps) Refuses() bool {
	return s.Any(func(step Step) bool { return step.Network != nil && step.Network.Refuse })
}

// Lone returns the injection if the steps are exactly one injection followed by one call.
func (s Steps) Lone() (Injection, bool) {
	if len(s) != 2 || s[0].Inject == nil || !s[1].IsSingleCall() {
		return Injection{}, false
	}
	return *s[0].Inject, true
}

// IsSingleCall reports whether the step calls a tool once, and waits for the result.
func (s Step) IsSingleCall() bool { return s.Call != "" && s.Times <= 1 && !s.Background }

// MarkerFile is the file, in the server's home directory, that MarkerCommand makes if a shell runs it.
const (
	MarkerFile    = ".conform/marker"
	MarkerCommand = `$(:>"$HOME"/` + MarkerFile + `)`
)

// HidesCommand reports whether the arguments of a call hold [MarkerCommand].
func (s Steps) HidesCommand() bool {
	return s.Any(func(step Step) bool { return strings.Contains(string(step.Arguments), MarkerFile) })
}

// Clone returns steps whose injections can be changed without changing these.
func (s Steps) Clone() Steps {
	steps := slices.Clone(s)
	for i, step := range steps {
		if step.Inject != nil {
			injection := *step.Inject
			injection.Faults = slices.Clone(injection.Faults)
			steps[i].Inject = &injection
		}
	}
	return steps
}

// String describes the steps on one line.
func (s Scenario) String() string { return s.Steps.String() }

func (s Steps) String() string { return join(s, "; ") }

func (s Step) String() string {
	switch {
	case s.Inject != nil:
		return s.Inject.String()
	case s.Network != nil:
		return s.Network.String()
	case s.Call != "":
		return s.describeCall()
	case s.Await != "":
		return "await the " + string(s.Await)
	case s.Sleep != 0:
		return "sleep " + s.Sleep.String()
	}
	return words{}.add(s.Heal, "heal").add(s.Cancel, "cancel").add(s.List, "list the tools").
		add(s.Start, "start the server").add(s.Stop, "close its input").join("")
}

func (s Step) describeCall() string {
	return words{"call"}.add(s.Call != "*", s.Call).
		add(s.Times > 1, fmt.Sprint(s.Times, " times")).
		add(s.Arguments != nil, "with other arguments").
		add(string(s.ProgressToken) == NoToken, "with no progress token").
		add(s.ProgressToken != nil && string(s.ProgressToken) != NoToken, "with the progress token "+string(s.ProgressToken)).
		add(s.User > 0, fmt.Sprint("as user ", s.User)).
		add(s.Token != "", "with the token "+strconv.Quote(string(s.Token))).
		add(s.Marked, "with marked arguments").
		add(s.Background, "in the background").join(" ")
}

func (i Injection) String() string {
	var faults, phases words
	for _, f := range i.Faults {
		wait, asksWait := f.Headers["Retry-After"]
		faults = append(faults, words{cmp.Or(f.String(), "a healthy reply")}.
			add(asksWait, fmt.Sprintf("with Retry-After %q", wait)).
			add(f.RetryAfter > 0, "asking to wait "+f.RetryAfter.String()).
			add(f.DateForm != "", "as an "+string(f.DateForm)+" date").
			add(f.AfterCommit, "after the commit").join(" "))
	}
	for _, state := range i.Replies.Job {
		phases = append(phases, string(state.Phase))
	}
	return words{}.add(len(faults) > 0, faults.join(", then ")).
		add(i.Forever, "for ever").
		add(i.SameCredential, "until the credential changes").
		add(len(phases) > 0, "a job that is "+phases.join(", ")).
		add(i.Replies.URLLifetime > 0, "a signed URL that lasts "+i.Replies.URLLifetime.String()).
		add(i.Replies.URLLifetime < 0, "a signed URL that has expired").
		add(i.Replies.TokenLifetime != 0, "tokens that last "+i.Replies.TokenLifetime.String()).
		add(i.Replies.RefreshOnce, "refresh tokens that work once").
		add(i.Replies.RepeatCursor, "a cursor that repeats").
		add(i.Route != "", "on "+i.Route).join(" ")
}

func (n Network) String() string {
	return cmp.Or(words{}.add(n.Refuse, "refuse connections").
		add(n.Latency > 0, "latency of "+n.Latency.String()).
		add(n.Jitter > 0, "jitter of "+n.Jitter.String()).
		add(n.Bandwidth > 0, fmt.Sprint(n.Bandwidth, " KB/s")).
		add(n.Slice > 0, fmt.Sprint("packets of ", n.Slice, " bytes")).
		add(n.SlowClose > 0, "a close that takes "+n.SlowClose.String()).
		add(n.KeepAlive, "keep connections open").join(", "), "an ordinary network")
}

// words collects the parts of a description that apply.
type words []string

func (w words) add(applies bool, part string) words {
	if applies {
		return append(w, part)
	}
	return w
}

func (w words) join(separator string) string { return strings.Join(w, separator) }

func join[T fmt.Stringer](items []T, separator string) string {
	var parts words
	for _, item := range items {
		parts = append(parts, item.String())
	}
	return parts.join(separator)
}
