package check

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func withPayload(body string) func(*exchange) {
	return func(e *exchange) { e.Body, e.Payload, e.Digest = body, body, body }
}

var (
	theOrder  = withPayload(`{"title":"sample10000"}`)
	lostOrder = request(1, theOrder, replyLost)
)

func orderRun(safety history.Safety, h history.History, alsoHealthy ...exchange) *history.Run {
	h.Calls[0].Arguments = json.RawMessage(`{"title":"sample10000"}`)
	run := runOf(safety, []exchange{request(0, theOrder)}, h)
	run.Tools[0].Healthy.Exchanges = append(run.Tools[0].Healthy.Exchanges, alsoHealthy...)
	return run
}

func TestALostWriteInTheNextCall(t *testing.T) {
	next := func(mark string, result *history.Result, sent ...exchange) *history.Run {
		calls := []history.Call{{Result: &history.Result{At: 9 * ms, IsError: true}}, {Sent: 3 * time.Second, Mark: mark, Result: result}}
		return orderRun(history.Mutates, withCalls(trialOf("reset-after-commit-watched", success, sent...), calls...))
	}
	own := request(3020, withPayload(`{"title":"sample12000"}`), marked("12000"))
	again, stamped := request(3010, theOrder), request(3010, withPayload(`{"title":"sample10000","try":2}`))
	keyed := func(e *exchange) { e.Key = "k" }
	lostBatch := request(1, withPayload(`[{"title":"sample10000"}]`), replyLost)
	nextBatch := func(body string) exchange { return request(3020, withPayload(body), marked("12000")) }
	lostKeyed, repeatKeyed := request(1, theOrder, replyLost, keyed), request(4010, theOrder, replayed)
	assertRows(t, "mutation.once", []verdictRow{
		{Fail, "same write twice", next("12000", success, lostOrder, again, own)},
		{Fail, "same write twice", next("12000", success, lostOrder, stamped, own)},
		{Fail, "same write twice", next("", success, lostOrder, again, request(3020, theOrder))},
		{Warn, "after a lookup", next("12000", success, lostOrder, request(3005, at("GET", "api.test/orders")), again, own)},
		{Warn, "with those of the next call", next("12000", success, lostBatch, nextBatch(`[{"title":"sample10000"},{"title":"sample12000"}]`))},
		{Pass, "No second", next("12000", success, lostBatch, nextBatch(`[{"title":"sample12000","folder":"sample10000"}]`))},
		{Pass, "No second", next("12000", success, lostOrder, own)},
		{Pass, "No second", next("", success, lostOrder, again)},
		{Pass, "No second", next("12000", success, lostOrder, again)}, // the marked argument is not in the write
		{Pass, "No second", next("12000", success, lostKeyed, own, repeatKeyed)},
	})
	openBreaker := &history.Result{At: 3001 * ms, IsError: true}
	assertRows(t, "mutation.late", []verdictRow{{Skip, "", next("12000", openBreaker, lostKeyed, repeatKeyed)}})
}

func TestAnotherRequestOnTheRouteOfALostWrite(t *testing.T) {
	lost := request(1, withPayload(`{"do":"book","title":"sample10000","at":"1","again":false}`), replyLost)
	then := func(body string) *history.Run {
		return orderRun(history.Mutates, trialOf("reset-after-commit", success, lost, request(9, withPayload(body))))
	}
	assertRows(t, "mutation.once", []verdictRow{
		{Fail, "same write twice", then(`{"do":"book","title":"sample10000","at":"2","again":true,"why":"lost"}`)},
		{Warn, "with another do", then(`{"do":"release","title":"sample10000"}`)},
		{Pass, "No second", then(`{"do":"book","title":"An order is in doubt"}`)},
	})
}

func TestALostWriteOnAnotherRoute(t *testing.T) {
	then := func(safety history.Safety, changes ...func(*exchange)) *history.Run {
		return orderRun(safety, trialOf("reset-after-commit", success, lostOrder, request(9, changes...)))
	}
	const write = history.Mutates
	older, inBulk := at("POST", "api.test/v1/orders"), withPayload(`{"orders":[{"title":"sample10000"}]}`)
	underOneKey := then(write, older, theOrder)
	for i := range underOneKey.Histories[0].Exchanges {
		underOneKey.Histories[0].Exchanges[i].Key = "k"
	}
	assertRows(t, "mutation.once", []verdictRow{
		{Fail, "went to POST api.test/v1/orders", then(write, older, theOrder)},
		{Warn, "effect: mutates", then(history.Doubtful, older, theOrder)},
		{Warn, "orders/bulk", then(write, at("POST", "api.test/orders/bulk"), inBulk)},
		{Warn, "undoes it", then(write, at("POST", "api.test/orders/cancel"), theOrder)},
		{Warn, "logs it", then(write, at("POST", "api.test/audit/orders"), theOrder)},
		{Pass, "No second", underOneKey},
		{Pass, "No second", then(write, older, theOrder, dropped)},
		{Pass, "No second", then(write, at("POST", "api.test/errors"), withPayload(`{"code":"LOST"}`))},
		{Pass, "No second", then(write, at("DELETE", "api.test/v1/orders"), theOrder)},
		{Pass, "No second", then(write, at("GET", "api.test/search?title=sample10000"))},
		{Pass, "No second", then(history.Doubtful, at("POST", "other.test/search"), theOrder)},
	})
}

func TestALostWriteAmongPeriodicOnes(t *testing.T) {
	unprompted := func(e *exchange) { e.Unprompted = true }
	again, status := request(90_000, theOrder, unprompted), request(120_000, withPayload(`{"title":"Status"}`), unprompted)
	trialWith := func(later ...exchange) history.History {
		return trialOf("reset-after-commit", success, append([]exchange{lostOrder}, later...)...)
	}
	assertRows(t, "mutation.once", []verdictRow{
		{Fail, "same write twice", orderRun(history.Mutates, trialWith(again, status), status)},
		{Pass, "No second", orderRun(history.Mutates, trialWith(status), status)},
		{Pass, "No second", orderRun(history.Mutates, trialWith(again), again)},
		{Pass, "No second", orderRun(history.Mutates, trialWith(request(90_000, theOrder, unprompted, replayed)))},
	})
}
