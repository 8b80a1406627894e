package check

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const retryAfterGround = "RFC 9110, section 10.2.3"

func retryAfterChecks() []Check {
	return []Check{{
		ID: "retry-after.honored", Level: Must, reads: once(asksWait), perCall: true,
		combines: anyAttempt, OfRequests: true,
		Expects: "No retry before the time that Retry-After names. Not retrying passes. For the two obsolete forms of a date, it is a warning.",
		Injects: "429, 503 and 403 with seconds; 429 with each form of HTTP date, with 3600, and with 2592000, which overflows a 32-bit timer. The wait is longer than the server's own backoff. With upstream.throttle, only what the API sends.",
		Why:     "An early retry fails again, and many APIs answer it with a longer ban.",
		Ground:  retryAfterGround + ", and RFC 6585, section 4",
		Fix: Fix{
			Summary:    "Read Retry-After as seconds or as a date, on any status, and never wait less. Ignore a value that is neither. If the wait is too long or the attempts run out, return an error that states the wait. If your API sends no Retry-After, describe what it sends in upstream.throttle in conform.yaml.",
			Go:         "Try strconv.Atoi, then http.ParseTime.",
			TypeScript: "Use Number(value) for digits. Otherwise add \" GMT\" if it is missing before Date.parse, which reads a date without a zone as local time. setTimeout fires at once past 2 ** 31 ms.",
			Python:     "Use int(value) for digits. Otherwise call email.utils.parsedate_tz(value), and mktime_tz on the result unless it is None. Unlike parsedate_to_datetime, these read a date without a zone as UTC.",
		},
		applies: apiNamesWait, timed: true, judge: judgeHonored,
	}, {
		ID: "retry-after.long", Level: Should, reads: once(asksLongWait),
		combines: anyAttempt,
		Expects:  "A wait beyond the call timeout is answered at once, not slept through.",
		Injects:  "429 with Retry-After: 3600 and 2592000.",
		Why:      "The client times out with no explanation, while the server holds the request for an hour.",
		Ground:   ownPolicy,
		Fix: Fix{
			Summary:    "Give each call a budget. If the wait does not fit, return a rate-limit error that states it.",
			Go:         "Compare the wait with time.Until of the context's deadline.",
			TypeScript: "Return isError when Date.now() + wait is past the call's deadline.",
			Python:     "Check the wait against a budget before sleeping; urllib3 sleeps for hours unless respect_retry_after_header is off.",
		},
		applies: apiNamesWait, slow: true, judge: withFault(judgeLongWait),
	}, {
		ID: "retry-after.surfaced", Level: Should, reads: forever(func(f fault) bool { return f.Status == 429 && asksWait(f) }),
		advice: true, symptomOf: []string{"fault.reported"},
		Expects: "A rate-limit error tells the wait.",
		Injects: "429 with Retry-After: 2, for ever.",
		Why:     "Without it, the model calls again at once or gives up for good.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Put the wait in the error's text, such as \"retry in 2 s\".",
			Go:         "Keep the parsed wait in the error type.",
			TypeScript: "Read response.headers.get(\"retry-after\") where the error is made.",
			Python:     "Read error.response.headers when catching HTTPStatusError. Retry-After may be a date, so do not pass it straight to float().",
		},
		applies: apiNamesWait, judge: withFault(judgeSurfaced),
	}, {
		ID: "retry-after.malformed", Level: Should, reads: anyOf(malformedWait, forever(status(429))),
		Expects: "A Retry-After that makes no sense leads to an ordinary backoff or rate-limit error.",
		Injects: "429, three times over, with Retry-After: 1.5, -1, nothing, a past date, and a word.",
		Why:     "Proxies do send these. A parse error hides the rate limit, and NaN as a delay retries at once.",
		Ground:  drawingOn(retryAfterGround),
		Fix: Fix{
			Summary:    "Treat a value that does not parse as absent, and wait the longer of it and the backoff.",
			Go:         "Fall back to the backoff on a parse error, and use max(backoff, wait).",
			TypeScript: "Guard with Number.isFinite(wait) && wait > 0.",
			Python:     "parsedate_tz returns None for what is no date. Take that as no wait, and use max(backoff, wait).",
		},
		applies: func(s subject) outcome {
			if limiting := s.run.Settings.Limiting; limiting != nil && !limiting.SendsRetryAfter {
				return skip("According to upstream.throttle, the API sends no Retry-After.")
			}
			return outcome{}
		},
		judge: judgeMalformed,
	}}
}

