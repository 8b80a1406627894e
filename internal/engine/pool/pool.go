// Package pool shares a bounded number of rigs between trials, and decides when one may be used again.
package pool

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// Pool hands out leases on the rigs of one target.
type Pool struct {
	target *rig.Target
	slots  *admission
	// turns bounds the servers that are starting. That is mostly computing, so more than one per core would only
	// delay the trials that are under way.
	turns chan struct{}
	// room is how many rigs may exist, the idle ones included.
	room int
	// ctx ends the work in the background.
	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup

	mu sync.Mutex
	// idle has the rig that has served the most calls at its end. freed is closed, and replaced, when one is added.
	idle     []*instance
	freed    chan struct{}
	crashes  []*history.History
	starting []*start
	// startFailed ends the starts that no lease has asked for.
	startFailed bool
}

// instance is a rig with what the pool knows of its use.
type instance struct {
	*rig.Rig
	// last is a copy of its latest trial.
	last *history.History
	// retried says that it has sent a request again.
	retried bool
}

func (in *instance) suits(task rig.Task) bool {
	return !task.StartsServer() && (!task.Fresh || !in.Used()) && (!task.Unretried || !in.retried)
}

// New returns a pool that owns first.
func New(ctx context.Context, target *rig.Target, size Size, first *rig.Rig) *Pool {
	p := &Pool{
		target: target, slots: newAdmission(size), turns: make(chan struct{}, runtime.GOMAXPROCS(0)), room: size.Max,
		idle: []*instance{{Rig: first}}, freed: make(chan struct{}),
	}
	p.ctx, p.stop = context.WithCancel(ctx)
	skipsWaits := func() bool { return target.Clock().Name == history.VirtualClock }
	p.background.Go(func() { p.slots.followLoad(p.ctx, target.StartCost(), skipsWaits, p.startSpare) })
	return p
}

// Close ends the idle rigs. All leases must have been released. It returns a History for each server that
// crashed while idle: that of its last trial, with the crash added.
func (p *Pool) Close() []*history.History {
	p.stop()
	p.background.Wait()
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

// takeIdle returns the warmest idle rig that suits the task. If none does and the pool is full, it returns the coldest
// for the caller to replace. The channel is closed when it is worth asking again.
func (p *Pool) takeIdle(task rig.Task) (*instance, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := len(p.idle) - 1 // a just-in-time compiler has made it the fastest
	for i >= 0 && !p.idle[i].suits(task) {
		i--
	}
	if len(p.idle) == 0 || i < 0 && len(p.idle)+p.slots.count() <= p.room {
		return nil, p.freed
	}
	i = max(i, 0)
	in := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return in, p.freed
}

// idlePerSlot rigs are kept for each that may always work. Discovery leaves many, which can replace those that trials spend.
const idlePerSlot = 4

func (p *Pool) idleLimit() int {
	return min(idlePerSlot*p.slots.size.Min, max(p.room-p.slots.count(), p.slots.size.Min))
}

// putBack keeps a rig that is fit for another trial.
func (p *Pool) putBack(in *instance) {
	if in == nil || in.Spent() {
		p.discard(in)
		return
	}
	var surplus *instance
	p.mu.Lock()
	at := sort.Search(len(p.idle), func(i int) bool { return p.idle[i].Calls() > in.Calls() })
	p.idle = slices.Insert(p.idle, at, in)
	if len(p.idle) > p.idleLimit() {
		surplus, p.idle = p.idle[0], p.idle[1:]
	}
	close(p.freed)
	p.freed = make(chan struct{})
	p.mu.Unlock()
	p.discard(surplus)
}
