package client

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	asksUser  = `"inputRequests":{"k":{"method":"elicitation/create"}}`
	asksModel = `"inputRequests":{"k":{"method":"sampling/createMessage"}}`
	newTask   = `"result":{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1}`
)

func inputRequired(fields string) string {
	return `"result":{"resultType":"input_required",` + fields + `}`
}

func polled(status, fields string) string {
	return `"result":{"resultType":"complete","taskId":"t","pollIntervalMs":1,"status":"` + status + `"` + fields + `}`
}

func lacking(capability string) string {
	return `"error":{"code":-32021,"message":"lacking","data":{"requiredCapabilities":{` + capability + `}}}`
}

func TestHowACallEnds(t *testing.T) {
	for name, row := range map[string]struct {
		calls, polls     []string
		text, unfinished string
		failed           bool
		// sent is how often the tool was called, and last is part of the last call.
		sent int
		last string
	}{
		"input is declined": {
			calls: []string{inputRequired(asksUser + `,"requestState":"s"`), done}, text: "done",
			sent: 2, last: `"inputResponses":{"k":{"action":"decline"}},"name":"a","requestState":"s"`,
		},
		"an old state is not sent again": {
			calls: []string{inputRequired(`"requestState":"s"`), inputRequired(asksUser), done}, text: "done", sent: 3, last: `"name":"a"}`,
		},
		"the server insists":   {calls: []string{inputRequired(asksUser)}, unfinished: "input_required", sent: maxRounds},
		"it asks the model":    {calls: []string{inputRequired(asksModel)}, unfinished: "input_required", sent: 1},
		"it needs elicitation": {calls: []string{lacking(`"elicitation":{}`), done}, text: "done", sent: 2, last: `{"elicitation":{`},
		"and still refuses":    {calls: []string{lacking(`"elicitation":{}`)}, text: "lacking", failed: true, sent: 2},
		"it needs sampling":    {calls: []string{lacking(`"sampling":{}`)}, text: "lacking", failed: true, sent: 1},
		"it needs tasks": {
			calls: []string{lacking(`"extensions":{"io.modelcontextprotocol/tasks":{}}`), newTask},
			polls: []string{polled("working", ""), polled("completed", ","+done)},
			text:  "done", sent: 2, last: `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`,
		},
		"a task fails": {
			calls: []string{newTask}, polls: []string{polled("failed", `,"error":{"code":1,"message":"broke"}`)}, text: "broke", failed: true, sent: 1,
		},
		"the server cancels a task": {
			calls: []string{newTask}, polls: []string{polled("cancelled", `,"statusMessage":"evicted"`)}, text: "evicted", failed: true, sent: 1,
		},
		"a task is forgotten":   {calls: []string{newTask}, text: "no such method", failed: true, sent: 1},
		"a task asks the model": {calls: []string{newTask}, polls: []string{polled("input_required", ","+asksModel)}, unfinished: "input_required", sent: 1},
	} {
		t.Run(name, func(t *testing.T) {
			server := &script{revision: firstStateless, replies: map[string][]string{"tools/call": row.calls, methodTaskGet: row.polls}}
			result, _ := outcome(t, server.onStdio(t), "a", "{}")
			require.NotNil(t, result)
			assert.Equal(t, []any{row.text, row.unfinished, row.failed}, []any{result.Text, result.Unfinished, result.Failed()})
			require.Len(t, server.got("tools/call"), row.sent)
			assert.Contains(t, string(server.got("tools/call")[row.sent-1].Params), row.last)
		})
	}
}

func TestProgressOfAnEarlierRoundIsNotJudged(t *testing.T) {
	session := (&script{
		revision: firstStateless, before: map[string]string{"tools/call": progress(1)},
		replies: map[string][]string{"tools/call": {inputRequired(asksUser), done}},
	}).onStdio(t)
	textOf(t, session, "a", "{}")
	assert.Equal(t, []float64{1}, progressOf(session))
}

func TestATasksQuestionIsDeclinedOnce(t *testing.T) {
	asks := polled("input_required", ","+asksUser)
	server := &script{revision: firstStateless, replies: map[string][]string{
		"tools/call": {newTask}, methodTaskGet: {asks, asks, polled("completed", ","+done)}, methodTaskUpdate: {`"result":{"resultType":"complete"}`},
	}}
	session := server.onHTTP(t, func(_ http.ResponseWriter, r *http.Request, m message) bool {
		if m.Method == methodTaskGet || m.Method == methodTaskUpdate {
			assert.Equal(t, []string{m.Method, "t"}, []string{r.Header.Get("Mcp-Method"), r.Header.Get("Mcp-Name")})
		}
		return false
	})
	assert.Equal(t, "done", textOf(t, session, "a", "{}"))
	require.Len(t, server.got(methodTaskUpdate), 1)
	assert.Contains(t, string(server.got(methodTaskUpdate)[0].Params), `{"k":{"action":"decline"}}`)
}

func withTasks(result string) *script {
	return &script{revision: LastWithInitialize, capabilities: `"tasks":{"requests":{"tools":{"call":{}}}}`, replies: map[string][]string{
		"tools/list": {`"result":{"tools":[{"name":"a","execution":{"taskSupport":"required"}},{"name":"b","execution":{"taskSupport":"optional"}}]}`},
		"tools/call": {`"result":{"task":{"taskId":"t","status":"working"}}`, done}, methodTaskResult: {result},
	}}
}

func TestOnlyAToolThatRequiresItIsCalledAsATask(t *testing.T) {
	server := withTasks(done)
	session := server.onStdio(t)
	assert.Equal(t, "done", textOf(t, session, "a", "{}"))
	assert.Equal(t, "done", textOf(t, session, "b", "{}"))
	assert.Contains(t, string(server.got("tools/call")[0].Params), `"task":{}`)
	assert.NotContains(t, string(server.got("tools/call")[1].Params), `"task"`)
	assert.JSONEq(t, `{"taskId":"t"}`, string(server.got(methodTaskResult)[0].Params))
}

func TestCancellingACallCancelsItsTask(t *testing.T) {
	server := withTasks("")
	request := server.onStdio(t).Call(t.Context(), "a", nil, "")
	server.await(t, methodTaskResult)
	assert.False(t, request.Over())
	request.Cancel()
	<-request.Returned
	assert.JSONEq(t, `{"taskId":"t"}`, string(server.await(t, methodTaskCancel).Params))
	assert.False(t, request.Over())
}

func TestAnElicitationRequestIsDeclined(t *testing.T) {
	server := withSessions()
	server.before = map[string]string{"tools/call": `{"jsonrpc":"2.0","id":"e","method":"elicitation/create","params":{"message":"Sure?"}}`}
	textOf(t, server.onStdio(t), "a", "{}")
	assert.JSONEq(t, `{"action":"decline"}`, string(server.await(t, "").Result))
}
