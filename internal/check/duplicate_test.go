package check

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func carrying(keys history.Keys) func(*exchange) { return func(e *exchange) { e.Keys = keys } }

func ambiguous(value string) func(*exchange) {
	return carrying(history.Keys{Ambiguous: []history.Field{{Name: "request_id", Value: value}}})
}

func bareUUID(value string) func(*exchange) {
	return carrying(history.Keys{UUIDs: []history.Field{{Name: "order.id", Value: value}}})
}

// underKey is a write with its key in the body.
func underKey(key, payload string) func(*exchange) {
	return func(e *exchange) {
		e.Keys, e.Digest = history.Keys{Key: key, KeyName: "clientToken", Payload: payload}, key+payload
	}
}

func dropped(e *exchange) { e.Committed = false }

func TestWhatARepeatCarriesDecidesItsVerdict(t *testing.T) {
	const hash, other = "9f86d081884c7d659a2feaa0c55ad015", "60303ae22b998861bce3b28f33eec1be"
	precondition := carrying(history.Keys{Precondition: history.Field{Name: "ifGenerationMatch", Value: "0"}})
	condition := carrying(history.Keys{Condition: history.Field{Name: "ConditionExpression", Value: "n < :most"}})
	ignored := carrying(history.Keys{IgnoredKey: "Idempotency-Key"})
	type changes = []func(*exchange)
	for _, tc := range []struct {
		name           string
		healthy, first func(*exchange)
		second         changes
		reply          string
		want           Verdict
		says           string
	}{
		{name: "one key", healthy: underKey("h", "p"), first: underKey("k", "p"), second: changes{underKey("k", "p"), dropped}, want: Pass},
		{name: "a new key", healthy: underKey("h", "p"), first: underKey("k", "p"), second: changes{underKey("l", "p")}, want: Fail, says: "another idempotency key"},
		{name: "one key on a changed payload", healthy: underKey("h", "p"), first: underKey("k", "p"), second: changes{underKey("k", "q"), dropped}, want: Warn, says: "clientToken"},
		{name: "a key that the API ignores", healthy: ignored, first: ignored, second: changes{ignored}, want: Fail, says: "Idempotency-Key, which this API ignores"},
		{name: "a precondition", healthy: precondition, first: precondition, second: changes{precondition, dropped}, want: Pass},
		{name: "a precondition on a changed payload", healthy: precondition, first: precondition, second: changes{precondition, otherBody}, want: Warn, says: "ifGenerationMatch"},
		{name: "a precondition that is then left out", healthy: precondition, first: precondition, want: Fail},
		{name: "a condition", healthy: condition, first: condition, second: changes{condition}, want: Warn, says: "ConditionExpression"},

		{name: "a request id for each call", healthy: ambiguous("r-1"), first: ambiguous("r-2"), second: changes{ambiguous("r-2")}, want: Warn, says: `key: "request_id"`},
		{name: "a request id for each attempt", healthy: ambiguous("r-1"), first: ambiguous("r-2"), second: changes{ambiguous("r-3")}, want: Fail},
		{name: "a constant request id", healthy: ambiguous("r-1"), first: ambiguous("r-1"), second: changes{ambiguous("r-1")}, want: Fail},
		{name: "a request id from the arguments", healthy: ambiguous("r-1"), first: ambiguous("A-1001"), second: changes{ambiguous("A-1001")}, want: Fail},
		{name: "a request id from a reply", healthy: ambiguous(other), first: ambiguous(hash), second: changes{ambiguous(hash)}, reply: hash, want: Fail},
		{name: "a request id that hashes the arguments", healthy: ambiguous(hash), first: ambiguous(hash), second: changes{ambiguous(hash)}, want: Warn},
		{name: "a UUID for each call", healthy: bareUUID(other), first: bareUUID(hash), second: changes{bareUUID(hash)}, want: Warn, says: `key: "order.id"`},
		{name: "a UUID from the settings", healthy: bareUUID(hash), first: bareUUID(hash), second: changes{bareUUID(hash)}, want: Fail},
	} {
		t.Run(tc.name, func(t *testing.T) {
			lookup := request(0, at("GET", "api.test/me"), func(e *exchange) { e.Reply = tc.reply })
			h := trialOf("reset-after-commit", success, lookup, request(1, tc.first, replyLost), request(9, tc.second...))
			h.Calls[0].Arguments = json.RawMessage(`{"order":"A-1001"}`)
			result := resultOf(t, "mutation.once", runOf(history.Mutates, []exchange{request(0, tc.healthy)}, h))
			assert.Equal(t, tc.want, result.Verdict, result.Message)
			assert.Contains(t, result.Message, tc.says)
		})
	}
}

func TestARepeatWithoutEvidenceOfAWriteOnlyWarns(t *testing.T) {
	for method, says := range map[string]string{"GET": "named like a write", "POST": "effect: mutates"} {
		route := at(method, "api.test/send")
		run := runOf(history.Doubtful, []exchange{request(0, route)}, trialOf("reset-after-commit", success, request(0, route, replyLost), request(9, route)))
		run.Tools[0].Routes[0].ID = request(0, route).Route
		result := resultOf(t, "mutation.once", run)
		assert.Equal(t, Warn, result.Verdict, method)
		assert.Contains(t, result.Message, says)
	}
}

