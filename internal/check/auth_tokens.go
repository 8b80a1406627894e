package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

// This file has the parts of auth.refresh that follow the tokens themselves.

func shortLivedTokens(s steps) bool {
	return len(s.Faults()) == 0 && slices.ContainsFunc(s.Injections(), func(i history.Injection) bool { return i.Replies.TokenLifetime != 0 })
}

// tokenEndpointFails holds where a fault may meet token requests, which an injection without a route spares.
func tokenEndpointFails(s steps) bool {
	return healsThenCalls(s) && slices.ContainsFunc(s.Injections(), func(i history.Injection) bool { return i.Route == history.AnyRoute })
}

// refreshes reports whether the server was seen to ask for a token or to use one. If not, its key is static.
func (s subject) refreshes() bool {
	return slices.ContainsFunc(s.trials, func(h trial) bool {
		return slices.ContainsFunc(h.Exchanges, func(e exchange) bool { return e.TokenRequest || e.Token != "" })
	})
}

// retriedWithOldToken reports whether a call got a new token after a 401, and then sent only the refused one.
func retriedWithOldToken(h trial, refused exchange) bool {
	granted := h.Where(func(e exchange) bool { return e.TokenRequest && e.Start > refused.Start && e.Status/100 == 2 })
	if len(granted) == 0 || refused.Credential == "" || len(h.Subjects()) > 1 {
		return false
	}
	retries := h.Where(func(e exchange) bool { return e.Route == refused.Route && e.Start > granted[0].Start })
	// A stub may grant the same token again, which is then valid.
	return len(retries) > 0 && !slices.ContainsFunc(retries, func(e exchange) bool {
		return e.Credential != refused.Credential || e.Token == history.TokenValid
	})
}

func judgeExpiry(_ subject, h trial) outcome {
	var verdict outcome
	for n, call := range h.Subjects() {
		sent := h.During(n)
		expired := slices.ContainsFunc(sent, func(e exchange) bool { return e.Token == history.TokenExpired })
		switch {
		case !slices.ContainsFunc(sent, func(e exchange) bool { return e.TokenRequest }):
			if expired && call.Result.Failed() {
				return minor("Its token expired when expires_in said it would. It did not refresh the token, either before the request or after the 401: %s", quote(call.Result.Text))
			}
		case n > 0 && call.Result.Succeeded():
			verdict = pass("It got a new token when the old one expired.")
		}
	}
	return verdict
}

func judgeFailedRefresh(s subject, h trial) outcome {
	failed := h.Where(func(e exchange) bool { return e.TokenRequest && e.Faulted() })
	switch {
	case len(failed) == 0:
		return outcome{}
	case len(failed) > s.limits.MaxAttempts*max(1, len(s.Healthy.Exchanges)):
		return broken("While the token endpoint was failing, it asked for a token again and again.")
	}
	return pass("It gave up on a token endpoint that was failing.")
}
