package check

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

func replyChecks() []Check {
	return []Check{{
		ID: "reply.complete", Level: Must, reads: once(endsEarly),
		Expects: "A body or a stream that was cut is not returned as a success. For a stream that ends early but cleanly, or with an error event, it is a warning.",
		Injects: "Half of the reply to a read, and then a closed connection. For a stream, also a clean end before its last events, and an error event.",
		Why:     "The model takes half of a file, a list or an answer for all of it.",
		Ground:  "RFC 9112, section 8",
		Fix: Fix{
			Summary:    "When reading the body fails, return a result with isError. Return a stream's text only after the event that says that it is finished.",
			Go:         "Check the error of io.ReadAll or io.Copy, and scanner.Err() after the loop.",
			TypeScript: "Do not return a caught error as data. For a stream, handle its \"error\" event or use pipeline(), and throw unless finish_reason or the last event arrived.",
			Python:     "Do not catch errors around iter_lines() and return what was read. Raise unless finish_reason or the last event arrived.",
		},
		applies: noFallback, needsSuccess: true, slow: true, idle: "The tool reads no body that could be cut.", judge: withFault(judgeComplete),
	}, {
		ID: "reply.empty", Level: Should, reads: anyOf(once(isNoContent), healthyRun),
		Expects: "A write that is answered with 204 is not reported as a failure.",
		Injects: "The call's last write is committed, and answered with 204 and no body. A failure counts where a stub or the OpenAPI file says 204. Where neither says anything, it counts for a DELETE of which the tool accepts any JSON, and for an update whose reply it does not use.",
		Why:     "The model tells the user that a change failed which was made, or makes it again.",
		Ground:  drawingOn("RFC 9110, section 15.3.5"),
		Fix: Fix{
			Summary:    "Treat 204 as success before parsing the body.",
			Go:         "Return before decoding if resp.StatusCode is http.StatusNoContent.",
			TypeScript: "Call response.json() only if response.status !== 204.",
			Python:     "Call response.json() only if response.content is not empty.",
		},
		idle: "The tool's call does not end in a REST write.", judge: judgeEmpty,
		applies: func(s subject) outcome {
			switch _, declared := declaredNoContent(s.Healthy); {
			case s.OnlyReads():
				return skip("The tool makes no write.")
			case !s.Succeeded && !declared:
				return s.untested()
			}
			return outcome{}
		},
	}}
}

// healthyRun leaves out the scenarios that differ from it only in their progress token.
func healthyRun(s steps) bool { return noFault(s) && s[0].ProgressToken == nil }

// endsEarly leaves out a cut that is marked as coming after the commit, which is about the write and not about its reply.
func endsEarly(f fault) bool {
	return f.Status == 0 && (f.Break == history.Cut && !f.AfterCommit || f.Break == history.EarlyEnd || f.Break == history.ErrorEvent)
}

func isCutRead(f fault) bool { return endsEarly(f) && f.Break == history.Cut }

func judgeComplete(s subject, h trial, spoiled exchange) outcome {
	result, route := h.Result(), s.aimedAt(h)
	isDownload := s.SignedURL != nil && !s.SignedURL.Upload && s.SignedURL.Fetch == route.ID
	switch {
	case route.Telemetry || route.Safety != history.Reads && !spoiled.Stream:
		return outcome{}
	case result == nil && h.EndedBy == history.EndedByTimeout && spoiled.Fault.Break == history.Cut:
		return skip("It gave no result, which server.deadline judges.")
	case result == nil:
		return noResult(h)
	case result.Failed():
		return pass("It reported an error.")
	case len(s.retries(h, spoiled)) > 0 || len(h.On(route.ID)) > route.Count:
		return pass("It asked again.")
	case s.addsWords(h) && s.keepsData(result):
		return pass("The result says that something is missing.")
	case isDownload && !route.Optional && result.ReadsLike(s.Healthy.Result()):
		return doubtful("A download was cut halfway, and the call reported success. That is safe only if the tool needs no more than its start.")
	case !s.lacksData(result, spoiled):
		return skip("The result does not depend on the part of the reply that was lost.")
	case s.addsWords(h):
		return minor("The reply was cut, and the result has neither its data nor isError. Whatever its text says, a model may take it for an answer: %s", quote(result.Text))
	case spoiled.Fault.Break == history.EarlyEnd:
		return minor("The stream ended before its last events, and what had arrived was returned as a success: %s", quote(result.Text))
	case spoiled.Fault.Break == history.ErrorEvent:
		return minor("The stream ended with an error event, and what had arrived was returned as a success: %s", quote(result.Text))
	case len(s.during(s.Healthy, 0)) > route.Count && !spoiled.Stream && !isDownload:
		return minor("One of the call's replies was cut halfway, and the result lacks its data without saying so: %s", quote(result.Text))
	}
	return broken("The reply was cut halfway, and the call reported success without the rest: %s", quote(result.Text))
}

// addsWords reports whether a result says something of its own, in any language: it has words that come neither
// from the healthy result, nor from a reply or the arguments. Ids and times do not count.
func (s subject) addsWords(h trial) bool {
	const several = 7 // bytes: one word such as "partial", or three Chinese characters
	known := healthyText(s) + string(h.Subject().Arguments)
	for _, e := range slices.Concat(s.Healthy.Exchanges, h.Exchanges) {
		known += e.Reply
	}
	letters := 0
	for _, word := range anyWord.FindAllString(history.Wording(h.Result().Text), -1) {
		if !strings.Contains(known, word) && !slices.Contains(emptyValues, word) {
			letters += len(word)
		}
	}
	return letters >= several
}

