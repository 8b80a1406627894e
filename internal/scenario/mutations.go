package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

// mutations lose the reply to a write.
func mutations() []Scenario {
	lost := func(id string, wait time.Duration, all ...step) Scenario {
		return Scenario{ID: id, Steps: all, aim: eachRoute, on: mayMutate, needs: aWrite, wait: wait}
	}
	var all []Scenario
	for _, status := range []int{500, 502, 503, 504} {
		s := lost(fmt.Sprint(status, "-after-commit"), 0, once(fault{Status: status, AfterCommit: true}), call)
		s.Variant = status != 503
		if !s.Variant {
			s.on = nil // even a GET may send something
		}
		all = append(all, s)
	}
	broken := func(b history.Break) step { return once(fault{Break: b, AfterCommit: true}) }

	// The first call leaves a connection open, and the sleep lets it return to the server's pool.
	reused := lost("reset-after-commit-reused", 0,
		network(history.Network{KeepAlive: true}), call, sleep(50*time.Millisecond), broken(history.Reset), call)
	reused.needs = "a write that a second call sends too"
	reused.when = func(tool *history.Tool, _ *history.Run) bool { return !tool.Endless && !tool.Cached }
	const watch = 3 * time.Second
	// This one catches a server that reports the error, and queues the write for later or for the next call.
	watched := lost("reset-after-commit-watched", watch, broken(history.Reset), call, sleep(watch), step{Call: eachTool, Marked: true})
	watched.fit = func(trial *Trial, _ history.RouteUse, _ history.Settings) {
		trial.Steps[2] = sleep(watch + lastWriteAfter(trial.Tool))
	}
	return append(all,
		lost("reset-after-commit", 0, broken(history.Reset), call),
		reused,
		watched,
		lost("cut-after-commit", 0, broken(history.Cut), call),
		lost("silence-after-commit", untilTimeout, broken(history.Silence), call),
		Scenario{
			// A retry that starts a loop over sends the first write again.
			ID: "later-write-throttled", Steps: steps{{Inject: &history.Injection{Route: aimedRoute, Faults: []fault{{}, {Status: 429, RetryAfter: seconds(1)}}}}, call},
			aim: eachRoute, needs: "a write that the call makes several times",
			on: func(tool *history.Tool, route history.RouteUse) bool {
				return mayMutate(tool, route) && route.Count > 1
			},
		},
		Scenario{
			ID: "two-different-calls", Steps: steps{call, {Call: eachTool, Arguments: []byte("{}")}}, aim: noRoute, stateful: true,
			when: sendsKey, needs: "an idempotency key",
			fit: func(trial *Trial, _ history.RouteUse, _ history.Settings) {
				trial.Steps[1].Arguments = changedArguments(trial.Tool)
				awaitLateWrites(trial)
			},
		},
	)
}

// lastWriteAfter is how long after its result the healthy call made its last write, or zero if it made none then.
func lastWriteAfter(tool *history.Tool) (delay time.Duration) {
	for _, route := range tool.Routes {
		if route.Unawaited && route.MayMutate() && !route.Telemetry && tool.Healthy.Result() != nil {
			for _, e := range tool.Healthy.On(route.ID) {
				delay = max(delay, (e.Start - tool.Healthy.Result().At).Round(time.Second))
			}
		}
	}
	return delay
}

// awaitLateWrites keeps a trial's two calls from sharing a batch.
func awaitLateWrites(trial *Trial) {
	if delay := lastWriteAfter(trial.Tool); delay > 0 {
		trial.Steps = slices.Insert(trial.Steps, 1, sleep(delay+time.Second))
	}
}

const aWrite = "a request that may write"

// mayMutate leaves out a write that the protocol makes safe to repeat.
func mayMutate(tool *history.Tool, route history.RouteUse) bool {
	return mayWrite(tool, route) && (route.SafetySource.IsGuess() || route.MayMutate())
}

func sendsKey(tool *history.Tool, _ *history.Run) bool {
	return len(tool.Healthy.Where(func(e history.Exchange) bool { return e.Key != "" })) > 0
}

// changedArguments leaves out the arguments that stay the same, since a tool's record has their credentials masked.
func changedArguments(tool *history.Tool) []byte {
	usual, other := fieldsOf(tool.Arguments), fieldsOf(tool.OtherArguments)
	for name, value := range usual {
		if string(other[name]) == string(value) {
			delete(other, name)
		}
	}
	return jsonOf(other)
}
