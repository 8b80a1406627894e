package pool

import (
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/rig"
)

// start is a server that is starting. The pool owns it, so that a lease which finds another instance first need not
// wait for it. If no lease claims it, it joins the idle rigs.
type start struct {
	// over is closed once instance or err is set.
	over     chan struct{}
	instance *instance
	err      error
	claimed  bool
}

// claimStart returns the oldest start under way that no lease waits for, or nil.
func (p *Pool) claimStart() *start {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.starting, func(s *start) bool { return !s.claimed })
	if i < 0 {
		return nil
	}
	p.starting[i].claimed = true
	return p.starting[i]
}

// giveUp leaves a claimed start to others.
func (p *Pool) giveUp(s *start) {
	if s == nil {
		return
	}
	p.mu.Lock()
	underWay := slices.Contains(p.starting, s)
	s.claimed = false
	p.mu.Unlock()
	if !underWay {
		p.putBack(s.instance)
	}
}

// begin starts a server in the background. It uses the turn that the caller has taken, and gives it back.
func (p *Pool) begin(claimed bool) *start {
	s := &start{over: make(chan struct{}), claimed: claimed}
	p.mu.Lock()
	p.starting = append(p.starting, s)
	p.mu.Unlock()
	p.background.Go(func() {
		endTurn := func() { <-p.turns }
		// A server that takes far longer than its computing explains is asleep, and need not keep others waiting.
		sleeper := time.AfterFunc(time.Second+5*p.target.StartCost(), endTurn)
		r, err := p.target.Start(p.ctx)
		p.finish(s, r, err)
		if sleeper.Stop() {
			endTurn()
		}
	})
	return s
}

func (p *Pool) finish(s *start, r *rig.Rig, err error) {
	p.mu.Lock()
	if s.err = err; err == nil {
		s.instance = &instance{Rig: r}
	}
	p.starting = slices.DeleteFunc(p.starting, func(other *start) bool { return other == s })
	p.startFailed = p.startFailed || err != nil
	claimed := s.claimed
	p.mu.Unlock()
	if close(s.over); !claimed {
		p.putBack(s.instance)
	}
}

// startSpare puts an idle core to use. Healthy runs and confirmations each need a fresh instance, and would otherwise
// wait for it. There is at most one spare for each core.
func (p *Pool) startSpare() {
	p.mu.Lock()
	spares := len(slices.DeleteFunc(slices.Clone(p.starting), func(s *start) bool { return s.claimed }))
	fits := len(p.idle)+spares < min(p.idleLimit(), p.room-p.slots.count()) && !p.startFailed
	for _, in := range p.idle {
		if !in.Used() {
			spares++
		}
	}
	p.mu.Unlock()
	if !fits || spares >= cap(p.turns) {
		return
	}
	select {
	case p.turns <- struct{}{}:
		p.begin(false)
	default:
	}
}
