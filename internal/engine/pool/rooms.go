package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// This file lets trials that only wait for a reply that never comes share an instance.

const (
	// maxGuests stays under the usual limits on connections and threads, such as the 40 threads of Python's anyio.
	maxGuests = 32
	// roomBeat is how often a room is looked at. Times come from the record, so they are no coarser for it.
	roomBeat = 100 * time.Millisecond
)

type waitingRooms struct {
	arrivals chan *guest
	running  sync.WaitGroup
	// unfit says that the server's calls cannot wait side by side, or do more than wait.
	unfit atomic.Bool
}

type guest struct {
	task rig.Task
	left <-chan struct{}
	// outcome gets the History, or nil if the trial must run by itself.
	outcome chan *history.History
	told    sync.Once
}

func (g *guest) tell(h *history.History) { g.told.Do(func() { g.outcome <- h }) }

// RunWaiting runs a task that hangs beside others of its kind, on one instance. If anything happens there that might
// belong to another call, the task runs again on a fresh instance. Its only error is that of the context.
func (p *Pool) RunWaiting(ctx context.Context, task rig.Task) (Attempts, error) {
	if !p.rooms.unfit.Load() && p.Repeatable(task.Tool) {
		g := &guest{task: task, left: ctx.Done(), outcome: make(chan *history.History, 1)}
		select {
		case p.rooms.arrivals <- g:
		case <-ctx.Done():
		}
		select {
		case h := <-g.outcome:
			if h != nil {
				return Attempts{h}, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	task.Fresh = true
	return p.Run(ctx, task)
}

// openRooms keeps one room at a time open to arrivals.
func (p *Pool) openRooms(ctx context.Context) {
	for {
		select {
		case first := <-p.rooms.arrivals:
			full := make(chan struct{})
			p.rooms.running.Go(func() { p.host(ctx, first, sync.OnceFunc(func() { close(full) })) })
			<-full
		case <-ctx.Done():
			return
		}
	}
}

// host runs one room, and gives each of its guests an outcome. It calls closeDoor when it takes no more.
func (p *Pool) host(ctx context.Context, first *guest, closeDoor func()) {
	stay := stay{pool: p, guests: []*guest{first}, closeDoor: closeDoor}
	var seen []*history.History
	if !p.rooms.unfit.Load() {
		seen = stay.run(ctx)
	}
	closeDoor()
	for i, g := range stay.guests {
		if i < len(seen) {
			g.tell(seen[i])
		}
		g.tell(nil)
	}
}

// stay is the time of one instance as a waiting room.
type stay struct {
	pool      *Pool
	guests    []*guest
	closeDoor func()
}

// run returns the Histories of the guests, with nil for one that must run by itself.
func (s *stay) run(ctx context.Context) []*history.History {
	first := s.guests[0].task
	lease, err := s.pool.leaseFor(ctx, first)
	if err != nil {
		return nil
	}
	defer lease.Release()
	if lease.prepare(ctx, first) != nil {
		return nil
	}
	lease.remember(nil)
	room, err := lease.instance.OpenWaitingRoom(ctx)
	if err != nil {
		return nil
	}
	err = s.fillAndWait(ctx, room)
	s.closeDoor()
	seen := room.Close()
	if err != nil {
		s.pool.rooms.unfit.Store(true)
		lease.Retire()
		return nil
	}
	return s.verify(ctx, lease, seen)
}

// fillAndWait takes guests until one of the calls ends, since what follows that could be mistaken for a newcomer's.
func (s *stay) fillAndWait(ctx context.Context, room *rig.WaitingRoom) error {
	arrivals := s.pool.rooms.arrivals
	beat := time.NewTicker(roomBeat)
	defer beat.Stop()
	for newcomer := s.guests[0]; ; {
		open := newcomer == nil || room.Admit(ctx, newcomer.task, newcomer.left)
		if !open {
			newcomer.tell(nil)
			if len(s.guests) == 2 {
				s.pool.rooms.unfit.Store(true) // it seems to serve one call at a time
			}
		}
		waiting, err := room.Look()
		if err != nil || waiting == 0 {
			return err
		}
		if arrivals != nil && (!open || room.Stirred() || len(s.guests) == maxGuests) {
			room.Seal()
			s.closeDoor()
			arrivals = nil
		}
		select {
		case newcomer = <-arrivals:
			s.guests = append(s.guests, newcomer)
		case <-beat.C:
			newcomer = nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// verify lets the calls that had a result stand only if the instance then proves unchanged, as after any trial.
// Otherwise a breaker or a retry budget that the other calls had used up may have kept them from retrying.
func (s *stay) verify(ctx context.Context, lease *Lease, seen []*history.History) []*history.History {
	last, abandoned := -1, false
	for i, h := range seen {
		if h != nil && h.EndedBy == history.EndedByResult {
			last = i
		} else {
			abandoned = true
		}
	}
	unchanged := false
	if last >= 0 {
		// The proof gets a blank record, since what the server writes meanwhile may be about any of the calls.
		proof := &history.History{Exchanges: seen[last].Exchanges, Calls: seen[last].Calls, EndedBy: history.EndedByResult}
		recipe := s.guests[last].task.Recipes[0]
		unchanged, _ = lease.Verify(ctx, recipe, proof, true) // an error proves nothing
		unchanged = unchanged && (!proof.Misbehaves() || recipe.Tool.Healthy.Misbehaves())
		lease.remember(nil)
	}
	if abandoned {
		lease.Retire()
	}
	for i, h := range seen {
		if h != nil && h.EndedBy == history.EndedByResult {
			if h.Answered = true; !unchanged {
				seen[i] = nil
			}
		}
	}
	return seen
}
