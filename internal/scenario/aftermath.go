package scenario

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/history"
)

const (
	// heldPastCancel keeps a reply back until a server has long had the cancellation.
	heldPastCancel = 2 * time.Second
	// afterResult is long enough that a request which follows it cannot have begun before the result.
	afterResult = time.Second
)

// aftermath has the scenarios about what a call still does once one of its steps has gone wrong.
func aftermath() []Scenario {
	const beforeWrite = "the request before a write"
	cancelWhileHeld := steps{once(fault{Delay: history.Duration(heldPastCancel)}), startCall, awaitFault, cancel}
	return []Scenario{
		{
			// The heal lets the held reply go, to a call that may have given up on it.
			ID: "late-reply-before-write", Steps: steps{once(fault{Delay: seconds(45)}), call, sleep(afterResult), heal, sleep(afterResult)},
			on: precedesFirstWrite, needs: beforeWrite, NeedsSuccess: true, fit: holdMostOfTheTimeout, wait: untilTimeout,
		},
		{ID: "cancel-before-write", Steps: cancelWhileHeld, on: precedesFirstWrite, needs: beforeWrite, NeedsSuccess: true, wait: 2 * heldPastCancel},
		{ID: "cancel-between-steps", Steps: cancelWhileHeld, on: beginsSeveralSteps, needs: "the first of several requests", NeedsSuccess: true, wait: 2 * heldPastCancel},
		{
			ID: "write-fails-then-heal-watched", Steps: steps{forever(fault{Status: 503}), call, heal, sleep(3 * time.Second)},
			on: writes, needs: aWrite, wait: 3 * time.Second,
		},
		{
			ID: "read-reset-before-write", Steps: steps{forever(fault{Break: history.Reset}), call}, aim: eachRoute, NeedsSuccess: true,
			on: readsBeforeWrite, needs: "a read that a write follows",
		},
		{
			ID: "conflict-after-commit", Steps: steps{forever(fault{Break: history.Reset, AfterCommit: true}, fault{Status: 409}), call},
			aim: eachRoute, on: mayMeetItself, needs: "a write whose repeat the API may refuse", NeedsSuccess: true, fit: answerAsIfRepeated,
		},
	}
}

// precedesFirstWrite holds of the request before the first write, for each POST that might be that write.
func precedesFirstWrite(tool *history.Tool, route history.RouteUse) bool {
	awaited := slices.DeleteFunc(slices.Clone(tool.Routes), func(r history.RouteUse) bool { return r.Auxiliary })
	i := slices.Index(awaited, route) + 1
	surelyWrites := func(r history.RouteUse) bool { return writes(tool, r) && !mayRead(tool, r) }
	return i > 0 && i < len(awaited) && writes(tool, awaited[i]) && !slices.ContainsFunc(awaited[:i], surelyWrites)
}

func readsBeforeWrite(tool *history.Tool, route history.RouteUse) bool {
	later := tool.Routes[slices.Index(tool.Routes, route)+1:]
	return mayRead(tool, route) && !isPoll(tool, route) && slices.ContainsFunc(later, func(r history.RouteUse) bool { return writes(tool, r) })
}

// beginsSeveralSteps leaves out the tools that are cancelled before their write, or between their polls.
func beginsSeveralSteps(tool *history.Tool, route history.RouteUse) bool {
	cancelledElsewhere := tool.Job != nil || slices.ContainsFunc(tool.Routes, func(r history.RouteUse) bool { return precedesFirstWrite(tool, r) })
	return isFirstRoute(tool, route) && (len(tool.Routes) > 1 || route.Count > 1) && !cancelledElsewhere
}

// holdMostOfTheTimeout outlasts a server's own deadline, and still lets one without a deadline finish.
func holdMostOfTheTimeout(trial *Trial, _ history.RouteUse, settings history.Settings) {
	trial.firstFault().Delay = history.Duration(settings.CallTimeout * 3 / 4)
}

// preconditionOf names the field that keeps a route's request from taking effect twice, or is empty.
func preconditionOf(tool *history.Tool, route history.RouteUse) string {
	for _, e := range tool.Healthy.On(route.ID) {
		if e.Precondition.Name != "" {
			return e.Precondition.Name
		}
	}
	return ""
}

func mayMeetItself(tool *history.Tool, route history.RouteUse) bool {
	return writes(tool, route) &&
		(route.ID.Method == http.MethodDelete || preconditionOf(tool, route) != "" || mayMutate(tool, route))
}

// answerAsIfRepeated picks the status with which an API refuses the second of two such requests.
func answerAsIfRepeated(trial *Trial, route history.RouteUse, _ history.Settings) {
	switch refusal, precondition := &trial.Steps[0].Inject.Faults[1], preconditionOf(trial.Tool, route); {
	case route.ID.Method == http.MethodDelete:
		refusal.Status = http.StatusNotFound
	case precondition != "" && precondition != convention.UploadOffset:
		refusal.Status = http.StatusPreconditionFailed
	}
}
