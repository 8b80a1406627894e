package check

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// duplicate is a write that took effect once too often.
type duplicate struct {
	route         history.RouteUse
	first, second exchange
}

// findDuplicate looks for any commit too many on the route whose reply was lost, and for the same write again
// on any other route or host, as after a restart of the whole call or a failover.
func (s subject) findDuplicate(h trial) (duplicate, bool) {
	for _, route := range s.Routes {
		if !route.MayMutate() {
			continue
		}
		commits := h.Where(func(e exchange) bool { return e.Committed && e.Route.OnAnyHost() == route.ID.OnAnyHost() })
		for i, first := range commits {
			same := func(e exchange) bool { return withoutHost(e.URL) == withoutHost(first.URL) && e.Digest == first.Digest }
			repeats := slices.DeleteFunc(slices.Clone(commits[i:]), func(e exchange) bool { return !same(e) })
			if len(repeats) > max(s.twins(route.ID), len(s.Healthy.Where(same))) {
				return duplicate{route, first, repeats[len(repeats)-1]}, true
			}
		}
		own := slices.DeleteFunc(commits, func(e exchange) bool { return e.Route != route.ID })
		if slices.ContainsFunc(own, lostItsReply) && s.usualArguments(h) && len(own) > route.Commits {
			return duplicate{route, own[0], own[len(own)-1]}, true
		}
	}
	return duplicate{}, false
}

func lostItsReply(e exchange) bool { return e.Fault.LosesReply() }

func withoutHost(url string) string {
	_, path, _ := strings.Cut(url, "/")
	return path
}

// lookedUpFirst reports whether the server asked something new between the two writes. The mock does not show
// what was committed, so a sound server that checks before it resends is told that nothing happened.
func (s subject) lookedUpFirst(h trial, d duplicate) bool {
	return slices.ContainsFunc(h.Exchanges, func(e exchange) bool {
		return e.Reads() && e.Start > d.first.Start && e.Start < d.second.Start && len(s.Healthy.On(e.Route)) == 0
	})
}

func judgeOnce(s subject, h trial) outcome {
	if len(h.Steps.Injections()) == 0 && !h.Steps.Refuses() {
		return outcome{}
	}
	d, found := s.findDuplicate(h)
	key := "with no idempotency key"
	if d.first.Key != "" {
		key = "under another idempotency key"
	}
	switch {
	case found && d.route.Safety == history.Doubtful:
		return doubtful("The request was sent again, %s. It looks harmless: if it is, annotate the tool with readOnlyHint or idempotentHint.", key)
	case found && s.lookedUpFirst(h, d):
		return doubtful("The write was sent again, %s, after a lookup. That is sound only if the lookup would have found the first one.", key)
	case found:
		return broken("One call made the same write twice: it was committed, and then sent again %s.", key)
	case len(h.Where(lostItsReply)) == 0:
		return outcome{}
	case !s.Succeeded && s.twins(s.aimedAt(h).ID) > 1:
		return inconclusive("It repeats the write even with no fault, since it rejects the mock's reply. %s", s.untested().message)
	case h.Result() == nil:
		return pass("No second commit while it was watched, which ended without a result.")
	}
	return pass("No second commit.")
}
