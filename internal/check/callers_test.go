package check

import (
	"slices"
	"testing"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func naming(callers ...int) func(*exchange) { return func(e *exchange) { e.Callers = callers } }

func TestTheSecondCallerAsksForTheirOwnData(t *testing.T) {
	first := request(100, naming(1))
	then := func(sent ...exchange) *history.Run {
		return behindOAuth(readRun(inTurn(trialOf("two-users", success, append([]exchange{first}, sent...)...), success, success, success)))
	}
	givesAuthor := func(e *exchange) { e.ReplyCallers = []int{1} }
	assertRows(t, "cache.per-user", []verdictRow{
		{Fail, "first caller's data", then(request(1100, naming(1)))},
		{Fail, "first caller's data", then(request(1100, naming(1), givesAuthor))},
		{Pass, "not taken", then(request(1100, naming(2)))},
		{Pass, "not taken", then(request(1100, naming(2), at("POST", "api.test/second@example.test")))},
		{Fail, "from a cache", then(request(1100, naming(2), at("POST", "api.test/audit/hits")))},
		{Pass, "not taken", then(request(1100, naming(1, 2)))},
		{Pass, "not taken", then(request(1050, naming(1)), request(1100, naming(2)))},
		{Pass, "not taken", then(request(1050, givesAuthor), request(1100, naming(1)))},
	})
}

func TestAnotherRequestDoesNotHideASharedCache(t *testing.T) {
	plan := at("GET", "api.test/v1/billing/plan")
	then := func(second ...exchange) *history.Run {
		sent := slices.Concat([]exchange{request(50, plan), request(100, naming(1)), request(1050, plan)}, second, []exchange{request(2100, naming(2))})
		run := behindOAuth(readRun(inTurn(trialOf("two-users", success, sent...), success, success, success)))
		run.Tools[0].Routes = append(run.Tools[0].Routes, history.RouteUse{ID: sent[0].Route, Safety: history.Reads, Count: 1})
		return run
	}
	assertRows(t, "cache.per-user", []verdictRow{{Fail, "from a cache", then()}, {Pass, "not taken", then(request(1100, naming(2)))}})
}

func TestALookupForTheFirstCallerIsNotKeptForAll(t *testing.T) {
	lookup, list := at("GET", "api.test/workspace"), func(id string) func(*exchange) { return func(e *exchange) { e.URL += "?in=" + id } }
	then := func(second ...exchange) *history.Run {
		sent := append([]exchange{request(50, lookup, naming(1), withReply(`{"id":"ws-1"}`)), request(100, list("ws-1"))}, second...)
		run := behindOAuth(readRun(inTurn(trialOf("two-users", success, sent...), success, success, success)))
		run.Tools[0].Routes = append(run.Tools[0].Routes, history.RouteUse{ID: sent[0].Route, Safety: history.Reads, Count: 1})
		return run
	}
	firstGiven := func(text string, run *history.Run) *history.Run {
		run.Histories[0].Calls[0].Arguments = []byte(`{"title":"` + text + `"}`)
		return run
	}
	writing := func(tool *history.Tool) { tool.Routes[0].Safety = history.Mutates }
	namingCaller := func(tool *history.Tool) { tool.Healthy.Exchanges = []exchange{request(50, lookup, naming(1))} }
	assertRows(t, "cache.per-user", []verdictRow{
		{Fail, "had said about the first", then(request(1100, list("ws-1")))},
		{Fail, "had said about the first", toolThat(writing, toolThat(namingCaller, then(request(1100, list("ws-1")))))},
		{Fail, "had said about the first", firstGiven("ws-1", then(request(1100, list("ws-1"))))},
		{Pass, "not taken", then(request(1050, withReply(`{"id":"ws-1"}`)), request(1100, list("ws-1")))},
		{Skip, "no data that belongs", toolThat(writing, then(request(1100, list("ws-1"))))},
		{Pass, "not taken", then(request(1050, lookup, naming(2)), request(1100, list("ws-1")))},
		{Pass, "not taken", then(request(1100, list("public")))},
	})
}

func TestOverlappingCallersKeepTheirNames(t *testing.T) {
	alone := history.Step{Call: "tool", Marked: true}
	second, others := alone, alone
	second.Background, second.User, others.Background, others.Times = true, 2, true, 2
	overlap := func(secondGets *history.Result, named ...int) *history.Run {
		sent := []exchange{request(0, naming(1))}
		for _, caller := range named {
			sent = append(sent, request(1100, naming(caller)))
		}
		later := history.Call{Sent: time.Second, Result: success}
		calls := slices.Insert([]history.Call{{Result: &history.Result{At: 500 * ms}}, later, later}, 1, history.Call{Sent: time.Second, Result: secondGets})
		return readRun(withCalls(written("own", steps{alone, second, others}, success, sent...), calls...))
	}
	shared := func(tool *history.Tool) { tool.PerUser = new(bool) }
	assertRows(t, "server.parallel", []verdictRow{
		{Fail, "caller 2 was sent in the name of caller 1", overlap(success, 1, 1, 1)},
		{Fail, "caller 1 was sent in the name of caller 2", overlap(success, 2, 2, 2)},
		{Pass, "one response", overlap(success, 2, 1, 1)},
		{Pass, "one response", overlap(success, 2, 1)},
		{Pass, "one response", overlap(success, 2, 1, 1, 1)},
		{Pass, "one response", overlap(failure("Link your account"), 1, 1)},
		{Pass, "one response", toolThat(shared, overlap(success, 1, 1, 1))},
	})
}
