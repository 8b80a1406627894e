package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcpconform/conform/internal/client"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/scenario"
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
