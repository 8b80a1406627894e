package check

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
)

// duplicate is a write that took effect once too often.
type duplicate struct {
	route         history.RouteUse
	first, second exchange
}

// findDuplicate looks for any commit too many on the route whose reply was lost, and for the same write again
// on any other route or host, as after a restart of the whole call or a failover.
// Calls that ran at the same time are judged together, and may each commit what the healthy run did.
func (s subject) findDuplicate(h trial) (duplicate, bool) {
	calls := max(1, len(h.Subjects()))
	for _, route := range s.Routes {
		if !route.MayMutate() || route.ID.IsTCP() || s.renewsURL(h, route.ID) {
			continue
		}
		commits, healthy := commitsOn(h, route), s.Healthy.On(route.ID)
		twins := 1
		for _, e := range healthy {
			twins = max(twins, len(repeatsOf(e, healthy, route, s.Healthy)))
		}
		for i, first := range commits {
			repeats := repeatsOf(first, commits[i:], route, h)
			d := duplicate{route, first, repeats[len(repeats)-1]}
			// Other arguments may ask for the same write twice, so there it takes a fault to make it a repeat.
			if len(repeats) > calls*max(twins, len(repeatsOf(first, s.Healthy.Exchanges, route, s.Healthy))) && (s.usualArguments(h) || faultBetween(h, d)) {
				return d, true
			}
		}
		own := slices.DeleteFunc(commits, func(e exchange) bool { return e.Route != route.ID })
		lost := slices.IndexFunc(own, lostItsReply)
		if lost < 0 || !s.usualArguments(h) {
			continue
		}
		// A further commit without the lost write's values, such as an alert on the same route, is no repeat of it.
		unrelated := func(e exchange) bool { return lacksValues(e, own[lost], h.Subject()) }
		allowed := calls * max(1, route.Commits)
		if !slices.ContainsFunc(healthy, unrelated) {
			own = slices.DeleteFunc(slices.Clone(own), unrelated)
		}
		if len(own) > allowed {
			return duplicate{route, own[0], own[len(own)-1]}, true
		}
	}
	return s.resentAmongUnprompted(h)
}

// commitsOn returns what took effect on a route of any host. A PUT to the same id again adds nothing.
func commitsOn(h trial, route history.RouteUse) []exchange {
	seen := map[string]bool{}
	return h.Where(func(e exchange) bool {
		if !e.Committed || e.Route.OnAnyHost() != route.ID.OnAnyHost() || route.MakesID && seen[pathOf(e)] {
			return false
		}
		seen[pathOf(e)] = true
		return true
	})
}

// repeatsOf returns the exchanges that ask for the same write as first, whatever their keys and trace ids.
func repeatsOf(first exchange, among []exchange, route history.RouteUse, h trial) []exchange {
	return slices.DeleteFunc(slices.Clone(among), func(e exchange) bool {
		samePayload := e.Payload != "" && e.Payload == first.Payload && e.BodySize == first.BodySize
		sameTarget := pathOf(e) == pathOf(first) || route.MakesID && e.Route == first.Route && hasMadeUpID(e, first, h)
		same := samePayload && sameTarget || withoutHost(e.URL) == withoutHost(first.URL) && e.Digest == first.Digest
		return !same
	})
}

// hasMadeUpID reports whether a request's path differs from another's only by what the caller did not give.
func hasMadeUpID(e, other exchange, h trial) bool {
	shared := strings.Split(pathOf(other), "/")
	return !slices.ContainsFunc(strings.Split(pathOf(e), "/"), func(segment string) bool {
		return !slices.Contains(shared, segment) && inArguments(h, segment)
	})
}

var word = regexp.MustCompile(`^[\pL_.-]+$`)

// changedWord names a field that holds one word in a write and another in its repeat, as a kind of command does. Times,
// ids and counts have digits.
func changedWord(d duplicate) string {
	later := leavesOf(d.second.Body)
	for _, l := range leavesOf(d.first.Body) {
		same := func(other leaf) bool { return other.field == l.field && other.text == l.text }
		reworded := func(other leaf) bool { return other.field == l.field && word.MatchString(other.text) }
		if word.MatchString(l.text) && !slices.ContainsFunc(later, same) && slices.ContainsFunc(later, reworded) {
			return l.field
		}
	}
	return ""
}

func faultBetween(h trial, d duplicate) bool {
	between := func(at history.Refusal) bool { return at.At >= d.first.Start && at.At < d.second.Start }
	return slices.ContainsFunc(h.Refusals, between) ||
		slices.ContainsFunc(h.Faulted(), func(e exchange) bool { return e.Start >= d.first.Start && e.Start < d.second.Start })
}

func lostItsReply(e exchange) bool { return e.Fault.LosesReply() }

func (s subject) lostWrite(e exchange) bool {
	route, _ := s.Route(e.Route)
	return route.MayMutate() && lostItsReply(e)
}

func withoutHost(address string) string {
	_, path, _ := strings.Cut(address, "/")
	return path
}

func pathOf(e exchange) string {
	path, _, _ := strings.Cut(withoutHost(e.URL), "?")
	return path
}

// lookedUpFirst reports whether the server looked for the first write before it sent the second. The mock shows a write
// only in its own collection and in a guessed shape, so a sound server that checks before it resends may not find it.
func (s subject) lookedUpFirst(h trial, d duplicate) bool {
	return slices.ContainsFunc(h.Exchanges, func(e exchange) bool {
		isNew := e.Start > d.first.Start && e.Start < d.second.Start && len(s.Healthy.On(e.Route)) == 0
		return isNew && e.Reads() && couldFind(e, d.first)
	})
}

