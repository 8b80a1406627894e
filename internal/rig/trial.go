package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/internal/wait"
)

// Recipe is how to call a tool so that it works.
type Recipe struct {
	Tool *history.Tool
	// Name and Arguments are as the server takes them. Those in Tool have credentials masked.
	Name      string
	Arguments json.RawMessage
	Replies   *reply.Plan
	KeyNames  []string
}

// Task is a trial with a recipe for each tool that it calls, the trial's own first.
type Task struct {
	scenario.Trial
	Recipes []Recipe
	// Patience is how long a call may take. The default is the call timeout. Impatient does not follow a call beyond it.
	Patience  time.Duration
	Impatient bool
	// Brief spares a used instance the count of a service's effects, and the aftermath in real time.
	Brief bool
	// Unretried asks for an instance that has never retried a request, and so has its whole retry budget.
	Unretried bool
	// These are as in the plan's attempt.
	Reason                 history.Reason
	Fresh, Rested, Recheck bool
}

// For returns the task of a trial that calls only this tool.
func (r Recipe) For(trial scenario.Trial) Task {
	return Task{Trial: trial, Recipes: []Recipe{r}, Reason: history.ToDiscover}
}

// StartsServer reports whether the task needs a rig from [Target.Open], whose server is not running yet.
func (t Task) StartsServer() bool { return t.Steps.Any(func(s history.Step) bool { return s.Start }) }

// trialRun is a trial under way.
type trialRun struct {
	*Rig
	Task
	ctx     context.Context
	origin  time.Time
	fresh   bool
	calls   []*call
	endedBy history.Ending
	// sessions are those opened for this trial alone, by user.
	sessions map[int]*client.Session
	stop     *history.Stop
	// problem names a limit that a step met, and leftIdle says that the server shut down for lack of calls.
	problem  string
	leftIdle bool
	// coldStart is the real time that the first call of a fresh instance took, if that failed.
	coldStart time.Duration
	// windsDown says that the trial is recorded, and the server is only being brought to rest.
	windsDown bool
	// stride is how late the server's timers may be.
	stride time.Duration
	// dropped says that a network step closed a connection to a service.
	dropped bool
	// effects is the services' last count, which was made after countedCalls of the calls.
	effects, countedCalls int
	// sessionOwed says that the server runs, and the session is to be opened at the next heal.
	sessionOwed bool
	// failedStart holds what the server did, if a start step could not start it.
	failedStart *history.History
}

type call struct {
	history.Call
	request *client.Request
	access  callAccess
}

// Run runs one trial. An error means that it could not be run. The History's Answered is left to the caller.
func (r *Rig) Run(ctx context.Context, task Task) (h *history.History, err error) {
	defer func() {
		if r.clockLost {
			err = ErrClockLost
		}
		if err = cmp.Or(ctx.Err(), r.shortage(), err); err != nil {
			h, r.spent = nil, true
		}
	}()
	h = r.target.Blank(task)
	h.Instance, h.Fresh, h.EarlierCalls = r.number, r.calls == 0 && r.box != nil, r.calls
	r.finishStarting(ctx)
	task.Brief = task.Brief && !h.Fresh // a first call may become the healthy run
	task.Patience = cmp.Or(task.Patience, r.target.Config.CallTimeout)
	t := &trialRun{Rig: r, Task: task, ctx: ctx, origin: r.clock.Now(), fresh: h.Fresh, endedBy: history.EndedByResult, sessions: map[int]*client.Session{}}
	defer t.release()
	running, stopWatching := wait.Start(), watchLag(ctx)
	err = t.interpret()
	if h.Lag = max(stopWatching(), t.coldStart); err != nil {
		return nil, err
	}
	if err := t.countEffects(true); err != nil {
		return nil, err
	}
	t.complete(h)
	h.Took = running.Elapsed()
	if task.ID == history.HealthyID && (h.Fresh || r.box == nil) {
		t.addStartupOutput(h)
	}
	atRest := h.EndedBy == history.EndedByResult && h.Exit == "" && !r.holdsRequest() || t.windDown(h)
	r.spent = r.spent || !atRest || t.heal() != nil
	return h, nil
}

// finishStarting waits out the requests of a server that is still starting, so that no fault meets them.
func (r *Rig) finishStarting(ctx context.Context) {
	if !r.started {
		r.started = true
		r.awaitQuiet(ctx, linger, maxLinger)
		r.startupOutput = r.tap.Take()
	}
}

