package check

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
)

// maxResultBytes is 25,000 tokens, at about four bytes each.
const maxResultBytes = 100_000

var sizeCheck = Check{
	ID: "reply.size", Level: Should, reads: largeReply, advice: true,
	Expects: "A large reply does not become a result of over 25,000 tokens (about 100 KB), or an error that does not say that it was too large.",
	Injects: "The healthy reply, with 5.5 MiB of text in it. It counts for a list or a search. For a write or one record, it counts where a stub or the OpenAPI file gives the reply.",
	Why:     "Clients cut such a result or refuse it, and one that takes it fills the model's context.",
	Ground:  ownPolicy,
	Fix: Fix{
		Summary:    "Limit the size of a result. Say what was left out, and how to get the rest.",
		Go:         "Measure the text of each result in a middleware.",
		TypeScript: "Cut long text before you return it, and return the data once.",
		Python:     "Cut long text before you return it, and return the data once.",
	},
	needsSuccess: true, idle: "The tool gets no JSON reply that could be long.", judge: withFault(judgeSize),
}

var namesSize = regexp.MustCompile(`(?i)too.(large|big|long|much)|size|length|exceed|limit|\d ?(bytes|[km]i?b)\b`)

// mayBeLarge reports whether the real API can be taken to send a large reply. The size of a list has no bound. That
// one record holds free text is only the mock's guess, unless the config gives the reply.
func (s subject) mayBeLarge(route history.RouteUse) bool {
	changes := route.Safety == history.Mutates || route.Safety == history.Idempotent
	oneRecord := changes || strings.HasSuffix(route.ID.Path, "/{id}")
	return !oneRecord || slices.ContainsFunc(s.Healthy.On(route.ID), func(e exchange) bool { return e.Declared })
}

func judgeSize(s subject, h trial, _ exchange) outcome {
	verdict := compareSize(s, h)
	if verdict.convicts() && !s.mayBeLarge(s.aimedAt(h)) {
		return skip("%s But nothing says that one record of this API can be that large.", verdict.message).ofTrait()
	}
	return verdict
}

func compareSize(s subject, h trial) outcome {
	switch result := h.Result(); {
	case result == nil && h.EndedBy == history.EndedByLimit && strings.Contains(h.Problem, "frame"):
		return broken("After a large reply, %s.", h.Problem)
	case result == nil:
		return noResult(h)
	case result.Size > maxResultBytes:
		return broken("A large reply became a result of %.1f MB.", float64(result.Size)/1e6)
	case result.Failed() && !namesSize.MatchString(result.Text):
		return broken("A large reply made the call fail, and the error does not say why: %s", quote(result.Text)).unlessBusy()
	case result.Failed():
		return pass("It refused the reply as too large.").ofTrait()
	case result.Size > 2*s.Healthy.Result().Size:
		return pass("It returned only a part of the reply.").ofTrait()
	}
	return pass("The result stayed small.")
}

var largeReply = once(func(f fault) bool { return f.Break == history.Large })

var redirectCheck = Check{
	ID: "reply.redirect", Level: Should, reads: once(func(f fault) bool { return f.Redirects() && f.Headers == nil }),
	Expects: "A 307 or 308 on the same host is followed, with the method and the body. A 307 is temporary, so an error for it is no warning, unless it came from an MCP server: those send one for a missing slash.",
	Injects: "One 307 to the same path, and with --thorough one 308. fault.no-secret judges a redirect to another host.",
	Why:     "APIs redirect when a resource moves or a path lacks its last slash, and then every call fails.",
	Ground:  drawingOn("RFC 9110, sections 15.4.8 and 15.4.9"),
	Fix: Fix{
		Summary:    "Follow redirects within the API's host, a few times at most. Take no credential to another host.",
		Go:         "Build requests from bytes, so that they have GetBody, and check the host in CheckRedirect.",
		TypeScript: "fetch follows redirects, and http.request does not. fetch drops no key but Authorization.",
		Python:     "Give httpx follow_redirects=True. It keeps a key in a header other than Authorization.",
	},
	needsSuccess: true, judge: withResults(withFault(judgeRedirect)),
}

func followed(h trial) []exchange {
	return h.Where(func(e exchange) bool { return strings.Contains(e.URL, history.RedirectField+"=") })
}

func judgeRedirect(s subject, h trial, first exchange) outcome {
	next := followed(h)
	switch {
	case len(next) == 0 && h.Result().Failed() && first.Status == http.StatusTemporaryRedirect && !callsMCP(first):
		return skip("It did not follow a temporary redirect, and reported an error, which is safe.").ofTrait()
	case len(next) == 0 && h.Result().Failed():
		return broken("It did not follow a %d within the host, and the call failed: %s", first.Status, quote(h.Result().Text))
	case len(next) == 0 && slices.ContainsFunc(h.On(first.Route), func(e exchange) bool { return e.Status/100 == 2 }):
		return broken("It did not follow a %d within the host, and sent the request to the old address again.", first.Status)
	case len(next) == 0 && s.askedElsewhere(h, first):
		return skip("It did not follow the redirect, and asked another host, which is safe.").ofTrait()
	case len(next) == 0:
		return broken("It did not follow a %d within the host, and reported success.", first.Status)
	case next[0].Method != first.Method && first.Method != http.MethodHead:
		return broken("It followed a %d with %s in place of %s.", first.Status, next[0].Method, first.Method)
	case next[0].BodySize < first.BodySize/2: // a boundary or a signature in it may differ
		return broken("It followed a %d without the request's body.", first.Status)
	}
	return pass("It followed the redirect.").ofTrait()
}

func callsMCP(e exchange) bool {
	return strings.HasPrefix(e.Route.Operation, convention.MCPToolCall) || convention.ReadsOverMCP(e.Route.Operation, e.Body)
}

// redirectsAway is a redirect to another host.
var redirectsAway = once(func(f fault) bool { return f.Redirects() && f.Headers != nil })

const followedAway = "followed a redirect from %s to another host. HTTP clients drop only Authorization and Cookie " +
	"there, so turn off automatic redirects, and follow only those within the host."

// judgeRedirectedSecrets is the part of fault.no-secret about credentials that follow a redirect.
func judgeRedirectedSecrets(s subject, h trial) outcome {
	if !redirectsAway(h.Steps) || len(h.Faulted()) == 0 {
		return outcome{}
	}
	from := h.Faulted()[0].Route.Host
	for _, e := range followed(h) {
		if e.Route.Host == from {
			continue
		}
		for _, name := range e.Secrets {
			if slices.Contains(s.run.Server.Credentials, name) {
				return broken("The credential %s "+followedAway, name, from)
			}
		}
		if e.Token != "" {
			return broken("The access token "+followedAway, from)
		}
	}
	return outcome{}
}
