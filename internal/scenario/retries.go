package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// jitterSamples is how many more calls it takes to see jitter, and backoffSamples to see growth.
	jitterSamples  = 2
	backoffSamples = 8
	// pausesToJudge is how often a malformed wait is sent, since jitter alone can make one pause short.
	pausesToJudge = 3
)

func statusOnce(status int) Scenario {
	return Scenario{ID: fmt.Sprint(status, "-once"), Steps: steps{once(fault{Status: status}), call}, aim: eachRoute}
}

var resetOnce = Scenario{ID: "reset-once", Steps: steps{once(fault{Break: history.Reset}), call}, aim: eachRoute}

func throttledWith(retryAfter string) fault {
	return fault{Status: 429, Headers: map[string]string{"Retry-After": retryAfter}}
}

const aRetry = "a request that is retried"

func retries() []Scenario {
	all := []Scenario{
		statusOnce(429), statusOnce(503), resetOnce,
		{ID: "503-forever", Steps: steps{forever(fault{Status: 503}), call}, aim: eachRoute},
		{ID: "429-forever", Steps: steps{forever(fault{Status: 429}), call}},
		{ID: "429-forever-with-wait", Steps: steps{forever(fault{Status: 429, RetryAfter: seconds(2)}), call}, Variant: true},
		{ID: "429-forever-zero-wait", Steps: steps{forever(throttledWith("0")), call}, Variant: true},
	}
	for _, status := range []int{400, 402, 403, 404, 413, 415, 422} {
		// Tools often have code of their own for the other statuses, such as "not found".
		rare := status == 402 || status == 413 || status == 415
		refused := Scenario{ID: fmt.Sprint(status, "-forever"), Steps: steps{forever(fault{Status: status}), call}, Variant: rare}
		if status == 403 { // no request can hope that this one passes, while a poll may for a 404
			refused.aim = eachRoute
		}
		all = append(all, refused)
	}
	for i := range backoffSamples {
		on, needs := retried, aRetry
		if i < jitterSamples {
			on, needs = speaksForRetries, "the request that stands for the tool's retries"
		}
		all = append(all, Scenario{
			ID: fmt.Sprint("backoff-sample-", i+1), Steps: steps{forever(fault{Status: 503}), call},
			on: on, needs: needs, fit: useRetriedStatus, Variant: true, ThoroughOnly: i >= jitterSamples,
		})
	}
	return all
}

// speaksForRetries picks one retried route, and if it can, one that needs no fresh instance for each sample.
func speaksForRetries(tool *history.Tool, route history.RouteUse) bool {
	i := slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return retried(tool, r) && !r.Once })
	if i < 0 {
		i = slices.IndexFunc(tool.Routes, func(r history.RouteUse) bool { return retried(tool, r) })
	}
	return i >= 0 && tool.Routes[i].ID == route.ID
}

func retryAfters() []Scenario {
	short := func(id string, status int, form history.DateForm) Scenario {
		asked := fault{Status: status, RetryAfter: seconds(2), DateForm: form}
		return Scenario{ID: "retry-after-" + id, Steps: steps{once(asked), call}, fit: outwaitBackoff, Variant: true}
	}
	inSeconds := short("429", 429, "")
	inSeconds.aim, inSeconds.Variant = eachRoute, false
	all := []Scenario{
		inSeconds, short("503", 503, ""), short("403", 403, ""),
		short("date", 429, history.IMFDate), short("date-rfc850", 429, history.RFC850Date), short("date-asctime", 429, history.AsctimeDate),
	}
	for _, wait := range []int{3600, 2592000} {
		all = append(all, Scenario{
			ID: fmt.Sprint("retry-after-", wait), Steps: steps{once(fault{Status: 429, RetryAfter: seconds(wait)}), call}, wait: untilTimeout,
		})
	}
	for _, form := range [][2]string{
		{"fraction", "1.5"}, {"negative", "-1"}, {"empty", ""}, {"past-date", "Sun, 06 Nov 1994 08:49:37 GMT"}, {"garbage", "soon"},
	} {
		malformed := slices.Repeat([]fault{throttledWith(form[1])}, pausesToJudge)
		all = append(all, Scenario{ID: "retry-after-" + form[0], Steps: steps{once(malformed...), call}, Variant: form[0] != "garbage"})
	}
	return all
}

// outwaitBackoff asks for longer than the server waits anyway, its jitter included, so that it cannot pass by luck.
func outwaitBackoff(trial *Trial, route history.RouteUse, _ history.Settings) {
	f := trial.firstFault()
	f.RetryAfter = max(f.RetryAfter, history.Duration((2*route.Backoff + time.Second).Round(time.Millisecond)))
}
