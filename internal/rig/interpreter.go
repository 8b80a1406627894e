package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/scenario"
	"github.com/mcpconform/conform/mockupstream"
)

// exitPatience is how long an idle server gets to exit once its input is closed.
const exitPatience = 5 * time.Second

// interpret takes the steps for as long as the server keeps up, and then waits for what is still under way.
func (t *trialRun) interpret() error {
	replies := t.Recipes[0].Replies
	if t.StartsServer() {
		replies = t.target.Startup
	}
	if err := t.upstream.Begin(replies); err != nil {
		return err
	}
	t.services.Begin()
	for i, step := range t.Steps {
		if err := t.take(i+1, step); err != nil || !t.goesOn() {
			return err
		}
	}
	if t.await(t.calls...); t.goesOn() && (!t.Brief || t.virtual) {
		t.watchAftermath()
	}
	// In real time, the server may yet go on with a call that was cancelled.
	if t.goesOn() && !t.virtual && slices.ContainsFunc(t.calls, func(c *call) bool { return c.Cancelled > 0 }) {
		t.endedBy = history.EndedSettled
	}
	return nil
}

func (t *trialRun) goesOn() bool {
	return t.endedBy == history.EndedByResult && t.ctx.Err() == nil && !t.clockLost
}

func (t *trialRun) take(number int, step history.Step) error {
	switch {
	case step.Inject != nil:
		t.inject(number, *step.Inject)
	case step.Network != nil:
		return t.setNetwork(*step.Network)
	case step.Heal && t.sessionOwed:
		t.sessionOwed = false
		return errors.Join(t.heal(), t.afterStart(t.openSession(t.ctx, t.target.Revision, t.target.laterStart())))
	case step.Heal:
		return t.heal()
	case step.Call != "":
		return t.call(number, step)
	case step.Await != "":
		t.awaitMoment(number, step.Await)
	case step.Cancel:
		t.cancel()
	case step.Sleep > 0:
		began := t.now()
		t.sleep(time.Duration(step.Sleep))
		if len(t.Steps.Faults()) == 0 && t.exit() == cleanExit && t.now()-began > idleExit {
			t.endedBy, t.leftIdle = history.EndedSettled, true
		}
	case step.List:
		listing := &call{Call: history.Call{Role: history.Bystander, Step: number, Sent: t.now()}, request: t.session.List(t.ctx, "")}
		t.calls = append(t.calls, listing)
		t.await(listing)
	case step.Start:
		return t.startServer(t.Steps[number:])
	case step.Stop:
		return t.stopServer()
	}
	return nil
}

func (t *trialRun) now() time.Duration { return t.clock.Since(t.origin) }

func (t *trialRun) covers(injection history.Injection, route history.Route) bool {
	var tools []*history.Tool
	for _, recipe := range t.Recipes {
		tools = append(tools, recipe.Tool)
	}
	return scenario.Covers(injection.Route, route, tools...)
}

// inject spares token requests, unless the injection names a route that is not the tool's own.
// One that names no route also meets those that the healthy run did not use, such as a fallback.
func (t *trialRun) inject(number int, injection history.Injection) {
	t.services.Inject(number, injection, func(route history.Route) bool { return t.covers(injection, route) && !t.upstream.Ignores(route) })
	t.upstream.Inject(number, injection, func(request *mockupstream.Request) bool {
		route := history.ParseRoute(request.Route)
		_, own := t.Tool.Route(route)
		return t.covers(injection, route) && (injection.Route != "" && !own || !t.upstream.IssuesToken(request))
	})
}

func (t *trialRun) setNetwork(network history.Network) error {
	if network.Refuse && t.session != nil && t.identity.Terms().Issuer != "" {
		t.answers(t.session.Ping(t.ctx), t.target.answerPatience()) // the server renews the issuer's keys while it still can
	}
	err := errors.Join(t.upstream.SetNetwork(network), t.setServiceNetwork(network))
	if network.Refuse || network.Slows() {
		t.sleep(50 * time.Millisecond) // for the server to notice that its idle connections are gone
	}
	return err
}

func (t *trialRun) call(number int, step history.Step) error {
	i := slices.IndexFunc(t.Recipes, func(r Recipe) bool { return r.Tool.Name == step.Call })
	if i < 0 {
		return fmt.Errorf("the tool %q has no healthy run to build on", step.Call)
	}
	recipe := t.Recipes[i]
	session, err := t.sessionOf(step.User)
	if err != nil {
		return err
	}
	for n := 0; n < max(1, step.Times) && t.goesOn(); n++ {
		arguments, mark := overlay(recipe.Arguments, step.Arguments), ""
		if step.Marked {
			arguments, mark = t.marked(recipe, arguments)
		}
		expanded, err := t.materialize(arguments, step.File)
		if err != nil {
			return err
		}
		t.upstream.Serve(recipe.Replies, recipe.KeyNames)
		if err := t.countEffects(false); err != nil {
			return err
		}
		t.services.Call(expanded)
		t.target.Secrets.Supply(string(expanded))
		t.Rig.calls++
		c := &call{Call: history.Call{
			Role: history.Subject, Tool: step.Call, Step: number, Token: string(step.ProgressToken),
			Arguments: MaskJSON(t.target.Secrets, arguments), Mark: mark, Sent: t.now(),
		}, access: callAccess{flaw: step.Token}}
		switch c.Token {
		case "":
			c.Token = fmt.Sprintf(`"conform-%d"`, t.Rig.calls)
		case history.NoToken:
			c.Token = ""
		}
		delete(t.oldTokens, c.Token)
		c.request = session.Call(context.WithValue(t.ctx, callAccessKey{}, &c.access), recipe.Name, expanded, c.Token)
		if t.calls = append(t.calls, c); !step.Background {
			t.awaitOne(c)
		}
	}
	return nil
}

