package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	// linger is how long recording goes on after a result.
	linger = 250 * time.Millisecond
	// maxLinger bounds that for a server that is still busy.
	maxLinger = 3 * time.Second
	// glance spaces the looks at a trial under way, so that a flood cannot keep the harness busy.
	glance = 10 * time.Millisecond
)

// Subject is how to call a tool so that it works.
type Subject struct {
	// Name is the tool's name as the server spells it.
	Name                      string
	Arguments, OtherArguments json.RawMessage
	Replies                   *reply.Plan
	KeyNames                  []string
}

// trialRun is a trial under way.
type trialRun struct {
	*Rig
	scenario.Trial
	ctx      context.Context
	subject  Subject
	patience time.Duration
	origin   time.Time
	calls    []*call
	endedBy  history.Ending
	// sessions are those opened for this trial alone.
	sessions []*client.Session
	// marker is the file that a command hidden in an argument would make.
	marker string
}

type call struct {
	history.Call
	request *client.Request
}

// Run runs one trial. The History's Answered is left to [Rig.Verify].
func (r *Rig) Run(ctx context.Context, subject Subject, trial scenario.Trial) (*history.History, error) {
	return r.run(ctx, subject, trial, manner{patience: r.target.Config.CallTimeout, lingers: true})
}

// Try makes one healthy call, and stops recording at its result.
func (r *Rig) Try(ctx context.Context, subject Subject, tool *history.Tool) (*history.History, error) {
	return r.run(ctx, subject, healthy(tool), manner{patience: r.target.Config.CallTimeout})
}

func healthy(tool *history.Tool) scenario.Trial {
	return scenario.Trial{Scenario: scenario.Healthy, Tool: tool}
}

// manner is how long a call may take, and whether recording goes on after it.
type manner struct {
	patience time.Duration
	lingers  bool
}

func (r *Rig) run(ctx context.Context, subject Subject, trial scenario.Trial, m manner) (*history.History, error) {
	h := &history.History{
		Tool: trial.Tool.Name, Scenario: trial.ID, Kind: trial.Kind, Route: trial.Route, Fresh: r.calls == 0 && r.box != nil,
	}
	if r.calls == 0 {
		r.awaitQuiet(ctx, linger, maxLinger) // so that no fault meets the calls of a server that is still starting
		if trial.Kind != history.Healthy {
			r.tap.Take() // what a server writes as it starts is judged in healthy runs, not in whichever trial comes first
		}
	}
	t := &trialRun{Rig: r, Trial: trial, ctx: ctx, subject: subject, patience: m.patience, origin: time.Now(), endedBy: history.EndedByResult}
	defer t.release()
	if err := t.arm(); err != nil {
		return nil, err
	}
	stopWatching := watchLag(ctx)
	err := t.act()
	if err == nil && m.lingers && t.endedBy == history.EndedByResult {
		t.linger()
	}
	if h.Lag = stopWatching(); err != nil {
		return nil, err
	}
	if t.endedBy == history.EndedByExit {
		r.awaitExit()
	}

	h.Began, h.Calls, h.EndedBy = t.origin, t.outline().Calls, t.endedBy
	r.record(h, t.origin)
	h.Marker = t.marker != "" && r.box.Exists(t.marker)
	h.Fired = t.fired(h)
	if h.Problem != "" {
		h.EndedBy = history.EndedByLimit
	}
	r.spent = r.spent || h.EndedBy != history.EndedByResult || h.Exit != ""
	if !r.spent && (trial.Refuse || len(trial.Toxics) > 0) {
		r.spent = r.proxy.Set() != nil
	}
	return h, ctx.Err()
}

func (t *trialRun) arm() error {
	options := t.Replies
	options.BaseURL = t.baseURL
	t.mock.Reset(mockupstream.Behaviour{
		Healthy: t.subject.Replies.Responder(options), KeyNames: t.subject.KeyNames,
		// Clients resend by themselves on a reused connection, so only the scenario about that gets one.
		CloseConnections: t.Client != scenario.CallAfterWarmup,
	})
	if t.Client != scenario.CallAfterWarmup {
		t.inject()
	}
	switch {
	case t.Refuse:
		t.proxy.Refuse()
	case len(t.Toxics) > 0:
		if err := t.proxy.Set(t.Toxics...); err != nil {
			return err
		}
	default:
		return nil
	}
	sleep(t.ctx, 5*glance) // for the server to notice that its idle connections are gone
	return nil
}