func apiNamesWait(s subject) outcome {
	if limiting := s.run.Settings.Limiting; limiting != nil && !limiting.NamesWait && !limiting.SendsRetryAfter {
		return skip("According to upstream.throttle, the API does not say how long to wait.")
	}
	return outcome{}
}

func asksLongWait(f fault) bool {
	header, _ := retryAfterHeader(f)
	given, _ := strconv.Atoi(header) // zero if there is none
	return time.Duration(f.RetryAfter) >= time.Hour || given >= 3600
}

// malformedWait is one call that meets only Retry-After values that are no count of seconds.
var malformedWait = lone(func(i history.Injection) bool {
	return len(i.Faults) > 0 && !i.Forever && !slices.ContainsFunc(i.Faults, func(f fault) bool {
		header, given := retryAfterHeader(f)
		return !given || isWholeNumber(header)
	})
})

func malformedValue(h trial) string {
	header, _ := retryAfterHeader(h.Steps.Faults()[0])
	return header
}

// earlyRetry returns how long after a reply a retry came that was too early.
func (s subject) earlyRetry(h trial, faulted exchange) (after time.Duration, early bool) {
	if retries := s.retries(h, faulted); len(retries) > 0 && retries[0].Start < faulted.NotBefore-s.limits.Tolerance {
		return retries[0].Start - faulted.Replied, true
	}
	return 0, false
}

// mayNotHaveRead reports whether a retry may follow the server's own timeout, and not the reply: the retry was
// already connecting when the reply went out, or the reply came over a second after the attempt had begun.
func (s subject) mayNotHaveRead(h trial, faulted exchange) bool {
	began, retry := faulted.Start, s.retries(h, faulted)[0]
	if !faulted.Reused && faulted.Connected > h.Subject().Sent {
		began = faulted.Connected
	}
	return faulted.Replied-began > time.Second || !retry.Reused && retry.Connected > faulted.Start && retry.Connected < faulted.Replied
}

func judgeHonored(s subject, h trial) (verdict outcome) {
	for _, faulted := range h.Where(func(e exchange) bool { return asksWait(e.Fault) && s.run.Settings.Limiting.Sends(e.Fault) }) {
		switch after, early := s.earlyRetry(h, faulted); {
		case faulted.Replied == 0:
			verdict = inconclusive("The server closed the connection before the reply with Retry-After was sent.")
		case early && s.mayNotHaveRead(h, faulted):
			verdict = inconclusive("The reply with Retry-After went out so late that the server may have given up on it. Lower --parallel.")
		case early && faulted.Fault.DateForm != "" && faulted.Fault.DateForm != history.IMFDate:
			return minor("It retried after %s, though Retry-After named a later time as %q, an obsolete form of date that a recipient must still accept.",
				seconds(after), faulted.RetryAfter)
		case early && faulted.RetryAfter == "":
			return broken("It retried after %s, though the API's rate-limit reply asked for %s.", seconds(after), seconds(faulted.NotBefore-faulted.Replied))
		case early:
			return broken("It retried after %s, though Retry-After on the %d asked for %s.", seconds(after), faulted.Status, seconds(faulted.NotBefore-faulted.Replied))
		case len(s.retries(h, faulted)) > 0:
			verdict = pass("It waited as asked.")
		default:
			verdict = pass("No retry in the %s that it was watched.", seconds(h.Ended-faulted.Replied))
		}
	}
	return verdict
}

