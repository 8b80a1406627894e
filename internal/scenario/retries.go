package scenario

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	// surfacedWait is the Retry-After that an error should pass on.
	surfacedWait = 2 * time.Second
	// backoffSamples is how many calls are compared to see jitter and growth.
	backoffSamples = 8
	// pausesToJudge is how often a malformed wait is sent, since jitter alone can make one pause short.
	pausesToJudge = 3
)

func mutations() []Scenario {
	afterCommit := func(id string, f fault) Scenario {
		f.AfterCommit = true
		return Scenario{ID: id, Kind: history.AfterCommit, Script: once(f), aim: eachRoute, on: mayMutate}
	}
	var all []Scenario
	for _, status := range []int{500, 502, 503, 504} {
		all = append(all, afterCommit(fmt.Sprint(status, "-after-commit"), fault{Status: status}))
	}
	reused := afterCommit("reset-after-commit-reused", fault{Break: mockupstream.Reset})
	reused.Client = CallAfterWarmup
	reused.when = func(tool *history.Tool, _ *history.Run) bool { return !tool.Endless && !tool.Cached }
	silence := afterCommit("silence-after-commit", fault{Break: mockupstream.Silence})
	silence.wait = untilTimeout
	// This one catches a server that reports the error, and queues the write for later.
	watched := afterCommit("reset-after-commit-watched", fault{Break: mockupstream.Reset})
	watched.Linger, watched.wait = 3*time.Second, 3*time.Second
	return append(all,
		afterCommit("reset-after-commit", fault{Break: mockupstream.Reset}), reused, watched,
		afterCommit("cut-after-commit", fault{Break: mockupstream.Cut}), silence,
		Scenario{ID: "two-different-calls", Kind: history.TwoCalls, Client: CallWithOtherArguments, Fresh: true, aim: noRoute, when: sendsKey},
	)
}

func sendsKey(tool *history.Tool, _ *history.Run) bool { return tool.SendsKey() }

func statusOnce(status int) Scenario {
	return Scenario{ID: fmt.Sprint(status, "-once"), Kind: history.Transient, Script: once(fault{Status: status}), aim: eachRoute}
}

func retryAfterText(status int, text string) fault {
	return fault{Status: status, Header: http.Header{"Retry-After": {text}}}
}

func retries() []Scenario {
	all := []Scenario{
		statusOnce(429), statusOnce(503),
		{
			ID: "reset-once", Kind: history.Transient, Script: once(fault{Break: mockupstream.Reset}), aim: eachRoute,
			on: func(_ *history.Tool, route history.RouteUse) bool { return route.Safety == history.Reads },
		},
		{ID: "503-forever", Kind: history.Unavailable, Script: forever(fault{Status: 503}), aim: eachRoute},
		{ID: "429-forever", Kind: history.Throttled, Script: forever(fault{Status: 429})},
		{ID: "429-forever-with-wait", Kind: history.Throttled, Script: forever(fault{Status: 429, RetryAfter: surfacedWait})},
		{ID: "429-forever-zero-wait", Kind: history.Throttled, Script: forever(retryAfterText(429, "0"))},
	}
	for _, status := range []int{400, 402, 403, 404, 413, 415, 422} {
		all = append(all, Scenario{ID: fmt.Sprint(status, "-forever"), Kind: history.Permanent, Script: forever(fault{Status: status})})
	}
	for i := range backoffSamples {
		all = append(all, Scenario{
			ID: fmt.Sprint("backoff-sample-", i+1), Kind: history.BackoffSample, Script: forever(fault{Status: 503}),
			on: retried, fit: useRetriedStatus, thoroughOnly: true,
		})
	}
	return all
}

func retryAfters() []Scenario {
	short := func(id string, status int, dateLayout string) Scenario {
		return Scenario{
			ID: "retry-after-" + id, Kind: history.RetryAfter, fit: outwaitBackoff,
			Script: once(fault{Status: status, RetryAfter: 2 * time.Second, DateLayout: dateLayout}),
		}
	}
	seconds := short("429", 429, "")
	seconds.aim = eachRoute
	all := []Scenario{
		seconds, short("503", 503, ""), short("403", 403, ""),
		short("date", 429, http.TimeFormat), short("date-rfc850", 429, time.RFC850), short("date-asctime", 429, time.ANSIC),
	}
	for _, seconds := range []time.Duration{3600, 2592000} {
		all = append(all, Scenario{
			ID: fmt.Sprintf("retry-after-%d", int64(seconds)), Kind: history.LongWait, wait: untilTimeout,
			Script: once(fault{Status: 429, RetryAfter: seconds * time.Second}),
		})
	}
	for _, form := range [][2]string{
		{"fraction", "1.5"}, {"negative", "-1"}, {"empty", ""}, {"past-date", "Sun, 06 Nov 1994 08:49:37 GMT"}, {"garbage", "soon"},
	} {
		all = append(all, Scenario{
			ID: "retry-after-" + form[0], Kind: history.MalformedWait, Script: once(slices.Repeat([]fault{retryAfterText(429, form[1])}, pausesToJudge)...),
		})
	}
	return all
}

// outwaitBackoff asks for longer than the server waits anyway, its jitter included, so that it cannot pass by luck.
func outwaitBackoff(trial *Trial, route history.RouteUse, _ history.Settings) {
	f := &trial.Script.Faults[0]
	f.RetryAfter = max(f.RetryAfter, 2*route.Backoff+time.Second)
}
