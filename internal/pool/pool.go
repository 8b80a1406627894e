// Package pool shares a bounded number of rigs between trials, and decides when one may be used again.
package pool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// idlePatience is how long a rig may go unused. The waiting trials, which run first, need far more rigs than the rest.
const idlePatience = 20 * time.Second

// Pool hands out leases on the rigs of one target.
type Pool struct {
	target *rig.Target
	slots  *admission
	stop   context.CancelFunc
	// room is how many rigs may exist, the idle ones included.
	room int

	mu sync.Mutex
	// idle has the rig that was used last at its end.
	idle    []*instance
	crashes []*history.History
}

// instance is a rig with what the pool knows of its use.
type instance struct {
	*rig.Rig
	idleSince time.Time
	// last is a copy of its latest trial.
	last *history.History
}

// New returns a pool that owns first.
func New(ctx context.Context, target *rig.Target, size Size, first *rig.Rig) *Pool {
	p := &Pool{target: target, slots: newAdmission(size.Min), room: size.Max, idle: []*instance{{Rig: first, idleSince: time.Now()}}}
	ctx, p.stop = context.WithCancel(ctx)
	go p.slots.followLoad(ctx, size)
	return p
}

// Close ends the idle rigs. All leases must have been released. It returns a History for each server that
// crashed while idle: that of its last trial, with the crash added.
func (p *Pool) Close() []*history.History {
	p.stop()
	var closing sync.WaitGroup
	for _, in := range p.idle {
		closing.Go(func() { p.discard(in) })
	}
	closing.Wait()
	p.idle = nil
	return p.crashes
}

func (p *Pool) discard(in *instance) {
	if in == nil {
		return
	}
	if h := in.last; h != nil && h.Exit == "" && h.Stop == nil {
		if exit, stderr := in.Crash(); exit != "" {
			h.Exit, h.Stderr = exit, h.Stderr+stderr
			p.mu.Lock()
			p.crashes = append(p.crashes, h)
			p.mu.Unlock()
		}
	}
	in.Close()
}

// Lease is the right to one rig at a time.
type Lease struct {
	pool     *Pool
	instance *instance
}

// Lease waits for a free slot. Callers are served in the order in which they came.
func (p *Pool) Lease(ctx context.Context) (*Lease, error) {
	if err := p.slots.enter(ctx); err != nil {
		return nil, err
	}
	return &Lease{pool: p}, nil
}

// prepare replaces the lease's rig if that is spent, or is not what the task needs.
func (l *Lease) prepare(ctx context.Context, task rig.Task) error {
	start := l.pool.target.Start
	if task.StartsServer() {
		start = l.pool.target.Open
	}
	if l.instance == nil {
		l.instance = l.pool.takeIdle(task.Fresh || task.StartsServer())
	}
	if in := l.instance; in != nil && !in.Spent() && !task.StartsServer() && (!task.Fresh || !in.Used()) {
		return nil
	}
	l.pool.discard(l.instance)
	l.instance = nil
	r, err := start(ctx)
	if err == nil {
		l.instance = &instance{Rig: r}
	}
	return err
}

// takeIdle returns the warmest idle rig. If a fresh one is wanted and the pool is full, it returns the oldest
// for the caller to replace.
func (p *Pool) takeIdle(fresh bool) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 || fresh && p.idle[0].Used() && len(p.idle)+p.slots.count() <= p.room {
		return nil
	}
	i := len(p.idle) - 1 // a just-in-time compiler has made it the fastest
	if fresh {
		i = 0
	}
	in := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return in
}

// Release ends the lease, and keeps its rig if that is fit for another trial.
func (l *Lease) Release() {
	p := l.pool
	if l.instance != nil && l.instance.Spent() {
		p.discard(l.instance)
		l.instance = nil
	}
	p.mu.Lock()
	if l.instance != nil {
		l.instance.idleSince = time.Now()
		p.idle = append(p.idle, l.instance)
	}
	var stale *instance
	if len(p.idle) > 1 && time.Since(p.idle[0].idleSince) > idlePatience {
		stale = p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	p.discard(stale)
	p.slots.leave()
}
