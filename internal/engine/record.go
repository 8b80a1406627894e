package engine

import (
	"sync"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
)

// record holds the attempts of a run. They are added, and never changed or dropped.
type record struct {
	mu sync.Mutex
	// order has the trials as the plan lists them, so that the saved run does not depend on which ended first.
	order    []string
	attempts map[string][]*history.History
}

func (r *record) expect(trial string) {
	if r.attempts == nil {
		r.attempts = map[string][]*history.History{}
	}
	if _, known := r.attempts[trial]; !known {
		r.order, r.attempts[trial] = append(r.order, trial), nil
	}
}

func (r *record) add(attempts ...*history.History) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, whole := range attempts {
		r.expect(whole.Trial)
		h := rig.Shrunk(whole)
		h.Attempt = len(r.attempts[h.Trial]) + 1
		r.attempts[h.Trial] = append(r.attempts[h.Trial], h)
	}
}

// addProbes adds calls that were made outside the plan. One that the plan has too counts as an attempt of its trial.
func (r *record) addProbes(calls []*history.History) {
	for _, call := range calls {
		h := *call
		if _, planned := r.attempts[h.Trial]; !planned {
			h.Scenario, h.Trial, h.Probe = history.ProbeID, history.TrialID(h.Tool, history.ProbeID, h.Route), true
		}
		r.add(&h)
	}
}

// histories returns all attempts in the order of the plan. It keeps no second copy of them.
func (r *record) histories() []history.History {
	r.mu.Lock()
	defer r.mu.Unlock()
	total := 0
	for _, attempts := range r.attempts {
		total += len(attempts)
	}
	all := make([]history.History, 0, total)
	for _, trial := range r.order {
		for i, h := range r.attempts[trial] {
			all = append(all, *h)
			r.attempts[trial][i] = &all[len(all)-1]
		}
	}
	return all
}
