package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// MaxTimes bounds how often one step repeats its call.
const MaxTimes = 200

// MaxSleep keeps a server's clock within the life of the mock's certificates.
const MaxSleep = 366 * 24 * time.Hour

// maxBodyBytes bounds a fault's body once it is repeated.
const maxBodyBytes = 16 << 20

// An id must survive comma-separated flags, globs and file names.
var scenarioID = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

// Validate reports the first reason why a scenario cannot run on any server.
func (s Scenario) Validate() error {
	at := func(source string, err error) error {
		if source = cmp.Or(source, s.Source); source != "" {
			source += ": "
		}
		return fmt.Errorf("%sscenario %q: %w", source, s.ID, err)
	}
	if !scenarioID.MatchString(s.ID) {
		return at("", errors.New("an id is made of letters, digits, dots, hyphens and underscores"))
	}
	for i, step := range s.Steps {
		if err := cmp.Or(step.validate(), step.validateAfter(s.Steps[:i])); err != nil {
			return at(step.Source, fmt.Errorf("step %d: %w", i+1, err))
		}
	}
	if !s.Steps.Any(func(step Step) bool { return step.Call != "" }) {
		return at("", errors.New("it calls no tool: add a step such as call: get_item"))
	}
	return nil
}

func (s Step) validate() error {
	actions := []bool{s.Inject != nil, s.Network != nil, s.Heal, s.Call != "", s.Await != "", s.Cancel, s.Sleep != 0, s.List, s.Start, s.Stop}
	hasCallOptions := s.Arguments != nil || s.Background || s.Times != 0 || s.ProgressToken != nil || s.User != 0 ||
		s.Token != "" || s.Marked || s.File != "" || s.Expect != nil
	switch {
	case len(filter(actions, func(set bool) bool { return set })) != 1:
		return errors.New("a step is exactly one of inject, network, heal, call, await, cancel, sleep, list, start and stop")
	case s.Call == "" && hasCallOptions:
		return errors.New("arguments, background, times, progress_token, user, token, marked, file and expect go with call")
	case s.Token != "" && !slices.Contains(TokenFlaws, s.Token):
		return fmt.Errorf("token %q: use one of %q", s.Token, TokenFlaws)
	case s.Await != "" && !slices.Contains(Moments, s.Await):
		return fmt.Errorf("await %q: use one of %q", s.Await, Moments)
	case s.Sleep < 0 || time.Duration(s.Sleep) > MaxSleep:
		return fmt.Errorf("sleep must be from 0 to %.0fh", MaxSleep.Hours())
	case s.Times < 0 || s.Times > MaxTimes:
		return fmt.Errorf("times must be from 1 to %d", MaxTimes)
	case s.User < 0:
		return errors.New("user counts from 1")
	case s.Arguments != nil && json.Unmarshal(s.Arguments, new(map[string]json.RawMessage)) != nil:
		return errors.New("arguments must be an object")
	case s.ProgressToken != nil && !json.Valid(s.ProgressToken):
		return errors.New("progress_token must be a string, a number or false")
	case s.File != "" && (!filepath.IsLocal(s.File) || strings.HasPrefix(s.File, ".")):
		return errors.New("file must be a relative name that does not start with a dot")
	case s.Inject != nil:
		return s.Inject.validate()
	case s.Expect != nil:
		return s.Expect.validate()
	}
	return nil
}

func (s Step) validateAfter(earlier Steps) error {
	talks := func(step Step) bool { return step.Call != "" || step.List || step.Start }
	switch {
	case earlier.Any(func(step Step) bool { return step.Stop }):
		return errors.New("nothing can follow stop")
	case s.Start && earlier.Any(talks):
		return errors.New("start comes once, before any call or list")
	case (s.Await != "" || s.Cancel) && !earlier.Any(func(step Step) bool { return step.Background }):
		return errors.New("await and cancel need an earlier call with background: true")
	case s.Await == AwaitFault && len(earlier.Faults()) == 0:
		return errors.New("await: fault needs an earlier inject with faults")
	}
	return nil
}

func (i Injection) validate() error {
	if !slices.ContainsFunc(i.Faults, func(f Fault) bool { return !f.IsZero() }) && i.Replies.IsZero() {
		return errors.New("inject needs faults, such as faults: [{status: 503}]")
	}
	for _, state := range i.Replies.Job {
		if !slices.Contains(JobPhases, state.Phase) {
			return fmt.Errorf("phase %q: use one of %q", state.Phase, JobPhases)
		}
	}
	for n, fault := range i.Faults {
		if err := fault.validate(); err != nil {
			return fmt.Errorf("fault %d: %w", n+1, err)
		}
	}
	return nil
}

func (f Fault) validate() error {
	switch {
	case f.Status != 0 && (f.Status < http.StatusOK || f.Status > 599):
		return errors.New("status must be from 200 to 599")
	case f.Break != "" && !slices.Contains(Breaks, f.Break):
		return fmt.Errorf("break %q: use one of %q", f.Break, Breaks)
	case f.DateForm != "" && (!slices.Contains(DateForms, f.DateForm) || f.RetryAfter == 0):
		return fmt.Errorf("date_form goes with retry_after, and is one of %q", DateForms)
	case f.Status == 0 && (f.Headers != nil || f.Body != nil || f.RetryAfter != 0):
		return errors.New("headers, body and retry_after need a status")
	case f.Status != 0 && (f.Break == Reset || f.Break == Silence):
		return fmt.Errorf("break: %s sends no reply, so it cannot have a status", f.Break)
	case f.Delay < 0 || f.RetryAfter < 0 || f.BodyTimes < 0:
		return errors.New("delay, retry_after and body_times cannot be negative")
	case f.BodyTimes > maxBodyBytes/max(len(f.Body), 1):
		return fmt.Errorf("body_times makes a body larger than the limit of %d MiB", maxBodyBytes>>20)
	case f.Body != nil && !json.Valid(f.Body):
		return errors.New("body must be JSON; write text as a JSON string")
	case f.AfterCommit && f.Status == http.StatusTooManyRequests:
		return errors.New("429 says that the request had no effect, so it cannot come after_commit")
	case f.AfterCommit && f.IsZero():
		return errors.New("after_commit needs a status or a break")
	}
	return nil
}

func (e Expectation) validate() error {
	if e == (Expectation{}) {
		return errors.New("expect needs result, text, commits or requests")
	}
	if e.Result != "" && e.Result != ExpectSuccess && e.Result != ExpectError {
		return fmt.Errorf("result %q: use %s or %s", e.Result, ExpectSuccess, ExpectError)
	}
	for _, r := range []*Range{e.Commits, e.Requests} {
		if r != nil && (r.Min < 0 || r.Max != nil && *r.Max < r.Min) {
			return errors.New("a count cannot be negative, or have a max below its min")
		}
	}
	return nil
}
