package rig

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// idlePatience is how long a rig may go unused. The waiting trials, which run first, need far more rigs than the rest.
const idlePatience = 20 * time.Second

// Pool shares a bounded number of rigs between trials.
type Pool struct {
	target *Target
	slots  *admission
	stop   context.CancelFunc
	// room is how many rigs may exist, the idle ones included.
	room int

	mu sync.Mutex
	// idle has the rig that was used last at its end.
	idle []*Rig
}

// NewPool returns a pool that owns first.
func NewPool(ctx context.Context, target *Target, size Size, first *Rig) *Pool {
	p := &Pool{target: target, slots: newAdmission(size.Min), room: size.Max, idle: []*Rig{first}}
	ctx, p.stop = context.WithCancel(ctx)
	go p.slots.followLoad(ctx, size)
	return p
}

// Close ends the idle rigs. All leases must have been released.
func (p *Pool) Close() {
	p.stop()
	var closing sync.WaitGroup
	for _, r := range p.idle {
		closing.Go(r.Close)
	}
	closing.Wait()
	p.idle = nil
}

// Lease is the right to one rig at a time.
type Lease struct {
	pool *Pool
	rig  *Rig
}

// Lease waits for a free slot. Callers are served in the order in which they came.
func (p *Pool) Lease(ctx context.Context) (*Lease, error) {
	if err := p.slots.enter(ctx); err != nil {
		return nil, err
	}
	return &Lease{pool: p}, nil
}

// Rig returns the lease's rig, or replaces it if it is spent, or has served a call and must be fresh.
func (l *Lease) Rig(ctx context.Context, fresh bool) (_ *Rig, err error) {
	if l.rig == nil {
		l.rig = l.pool.takeIdle(fresh)
	}
	if r := l.rig; r != nil && (r.spent || fresh && r.calls > 0 || r.exit() != "") {
		r.Close()
		l.rig = nil
	}
	if l.rig == nil {
		if l.rig, err = l.pool.target.Start(ctx); err != nil {
			l.rig = nil
		}
	}
	return l.rig, err
}

// takeIdle gives a used rig to a caller that wants a fresh one only to be closed, when there is no room for more.
func (p *Pool) takeIdle(fresh bool) *Rig {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 || fresh && p.idle[0].calls > 0 && len(p.idle)+p.slots.count() <= p.room {
		return nil
	}
	i := len(p.idle) - 1 // the warmest, which a just-in-time compiler has made the fastest
	if fresh {
		i = 0
	}
	r := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return r
}

// Release ends the lease, and keeps its rig if that is fit for another trial.
func (l *Lease) Release() {
	if l.rig != nil && l.rig.spent {
		l.rig.Close()
		l.rig = nil
	}
	p := l.pool
	p.mu.Lock()
	if l.rig != nil {
		l.rig.idleSince = time.Now()
		p.idle = append(p.idle, l.rig)
	}
	var stale *Rig
	if len(p.idle) > 1 && time.Since(p.idle[0].idleSince) > idlePatience {
		stale = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	if stale != nil {
		stale.Close()
	}
	p.slots.leave()
}

// Run runs a trial under a lease of its own.
func (p *Pool) Run(ctx context.Context, subject Subject, trial scenario.Trial) (*history.History, error) {
	lease, err := p.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	return lease.Run(ctx, subject, trial)
}

// RunAlone runs a trial on an instance that serves no other, before or after.
func (p *Pool) RunAlone(ctx context.Context, subject Subject, trial scenario.Trial) (*history.History, error) {
	lease, err := p.Lease(ctx)
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	trial.Fresh = true
	h, err := lease.Run(ctx, subject, trial)
	if lease.rig != nil {
		lease.rig.spent = true
	}
	return h, err
}

// Run runs a trial. On a used instance it counts only if its fault fired and the instance then behaves as a fresh
// one does; otherwise something may have carried over, and it is run again on a fresh instance.
func (l *Lease) Run(ctx context.Context, subject Subject, trial scenario.Trial) (*history.History, error) {
	repeatable := Repeatable(trial.Tool)
	for fresh := trial.Fresh || !repeatable; ; fresh = true {
		r, err := l.Rig(ctx, fresh)
		if err != nil {
			return unrun(trial, err), ctx.Err()
		}
		h, err := r.Run(ctx, subject, trial)
		unchanged := false
		if err == nil {
			unchanged, err = r.Verify(ctx, subject, trial.Tool, h, repeatable)
		}
		if err != nil {
			r.spent = true
			return unrun(trial, err), ctx.Err()
		}
		if fresh || h.Fresh || h.Fired && (unchanged || h.EndedBy != history.EndedByResult && h.Exit == "") {
			return h, nil
		}
	}
}

// unrun is the History of a trial that could not be run. It makes results inconclusive, and stops no other trial.
func unrun(trial scenario.Trial, err error) *history.History {
	problem := err.Error()
	if failed := new(StartError); errors.As(err, &failed) {
		problem = failed.History.Problem
	}
	return &history.History{
		Tool: trial.Tool.Name, Scenario: trial.ID, Kind: trial.Kind, Route: trial.Route, EndedBy: history.EndedUnrun, Problem: problem,
	}
}
