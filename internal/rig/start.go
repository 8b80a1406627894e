package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/wait"
)

// StartError says that the server was run, but opened no session or listed no tools.
type StartError struct {
	// History holds what the server did meanwhile.
	History  *history.History
	rejected bool
	// stillWorking says that real time ran out while the server was computing, which says nothing of the server.
	stillWorking bool
	// refusedCaller says that the server did not take the caller's token, which no other reply would change.
	refusedCaller bool
	hint          string
}

func (e *StartError) Error() string {
	h := e.History
	var text strings.Builder
	text.WriteString(h.Problem)
	if strays := h.FramesOf(history.Stray); len(strays) > 0 {
		fmt.Fprintf(&text, "\nIn place of JSON-RPC, it sent: %.300q", strays[0].Raw)
	}
	if e.hint != "" {
		text.WriteString("\n" + e.hint)
	}
	if stderr := strings.TrimSpace(h.Stderr); stderr != "" {
		text.WriteString("\nIts stderr:\n  " + strings.ReplaceAll(stderr, "\n", "\n  "))
	}
	var routes []string
	mocked := slices.DeleteFunc(slices.Clone(h.Exchanges), func(e history.Exchange) bool { return e.Service != "" })
	for _, exchange := range mocked {
		if !slices.Contains(routes, exchange.Route.String()) && len(routes) < 5 {
			routes = append(routes, exchange.Route.String())
		}
	}
	if unsupported := learn.Unsupported(h); unsupported != "" {
		text.WriteString("\nWhile starting, " + unsupported + ".")
	} else if len(routes) > 0 && !e.refusedCaller {
		fmt.Fprintf(&text, "\nWhile starting it called %s. If it needs a real-looking reply, add to conform.yaml:\n  %s",
			strings.Join(routes, ", "), strings.ReplaceAll(learn.StartupRemedy(&history.History{Exchanges: mocked}).String(), "\n", "\n  "))
	}
	if len(h.Refusals) > 0 {
		fmt.Fprintf(&text, "\nNothing answered its connection to port %d. Add to conform.yaml:\n  %s",
			h.Refusals[0].Port, strings.ReplaceAll(config.RemedyForPort(h.Refusals[0].Port).String(), "\n", "\n  "))
	}
	return text.String()
}

// Open returns a rig whose server is not running yet, for a trial that starts it.
func (t *Target) Open(ctx context.Context) (*Rig, error) {
	return t.open(ctx, func(*Rig) error { return nil })
}

func (t *Target) start(ctx context.Context, revision string, patience startPatience) (*Rig, error) {
	return t.open(ctx, func(r *Rig) error { return r.launch(ctx, revision, patience) })
}

func (t *Target) open(ctx context.Context, then func(*Rig) error) (_ *Rig, err error) {
	clock := new(servertime.Clock)
	r := &Rig{target: t, clock: clock, tap: client.NewTap(t.Secrets, clock), born: clock.Now(), oldTokens: map[string]bool{}}
	r.services.Clock, r.number = clock, int(t.opened.Add(1))
	defer func() {
		if err != nil {
			err = cmp.Or(ctx.Err(), machine.ShortageIn(err), r.shortage(), err)
			r.Close()
		}
	}()
	if t.Launch != nil {
		if r.box, err = box.Open(ctx, t.Launch, t.boxSpec()); err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, r.box.Close)()
	}
	if err := errors.Join(r.openUpstream(), r.choosePort()); err != nil {
		return nil, err
	}
	if err := r.startServices(ctx); err != nil {
		return nil, err
	}
	if err := r.upstream.Begin(t.Startup); err != nil {
		return nil, err
	}
	return r, then(r)
}

// launch starts the server, unless it is already running, and opens a session with it.
func (r *Rig) launch(ctx context.Context, revision string, patience startPatience) error {
	if r.box != nil {
		if err := r.startProcess(); err != nil {
			return err
		}
		if r.overHTTP() {
			if err := r.starting(ctx, startPatience{max(patience.idle, r.target.startPatience()), patience.real}, r.awaitListener); err != nil {
				return err
			}
		}
	}
	return r.openSession(ctx, revision, patience)
}

