package client

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// called returns a wire on which the call with id 1 is open.
func called() (*wire, *Request) {
	secrets := secret.Find(config.Server{Env: map[string]string{"KEY": "s3cr3t-value"}})
	w, request := newWire(NewTap(secrets, nil)), &Request{}
	w.expect("1", request.exchange("tools/call", nil))
	return w, request
}

func TestRecordsWhatTheSDKWouldDropOrDieOf(t *testing.T) {
	w, request := called()
	var forwarded []string
	for _, line := range []string{
		"listening...", `{"level":"info"}`, "[1, 2]", " ",
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"parse"}}`,
		`[{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":7,"progress":1}}]`,
		`{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"odd","text":"bad s3cr3t-value"}],"_meta":{"a":1}}}`,
		`{"jsonrpc":"2.0","id":1,"result":{}}`,
	} {
		require.True(t, w.received([]byte(line), func(data []byte) { forwarded = append(forwarded, string(data)) }))
	}
	frames := w.tap.Take().Frames
	var types []history.FrameType
	for _, frame := range frames {
		types = append(types, frame.Type)
	}
	assert.Equal(t, []history.FrameType{"stray", "stray", "stray", "response", "progress", "response", "response"}, types)
	assert.Equal(t, "7", frames[4].Token)
	assert.Equal(t, []string{"KEY"}, frames[5].Secrets)
	assert.True(t, frames[6].Repeat)
	assert.Equal(t, []string{`{"jsonrpc":"2.0","id":1,"result":{}}`}, forwarded)
	result := request.Result(time.Now())
	assert.Equal(t, []any{true, "bad <secret:KEY>", `{"a":1}`}, []any{result.IsError, result.Text, result.Details})
}

func TestUnfinishedResults(t *testing.T) {
	for body, want := range map[string]string{
		`{"resultType":"input_required"}`: "input_required", `{"task":{"taskId":"t"}}`: "task", `{"resultType":"complete","content":[]}`: "",
	} {
		w, request := called()
		w.received([]byte(`{"jsonrpc":"2.0","id":1,"result":`+body+`}`), func([]byte) {})
		assert.Equal(t, want, request.Result(time.Now()).Unfinished)
	}
}

func TestWhatEachRevisionAllows(t *testing.T) {
	const old, batches, last, stateless = "2024-11-05", "2025-03-26", "2025-11-25", "2026-07-28"
	for _, row := range []struct{ revision, line, violation string }{
		{last, `{"id":1,"result":{}}`, ""},
		{stateless, `{"id":1,"result":{"resultType":"complete"}}`, ""},
		{stateless, `{"id":1,"result":{}}`, "without the resultType"},
		{last, `{"id":1,"result":null}`, "not an object"},
		{last, `{"id":1,"result":{},"error":null}`, "both"},
		{last, `{"id":2,"result":{}}`, "never sent"},
		{last, `{"id":"1","result":{}}`, "never sent"},
		{last, `{"id":null,"result":{}}`, "never sent"},
		{last, `{"id":null,"error":{"code":-32700,"message":""}}`, ""},
		{stateless, `{"id":1,"error":{"code":1,"message":"no"}}`, ""},
		{last, `{"id":1,"error":"no"}`, "integer code"},
		{last, `{"id":1,"error":{"code":"E","message":"no"}}`, "integer code"},
		{batches, `[{"id":1,"result":{}}]`, ""},
		{old, `[{"id":1,"result":{}}]`, "batch"},
		{last, `[{"id":1,"result":{}}]`, "batch"},
		{old, `{"id":"a","method":"ping"}`, ""},
		{"", `{"id":"a","method":"ping"}`, ""},
		{last, `{"id":null,"method":"ping"}`, "null"},
		{stateless, `{"id":"a","method":"ping"}`, "only the client"},
		{"", `{"id":"a","method":"log"}`, "a request that MCP does not define"},
		{last, `{"id":"a","method":"notifications/message"}`, "a request that MCP 2025-11-25 does not define"},
		{last, `{"id":"a","method":"elicitation/create"}`, ""},
		{old, `{"id":"a","method":"elicitation/create"}`, "does not define"},
		{stateless, `{"method":"notifications/message","params":{}}`, ""},
		{last, `{"method":"notifications/message","params":["a"]}`, "params"},
		{last, `{"method":"log"}`, "a notification that"},
		{last, `{"method":"ping"}`, "a notification that"},
		{old, `{"method":"notifications/tasks/status"}`, "a notification that"},
	} {
		w, _ := called()
		w.agreed.Revision = row.revision
		w.received([]byte(strings.Replace(row.line, "{", `{"jsonrpc":"2.0",`, 1)), func([]byte) {})
		frames := w.tap.Take().Frames
		require.Len(t, frames, 1, row)
		assert.Equal(t, row.violation != "", frames[0].Violation != "", row)
		assert.Contains(t, frames[0].Violation, row.violation, row)
	}
}

func TestAnExtensionMayBringNotifications(t *testing.T) {
	agreed := loosely[terms]([]byte(`{"protocolVersion":"2025-11-25","capabilities":{"experimental":{"acme/events":{}}}}`))
	assert.Empty(t, agreed.violation(&message{Method: "notifications/acme/event"}, false, false))
	assert.NotEmpty(t, agreed.violation(&message{Method: "acme/ask", ID: []byte("1")}, false, false))
}

func FuzzReceived(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"text":"s3cr3t-value"}]}}`))
	f.Add([]byte(`[{"id":1,"error":"s3cr3t-value"},null]`))
	f.Add([]byte("\xff{"))
	f.Fuzz(func(t *testing.T, line []byte) {
		w, request := called()
		w.received(line, func([]byte) {})
		for _, frame := range w.tap.Take().Frames {
			assert.NotContains(t, frame.Raw+frame.ID+frame.Token, "s3cr3t-value")
		}
		if result := request.Result(time.Now()); result != nil {
			assert.NotContains(t, result.Text+result.Details, "s3cr3t-value")
		}
	})
}
