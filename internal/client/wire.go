package client

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/secret"
)

// message is a JSON-RPC message, decoded as loosely as its judges need.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func (m *message) failed() bool { return present(m.Error) }

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// wire pairs the requests of one session with what comes back.
type wire struct {
	tap *Tap

	mu       sync.Mutex
	requests map[string]*Request
}

type requestKey struct{}

// sent notes an outgoing message, and returns its Request if it is one.
func (w *wire) sent(ctx context.Context, data []byte) *Request {
	var m message
	if json.Unmarshal(data, &m) != nil || m.Method == "" || m.ID == nil {
		return nil
	}
	request, ours := ctx.Value(requestKey{}).(*Request)
	if !ours {
		request = &Request{}
	}
	request.begin(m.Method, string(m.ID))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests[string(m.ID)] = request
	return request
}

// received records a line or an event, passes on what the SDK needs of it, and reports whether to read on.
func (w *wire) received(data []byte, toSDK func([]byte)) bool {
	now := time.Now()
	data = bytes.TrimSpace(data)
	if len(data) == 0 {
		return true
	}
	batch := []json.RawMessage{data}
	if data[0] == '[' {
		var several []json.RawMessage
		if json.Unmarshal(data, &several) == nil && len(several) > 0 && several[0][0] == '{' {
			batch = several
		}
	}
	for _, one := range batch {
		if !w.receivedOne(one, now, toSDK) {
			return false
		}
	}
	return true
}

func (w *wire) receivedOne(data []byte, now time.Time, toSDK func([]byte)) bool {
	masked := w.tap.secrets.Mask(string(data))
	var m message
	isMessage := json.Unmarshal(data, &m) == nil && (m.Method != "" || m.ID != nil && m.Result != nil || m.failed())
	if !isMessage || m.Version != "2.0" || !utf8.Valid(data) {
		if more := w.tap.add(history.Frame{Type: history.Stray}, masked, now); !more || !isMessage {
			return more
		}
	}

	frame := history.Frame{Type: history.Notification, ID: secret.Cut(w.tap.secrets.Mask(string(m.ID)), keptOfFrame)}
	switch {
	case m.Method == "notifications/progress":
		var params struct {
			Token    json.RawMessage `json:"progressToken"`
			Progress float64         `json:"progress"`
		}
		_ = json.Unmarshal(m.Params, &params) // what is malformed stays zero, and is judged so
		frame.Type, frame.Progress = history.Progress, params.Progress
		frame.Token = w.tap.secrets.Keep(string(params.Token), keptOfFrame)
	case m.Method != "" && m.ID != nil:
		frame.Type = history.Request
		toSDK(data)
	case m.Method == "":
		frame.Type = history.Response
		w.mu.Lock()
		request := w.requests[string(m.ID)]
		w.mu.Unlock()
		if request != nil {
			frame.Repeat = !request.answer(&m, w.tap.secrets, now)
			if !frame.Repeat {
				defer toSDK(forSDK(request.method, m))
			}
		}
	}
	return w.tap.add(frame, masked, now)
}

// forSDK reduces a response to what the SDK acts on. It cannot then choke on a result, or cache the tool list.
func forSDK(method string, m message) []byte {
	m.Version = "2.0"
	switch {
	case m.failed():
		m.Result = nil
	case method == "tools/call":
		m.Result, m.Error = json.RawMessage(`{"content":[]}`), nil
	case method == "tools/list":
		var page struct {
			Tools json.RawMessage `json:"tools"`
		}
		_ = json.Unmarshal(m.Result, &page) // ListTools reports a malformed list
		m.Result, _ = json.Marshal(page)    // it was JSON a moment ago
		m.Error = nil
	}
	data, _ := json.Marshal(m) // likewise
	return data
}

// resultOf reads a response as a model would. A field of the wrong type is left out.
func resultOf(m *message, secrets *secret.Set) *history.Result {
	var body struct {
		Code    int             `json:"code"`
		Message string          `json:"message"`
		Data    json.RawMessage `json:"data"`

		IsError bool `json:"isError"`
		Content []struct {
			Text     string `json:"text"`
			Resource struct {
				Text string `json:"text"`
			} `json:"resource"`
		} `json:"content"`
		Structured json.RawMessage `json:"structuredContent,omitempty"`
		Meta       json.RawMessage `json:"_meta,omitempty"`
		ResultType string          `json:"resultType"`
		Task       json.RawMessage `json:"task"`
	}
	result := &history.Result{RPCError: m.failed()}
	var texts, details []string
	if result.RPCError {
		_ = json.Unmarshal(m.Error, &body)
		result.RPCCode, texts = body.Code, []string{body.Message}
	} else {
		_ = json.Unmarshal(m.Result, &body)
		result.IsError = body.IsError
		for _, content := range body.Content {
			texts = append(texts, content.Text+content.Resource.Text)
		}
	}
	switch {
	case body.ResultType == "input_required" || body.ResultType == "task":
		result.Unfinished = body.ResultType
	case present(body.Task) && body.Content == nil:
		result.Unfinished = "task"
	}
	for _, raw := range []json.RawMessage{body.Meta, body.Structured, body.Data} {
		if present(raw) {
			details = append(details, string(raw))
		}
	}
	text, detail := strings.Join(texts, "\n"), strings.Join(details, "\n")
	result.Size = max(len(text), len(body.Structured), len(body.Data))
	result.Text, result.Details = secrets.Keep(text, keptOfText), secrets.Keep(detail, keptOfText/4)
	return result
}