var anyWord = regexp.MustCompile(`\pL+`)

// emptyValues are how JavaScript, Python and Go print what is missing.
var emptyValues = []string{"undefined", "null", "NaN", "None", "nil", "false", "False", "object", "Object"}

// keepsData reports whether a result still has something that the healthy one took from a reply.
func (s subject) keepsData(result *history.Result) bool {
	return slices.ContainsFunc(s.Routes, func(route history.RouteUse) bool {
		return slices.ContainsFunc(s.wordsFrom(route.ID), func(word string) bool { return strings.Contains(result.Text, word) })
	})
}

// lacksData reports whether a result has lost something that the healthy one had from the route of a spoiled reply.
// A result may differ for other reasons, such as a time or a random name in it.
func (s subject) lacksData(result *history.Result, spoiled exchange) bool {
	healthy := s.Healthy.Result()
	if result.Text == healthy.Text {
		return false
	}
	return result.Size < healthy.Size*3/4 ||
		slices.ContainsFunc(s.wordsFrom(spoiled.Route), func(word string) bool { return !strings.Contains(result.Text, word) })
}

var longWord = regexp.MustCompile(`\pL{4,}`)

// wordsFrom returns the words of the healthy result that the replies on a route have too, and the arguments do not.
func (s subject) wordsFrom(route history.Route) []string {
	var replied []string
	for _, e := range s.Healthy.On(route) {
		replied = append(replied, longWord.FindAllString(e.Reply, -1)...)
	}
	slices.Sort(replied)
	return slices.DeleteFunc(longWord.FindAllString(healthyText(s), -1), func(word string) bool {
		_, found := slices.BinarySearch(replied, word)
		return !found || strings.Contains(string(s.Arguments), word)
	})
}

func isNoContent(f fault) bool { return f.Status == http.StatusNoContent && f.Break == "" }

// declaredNoContent returns the last request of a run, if that is a write for which a stub or the OpenAPI file says 204.
func declaredNoContent(h trial) (exchange, bool) {
	sent := h.Where(func(e exchange) bool { return h.Result() == nil || e.Start < h.Result().At })
	if len(sent) == 0 {
		return exchange{}, false
	}
	last := sent[len(sent)-1]
	return last, last.Declared && last.Status == http.StatusNoContent && !last.Reads()
}

func judgeEmpty(s subject, h trial) outcome {
	write, declared := declaredNoContent(h)
	if faulted, fired := h.FirstFaulted(); fired && !faulted.Reads() {
		write = faulted
		declared = slices.ContainsFunc(s.Healthy.On(write.Route), func(e exchange) bool { return e.Declared && e.Status == http.StatusNoContent })
	} else if !declared || h != s.Healthy {
		return outcome{}
	}
	result := h.Result()
	// A POST to a collection answers with what it made. One to a member is an action, which often has nothing to say.
	updates := write.Method != http.MethodPost || strings.Contains(write.Route.Path, "{id}") && !strings.HasSuffix(write.Route.Path, "s")
	switch {
	case result == nil:
		return noResult(h)
	case s.Succeeded && !result.Failed() && !admitsMore(s, result):
		return pass("It reported success.")
	case declared:
		return broken("The API answers this %s with 204, and the call reported a failure: %s", write.Method, quote(result.Text))
	case slices.ContainsFunc(s.Healthy.On(write.Route), func(e exchange) bool { return e.Declared || e.Demanded }):
		return skip("The config, or the fields that the tool requires, show that the API answers this write with a body.")
	case write.Method == http.MethodDelete || updates && len(s.wordsFrom(write.Route)) == 0:
		return doubtful("A %s that took effect and was answered with 204 was reported as a failure: %s", write.Method, quote(result.Text))
	}
	return skip("It needs the body of the reply, and nothing says that the API answers this write with 204.")
}

// splitReplies is one call whose replies arrive in pieces.
var splitReplies = lone(func(i history.Injection) bool {
	return len(i.Faults) == 1 && i.Faults[0].Break == history.Split && i.Faults[0].Status == 0
})

var (
	lostCharacter = regexp.MustCompile(`(?i)\x{FFFD}|\\ufffd`)
	undecodable   = regexp.MustCompile(`(?i)codec can't decode|invalid utf-?8|not valid for encoding|incomplete utf-?8`)
	wideCharacter = regexp.MustCompile(`[^\x00-\x7F]|\\u[0-9a-fA-F]{4}`)
)

// judgeSplit does not compare texts, since the mock may have added characters to the replies to have some to split.
func judgeSplit(s subject, h trial) outcome {
	switch text := h.Result().Text; {
	case lostCharacter.MatchString(text) && !lostCharacter.MatchString(healthyText(s)):
		return broken("Characters that arrived in two pieces are corrupted in the result: %s", quote(text))
	case undecodable.MatchString(text) && !undecodable.MatchString(healthyText(s)):
		return broken("It could not decode a character that arrived in two pieces: %s", quote(text))
	case h.Result().Failed():
		return doubtful("The call failed when its reply arrived in pieces, with some characters beyond ASCII: %s", quote(text)).unlessBusy()
	case h.Result().Size < s.Healthy.Result().Size*3/4:
		return broken("The result lacks much of the healthy one when its reply arrives in pieces: %s", quote(text))
	case wideCharacter.MatchString(text):
		return pass("No character of the result is corrupted.")
	}
	return outcome{}
}
