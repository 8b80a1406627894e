package rig

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

const (
	parallelCalls = 3
	// pastExpiry is added to a lifetime so that a call comes clearly after it.
	pastExpiry = 300 * time.Millisecond
)

// act plays the client's part of the scenario.
func (t *trialRun) act() error {
	arguments := t.subject.Arguments
	if t.Path != "" {
		var err error
		if arguments, err = t.withPath(arguments); err != nil {
			return err
		}
	}
	same := func() error { return t.callAll(arguments) }
	after := func(d time.Duration) func() error {
		return func() error { sleep(t.ctx, d+pastExpiry); return nil }
	}
	switch t.Client {
	case scenario.CallAfterWarmup:
		return t.inTurn(t.warmUp, same)
	case scenario.CallTwice:
		return t.inTurn(same, same)
	case scenario.CallWithOtherArguments:
		return t.inTurn(same, func() error { return t.callAll(t.subject.OtherArguments) })
	case scenario.CallAgainHealed:
		return t.inTurn(same, func() error { t.mock.Inject(); return nil }, same)
	case scenario.CallAcrossTTL:
		if t.Tool.CacheTTL > t.patience {
			return t.inTurn(same, same)
		}
		return t.inTurn(same, same, after(t.Tool.CacheTTL), same)
	case scenario.CallAfterExpiry:
		return t.inTurn(same, after(time.Duration(t.Replies.URLLifetime)+time.Second), same)
	case scenario.CallAsTwoUsers:
		return t.inTurn(same, t.callAsSecondUser)
	case scenario.CallInParallel:
		return t.callAll(slices.Repeat([]json.RawMessage{arguments}, parallelCalls)...)
	case scenario.CallWithShellText:
		return t.callWithShellText()
	case scenario.ListWhileHeld:
		return t.listWhileHeld()
	case scenario.CancelAtFault, scenario.CancelAtSecondPoll:
		return t.cancel()
	default:
		return same()
	}
}

// inTurn takes steps for as long as each call gets its result.
func (t *trialRun) inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil || t.endedBy != history.EndedByResult || t.ctx.Err() != nil {
			return err
		}
	}
	return nil
}

// callAll makes calls side by side, and waits for them.
func (t *trialRun) callAll(arguments ...json.RawMessage) error {
	for _, one := range arguments {
		if _, err := t.send(t.session, history.Subject, one); err != nil {
			return err
		}
	}
	t.await()
	return nil
}

func (t *trialRun) warmUp() error {
	_, err := t.send(t.session, history.Warmup, t.subject.Arguments)
	if err == nil && t.await() {
		sleep(t.ctx, 5*glance) // for the connection to return to its pool
		t.inject()
	}
	return err
}

func (t *trialRun) callAsSecondUser() error {
	return t.starting(t.ctx, t.target.startPatience()+t.patience, func(ctx context.Context) error {
		session, err := t.connect(ctx, 1, t.target.Revision)
		if err != nil {
			return err
		}
		t.sessions = append(t.sessions, session)
		if _, err = t.send(session, history.Subject, t.subject.Arguments); err == nil {
			t.await()
		}
		return err
	})
}

// callWithShellText hides, in each text argument, one per call, a command that runs whether or not it gets quoted.
func (t *trialRun) callWithShellText() error {
	t.marker = filepath.Join(t.box.Scratch, ".conform", "marker")
	command := `$(:>"$HOME"/.conform/marker)`
	var calls []json.RawMessage
	for _, name := range t.Tool.TextArguments {
		arguments, err := editText(t.subject.Arguments, name, func(text string) string { return text + command + "'" + command + "'" })
		if err != nil {
			return err
		}
		calls = append(calls, arguments)
	}
	err := t.callAll(calls...)
	t.spent = t.spent || t.box.Exists(t.marker)
	return err
}

// begin starts the call, and reports whether moment came before its result.
func (t *trialRun) begin(moment func(*history.History) bool) (*call, bool, error) {
	c, err := t.send(t.session, history.Subject, t.subject.Arguments)
	if err != nil {
		return nil, false, err
	}
	came := t.watch(t.patience, func(h *history.History) bool { return moment(h) || c.request.Answered() })
	return c, came && !c.request.Answered(), nil
}

func faultFired(h *history.History) bool { return len(h.Faulted()) > 0 }

func (t *trialRun) listWhileHeld() error {
	_, held, err := t.begin(faultFired)
	if !held {
		return err
	}
	bystander := &call{Call: history.Call{Role: history.Bystander, Sent: time.Since(t.origin)}, request: t.session.List(t.ctx, "")}
	t.calls = append(t.calls, bystander)
	if t.watch(t.patience, func(*history.History) bool { return bystander.request.Answered() }) {
		t.endedBy = history.EndedSettled
	}
	return nil
}

// cancel watches, after cancelling, for twice the time in which the server would have tried again.
func (t *trialRun) cancel() error {
	route, _ := t.Tool.Route(t.Route)
	moment, gap := faultFired, max(route.Backoff, time.Second)
	if t.Client == scenario.CancelAtSecondPoll {
		moment = func(h *history.History) bool {
			polls := h.On(t.Route)
			if len(polls) > 1 {
				gap = polls[1].Start - polls[0].Start
			}
			return len(polls) > 1
		}
	}
	c, running, err := t.begin(moment)
	if !running {
		return err
	}
	c.request.Cancel()
	c.Cancelled = time.Since(t.origin)
	t.watch(min(2*gap+time.Second, t.patience), func(h *history.History) bool { return len(h.AfterCancel()) > 0 })
	if t.endedBy == history.EndedByResult || t.endedBy == history.EndedByTimeout {
		t.endedBy = history.EndedSettled
	}
	return nil
}
