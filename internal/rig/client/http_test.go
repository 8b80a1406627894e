package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withSessions() *script {
	return &script{revision: LastWithInitialize, replies: map[string][]string{"tools/call": {done}}}
}

func writeEvents(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, format, args...)
	_ = http.NewResponseController(w).Flush()
}

func TestARequestWithNoResponseFailsAndTheSessionGoesOn(t *testing.T) {
	for failure, serve := range map[string]func(http.ResponseWriter){
		"HTTP 500 Internal Server Error": func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
		"HTTP 400 Bad Request: {": func(w http.ResponseWriter) {
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"dead"}}`, http.StatusBadRequest)
		},
		"HTTP 200 OK: <html>":       func(w http.ResponseWriter) { _, _ = io.WriteString(w, "<html>") },
		"EOF":                       func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"ended before the response": func(w http.ResponseWriter) { writeEvents(w, ": nothing\n\n") },
		"resumed: HTTP 405":         func(w http.ResponseWriter) { writeEvents(w, "id: 1\nretry: 1\n\n") },
		"refusing a redirect": func(w http.ResponseWriter) {
			w.Header().Set("Location", "http://127.0.0.1:1/")
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
	} {
		t.Run(failure, func(t *testing.T) {
			var calls atomic.Int32
			session := withSessions().onHTTP(t, func(w http.ResponseWriter, _ *http.Request, m message) bool {
				first := m.Method == "tools/call" && calls.Add(1) == 1
				if first {
					serve(w)
				}
				return first
			})
			result, said := outcome(t, session, "a", "{}")
			assert.Nil(t, result)
			assert.Contains(t, said, failure)
			assert.Equal(t, "done", textOf(t, session, "a", "{}"))
		})
	}
}

func TestALostSessionIsBegunAgain(t *testing.T) {
	for name, id := range map[string]func(message) string{
		"without the id": func(message) string { return "null" }, "with the id": func(m message) string { return string(m.ID) },
	} {
		t.Run(name, func(t *testing.T) {
			server := withSessions()
			session := server.onHTTP(t, func(w http.ResponseWriter, r *http.Request, m message) bool {
				lost := r.Header.Get(sessionHeader) == "s1" && m.Method != methodInitialized
				if lost {
					http.Error(w, `{"jsonrpc":"2.0","id":`+id(m)+`,"error":{"code":-32001,"message":"who?"}}`, http.StatusNotFound)
				}
				return lost
			})
			for _, request := range []*Request{session.Call(t.Context(), "a", nil, ""), session.Call(t.Context(), "b", nil, "")} {
				<-request.Returned
				assert.True(t, request.Result(request.answered).Succeeded(), request.Failure())
				request.Release()
			}
			assert.Len(t, server.got(methodInitialize), 2, "both calls share one new session")
			assert.Len(t, server.got(methodInitialized), 2)
			assert.Len(t, server.got("tools/call"), 2)
		})
	}
}

func TestA404ThatAnswersTheCallIsNotSentAgain(t *testing.T) {
	server := withSessions()
	server.replies["tools/call"] = []string{`"error":{"code":1,"message":"no such order"}`}
	session := server.onHTTP(t, func(w http.ResponseWriter, _ *http.Request, m message) bool {
		if m.Method == "tools/call" {
			w.WriteHeader(http.StatusNotFound)
		}
		return false
	})
	result, _ := outcome(t, session, "a", "{}")
	assert.Equal(t, "no such order", result.Text)
	assert.Len(t, server.got("tools/call"), 1)
}

func TestAServerThatLosesEverySessionFailsTheCall(t *testing.T) {
	server := withSessions()
	session := server.onHTTP(t, func(w http.ResponseWriter, r *http.Request, m message) bool {
		if m.Method == "tools/call" {
			http.NotFound(w, r)
		}
		return m.Method == "tools/call"
	})
	_, failure := outcome(t, session, "a", "{}")
	assert.Contains(t, failure, "404")
	assert.Len(t, server.got(methodInitialize), 2)
}

func TestAClosedStreamIsResumed(t *testing.T) {
	server, reply := withSessions(), make(chan string, 1)
	session := server.onHTTP(t, func(w http.ResponseWriter, r *http.Request, m message) bool {
		switch last := r.Header.Get("Last-Event-ID"); {
		case m.Method == "tools/call":
			reply <- server.reply(m)
			writeEvents(w, "\ufeffid: a\r\nretry: 1\r\ndata:\r\n\r\n")
		case last == "a":
			writeEvents(w, "id: b\ndata: %s\n\nid: cut\ndata: {", progress(1))
		case last == "b":
			writeEvents(w, "data: %s\n\n", <-reply)
		default:
			return false
		}
		return true
	})
	assert.Equal(t, "done", textOf(t, session, "a", "{}"))
	assert.Equal(t, []float64{1}, progressOf(session))
	assert.Len(t, server.got("tools/call"), 1)
}

func TestTheGETStreamIsReadAndOpenedAgain(t *testing.T) {
	for name, holdsHeaders := range map[string]bool{"at once": false, "headers held back": true} {
		t.Run(name, func(t *testing.T) {
			called, reopened := make(chan struct{}), make(chan struct{})
			session := withSessions().onHTTP(t, func(w http.ResponseWriter, r *http.Request, m message) bool {
				switch {
				case m.Method == "tools/call":
					close(called)
					<-reopened
				case r.Method != http.MethodGet || r.Header.Get(sessionHeader) != "s1":
				case r.Header.Get("Last-Event-ID") == "":
					if !holdsHeaders {
						writeEvents(w, ":\n\n")
					}
					<-called
					writeEvents(w, "id: 1\nretry: 1\ndata: %s\n\n", progress(50))
				default:
					writeEvents(w, "data: %s\n\n", progress(10))
					close(reopened)
					<-r.Context().Done()
				}
				return r.Method == http.MethodGet
			})
			textOf(t, session, "a", "{}")
			for len(progressOf(session)) < 2 {
				<-session.wire.tap.Changed()
			}
			assert.Equal(t, []float64{50, 10}, progressOf(session))
		})
	}
}

// The SDK's server refuses a call whose headers do not match its arguments.
func TestANewSessionMirrorsArgumentsInHeaders(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},
		"page":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"all":{"type":"boolean","x-mcp-header":"All"}}}}}`
	server.AddTool(&mcp.Tool{Name: "a", InputSchema: json.RawMessage(schema)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		h := req.Extra.Header
		text := h.Get("Mcp-Param-Region") + "|" + h.Get("Mcp-Param-N") + "|" + h.Get("Mcp-Param-All")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
	session := connectTo(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	require.Equal(t, firstStateless, session.Protocol)
	for arguments, want := range map[string]string{
		`{"region":"west","page":{"n":-7,"all":true}}`: "west|-7|true",
		`{"region":null}`:                 "||",
		`{"region":"Hello, 世界"}`:          "=?base64?SGVsbG8sIOS4lueVjA==?=||",
		`{"region":" padded "}`:           "=?base64?IHBhZGRlZCA=?=||",
		`{"region":"=?base64?literal?="}`: "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=||",
	} {
		assert.Equal(t, want, textOf(t, session, "a", arguments))
	}
}

func TestEachRevisionCancelsInItsOwnWay(t *testing.T) {
	for _, revision := range []string{LastWithInitialize, firstStateless} {
		t.Run(revision, func(t *testing.T) {
			server, called, closed := &script{revision: revision}, make(chan struct{}), make(chan struct{})
			session := server.onHTTP(t, func(_ http.ResponseWriter, r *http.Request, m message) bool {
				if m.Method == "tools/call" {
					close(called)
					<-r.Context().Done()
					close(closed)
				}
				return m.Method == "tools/call"
			})
			request := session.Call(t.Context(), "a", nil, "")
			<-called
			request.Cancel()
			<-request.Returned
			<-closed
			assert.False(t, request.Over())
			if revision == LastWithInitialize {
				assert.Contains(t, string(server.await(t, "notifications/cancelled").Params), `"requestId":`+request.ID())
			}
		})
	}
}
