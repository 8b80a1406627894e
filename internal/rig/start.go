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
	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/learn"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/wait"
)

// StartError says that the server was run, but opened no session or listed no tools.
type StartError struct {
	// History holds what the server did meanwhile.
	History  *history.History
	rejected bool
}

func (e *StartError) Error() string {
	h := e.History
	var text strings.Builder
	text.WriteString(h.Problem)
	if strays := h.FramesOf(history.Stray); len(strays) > 0 {
		fmt.Fprintf(&text, "\nIts stdout, which is for JSON-RPC alone, began: %.300q", strays[0].Raw)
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
	if len(routes) > 0 {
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

func (t *Target) start(ctx context.Context, revision string, patience time.Duration) (*Rig, error) {
	return t.open(ctx, func(r *Rig) error { return r.launch(ctx, revision, patience) })
}

func (t *Target) open(ctx context.Context, then func(*Rig) error) (_ *Rig, err error) {
	r := &Rig{target: t, tap: client.NewTap(t.Secrets), born: time.Now(), oldTokens: map[string]bool{}}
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
func (r *Rig) launch(ctx context.Context, revision string, patience time.Duration) error {
	if r.box != nil {
		if err := r.startProcess(); err != nil {
			return err
		}
		if r.overHTTP() {
			if err := r.starting(ctx, r.target.startPatience(), r.awaitListener); err != nil {
				return err
			}
		}
	}
	return r.starting(ctx, patience, func(ctx context.Context) (err error) {
		r.session, err = r.connect(ctx, 0, revision)
		return err
	})
}

// starting runs a step of the start-up, which ends early if the server does.
func (r *Rig) starting(ctx context.Context, patience time.Duration, step func(context.Context) error) error {
	// The SDK ties an HTTP session to the context of its first request, so a step that ends well cancels nothing.
	stepContext, abort := context.WithCancel(context.WithoutCancel(ctx))
	r.onClose(func() error { abort(); return nil })
	outcome := make(chan error, 1)
	go func() { outcome <- step(stepContext) }()
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()

	failed := &StartError{}
	var problem string
	select {
	case err := <-outcome:
		if err == nil {
			return nil
		}
		problem, failed.rejected = "the server did not start: "+err.Error(), true
	case <-r.exited():
		abort()
		<-outcome
	case <-r.outOfPatience(watching, patience):
		problem = fmt.Sprintf("the server did not answer within %s of starting (%s)", patience, startLimit)
		abort()
		if err := <-outcome; r.overHTTP() && err != nil && !errors.Is(err, context.Canceled) {
			problem += ": " + err.Error()
		}
	case <-ctx.Done():
		abort()
		<-outcome
		return ctx.Err()
	}
	failed.History = r.StartupHistory()
	switch h := failed.History; {
	case h.Problem != "":
		failed.rejected = false
	case h.Exit != "":
		h.Problem, failed.rejected = "the server ended while starting ("+h.Exit+")", false
	default:
		h.Problem = r.target.Secrets.Keep(problem, keptOfURL)
	}
	return failed
}

// outOfPatience is closed when a step of the start-up has taken too long. While the server is still computing, it has
// not gone silent, so a patience shorter than the limit on starting counts from when it stops.
func (r *Rig) outOfPatience(ctx context.Context, patience time.Duration) <-chan struct{} {
	const beat = 250 * time.Millisecond
	over := make(chan struct{})
	deadline, limit := time.Now().Add(patience), time.Now().Add(r.target.startPatience())
	go func() {
		var used time.Duration
		for wait.For(ctx, beat) {
			if r.box != nil && time.Now().Add(patience).Before(limit) {
				if now := r.box.Usage().CPU; now > used {
					used, deadline = now, time.Now().Add(patience)
				}
			}
			if time.Now().After(deadline) {
				close(over)
				return
			}
		}
	}()
	return over
}

// StartupHistory returns what was seen since the start, for a rig that is being given up.
func (r *Rig) StartupHistory() *history.History {
	select {
	case <-r.logged: // the last words of a dying server are the useful ones
	case <-time.After(linger):
	}
	r.awaitExit()
	h := &history.History{}
	r.record(h, r.born)
	return h
}
