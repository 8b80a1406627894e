package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/service"
	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/upstream"
	"github.com/mcpconform/conform/internal/wait"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

// Rig is one server instance with its own mock, toxiproxy and client. It runs one trial at a time.
type Rig struct {
	// number counts the target's rigs from 1.
	number int
	target *Target
	// clock is the server's. virtual says that it can jump, and clockLost that it did so before it turned out that it must not.
	clock              *servertime.Clock
	virtual, clockLost bool
	lastLook           clock.Outcome
	box                *box.Box
	mock               *mockupstream.Server
	proxy              *toxics.Proxy
	upstream           *upstream.Upstream
	identity           *upstream.Identity
	signIn             signIn
	services           service.Set
	tap                *client.Tap
	process            *box.Process
	session            *client.Session
	// logged is closed when stderr has ended.
	logged        chan struct{}
	refusals      refusalLog
	strainAtStart strain
	closers       []func() error

	upstreamURL, resolverAddr string
	port                      int

	born time.Time
	// startupOutput is what the server wrote until it had started.
	startupOutput client.Record
	started       bool
	// calls counts the calls so far, and oldTokens holds the progress tokens of earlier trials.
	calls     int
	oldTokens map[string]bool
	// spent says that the instance is in no state for another trial, and froze that it kept a ping waiting too long.
	spent, froze bool
}

// awaitExit gives a server whose stderr has closed a moment to be reaped.
func (r *Rig) awaitExit() {
	select {
	case <-r.logged:
		select {
		case <-r.exited():
		case <-wait.After(time.Second):
		}
	default:
	}
}

// Session is the rig's session with the server.
func (r *Rig) Session() *client.Session { return r.session }

// Tools lists the server's tools.
func (r *Rig) Tools(ctx context.Context) (tools []client.Tool, err error) {
	err = r.starting(ctx, r.target.usualStart(), func(ctx context.Context) (err error) {
		tools, err = r.session.Tools(ctx)
		return err
	})
	return tools, err
}

// Subjects lists the server's resources, templates and prompts. An error comes with those that could be listed.
func (r *Rig) Subjects(ctx context.Context) (subjects []client.Tool, err error) {
	requests := func() int { return len(r.exchanges()) + len(r.services.Exchanges(r.born)) }
	before := requests()
	ended := r.starting(ctx, r.target.usualStart(), func(ctx context.Context) error {
		subjects, err = r.session.Subjects(ctx)
		return nil
	})
	if failed := new(StartError); errors.As(ended, &failed) {
		err = fmt.Errorf("the server gave no answer (%s)", cmp.Or(failed.History.Exit, "timed out: "+startLimit))
	}
	// A listing that called the upstream may have filled a cache, so the instance is not like a new one.
	r.spent = r.spent || err != nil || requests() > before
	return subjects, err
}

// Memory is the memory of the server's processes, in bytes, or zero where that is not known.
func (r *Rig) Memory() uint64 {
	if r.box == nil {
		return 0
	}
	return r.box.Usage().Memory + r.services.Memory()
}

func (r *Rig) onClose(closer func() error) { r.closers = append(r.closers, closer) }

// Close ends the server and frees everything.
func (r *Rig) Close() {
	if r.box != nil {
		r.target.closed.Add(1)
		r.box.Close()
	}
	if r.session != nil {
		r.session.Close()
	}
	for _, closer := range slices.Backward(r.closers) {
		_ = closer() // these are sockets and pipes, with nothing to flush
	}
}
