package client

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// script is a server written by hand. Each method has its replies in order, and repeats the last.
type script struct {
	revision, capabilities string
	// A reply is what follows the id in a response, or empty for no response.
	replies map[string][]string
	// before holds lines to write before the reply to a method.
	before map[string]string

	mu   sync.Mutex
	seen map[string][]message
}

func (s *script) reply(m message) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string][]message{}
	}
	s.seen[m.Method] = append(s.seen[m.Method], m)
	reply, replies := `"error":{"code":-32601,"message":"no such method"}`, s.replies[m.Method]
	switch {
	case m.ID == nil || m.Method == "":
		return ""
	case len(replies) > 0:
		reply = replies[min(len(replies), len(s.seen[m.Method]))-1]
	case m.Method == methodDiscover && s.revision >= firstStateless:
		reply = fmt.Sprintf(`"result":{"resultType":"complete","supportedVersions":[%q],"capabilities":{%s}}`, s.revision, s.capabilities)
	case m.Method == methodInitialize:
		reply = fmt.Sprintf(`"result":{"protocolVersion":%q,"capabilities":{%s}}`, s.revision, s.capabilities)
	}
	if reply == "" {
		return ""
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, reply)
}

// got returns the messages with a method so far. Responses have the empty one.
func (s *script) got(method string) []message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[method]
}

func (s *script) await(t *testing.T, method string) message {
	require.Eventually(t, func() bool { return len(s.got(method)) > 0 }, time.Minute, time.Millisecond)
	return s.got(method)[0]
}

func (s *script) onStdio(t *testing.T) *Session {
	fromClient, stdin, err := os.Pipe()
	require.NoError(t, err)
	stdout, toClient := io.Pipe()
	t.Cleanup(func() { _, _, _ = stdin.Close(), fromClient.Close(), toClient.Close() })
	go func() {
		for lines := bufio.NewScanner(fromClient); lines.Scan(); {
			m := loosely[message](lines.Bytes())
			_, _ = fmt.Fprintf(toClient, "%s\n%s\n", s.before[m.Method], s.reply(m))
		}
	}()
	return connect(t, Stdio(stdin, stdout))
}

// onHTTP serves the script, except for the requests that own takes. Each initialize begins a session: s1, s2 and so on.
func (s *script) onHTTP(t *testing.T, own func(http.ResponseWriter, *http.Request, message) bool) *Session {
	return connectTo(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m := loosely[message](body)
		switch {
		case own(w, r, m):
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			reply := s.reply(m)
			if m.Method == methodInitialize {
				w.Header().Set(sessionHeader, fmt.Sprint("s", len(s.got(methodInitialize))))
			}
			_, _ = io.WriteString(w, reply)
		}
	}))
}

func connectTo(t *testing.T, handler http.Handler) *Session {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return connect(t, HTTP(web.URL, nil, &http.Transport{DisableKeepAlives: true}))
}

func connect(t *testing.T, transport Transport) *Session {
	session, err := Connect(t.Context(), NewTap(secret.Find(config.Server{}), nil), transport, "")
	require.NoError(t, err)
	t.Cleanup(session.Close)
	return session
}

// outcome makes a call, and returns its result or else its failure.
func outcome(t *testing.T, s *Session, tool, arguments string) (*history.Result, string) {
	request := s.Call(t.Context(), tool, json.RawMessage(arguments), `"p"`)
	defer request.Release()
	for !request.Over() {
		<-s.wire.tap.Changed()
	}
	return request.Result(time.Now()), request.Failure()
}

func textOf(t *testing.T, s *Session, tool, arguments string) string {
	result, failure := outcome(t, s, tool, arguments)
	require.True(t, result.Succeeded(), "%s %+v", failure, result)
	return result.Text
}

const done = `"result":{"resultType":"complete","content":[{"type":"text","text":"done"}]}`

func progressOf(s *Session) (values []float64) {
	for _, frame := range s.wire.tap.Peek().Frames {
		if frame.Type == history.Progress {
			values = append(values, frame.Progress)
		}
	}
	return values
}

func progress(value int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":%d}}`, value)
}
