package client

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/servertime"
)

const (
	methodTaskGet    = "tasks/get"
	methodTaskResult = "tasks/result"
	methodTaskUpdate = "tasks/update"
	methodTaskCancel = "tasks/cancel"
)

const (
	// defaultPoll is the pause between polls if the server suggests none. minPause bounds what it may suggest.
	defaultPoll = 250 * time.Millisecond
	minPause    = 50 * time.Millisecond
	// farewellPatience limits the time spent on a message whose answer does not matter, since the server may be stuck.
	farewellPatience = 2 * time.Second
)

// task is the state of a call that the server runs in the background.
type task struct {
	ID             string `json:"taskId"`
	Status         string
	StatusMessage  string
	PollIntervalMs int64
	InputRequests  inputRequests
	Result, Error  json.RawMessage
}

// follow waits for the task's result, and cancels the task if ctx ends first.
func (s *Session) follow(ctx context.Context, r *Request, t task, meta mcp.Meta) error {
	r.mu.Lock()
	r.isTask = true
	r.mu.Unlock()
	meta = maps.Clone(meta)
	delete(meta, "progressToken")
	send := func(ctx context.Context, x *exchange, params map[string]any) (*message, error) {
		x.header, params["taskId"] = nameHeader(t.ID), t.ID
		return s.send(ctx, x, params, meta)
	}
	defer func() {
		if ctx.Err() != nil && !r.Answered() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellPatience)
			defer cancel()
			_, _ = send(ctx, newExchange(methodTaskCancel), map[string]any{})
		}
	}()
	if !s.wire.terms().stateless() { // in older revisions, tasks/result waits until the task ends
		_, err := send(ctx, r.exchange(methodTaskResult, nil), map[string]any{})
		return err
	}
	answered := map[string]bool{}
	for state := t; servertime.TaskIn(ctx).Sleep(ctx, state.pause()); {
		response, err := send(ctx, r.exchange(methodTaskGet, outcomeOfPoll), map[string]any{})
		if err != nil || r.Answered() {
			return err
		}
		state = loosely[task](response.Result)
		responses, _ := state.InputRequests.decline()
		maps.DeleteFunc(responses, func(key string, _ any) bool { return answered[key] })
		if len(responses) == 0 {
			continue
		}
		for key := range responses {
			answered[key] = true
		}
		if _, err := send(ctx, r.exchange(methodTaskUpdate, onlyErrors), map[string]any{"inputResponses": responses}); err != nil || r.Answered() {
			return err
		}
	}
	return ctx.Err()
}

func (t task) pause() time.Duration {
	return max(cmp.Or(time.Duration(t.PollIntervalMs)*time.Millisecond, defaultPoll), minPause)
}

func onlyErrors(m *message) *message {
	if m.failed() {
		return m
	}
	return nil
}

// outcomeOfPoll returns what the call would have been answered with, or nil while its task runs.
func outcomeOfPoll(m *message) *message {
	t := loosely[task](m.Result)
	_, canGoOn := t.InputRequests.decline()
	switch {
	case m.failed():
		return m
	case t.Status == "completed":
		return &message{Result: t.Result}
	case t.Status == "failed" && present(t.Error):
		return &message{Error: t.Error}
	case t.Status == "failed" || t.Status == "cancelled":
		text := &mcp.TextContent{Text: cmp.Or(t.StatusMessage, t.Status)}
		result, _ := json.Marshal(&mcp.CallToolResult{IsError: true, Content: []mcp.Content{text}}) // it holds only text
		return &message{Result: result}
	case !canGoOn:
		return &message{Result: json.RawMessage(`{"resultType":"input_required"}`)}
	}
	return nil
}