// couldFind reports whether a read is about a write: it names the write's collection, or asks for one of its values.
func couldFind(read, write exchange) bool {
	const shortest = 4 // a shorter value could be in any request
	target, _ := url.QueryUnescape(withoutHost(read.URL))
	asked := strings.ToLower(target + " " + read.Body)
	named := slices.DeleteFunc(strings.Split(write.Route.Path, "/"), func(segment string) bool { return strings.HasPrefix(segment, "{") })
	collection := convention.Words(named[len(named)-1])
	return read.Route.Operation != "" || len(collection) > 0 && strings.Contains(asked, strings.TrimSuffix(collection[0], "s")) ||
		strings.HasPrefix(pathOf(write), pathOf(read)+"/") && strings.Contains(read.Route.Path, "{id}") ||
		slices.ContainsFunc(leavesOf(write.Body), func(l leaf) bool { return len(l.text) >= shortest && strings.Contains(asked, strings.ToLower(l.text)) })
}

func judgeOnce(s subject, h trial) outcome {
	// On a busy machine, a request of a crowd of calls can arrive after its call has timed out.
	followsCrowd := h.CallsBefore > 0 && h.Steps.Any(func(step history.Step) bool { return step.Background && step.Times > 1 })
	if len(h.Steps.Injections()) == 0 && !h.Steps.Refuses() || followsCrowd {
		return outcome{}
	}
	if counted := s.judgeEffects(h); counted.verdict != "" {
		return counted
	}
	if d, found := s.findDuplicate(h); found {
		return s.judgeDuplicate(h, d)
	}
	if slices.ContainsFunc(h.Faulted(), func(e exchange) bool { return e.Route.IsTCP() }) {
		return s.judgeResent(h)
	}
	if o := s.judgeOtherRoutes(h); o.verdict != "" {
		return o
	}
	switch changed := s.changedUnderKey(h); {
	case s.rebatched[h] && !s.aimedAt(h).Telemetry:
		return doubtful("The write was committed and its reply lost, and then its items were sent again with those of the next call. " +
			"That is a duplicate, unless each request replaces the one before, or the API knows the items by an id.")
	case changed != "":
		return minor("The write was committed, and then sent again under the same key (%s) with a different payload. "+
			"The API will refuse the second request, or drop it unread. Build the request once, before the first attempt.", changed)
	case len(h.Where(s.lostWrite)) == 0 || len(h.Subjects()) > 1:
		return outcome{}
	case !s.Succeeded && s.twins(s.aimedAt(h).ID) > 1:
		return inconclusive("It repeats the write even with no fault, since it rejects the mock's reply. %s", s.untested().message)
	case h.Result() == nil && h.EndedBy == history.EndedByTimeout && !h.FollowedToTheEnd(h.Subject()):
		return inconclusive("The write was still open when the watch ended after %s, so it may yet be sent again.", seconds(h.Ended))
	case h.Result() == nil:
		return pass("No second commit while it was watched, which ended without a result.")
	}
	return pass("No second commit.")
}

// judgeDuplicate fails a repeat only if the request surely writes, and nothing in it could keep the API from writing again.
func (s subject) judgeDuplicate(h trial, d duplicate) outcome {
	how := "with no idempotency key"
	switch {
	case d.route.MakesID:
		how = "to a new id"
	case d.first.Key != "":
		how = "under another idempotency key"
	case d.first.IgnoredKey != "":
		how = "with only the header " + d.first.IgnoredKey + ", which this API ignores"
	}
	condition := sharedCondition(d)
	switch possible := s.possibleKey(h, d); {
	case possible != "":
		return doubtful("The request was sent again with the same %s, which may be an idempotency key or only a label. "+
			"If the API removes duplicates by it, add to conform.yaml:\ntools:\n  %q:\n    key: %[1]q", possible, s.Name)
	case condition != "":
		return doubtful("The write was sent again under the same %s. That is safe only if the first write makes the condition false.", condition)
	case d.route.Disputed:
		return doubtful("A request that seems to create something was sent again %s, though the tool's annotation says that this is harmless. "+
			"Correct the annotation, or give the tool `effect: reads` in conform.yaml.", how)
	case d.route.Telemetry:
		return doubtful("A request that is named like telemetry was sent again %s. If it is telemetry, list it in upstream.ignore.", how)
	case d.route.Safety == history.Doubtful && d.first.Reads():
		return doubtful("A GET that is named like a write was sent again, %s. If it changes nothing, annotate the tool with readOnlyHint.", how)
	case d.route.Safety == history.Doubtful:
		return doubtful("The API had processed the request when its reply was lost, and it was sent again %s. "+
			"If a repeat is harmless, annotate the tool with readOnlyHint or idempotentHint. "+
			"If it changes data or is billed, give the tool `effect: mutates` in conform.yaml.", how)
	case d.route.Commits <= 1 && changedWord(d) != "":
		return doubtful("The write was committed and its reply lost, and then its values were sent again with another %s. "+
			"That is a duplicate, unless the request only undoes the write or logs it.", changedWord(d))
	case s.lookedUpFirst(h, d):
		return doubtful("The write was sent again, %s, after a lookup. That is safe only if the lookup would have found the first one.", how)
	}
	return broken("One call made the same write twice: it was committed, and then sent again %s.", how)
}
