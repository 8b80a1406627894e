package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

const (
	// backoffSamples is how many calls are compared to see jitter and growth.
	backoffSamples = 8
	// pausesToJudge is how often a malformed wait is sent, since jitter alone can make one pause short.
	pausesToJudge = 3
)

func statusOnce(status int) Scenario {
	return Scenario{ID: fmt.Sprint(status, "-once"), Steps: steps{once(fault{Status: status}), call}, aim: eachRoute}
}

func throttledWith(retryAfter string) fault {
	return fault{Status: 429, Headers: map[string]string{"Retry-After": retryAfter}}
}

func retries() []Scenario {
	all := []Scenario{
		statusOnce(429), statusOnce(503),
		{
			ID: "reset-once", Steps: steps{once(fault{Break: history.Reset}), call}, aim: eachRoute,
			on: func(_ *history.Tool, route history.RouteUse) bool { return route.Safety == history.Reads },
		},
		{ID: "503-forever", Steps: steps{forever(fault{Status: 503}), call}, aim: eachRoute},
		{ID: "429-forever", Steps: steps{forever(fault{Status: 429}), call}},
		{ID: "429-forever-with-wait", Steps: steps{forever(fault{Status: 429, RetryAfter: seconds(2)}), call}, variant: true},
		{ID: "429-forever-zero-wait", Steps: steps{forever(throttledWith("0")), call}, variant: true},
	}
	for _, status := range []int{400, 402, 403, 404, 413, 415, 422} {
		// Tools often have code of their own for the other statuses, such as "not found".
		rare := status == 402 || status == 413 || status == 415
		all = append(all, Scenario{ID: fmt.Sprint(status, "-forever"), Steps: steps{forever(fault{Status: status}), call}, variant: rare})
	}
	for i := range backoffSamples {
		all = append(all, Scenario{
			ID: fmt.Sprint("backoff-sample-", i+1), Steps: steps{forever(fault{Status: 503}), call},
			on: retried, fit: useRetriedStatus, thoroughOnly: true,
		})
	}
	return all
}

func retryAfters() []Scenario {
	short := func(id string, status int, form history.DateForm) Scenario {
		asked := fault{Status: status, RetryAfter: seconds(2), DateForm: form}
		return Scenario{ID: "retry-after-" + id, Steps: steps{once(asked), call}, fit: outwaitBackoff, variant: true}
	}
	inSeconds := short("429", 429, "")
	inSeconds.aim, inSeconds.variant = eachRoute, false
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
		all = append(all, Scenario{ID: "retry-after-" + form[0], Steps: steps{once(malformed...), call}, variant: form[0] != "garbage"})
	}
	return all
}

// outwaitBackoff asks for longer than the server waits anyway, its jitter included, so that it cannot pass by luck.
func outwaitBackoff(trial *Trial, route history.RouteUse, _ history.Settings) {
	f := trial.firstFault()
	f.RetryAfter = max(f.RetryAfter, history.Duration((2*route.Backoff + time.Second).Round(time.Millisecond)))
}