// awaitOne also notes a first call that failed after much computing. On a busy machine, a runtime that is still loading
// its code can run into the server's own timeout.
func (t *trialRun) awaitOne(c *call) {
	skipped := t.clock.Skipped()
	t.await(c)
	slowed := t.Steps.Any(func(s history.Step) bool { return s.Network != nil && s.Network.Slows() })
	if result := c.request.Result(t.origin); t.virtual && t.Rig.calls == 1 && result.Failed() && !slowed && len(t.target.Services) == 0 {
		// A call that mostly waited has met a timeout that no machine would have spared it.
		if took, waited := result.At-c.Sent, t.clock.Skipped()-skipped; waited < took/2 {
			t.coldStart = took - waited
		}
	}
}

// sessionOf returns the session of one of the config's users, counting from 1. The first makes the ordinary calls.
func (t *trialRun) sessionOf(user int) (*client.Session, error) {
	switch {
	case user <= 1:
		return t.session, nil
	case !t.overHTTP() || user > len(t.target.Config.Server.Users) && t.identity.Terms().Issuer == "":
		return nil, fmt.Errorf("a step calls as user %d, which needs a server over HTTP with OAuth or server.users", user)
	case t.sessions[user] != nil:
		return t.sessions[user], nil
	}
	err := t.starting(t.ctx, t.target.usualStart(), func(ctx context.Context) error {
		session, err := t.connect(ctx, user-1, t.target.Revision)
		if err == nil {
			t.sessions[user] = session
		}
		return err
	})
	return t.sessions[user], err
}

// awaitMoment also returns once every call is over, since the moment will not come after that.
func (t *trialRun) awaitMoment(number int, moment history.Moment) {
	if moment == history.AwaitResult {
		t.await(t.calls...)
		return
	}
	var latest history.Injection
	var latestStep int
	for i, step := range t.Steps[:number] {
		if step.Inject != nil {
			latest, latestStep = *step.Inject, i+1
		}
	}
	t.follow(t.calls, func(h *history.History) bool {
		came := slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool {
			if moment == history.AwaitFault {
				return e.Step == latestStep && e.Faulted()
			}
			return t.covers(latest, e.Route) && len(h.On(e.Route)) > 1
		})
		return came || allOver(t.calls)
	})
}

func (t *trialRun) cancel() {
	for _, c := range t.calls {
		if !c.over() {
			c.request.Cancel()
			c.Cancelled = t.now()
		}
	}
}

// startServer ends the trial if the server does not come up, which under faults is no error of the harness.
func (t *trialRun) startServer(later history.Steps) error {
	if t.box == nil {
		return errors.New("a start step needs a server that conform starts itself")
	}
	t.born = t.origin
	err := t.launch(t.ctx, t.target.Revision, startPatience{idle: t.Patience, real: t.Patience + t.target.laterStart().real})
	// A server cannot check a token while its issuer is down, so the client comes back once that has healed.
	next := slices.IndexFunc(later, func(step history.Step) bool { return step.Sleep == 0 })
	if failed := new(StartError); errors.As(err, &failed) && failed.rejected && next >= 0 && later[next].Heal {
		if t.sessionOwed = t.identity.Terms().Issuer != ""; t.sessionOwed {
			return nil
		}
	}
	if err == nil {
		t.sleep(t.target.firstRequestAfter)
	}
	return t.afterStart(err)
}

func (t *trialRun) afterStart(err error) error {
	if failed := new(StartError); errors.As(err, &failed) && !failed.stillWorking {
		t.failedStart, t.endedBy, err = failed.History, history.EndedByTimeout, nil
		if failed.History.Exit != "" {
			t.endedBy = history.EndedByExit
		}
	}
	return err
}

func (t *trialRun) stopServer() error {
	if t.overHTTP() {
		return errors.New("a stop step needs a server on stdio")
	}
	t.stop = &history.Stop{At: t.now()}
	if err := t.closeInput(); err != nil {
		return err
	}
	// On a busy machine, a server that is still computing may only be slow to finish.
	for busy := true; busy && t.goesOn(); {
		before, skipped := t.box.Usage().CPU, t.clock.Skipped()
		t.sleep(exitPatience)
		busy = t.clock.Skipped() == skipped && t.box.Usage().CPU > before+exitPatience/100 && t.now() < t.stop.At+t.Patience
	}
	t.endedBy = history.EndedSettled
	return nil
}
