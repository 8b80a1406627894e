package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

func urlChecks() []Check {
	return []Check{{
		ID: "url.refresh", Level: Should, reads: signedURLFails,
		Expects: "A signed URL that no longer works is replaced, once.",
		Injects: "A signed URL, for a download or an upload, that has expired, is about to, or is answered with 403 or 410.",
		Why:     "A transfer fails that one more request would have saved.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Keep a signed URL until shortly before its own expiry. On 403 or 410, drop it and ask for a new one, once.",
			Go:         "Store the expiry beside the URL, and delete the entry on those statuses.",
			TypeScript: "Put the request for the URL inside the function that is retried.",
			Python:     "Do not put lru_cache on the function that gets the URL.",
		},
		applies: func(s subject) outcome {
			if s.SignedURL == nil {
				return s.needsConfig("The tool uses no signed URL.", "signed_url: download_url")
			}
			return outcome{}
		},
		needsSuccess: true, judge: withResults(judgeURLRefresh),
	}}
}

// signedURLFails is a signed URL with a short life, or one 403 or 410, which counts if the download meets it.
var signedURLFails = anyOf(once(status(403, 410)), func(s steps) bool {
	injections := s.Injections()
	return len(injections) == 1 && injections[0].Replies.URLLifetime != 0 && len(injections[0].Faults) == 0
})

// renewsURL reports whether a route issues a signed URL that was refused, so that asking it again is right.
func (s subject) renewsURL(h trial, route history.Route) bool {
	return s.SignedURL != nil && s.SignedURL.Issuer == route &&
		slices.ContainsFunc(h.On(s.SignedURL.Fetch), func(e exchange) bool { return e.Status == 403 || e.Status == 410 })
}

func judgeURLRefresh(s subject, h trial) outcome {
	if faulted, fired := h.FirstFaulted(); fired && faulted.Route != s.SignedURL.Fetch {
		return outcome{}
	}
	calls := h.Subjects()
	issuer, _ := s.Route(s.SignedURL.Issuer)
	issued := len(h.On(issuer.ID))
	switch {
	case issued > issuer.Count*(len(calls)+1):
		return broken("It asked for a new signed URL more than once.")
	case slices.ContainsFunc(calls, func(c history.Call) bool { return c.Result.Failed() }) && issued <= issuer.Count:
		return broken("The signed URL no longer worked, and the tool failed the call instead of asking the API for a new one.")
	case calls[len(calls)-1].Result.Failed():
		return broken("It got a new signed URL, but the call failed: %s", quote(calls[len(calls)-1].Result.Text))
	case issued <= issuer.Count:
		return skip("The call succeeded without a new signed URL.")
	}
	return pass("It got a new signed URL.")
}