// addStartupOutput puts what the server wrote as it started into a healthy run. It is judged there, for every tool,
// and not in whichever trial came first.
func (t *trialRun) addStartupOutput(h *history.History) {
	early := t.startupOutput
	h.Frames = slices.Concat(t.frames(early.Frames, t.origin), h.Frames)
	h.StderrSecrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(early.StderrSecrets, h.StderrSecrets))))
	if h.Fresh || len(early.StderrSecrets) > 0 {
		h.Stderr = secret.Cut(early.Stderr, len(early.Stderr)) + h.Stderr
	}
}

// Blank returns the History of a trial in which nothing has happened yet.
func (t *Target) Blank(trial Task) *history.History {
	return &history.History{
		Trial: trial.Key(), Tool: trial.Tool.Name, Scenario: trial.ID, Probe: trial.ID == history.ProbeID,
		Route: trial.Route, Steps: t.masked(trial.Steps), Reason: trial.Reason,
	}
}

// complete moves all that was seen into h.
func (t *trialRun) complete(h *history.History) {
	if t.endedBy == history.EndedByExit {
		t.awaitExit()
	}
	h.Began, h.Calls, h.EndedBy = t.origin, t.recordedCalls(), t.endedBy
	t.record(h, t.origin)
	t.recordAccess(h)
	h.TraceCalls()
	h.AssignCalls()
	h.MarkUnprompted(t.target.IsHabit)
	if !h.Fresh && t.box != nil && t.Tool.Healthy != nil && h.HasForeignRequest(t.Tool.Healthy) {
		h.Leftovers, t.spent = true, true
	}
	t.noteExpectedTexts(h)
	h.Problem, h.Clock = cmp.Or(h.Problem, t.problem), history.RealClock
	if t.virtual {
		h.Clock = history.VirtualClock
	}
	if t.leftIdle {
		h.Exit, h.CarriedOver = "", !t.target.leavesIdle.Load() // a fresh instance shows whether it was age or the fault
	}
	if early := t.failedStart; early != nil {
		h.Frames, h.Stderr, h.StderrSecrets = early.Frames, early.Stderr+h.Stderr, early.StderrSecrets
	}
	if t.stop != nil {
		h.Stop, h.Exit = &history.Stop{At: t.stop.At, Exit: h.Exit}, ""
	}
	if t.box != nil && t.Steps.HidesCommand() {
		h.Marker = t.box.Exists(filepath.Join(t.box.Scratch, history.MarkerFile))
		t.spent = t.spent || h.Marker
	}
	h.Fired = t.fired(h)
	if h.Problem != "" {
		h.EndedBy = history.EndedByLimit
	}
}

// noteExpectedTexts looks in the whole of each result, of which only the start is kept.
func (t *trialRun) noteExpectedTexts(h *history.History) {
	for i, c := range t.calls {
		if expect, result := h.Steps[c.Step-1].Expect, h.Calls[i].Result; expect != nil && expect.Text != "" && result != nil {
			result.HoldsExpected = c.request.Holds(expect.Text)
		}
	}
}

// fired reports whether every step that changes the upstream met a request.
func (t *trialRun) fired(h *history.History) bool {
	if t.Steps.HidesCommand() {
		return true // the text is the fault, and the server may refuse it before any request
	}
	// The upstream was as the steps before a start made it, whether or not the server asked it anything.
	started := slices.IndexFunc(t.Steps, func(s history.Step) bool { return s.Start })
	for i, step := range t.Steps {
		if i < started && t.Steps[started:].Any(func(s history.Step) bool { return s.Heal }) {
			continue
		}
		met := func(history.Exchange) bool { return true }
		switch injection := step.Inject; {
		case injection != nil && len(injection.Faults) > 0:
			met = func(e history.Exchange) bool { return e.Step == i+1 && e.Faulted() }
		case injection != nil && injection.Route != "":
			met = func(e history.Exchange) bool { return t.covers(*injection, e.Route) }
		case step.Network != nil && step.Network.Refuse:
			// Where a refusal cannot be seen, a fresh instance must have tried all the same.
			if len(h.Refusals) == 0 && !t.dropped && (t.refusals.watched || !h.Fresh && !h.Result().Failed()) {
				return false
			}
			continue
		case injection == nil && (step.Network == nil || !step.Network.Slows()):
			continue
		}
		if !slices.ContainsFunc(h.Exchanges, met) {
			return false
		}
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