func TestAPutIsADuplicateOnlyUnderANewID(t *testing.T) {
	route := history.ParseRoute("PUT api.test/send/{id}")
	to := func(id string) func(*exchange) {
		return func(e *exchange) { e.Method, e.Route, e.URL, e.Payload = "PUT", route, "api.test/send/"+id, "p" }
	}
	for _, tc := range []struct {
		name          string
		healthy, seen []exchange
		want          Verdict
	}{
		{"the same id", []exchange{request(0, to("h1"))}, []exchange{request(0, to("t1"), replyLost), request(9, to("t1"))}, Pass},
		{"a new id", []exchange{request(0, to("h1"))}, []exchange{request(0, to("t1"), replyLost), request(9, to("t2"))}, Fail},
		{
			"two ids, as when healthy", []exchange{request(0, to("h1")), request(5, to("h2"))},
			[]exchange{request(0, to("t1"), replyLost), request(5, to("t1")), request(9, to("t2"))}, Pass,
		},
	} {
		run := runOf(history.Idempotent, tc.healthy, trialOf("reset-after-commit", success, tc.seen...))
		run.Tools[0].Routes[0].ID, run.Tools[0].Routes[0].MakesID = route, true
		assert.Equal(t, tc.want, verdictOf(t, "mutation.once", run), tc.name)
	}
}

func TestRestartingTheCallUnderANewKeyIsADuplicate(t *testing.T) {
	poll := at("GET", "api.test/status")
	h := trialOf("reset-after-commit", success, request(0, underKey("k", "p")), request(5, poll, refusedWith(503)), request(9, underKey("l", "p")))
	assert.Equal(t, Fail, verdictOf(t, "mutation.once", runOf(history.Mutates, []exchange{request(0, underKey("h", "p")), request(5, poll)}, h)))
}

func TestDuplicatesInAnySequenceOfSteps(t *testing.T) {
	inject := history.Step{Inject: &history.Injection{Faults: []fault{{Break: history.Reset, AfterCommit: true}}}}
	call, other := history.Step{Call: "tool"}, history.Step{Call: "tool", Arguments: json.RawMessage(`{"copies":2}`)}
	early := &history.Result{At: 15 * ms}
	inTurn := []history.Call{{Result: early}, {Sent: 20 * ms, Result: success}}
	together := []history.Call{{Result: success}, {Sent: ms, Result: success}}
	for _, tc := range []struct {
		name  string
		steps steps
		calls []history.Call
		seen  []exchange
		want  Verdict
	}{
		{"the caller tries again", steps{inject, call, call}, inTurn, []exchange{request(0, replyLost), request(30)}, Pass},
		{"the second call resends", steps{call, inject, call}, inTurn, []exchange{request(0), request(30, replyLost), request(40)}, Fail},
		{"a changed resend beside a call with other arguments", steps{inject, call, other}, inTurn, []exchange{request(0, replyLost), request(9, otherBody), request(30)}, Fail},
		{"other arguments ask for two equal writes", steps{inject, call, other}, inTurn, []exchange{request(0, replyLost), request(30), request(40)}, Pass},
		{"other arguments, and a resend", steps{call, inject, other}, inTurn, []exchange{request(0), request(30, replyLost), request(40)}, Fail},
		{"two calls at once, and two writes", steps{inject, call, call}, together, []exchange{request(2, replyLost), request(3)}, Skip},
		{"two calls at once, and three writes", steps{inject, call, call}, together, []exchange{request(2, replyLost), request(3), request(9)}, Fail},
	} {
		h := withCalls(written("own", tc.steps, success, tc.seen...), tc.calls...)
		assert.Equal(t, tc.want, verdictOf(t, "mutation.once", runOf(history.Mutates, one, h)), tc.name)
	}
}

func TestTwoWritesOfOneCallNeedTwoKeys(t *testing.T) {
	formatOne := func(e *exchange) { e.Keys, e.Committed = history.Keys{Key: "k"}, e.Start == 0 }
	elsewhere := func(e *exchange) { e.URL += "/2" }
	for _, tc := range []struct {
		name    string
		healthy []exchange
		want    Verdict
	}{
		{"one key", []exchange{request(0, underKey("k", "p")), request(5, underKey("k", "q"), dropped)}, Fail},
		{"one key at two endpoints", []exchange{request(0, underKey("k", "p")), request(5, underKey("k", "q"), elsewhere)}, Warn},
		{"two keys", []exchange{request(0, underKey("k", "p")), request(5, underKey("l", "q"))}, ""},
		{"the same request twice", []exchange{request(0, underKey("k", "p")), request(5, underKey("k", "p"), dropped)}, ""},
		{"a run that recorded no payloads", []exchange{request(0, formatOne), request(5, formatOne, otherBody)}, ""},
	} {
		assert.Equal(t, cmp.Or(tc.want, Skip), verdictOf(t, "mutation.key-unique", runOf(history.Mutates, tc.healthy)), tc.name)
	}
}
