package pool

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// Lease is the right to one rig at a time.
type Lease struct {
	pool     *Pool
	instance *instance
	leave    func()
	// incidents are the calls outside the plan in which the server misbehaved.
	incidents []*history.History
}

// Lease waits for a free slot.
func (p *Pool) Lease(ctx context.Context) (*Lease, error) { return p.lease(ctx, false) }

// lease does not count a caller that rests, which is one that will mostly wait in real time, towards the load.
func (p *Pool) lease(ctx context.Context, rests bool) (*Lease, error) {
	leave, err := p.slots.enter(ctx, rests)
	if err != nil {
		return nil, err
	}
	return &Lease{pool: p, leave: leave}, nil
}

// Release ends the lease, and keeps its rig if that is fit for another trial.
func (l *Lease) Release() {
	l.pool.putBack(l.instance)
	l.instance = nil
	l.leave()
}

// Retire keeps the lease's rig from being used again.
func (l *Lease) Retire() {
	if l.instance != nil {
		l.instance.Retire()
	}
}

// Call runs a task once, and does not look at the state in which that leaves the instance.
func (l *Lease) Call(ctx context.Context, task rig.Task) (*history.History, error) {
	if err := l.prepare(ctx, task); err != nil {
		return nil, err
	}
	if task.Rested && l.instance.Used() && !l.instance.Rest(ctx, task) && l.pool.target.Launch != nil {
		task.Fresh = true
		return l.Call(ctx, task)
	}
	h, err := l.instance.Run(ctx, task)
	if errors.Is(err, rig.ErrClockLost) {
		return l.Call(ctx, task) // on a new instance, which runs in real time
	}
	l.remember(h)
	return h, err
}

func (l *Lease) keepIncident(h *history.History) {
	if secret.Remask(l.pool.target.Secrets, h).Misbehaves() {
		h.Reason = history.ToRecheck
		l.incidents = append(l.incidents, h)
	}
}

// TakeIncidents returns the calls that the lease made by itself, and in which the server misbehaved.
func (l *Lease) TakeIncidents() (incidents []*history.History) {
	incidents, l.incidents = l.incidents, nil
	return incidents
}

// remember keeps a copy, since the caller goes on to change the History.
func (l *Lease) remember(h *history.History) {
	if l.instance.last = nil; h != nil {
		l.instance.last, l.instance.retried = rig.Shrunk(h), l.instance.retried || retries(h)
	}
}

func retries(h *history.History) bool {
	return slices.ContainsFunc(h.Faulted(), func(e history.Exchange) bool {
		sent := h.On(e.Route)
		return e.Fault.Fails() && len(sent) > 0 && sent[len(sent)-1].Start > e.Start
	})
}

// prepare gives the lease a rig that suits the task: one that is idle, or else the first that is started or set free.
func (l *Lease) prepare(ctx context.Context, task rig.Task) error {
	p, fresh := l.pool, task.Fresh || task.StartsServer()
	var own *start
	defer func() { p.giveUp(own) }()
	for {
		var freed <-chan struct{}
		if l.instance == nil {
			l.instance, freed = p.takeIdle(task)
		}
		if in := l.instance; in != nil {
			if !in.Spent() && (in.suits(task) || p.target.Launch == nil && !task.StartsServer()) {
				return nil
			}
			l.instance = nil
			if p.discard(in); !fresh {
				continue
			}
		}
		if task.StartsServer() {
			return l.open(ctx)
		}
		if fresh {
			freed = nil
		}
		if own == nil {
			own = p.claimStart()
		}
		if own == nil {
			select {
			case <-freed:
				continue
			case p.turns <- struct{}{}:
				own = p.begin(true)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		select {
		case <-freed:
		case <-own.over:
			ended := own
			l.instance, own = ended.instance, nil
			return ended.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// open gives the lease a rig whose server the trial will start.
func (l *Lease) open(ctx context.Context) error {
	r, err := l.pool.target.Open(ctx)
	if err == nil {
		l.instance = &instance{Rig: r}
	}
	return err
}