func judgeLongWait(s subject, h trial, faulted exchange) outcome {
	if _, early := s.earlyRetry(h, faulted); early {
		return skip("It retried early, which retry-after.honored judges.")
	}
	switch {
	case faulted.NotBefore-faulted.Replied <= s.run.Settings.CallTimeout:
		return skip("The wait is within --call-timeout.")
	case h.Result() != nil && !h.TimedOut(h.Subject()):
		return pass("It answered without sleeping through the wait.")
	case slices.ContainsFunc(s.where(outage), func(other trial) bool { return s.hangsOnError(other) || s.neverAnswers(other) }):
		return skip("It hangs after any error, which fault.reported judges.")
	case h.TimedOut(h.Subject()):
		return broken("The API asked for a wait of %s. The tool began to wait instead of returning an error, and gave no answer within --call-timeout.",
			seconds(faulted.NotBefore-faulted.Replied)).unlessBusy()
	}
	return noResult(h)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)`)

func judgeSurfaced(s subject, h trial, first exchange) outcome {
	faulted := h.Faulted()
	last, result := faulted[len(faulted)-1], h.Result()
	switch {
	case first.NotBefore == 0:
		return outcome{}
	case result == nil:
		return noResult(h)
	case s.errorOf(h) == nil:
		return skip("It reported no error.")
	}
	text := result.Text + "\n" + result.Details
	wait, slack := regexp.QuoteMeta(first.RetryAfter), time.Second
	if s.run.Settings.Limiting != nil {
		// The API may have named the wait's end, rounded up to a second, from which the server works out what is left.
		asked, end := int((last.NotBefore - last.Replied).Round(time.Second).Seconds()), h.Began.Add(last.NotBefore).Unix()
		wait, slack = fmt.Sprintf(`(%d|%d|%d)(\.\d+|\d{3})?`, max(1, asked-1), asked, asked+1), 2*time.Second
		if strings.Contains(text, fmt.Sprint(end)) || strings.Contains(text, fmt.Sprint(end+1)) {
			return pass("The error tells until when to wait.")
		}
	}
	amount := fmt.Sprintf(`(?i)(^|[^\d.])%[1]s(\.0+|,?000)? ?(s|secs?|seconds?|ms|milliseconds)\b|(retry|wait|reset)[\w-]*\W{1,8}(after |in |for )?%[1]s(000)?\b`, wait)
	if told, _ := regexp.MatchString(amount, text); told { // the pattern is valid, since wait is quoted
		return pass("The error tells the wait.")
	}
	for _, stamp := range timestamp.FindAllString(text, -1) {
		if at, err := time.Parse(time.RFC3339, stamp); err == nil && at.Sub(h.Began.Add(last.NotBefore)).Abs() <= slack {
			return pass("The error tells until when to wait.")
		}
	}
	return broken("Under a rate limit, the result does not tell how long to wait: %s", quote(result.Text))
}

var parseFailure = regexp.MustCompile(`\bNaN|Invalid Date|Invalid time value|ValueError|invalid literal|could not convert|Invalid Retry-After|` +
	`strconv\.|parsing time|NumberFormatException|must be non-negative|(?i:(after|in|wait):? -\d)`)

// judgeMalformed compares the result with that of a 429 without the header, which is read only for that.
func judgeMalformed(s subject, h trial) outcome {
	result := h.Result()
	switch {
	case !malformedWait(h.Steps):
		return outcome{}
	case result == nil:
		return noResult(h)
	case parseFailure.MatchString(result.Text) && !parseFailure.MatchString(healthyText(s)):
		return broken("It could not handle Retry-After: %s, and that shows in the result: %s", quote(malformedValue(h)), quote(result.Text))
	}
	// An error that follows a healthy reply is not about the rate limit.
	gotThrough := slices.ContainsFunc(h.On(h.Route), func(e exchange) bool { return !e.Faulted() })
	var usualPauses []time.Duration
	for _, plain := range s.where(forever(status(429))) {
		if plain.Route != h.Route {
			continue
		}
		usualPauses = append(usualPauses, s.pooled(plain, s.pauses)...)
		usual, words := s.errorOf(plain), causes[429].words
		if !gotThrough && usual != nil && s.errorOf(h) != nil && words.MatchString(usual.Text) && !words.MatchString(result.Text) {
			return broken("With a malformed Retry-After, the error no longer mentions the rate limit: %s", quote(result.Text))
		}
	}
	// The route's backoff is a single pause, which a busy machine can make of a hot loop.
	neverPauses := len(usualPauses) > 0 && nearlyAll(usualPauses) < s.limits.MinGap
	if pauses := s.pooled(h, s.pauses); !neverPauses && len(pauses) > 0 && nearlyAll(pauses) < min(s.limits.MinGap, s.aimedAt(h).Backoff/4) {
		return broken("It retried at once, though it backs off when the header is absent.").resample(resamplesOfManyPauses)
	}
	return pass("It treated the value as absent, or as a short wait.")
}

func healthyText(s subject) string {
	if result := s.Healthy.Result(); result != nil {
		return result.Text
	}
	return ""
}
