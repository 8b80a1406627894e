package check

import (
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

// possibleKey names a field that behaves as a key does: the server makes it for each call, and keeps it across attempts.
func (s subject) possibleKey(h trial, d duplicate) string {
	kept := slices.Concat(d.second.Ambiguous, d.second.UUIDs)
	for _, field := range slices.Concat(d.first.Ambiguous, d.first.UUIDs) {
		if !slices.Contains(kept, field) || inArguments(h, field.Value) || inReplies(h, field.Value, d.first) {
			continue
		}
		i := slices.IndexFunc(s.Healthy.Exchanges, func(e exchange) bool { return slices.Contains(slices.Concat(e.Ambiguous, e.UUIDs), field) })
		// The healthy call had the same arguments, so a hash of those is the same in it.
		if i < 0 || slices.Contains(d.first.Ambiguous, field) && digestLike.MatchString(field.Value) && !inReplies(s.Healthy, field.Value, s.Healthy.Exchanges[i]) {
			return field.Name
		}
	}
	return ""
}

func inArguments(h trial, text string) bool {
	return slices.ContainsFunc(h.Calls, func(c history.Call) bool { return strings.Contains(string(c.Arguments), text) })
}

// inReplies reports whether the upstream had sent a text before a request.
func inReplies(h trial, text string, before exchange) bool {
	return slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.Start < before.Start && strings.Contains(e.Reply, text) })
}

// sharedCondition names a condition that both writes had, and that the mock cannot decide. It decides a precondition
// only for the same payload, since another may be about another record.
func sharedCondition(d duplicate) string {
	switch {
	case pathOf(d.first) != pathOf(d.second):
	case d.first.Precondition.Name != "" && d.first.Precondition == d.second.Precondition:
		return d.first.Precondition.Name
	case d.first.Condition == d.second.Condition:
		return d.first.Condition.Name
	}
	return ""
}

// sharingKey returns a committed write, and a later one that has its key but asks for something else.
func (s subject) sharingKey(h trial) (first, second exchange, found bool) {
	// A run of format 1 has no payloads to compare.
	keyed := slices.DeleteFunc(s.Keyed(h), func(e exchange) bool { return e.Payload == "" || e.Incomplete })
	for i, first := range keyed {
		for _, second := range keyed[i+1:] {
			differs := second.Payload != first.Payload || pathOf(second) != pathOf(first) || second.Route.OnAnyHost() != first.Route.OnAnyHost()
			if first.Committed && second.Key == first.Key && differs && !inReplies(h, first.Key, first) {
				return first, second, true
			}
		}
	}
	return first, second, false
}

// changedUnderKey names the key under which a retry had another payload than the write that lost its reply.
// Where the healthy run shares a key between writes too, mutation.key-unique says so.
func (s subject) changedUnderKey(h trial) string {
	_, _, always := s.sharingKey(s.Healthy)
	if first, second, found := s.sharingKey(h); found && !always && len(h.Subjects()) == 1 && lostItsReply(first) && first.Route == second.Route {
		return first.KeyName
	}
	return ""
}

// judgeKeyWithinCall judges a call that met no fault, whose requests are therefore separate writes.
func judgeKeyWithinCall(s subject, h trial) outcome {
	first, second, found := s.sharingKey(h)
	switch {
	case !found:
		return outcome{}
	case first.Route != second.Route || pathOf(first) != pathOf(second):
		return doubtful("One call sent the same key (%s) to two endpoints, %s and %s. That is safe only if the API keeps keys apart by endpoint.",
			first.KeyName, quote(first.URL), quote(second.URL))
	case !s.Succeeded:
		return doubtful("One call sent different requests to %s under one key (%s). The second may be an answer to the mock's reply, which it rejects.", first.Route, first.KeyName)
	}
	return broken("One call sent different requests to %s under one idempotency key (%s).", first.Route, first.KeyName)
}
