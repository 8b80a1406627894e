package history

import "slices"

// Habit names requests that a server sends of its own accord. All requests to a TCP service share one route, so there
// the other fields tell a heartbeat or a pool's goodbye from the queries of a call.
type Habit struct {
	Route         Route
	HoldsArgument bool
	// Size is 0 for requests of any size.
	Size int64
}

// Habits returns what a watch with no fault shows the server to do of its own accord: all that it sends with no call,
// and after a call, what it keeps sending to the end, and how it takes leave of an idle connection.
func (h *History) Habits() (habits []Habit) {
	over, ended := h.AllOverAt()
	if !ended {
		return nil
	}
	idle := len(h.Subjects()) == 0
	used := map[Route]bool{}
	for _, e := range h.Exchanges {
		if e.Unprompted || e.Start <= over && !idle {
			continue
		}
		periodic := used[e.Route] && e.Start > (over+h.Ended)/2 && h.Clock == VirtualClock
		goodbye := e.Closes && e.Connected < over && e.Start > over+InFlight && !e.HoldsArgument
		used[e.Route] = true
		switch {
		case periodic || idle && e.Service == "":
			habits = append(habits, Habit{Route: e.Route, HoldsArgument: e.HoldsArgument})
		case idle || goodbye:
			habits = append(habits, Habit{Route: e.Route, Size: e.BodySize})
		}
	}
	return habits
}

// MarkUnprompted marks the requests that follow or lie between the calls, and are among the server's habits.
func (h *History) MarkUnprompted(isHabit func(Exchange) bool) {
	at, _ := h.AllOverAt()
	calls := h.Subjects()
	for i, e := range h.Exchanges {
		open := func(c Call) bool { return c.Sent <= e.Start && e.Start <= c.end() }
		between := len(calls) > 1 && e.Start > calls[0].Sent && !slices.ContainsFunc(calls, open)
		h.Exchanges[i].Unprompted = (e.Start > at || between) && isHabit(e)
	}
}
