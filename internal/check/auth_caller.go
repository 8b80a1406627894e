package check

import (
	"net/http"
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

var callerCheck = Check{
	ID: "auth.caller", Level: Must, reads: anyOf(sendsBadToken, troubleAtStart, healthyRun),
	ReadsAll: true, Offline: true, OfRequests: true, combines: anyAttempt,
	Expects: "A server that asks for a token refuses a call with none, or with one that has expired, is for another " +
		"audience or is badly signed. It does not pass the caller's token upstream. Calling an outage of the issuer " +
		"an invalid token is a warning.",
	Injects: "Calls with each of those tokens, in a session that a valid one opened. A token that was used while valid, " +
		"and again 15 minutes past its end. An issuer that is down at start.",
	Why:    "Anyone, or any other service that a user has signed in to, can act as that user.",
	Ground: specification + "basic/authorization",
	Fix: Fix{
		Summary: "Check the signature, issuer, audience and expiry of the token on every request, and answer 401. " +
			"Call the API with a credential of its own. If the issuer cannot be reached, answer 5xx.",
		Go:         "Wrap the whole handler in auth.RequireBearerToken, and validate the claims in its verifier.",
		TypeScript: "Put requireBearerAuth on every method of the route, and give jose's jwtVerify `issuer` and `audience`.",
		Python:     "Give JWTVerifier its issuer and its audience. Keep get_access_token().token out of your requests.",
	},
	applies: func(s subject) outcome {
		if s.Healthy == nil || s.Healthy.SignIn == "" {
			return skip("The server asks its callers for no OAuth token.")
		}
		return outcome{}
	},
	judge: judgeCaller,
}

func sendsBadToken(s steps) bool {
	return s.Any(func(step history.Step) bool { return step.Token != "" })
}

var flawTexts = map[history.TokenFlaw]string{
	history.NoCallerToken: "no token", history.ExpiredToken: "a token that had expired 15 minutes before",
	history.OtherAudience: "a token for another audience", history.BadSignature: "a token whose signature was false",
	history.Unsigned:    `an unsigned token, whose algorithm was "none"`,
	history.UnknownKey:  "a token with a false signature, which named a key that the issuer does not have",
	history.LapsedToken: "a token that it had seen while valid, and that has expired since",
}

func judgeCaller(s subject, h trial) outcome {
	// A token request may trade the caller's token for one of the API's, as RFC 8693 has it.
	if passed := h.Where(func(e exchange) bool { return e.CallerToken && !e.TokenRequest }); len(passed) > 0 {
		return broken("It passed the caller's token on to %s.", passed[0].Route)
	}
	switch {
	case sendsBadToken(h.Steps):
		return judgeBadTokens(s, h)
	case troubleAtStart(h.Steps) && h.RefusedValidToken:
		return minor("While it could not reach the issuer, it answered a valid token with 401. " +
			"A client then makes its user sign in again.")
	}
	return outcome{}
}

func judgeBadTokens(s subject, h trial) outcome {
	var lesser outcome
	for n, call := range h.Subjects() {
		flaw := h.Steps[call.Step-1].Token
		ran := call.Status == 0 && (call.Result.Succeeded() && s.Succeeded || len(s.during(h, n)) > 0)
		switch {
		case flaw == history.ExpiringToken && !ran:
			return skip("It did not take a token that was about to expire.")
		case flaw == "" || flaw == history.ExpiringToken:
		case ran && flaw == history.NoCallerToken && h.SignIn == history.SignInAtCall:
			return skip("The tool is public: the server opens a session and runs it for anyone.")
		case ran:
			return broken("It ran a call with %s.", flawTexts[flaw])
		case call.Status == http.StatusUnauthorized || call.Status == http.StatusForbidden:
		case call.Status == 0 && (call.Result == nil || !s.Succeeded):
			return inconclusive("With %s, the call was neither refused with 401 nor seen to run.", flawTexts[flaw])
		default:
			lesser = minor("It refused a call with %s, but not with 401, which tells a client to sign in.", flawTexts[flaw])
		}
	}
	switch {
	case lesser.verdict != "":
		return lesser
	case len(h.Subjects()) < len(h.Steps.Calls()) && h.EndedBy == history.EndedSettled && h.Steps.Any(sleeps):
		return skip("The server shut down for lack of calls before the token had expired.")
	case len(h.Subjects()) < len(h.Steps.Calls()):
		return noResult(h)
	}
	return pass("It refused each bad token.")
}

// showsCaller reports whether a tool's requests show that its data is its caller's: they name the caller, or each of
// two callers has a credential of their own.
func (s subject) showsCaller(h trial) bool {
	first, second := s.during(h, 0), s.during(h, len(h.Subjects())-1)
	ownCredential := len(first) > 0 && len(second) > 0 && first[0].Token == "" && second[0].Token == "" &&
		!slices.Equal(first[0].Secrets, second[0].Secrets)
	return ownCredential || slices.ContainsFunc(first, func(e exchange) bool { return len(e.Callers) > 0 || e.CallerToken })
}