// inject spares what is not judged. A script without routes also meets one that the healthy run did not use,
// such as a fallback.
func (t *trialRun) inject() {
	script := t.ScriptWith(t.target.Config.Upstream.ErrorBody)
	script.Except = func(request *mockupstream.Request) bool {
		return slices.Contains(t.Tool.Background, request.Route) || t.target.ignores(request.Route) || t.target.issuesTokens(request)
	}
	t.mock.Inject(script)
}

func (t *trialRun) fired(h *history.History) bool {
	switch {
	case t.Refuse:
		// Where a refusal cannot be seen, a fresh instance must have tried all the same.
		return len(h.Refusals) > 0 || !t.refusals.watched && (h.Fresh || h.Result().Failed())
	case t.Client == scenario.CallWithShellText:
		return true
	case len(t.Script.Faults) > 0:
		return len(h.Faulted()) > 0
	case t.Route != "":
		return len(h.On(t.Route)) > 0 || t.Kind == history.SignedURL && len(h.Exchanges) > 0
	case len(t.Toxics) > 0:
		return len(h.Exchanges) > 0
	}
	return true
}

func (t *trialRun) release() {
	for _, c := range t.calls {
		c.request.Release()
		t.oldTokens[c.Token] = c.Token != ""
	}
	for _, session := range t.sessions {
		session.Close()
	}
}

// send starts a call of the tool.
func (t *trialRun) send(session *client.Session, role history.Role, arguments json.RawMessage) (*call, error) {
	expanded, err := t.materialize(arguments)
	if err != nil {
		return nil, err
	}
	t.Rig.calls++
	c := &call{Call: history.Call{Role: role, Token: t.Token, Sent: time.Since(t.origin)}}
	switch t.Token {
	case "":
		c.Token = fmt.Sprintf(`"conform-%d"`, t.Rig.calls)
	case scenario.NoToken:
		c.Token = ""
	}
	delete(t.oldTokens, c.Token)
	c.Arguments = MaskJSON(t.target.Secrets, arguments)
	c.request = session.Call(t.ctx, t.subject.Name, expanded, c.Token)
	t.calls = append(t.calls, c)
	return c, nil
}

// outline is the History so far, without bodies.
func (t *trialRun) outline() *history.History {
	h := &history.History{Frames: t.frames(t.tap.Peek().Frames, t.origin)}
	for _, c := range t.calls {
		recorded := c.Call
		recorded.ID, recorded.Result = c.request.ID(), c.request.Result(t.origin)
		h.Calls = append(h.Calls, recorded)
	}
	for _, exchange := range t.exchanges() {
		h.Exchanges = append(h.Exchanges, outline(exchange, t.origin))
	}
	return h
}

func (t *trialRun) allAnswered() bool {
	return !slices.ContainsFunc(t.calls, func(c *call) bool { return !c.request.Answered() })
}

// await waits until every call has its result, and reports whether the trial goes on.
func (t *trialRun) await() bool {
	t.watch(t.patience, func(h *history.History) bool {
		if !t.allAnswered() && t.Settled(h, t.target.Config.Thresholds) {
			t.endedBy = history.EndedSettled
			return true
		}
		return t.allAnswered()
	})
	return t.endedBy == history.EndedByResult && t.ctx.Err() == nil
}

// watch waits until done holds, and reports whether it did. Otherwise endedBy says why the trial is over.
func (t *trialRun) watch(patience time.Duration, done func(*history.History) bool) bool {
	timeout := time.After(patience)
	for looks := 0; ; looks++ {
		if done(t.outline()) {
			return true
		}
		if t.limitPassed() != "" {
			t.endedBy = history.EndedByLimit
			return false
		}
		if looks > 8 {
			sleep(t.ctx, glance)
		}
		select {
		case <-t.tap.Changed():
		case <-t.mock.Changed():
		case <-t.exited():
			sleep(t.ctx, 5*glance) // for what it wrote last
			t.endedBy = history.EndedByExit
			return false
		case <-timeout:
			t.endedBy = history.EndedByTimeout
			return false
		case <-t.ctx.Done():
			return false
		}
	}
}

// linger records what follows the result: for one more beat of its progress, and while faulted requests keep coming.
func (t *trialRun) linger() {
	h := t.outline()
	wait, previous := max(linger, t.Linger), h.Subject().Sent
	for _, frame := range h.FramesOf(history.Progress) {
		wait, previous = max(wait, (frame.At-previous)*5/4), frame.At
	}
	for deadline := time.Now().Add(maxLinger); ; wait = linger {
		faulted := len(h.Faulted())
		sleep(t.ctx, min(wait, time.Until(deadline)))
		if h = t.outline(); len(h.Faulted()) == faulted {
			return
		}
		t.spent = true
		if time.Now().After(deadline) {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
