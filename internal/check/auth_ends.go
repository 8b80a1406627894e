package check

import (
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// This file has the parts of auth.refresh about a token or a cookie that has stopped working.

// tokenEnded is calls in turn, of which one meets a token that is revoked or has expired already.
func tokenEnded(s steps) bool {
	ends := func(i history.Injection) bool {
		revokes := len(i.Faults) == 1 && !i.Forever && status(http.StatusUnauthorized)(i.Faults[0])
		return revokes || i.Replies.TokenLifetime < 0
	}
	calls := s.Calls()
	return len(calls) > 1 && slices.ContainsFunc(s.Injections(), ends) && len(s.Faults()) <= 1 &&
		!calls.Any(func(call history.Step) bool { return !call.IsSingleCall() || call.Call != calls[0].Call })
}

func judgeEndedToken(_ subject, h trial) outcome {
	calls := h.Subjects()
	if len(calls) < len(h.Steps.Calls()) || calls[len(calls)-1].Result == nil {
		return noResult(h)
	}
	last := calls[len(calls)-1].Result
	carried := func(state history.TokenState) bool {
		return slices.ContainsFunc(h.During(len(calls)-1), func(e exchange) bool { return e.Token == state })
	}
	switch {
	case last.Succeeded() && carried(history.TokenValid):
		return pass("It signed in again once its token had stopped working.")
	case !last.Failed() || carried(history.TokenValid):
	case carried(history.TokenRejected) && actsForUser(h):
		return skip("Its token is a user's, who may have withdrawn it, so asking them to sign in again is enough.")
	case carried(history.TokenRejected):
		return broken("It kept a token or cookie that had been revoked, so the next call failed too: %s", quote(last.Text))
	case carried(history.TokenExpired):
		return broken("It kept a token or cookie that had expired, though a new sign-in would have worked: %s",
			quote(last.Text))
	}
	return outcome{}
}

// actsForUser reports whether the server gets its tokens with a refresh token, and not with a secret of its own.
func actsForUser(h trial) bool {
	return slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.RefreshGrant })
}

// parallelAtExpiry is calls that overlap, after tokens with a short life and refresh tokens that work once.
func parallelAtExpiry(s steps) bool {
	short := func(i history.Injection) bool { return i.Replies.TokenLifetime > 0 && i.Replies.RefreshOnce }
	return slices.ContainsFunc(s.Injections(), short) && s.Any(callsTogether)
}

func judgeSharedRefresh(_ subject, h trial) outcome {
	together := overlapping(h)
	if len(together) < 2 {
		return noResult(h)
	}
	since := together[0].Sent
	refreshes := h.Where(func(e exchange) bool { return e.TokenRequest && e.Start >= since })
	// A server may need a token for each of several APIs, and may have got those at its start.
	earlier := slices.DeleteFunc(slices.Clone(h.Exchanges), func(e exchange) bool { return !e.TokenRequest || e.Start >= since })
	switch {
	case len(refreshes) == 0:
		return outcome{}
	case refreshes[0].Status == http.StatusBadRequest:
		return doubtful("It sent a refresh token again after it had got a new one. Many providers accept each only once.")
	case len(refreshes) > max(1, len(earlier)):
		return broken("Parallel calls that found the token expired each refreshed it, instead of sharing one refresh.")
	}
	return pass("Parallel calls shared one refresh.")
}
