package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

var database = history.ServiceRoute("db")

func overTCP(at time.Duration, bytes string, changes ...func(*exchange)) exchange {
	e := request(at, changes...)
	e.Route, e.Method, e.URL, e.Service, e.Status, e.Digest, e.HoldsArgument = database, history.TCP, "db", "db", 0, bytes, bytes == "insert"
	return e
}

// serviceRun has one tool that shakes hands and then writes, and one trial of a built-in scenario.
func serviceRun(id string, calls []history.Call, exchanges ...exchange) *history.Run {
	run := runOf(history.Mutates, []exchange{overTCP(0, "hello"), overTCP(5, "insert")})
	tool := &run.Tools[0]
	tool.Routes[0].ID = database
	s, _ := scenario.ByID(id)
	h := withCalls(written(id, s.On(tool, tool.Routes[0], run.Settings).Steps, success, exchanges...), calls...)
	h.Route, run.Histories = database, nil
	run.Histories = append(run.Histories, h)
	return run
}

func TestAWriteToAServiceIsJudgedByItsCountOrElseByItsBytes(t *testing.T) {
	lost := []exchange{overTCP(0, "hello"), overTCP(5, "insert", replyLost)}
	resent := append(lost[:2:2], overTCP(10, "hello"), overTCP(15, "insert"))
	encrypted := func(e *exchange) { e.Encrypted = true }
	for name, test := range map[string]struct {
		healthy, effects *int
		sent             []exchange
		want             Verdict
	}{
		"counted twice":            {new(1), new(2), resent, Fail},
		"resent and counted once":  {new(1), new(1), resent, Pass},
		"a count that is blind":    {new(0), new(0), resent, Warn},
		"resent":                   {nil, nil, resent, Warn},
		"not resent":               {nil, nil, lost, Pass},
		"only reconnected":         {nil, nil, resent[:3], Pass},
		"the handshake was resent": {nil, nil, []exchange{overTCP(0, "hello", replyLost), resent[2], resent[3]}, Skip},
		"under TLS":                {nil, nil, []exchange{lost[0], overTCP(5, "a", replyLost, encrypted), overTCP(10, "b", encrypted)}, Inconclusive},
	} {
		run := serviceRun("reset-after-commit", []history.Call{{Result: success, Effects: test.effects}}, test.sent...)
		run.Tools[0].Healthy.Calls[0].Effects = test.healthy
		assert.Equal(t, test.want, verdictOf(t, "mutation.once", run), name)
	}
}

func TestAFaultOnAServiceIsAimedPastTheHandshake(t *testing.T) {
	run := serviceRun("silence", []history.Call{{}}, overTCP(0, "hello"), overTCP(5, "insert", func(e *exchange) { e.Fault.Break = history.Silence }))
	run.Histories[0].EndedBy = history.EndedByTimeout
	assert.Equal(t, []fault{{}, {Break: history.Silence}}, run.Histories[0].Steps[0].Inject.Faults)
	assert.Equal(t, Warn, verdictOf(t, "server.deadline", run))
	assert.Contains(t, resultOf(t, "retry.permanent", run).Message, "needs HTTP")
}

func TestOneFailedCallAfterARestartIsSound(t *testing.T) {
	dead, reconnected := failure("broken pipe"), []exchange{overTCP(0, "insert"), overTCP(40, "insert")}
	for name, test := range map[string]struct {
		last *history.Result
		sent []exchange
		want Verdict
	}{
		"reconnects":                   {success, reconnected, Pass},
		"the service refuses a repeat": {failure("duplicate key"), reconnected, Pass},
		"keeps the dead connection":    {dead, reconnected[:1], Warn},
	} {
		run := serviceRun("service-restart", []history.Call{{Result: success}, {Sent: 20 * ms, Result: dead}, {Sent: 30 * ms, Result: test.last}}, test.sent...)
		assert.Equal(t, test.want, verdictOf(t, "server.recovers", run), name)
	}
}

func TestAServerThatEndsOnAHealthyServiceMayHaveBeenRefusedItsLogin(t *testing.T) {
	run := serviceRun("service-restart", []history.Call{{Result: success}}, overTCP(0, "hello"))
	tool := &run.Tools[0]
	run.Histories[0].Exit = "exit status 1"
	assert.Equal(t, Fail, verdictOf(t, "server.survives", run))

	tool.Healthy.Exit = "exit status 1"
	assert.Equal(t, Fail, verdictOf(t, "server.survives", run), "its call worked before it ended")

	tool.Succeeded = false
	assert.Equal(t, Warn, verdictOf(t, "server.survives", run))
}