func (r *Rig) openSession(ctx context.Context, revision string, patience startPatience) error {
	return r.starting(ctx, patience, func(ctx context.Context) (err error) {
		r.session, err = r.connect(ctx, 0, revision)
		return err
	})
}

// starting runs a step of the start-up, which ends early if the server does.
func (r *Rig) starting(ctx context.Context, patience startPatience, step func(context.Context) error) error {
	// The SDK ties an HTTP session to the context of its first request, so a step that ends well cancels nothing.
	stepContext, abort := context.WithCancel(context.WithoutCancel(ctx))
	r.onClose(func() error { abort(); return nil })
	task := r.clock.Begin()
	defer task.End()
	var err error
	over := make(chan struct{})
	go func() {
		defer close(over)
		err = step(servertime.WithTask(stepContext, task))
	}()

	failed := &StartError{}
	idled := r.awaitStep(ctx, over, patience)
	var problem string
	select {
	case <-over:
		if err == nil {
			return nil
		}
		problem, failed.rejected = "the server did not start: "+err.Error()+r.signIn.advice(), true
	default:
		abort()
		<-over
		problem = fmt.Sprintf("the server did not answer within %s of starting (%s)", min(patience.idle, patience.real), startLimit)
		if r.overHTTP() && err != nil && !errors.Is(err, context.Canceled) {
			problem += ": " + err.Error()
		}
		if !r.overHTTP() {
			failed.hint = "If it serves HTTP and not stdio, give its address: --url http://127.0.0.1:PORT/mcp"
		}
		failed.stillWorking = !idled && r.exit() == ""
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	failed.History, failed.refusedCaller = r.StartupHistory(), r.signIn.advice() != ""
	switch h := failed.History; {
	case h.Problem != "":
		failed.rejected = false
	case h.Exit != "":
		h.Problem, failed.rejected = "the server ended while starting ("+h.Exit+")", false
		failed.hint = "A server gets none of your environment's settings. Give it those that it needs with --env NAME=VALUE."
	default:
		h.Problem = r.target.Secrets.Keep(problem, keptOfURL)
		if address, _, _ := strings.Cut(r.target.Config.Server.URL, "?"); strings.HasSuffix(strings.TrimSuffix(address, "/"), "/sse") {
			h.Problem += ". A URL that ends in /sse is usually for the old HTTP+SSE transport, which conform does not speak: " +
				"start the server on stdio, or give its Streamable HTTP URL, which usually ends in /mcp"
		}
	}
	return failed
}

// awaitStep returns when a step of the start-up is over, the server has ended, or patience has run out. Time in which
// the server computes is not idle, so a busy machine cannot make it look silent.
func (r *Rig) awaitStep(ctx context.Context, over <-chan struct{}, patience startPatience) (idledTooLong bool) {
	const beat = 250 * time.Millisecond
	began, sinceBeat, quietSince := wait.Start(), wait.Start(), r.clock.Now()
	var idle, used time.Duration
	var pause backoff
	for idle < patience.idle && began.Elapsed() < patience.real {
		now := r.clock.Now()
		if pause > 0 && r.jump(r.clock.Changes(), clock.Step{Quiet: now.Sub(quietSince)}, now.Add(patience.idle-idle)) {
			idle, pause = idle+r.clock.Since(now), 1
			continue
		}
		select {
		case <-over:
			return false
		case <-r.exited():
			return false
		case <-ctx.Done():
			return false
		case <-wait.After(pause.next()):
		}
		if passed := sinceBeat.Elapsed(); passed > beat {
			before := used
			if r.box != nil {
				used = r.box.Usage().CPU
			}
			if sinceBeat = wait.Start(); used <= before {
				idle += passed
			}
		}
	}
	return idle >= patience.idle
}

// StartupHistory returns what was seen since the start, for a rig that is being given up.
func (r *Rig) StartupHistory() *history.History {
	select {
	case <-r.logged: // the last words of a dying server are the useful ones
	case <-wait.After(linger):
	}
	r.awaitExit()
	h := &history.History{}
	r.record(h, r.born)
	return h
}
