package rig

import (
	"context"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

// This file keeps what a server does of its own accord from being charged to a call, in a watch of ten minutes.

// WatchIdle watches a server of ours that has had no call, and notes what it does. It reports whether the server is
// known to open no connection before its first call.
func (r *Rig) WatchIdle(ctx context.Context) (quiet bool) {
	if r.box == nil {
		return false
	}
	nobody := &history.Tool{}
	r.finishStarting(ctx)
	waits := r.clock.Accepted() == 0
	h, err := r.Run(ctx, Recipe{Tool: nobody, Replies: r.target.Startup}.For(scenario.Trial{ID: history.ProbeID, Tool: nobody}))
	if err != nil {
		return false // the trials will meet the same trouble, and report it
	}
	if waits && len(h.Exchanges) > 0 {
		r.target.firstRequestAfter = h.Exchanges[0].Start
	}
	r.target.NoteHabits(h)
	for _, refusal := range h.Refusals {
		r.target.idlePorts.Store(refusal.Port, true)
	}
	r.target.answersPings = r.answers(r.session.Ping(ctx), pingPatience)
	r.spent = r.spent || !r.target.answersPings
	return h.Clock == history.VirtualClock && r.clock.Accepted() == 0 && len(h.Refusals) == 0
}

// NoteHabits keeps what a watch with no fault shows the server to do of its own accord.
func (t *Target) NoteHabits(h *history.History) {
	for _, habit := range h.Habits() {
		t.habits.Store(habit, true)
	}
}

// IsHabit reports whether the server sends such a request of its own accord.
func (t *Target) IsHabit(e history.Exchange) bool {
	_, onRoute := t.habits.Load(history.Habit{Route: e.Route, HoldsArgument: e.HoldsArgument})
	_, ofSize := t.habits.Load(history.Habit{Route: e.Route, HoldsArgument: e.HoldsArgument, Size: e.BodySize})
	return onRoute || ofSize
}

func (t *Target) isIdleRefusal(refusal history.Refusal) bool {
	_, known := t.idlePorts.Load(refusal.Port)
	return known
}
