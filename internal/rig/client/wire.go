package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// message is a JSON-RPC message. Its fields stay raw, so that an invalid message can still be recorded.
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

// loosely decodes what it can. A field of the wrong type is left out, and the rest is kept.
func loosely[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

// exchange is one JSON-RPC request and its response. A [Request] may take several.
type exchange struct {
	method string
	// header holds the HTTP headers that repeat some of the request's parameters.
	header http.Header
	// request is the Request that the exchange belongs to, or nil. conclude returns that Request's final response, or
	// nil if it needs further exchanges.
	request  *Request
	conclude func(*message) *message

	id string
	// over is closed once response or failure is set.
	over     chan struct{}
	end      sync.Once
	response *message
	failure  string
}

func (x *exchange) finish(response *message, failure string) {
	x.end.Do(func() {
		x.response, x.failure = response, failure
		close(x.over)
	})
}

func (x *exchange) isOver() bool {
	select {
	case <-x.over:
		return true
	default:
		return false
	}
}

type exchangeKey struct{}

// wire pairs the requests of one session with what comes back.
type wire struct {
	tap *Tap
	// unsent holds a task for each message that the SDK is about to write.
	unsent sync.Map

	mu sync.Mutex
	// exchanges holds every id that was sent, with nil once it is answered.
	exchanges map[string]*exchange
	agreed    terms
}

func newWire(tap *Tap) *wire { return &wire{tap: tap, exchanges: map[string]*exchange{}} }

func (w *wire) terms() terms {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.agreed
}

func (w *wire) agree(change func(*terms)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.agreed)
}

// sent notes an outgoing message, and returns its exchange if it is a request.
func (w *wire) sent(ctx context.Context, data []byte) *exchange {
	m := loosely[message](data)
	if m.Method == "" || m.ID == nil {
		return nil
	}
	x, ours := ctx.Value(exchangeKey{}).(*exchange)
	if !ours {
		x = newExchange(m.Method)
	}
	w.expect(string(m.ID), x)
	return x
}

func newExchange(method string) *exchange {
	return &exchange{method: method, over: make(chan struct{})}
}

func (w *wire) expect(id string, x *exchange) {
	if x.id = id; x.request != nil {
		x.request.setID(id)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.exchanges[id] = x
}

// claim returns the exchange that a response belongs to, or nil if that was answered already or the id is unknown.
func (w *wire) claim(id string) (x *exchange, asked bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if x, asked = w.exchanges[id]; asked {
		w.exchanges[id] = nil
	}
	return x, asked
}

// received records a line or an event, passes on what the SDK needs of it, and reports whether to read on.
func (w *wire) received(data []byte, toSDK func([]byte)) bool {
	now := w.tap.clock.Now()
	data = bytes.TrimSpace(data)
	if len(data) == 0 {
		return true
	}
	if data[0] == '[' {
		if batch := loosely[[]json.RawMessage](data); len(batch) > 0 && batch[0][0] == '{' {
			for _, one := range batch {
				if !w.receivedOne(one, true, now, toSDK) {
					return false
				}
			}
			return true
		}
	}
	return w.receivedOne(data, false, now, toSDK)
}

func (w *wire) receivedOne(data []byte, batched bool, now time.Time, toSDK func([]byte)) bool {
	secrets := w.tap.secrets
	masked := secrets.Mask(string(data))
	var m message
	isMessage := json.Unmarshal(data, &m) == nil && (m.Method != "" || m.ID != nil && m.Result != nil || m.failed())
	if !isMessage || m.Version != "2.0" || !utf8.Valid(data) {
		if more := w.tap.add(history.Frame{Type: history.Stray}, masked, now); !more || !isMessage {
			return more
		}
	}

	agreed, asked := w.terms(), false
	frame := history.Frame{Type: history.Notification, ID: secret.Cut(secrets.Mask(string(m.ID)), keptOfFrame)}
	switch {
	case m.Method == "notifications/progress":
		params := loosely[struct {
			Token    json.RawMessage `json:"progressToken"`
			Progress float64         `json:"progress"`
		}](m.Params)
		frame.Type, frame.Progress, frame.Token = history.Progress, params.Progress, secrets.Keep(string(params.Token), keptOfFrame)
	case m.Method != "" && m.ID != nil:
		if frame.Type = history.Request; !agreed.stateless() { // in stateless revisions the client sends no responses
			w.expectWrite(unsent{id: string(m.ID)})
			defer toSDK(data)
		}
	case m.Method == "":
		var x *exchange
		x, asked = w.claim(string(m.ID))
		frame.Type, frame.Repeat = history.Response, asked && x == nil
		if x != nil {
			defer w.answer(x, &m, now, toSDK) // deferred, so that the frame is recorded first
		}
	}
	frame.Violation = secrets.Keep(agreed.violation(&m, batched, asked), keptOfFrame)
	return w.tap.add(frame, masked, now)
}

func (w *wire) answer(x *exchange, m *message, at time.Time, toSDK func([]byte)) {
	// The SDK gets the real handshake, but an empty result for all else, so that a malformed response cannot break it.
	forSDK := message{Version: "2.0", ID: m.ID, Result: json.RawMessage("{}")}
	switch {
	case x.request != nil:
		if final := x.conclude(m); final != nil {
			result, whole := resultOf(final, w.tap.secrets)
			x.request.answer(result, whole, at)
			w.tap.signal()
		}
	case m.failed():
		forSDK.Result, forSDK.Error = nil, m.Error
	case x.method == methodInitialize || x.method == methodDiscover:
		forSDK.Result = m.Result
		w.agree(func(t *terms) { *t = loosely[terms](m.Result) })
	}
	x.finish(m, "")
	data, _ := json.Marshal(forSDK) // it was JSON a moment ago
	toSDK(data)
}
