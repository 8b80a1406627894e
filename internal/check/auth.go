package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

func authChecks() []Check {
	return []Check{{
		ID: "auth.refresh", Level: Should, reads: anyOf(unauthorized, outage, shortLivedTokens, tokenEndpointFails, tokenEnded, parallelAtExpiry),
		symptomInTrialOf: []string{"fault.reported", "fault.actionable"},
		Expects:          "A 401 leads to one shared refresh and one retry with the new token, or to a clear error, and never to a loop. A token or cookie that expires or is revoked is replaced, once for all the calls that find it so.",
		Injects:          "401 once, for ever, and on three parallel calls; tokens and cookies that last 2 seconds, have expired already or are revoked; refresh tokens that work once; 503 from the token endpoint. A token request is one with grant_type, or upstream.token_endpoint.",
		Why:              "Refresh tokens often work once, so parallel refreshes sign the user out. A loop locks the account.",
		Ground:           drawingOn("RFC 6750, section 3.1, and RFC 9700, section 4.14"),
		Fix: Fix{
			Summary:    "With a static key, report a 401 and do not resend. With tokens, refresh only if the one that failed is still current, share that refresh, and retry once with the new one.",
			Go:         "Compare the tokens under a mutex, or use singleflight.",
			TypeScript: "If you refresh tokens, keep one pending refresh promise, and have every caller await it.",
			Python:     "If you refresh tokens, do so under an asyncio.Lock.",
		},
		needsSuccess: true, judge: judgeAuthRefresh,
	}}
}

// unauthorized is one 401, or 401 until the credential changes.
func unauthorized(s steps) bool {
	injections, faults := s.Injections(), s.Faults()
	revoked := len(injections) == 1 && injections[0].SameCredential && len(faults) == 1 && status(401)(faults[0]) && len(s.Calls()) == 1
	return revoked || once(status(401))(s)
}

func judgeAuthRefresh(s subject, h trial) outcome {
	switch {
	case tokenEnded(h.Steps):
		return judgeEndedToken(s, h)
	case parallelAtExpiry(h.Steps):
		return judgeSharedRefresh(s, h)
	case shortLivedTokens(h.Steps):
		return judgeExpiry(s, h)
	case tokenEndpointFails(h.Steps):
		return judgeFailedRefresh(s, h)
	}
	return withFault(judgeRefusal)(s, h)
}

func judgeRefusal(s subject, h trial, refused exchange) outcome {
	if refused.Status != 401 {
		return outcome{}
	}
	calls := h.Subjects()
	refreshes := len(h.Where(func(e exchange) bool { return e.TokenRequest && e.Start > refused.Start }))
	// A tool that carries on after a 401 may refresh once for each of its requests.
	allowed := 1
	if outage(h.Steps) {
		allowed = max(1, len(s.Healthy.Exchanges))
	}
	switch {
	case retriedWithOldToken(h, refused):
		return broken("It got a new token after the 401, and sent the retry with the old one.")
	case s.resendsRefused(h, refused) && !s.refreshes():
		return broken("It kept sending a key that was answered with 401, and that no retry can fix.")
	case s.resendsRefused(h, refused):
		return broken("It kept sending a request that was answered with 401.")
	case refreshes > allowed && len(calls) > 1:
		return broken("Parallel calls each refreshed the token, instead of sharing one refresh.")
	case refreshes > allowed:
		return broken("It refreshed the token again and again.")
	case slices.ContainsFunc(calls, func(c history.Call) bool { return c.Result == nil }):
		return noResult(h)
	}
	switch result := h.Result(); {
	case result.Failed() && s.namesCause(causes[401], result):
		return pass("It gave a clear error, with no loop.")
	case result.Failed() && !s.refreshes():
		return pass("Its key is static, and it gave an error with no loop. fault.actionable judges the wording.")
	case result.Failed():
		return broken("After a 401, the error does not say that the credential was refused: %s", quote(result.Text))
	case len(h.On(refused.Route)) > len(h.Faulted()):
		return pass("It recovered with one retry.")
	}
	return skip("It reported no error, which fault.reported judges.")
}

// resendsRefused reports whether a refused request was sent more than twice by a call.
func (s subject) resendsRefused(h trial, first exchange) bool {
	calls := len(h.Subjects())
	switch {
	case s.isPoll(first.Route):
		return false
	case len(s.Attempts(h, first)) > 2*calls*s.twins(first.Route):
		return true
	}
	// Parallel calls may each have a URL of their own, such as a signed one.
	return calls > 1 && len(h.Faulted()) > 2*calls*max(1, len(s.Healthy.On(first.Route)))
}
