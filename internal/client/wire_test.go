package client

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/secret"
)

// called returns a wire on which the call with id 1 is open.
func called() (*wire, *Request) {
	secrets := secret.Find(config.Server{Env: map[string]string{"KEY": "s3cr3t-value"}})
	w := &wire{tap: NewTap(secrets), requests: map[string]*Request{}}
	return w, w.sent(context.Background(), []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`))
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
	assert.Equal(t, []string{`{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`}, forwarded)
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
