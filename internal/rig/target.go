// Package rig runs trials. A rig is one server instance with its own mock, toxiproxy and client.
// It records, and judges nothing.
package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/client"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/rig/service"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// Target says how to make rigs for one server.
type Target struct {
	Config  *config.Config
	Capture history.Capture
	Secrets *secret.Set
	// Launch makes the box. It is nil for a server that is already running.
	Launch box.Launch
	// Inherited is the environment that the config's is laid over.
	Inherited map[string]string
	Authority *mockupstream.Authority
	// Services are started beside each instance.
	Services []service.Spec
	// Startup answers the server until its first call.
	Startup *reply.Plan
	// Revision is the protocol revision to ask for; empty means the newest.
	Revision string

	// startCPU is the processor time that the first instance took to start, and firstThreads its threads then.
	startCPU     time.Duration
	firstThreads int
	// bundlesUnseen says why the first instance read its bundles of certificates as they are, if it had to.
	bundlesUnseen  string
	opened, closed atomic.Int64
	// answersPings says that the first instance answered one.
	answersPings bool
	// habits holds what the server sends of its own accord, and idlePorts the ports without a listener that it tries so.
	habits, idlePorts sync.Map
	// ticks says that with no fault it has a timer that fires without end, and leavesIdle that it shuts down for lack of calls.
	ticks, leavesIdle atomic.Bool
	// hangs holds the tools of which a call was followed to the end, and never answered although the API had.
	hangs sync.Map
	// firstRequestAfter is how long after its start it makes its first request, if it waits with that but needs no call.
	firstRequestAfter time.Duration
	// realTime is set once trials run on the machine's clock, to the reason.
	realTime atomic.Pointer[string]
}

// NewTarget returns a target whose Launch and Inherited are still to be set.
func NewTarget(cfg *config.Config, capture history.Capture, secrets *secret.Set) (*Target, error) {
	authority, err := mockupstream.NewAuthority()
	if err != nil {
		return nil, err
	}
	startup, err := reply.New(cfg)
	return &Target{Config: cfg, Capture: capture, Secrets: secrets, Authority: authority, Startup: startup}, err
}

// Instances counts the servers that have been started and closed.
func (t *Target) Instances() int { return int(t.closed.Load()) }

const (
	minStartPatience = 15 * time.Second
	// probePatience is how long silence may follow server/discover before initialize is tried.
	probePatience = 3 * time.Second
)

// startLimit tells the user how to raise startPatience.
var startLimit = fmt.Sprintf("the limit is half of --call-timeout, and at least %s", minStartPatience)

func (t *Target) startPatience() time.Duration { return max(minStartPatience, t.Config.CallTimeout/2) }

// startPatience bounds a step of the start-up: how long the server may idle, on its own clock, and the real time in all.
type startPatience struct{ idle, real time.Duration }

func (t *Target) usualStart() startPatience {
	return startPatience{t.startPatience(), t.startPatience()}
}

// laterStart is for a server that is known to start, so that a delay is the machine's doing.
func (t *Target) laterStart() startPatience {
	return startPatience{4 * t.startPatience(), 4 * t.startPatience()}
}

// First starts the first rig, and settles Revision for the others. An older server may answer server/discover
// with silence or by exiting, and a newer one that is slow to start looks the same, so both get their turn.
func (t *Target) First(ctx context.Context) (*Rig, error) {
	r, err := t.startAsAsked(ctx)
	var failed *StartError
	if errors.As(err, &failed) && t.Config.Server.Protocol == "" {
		r, err = t.start(ctx, client.LastWithInitialize, t.usualStart())
		if errors.As(err, &failed) && failed.rejected {
			r, err = t.start(ctx, "", t.usualStart())
		}
	}
	if err != nil {
		return nil, err
	}
	t.Revision = r.session.Protocol
	if r.box != nil {
		used := r.box.Usage()
		t.startCPU, t.firstThreads = used.CPU, used.Threads
		t.bundlesUnseen = r.process.BundlesUnseen
	}
	return r, nil
}

// Start starts a further rig.
func (t *Target) Start(ctx context.Context) (*Rig, error) {
	return t.start(ctx, t.Revision, t.laterStart())
}

// StartCost is the processor time that the first instance took to start, or zero where that is not known.
func (t *Target) StartCost() time.Duration { return t.startCPU }

func (t *Target) listenAddr() string { return cmp.Or(t.Config.Upstream.Listen, "127.0.0.1:0") }
