package reference_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference"
)

// httpSession is a session of revision 2025-11-25, spoken by hand.
type httpSession struct {
	t       *testing.T
	url, id string
}

func openSession(t *testing.T, api *mockupstream.Server) *httpSession {
	web := httptest.NewServer(reference.Handler(newServer(t, quick(), optionsFor(api))))
	t.Cleanup(web.Close)
	s := &httpSession{t: t, url: web.URL}
	s.post(`"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	s.post(`"method":"notifications/initialized"`)
	return s
}

func (s *httpSession) do(method, origin, body string, read func(*http.Response)) {
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url, strings.NewReader(body))
	require.NoError(s.t, err)
	req.Header = http.Header{
		"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}, "Mcp-Session-Id": {s.id}, "Origin": {origin},
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer func() { _ = resp.Body.Close() }()
	read(resp)
}

func (s *httpSession) post(message string) (body string) {
	s.do(http.MethodPost, "", `{"jsonrpc":"2.0",`+message+`}`, func(resp *http.Response) {
		require.Less(s.t, resp.StatusCode, 300)
		if s.id == "" {
			s.id = resp.Header.Get("Mcp-Session-Id")
		}
		data, err := io.ReadAll(resp.Body)
		require.NoError(s.t, err)
		body = string(data)
	})
	return body
}

func TestAForeignOriginIsRefusedWhateverTheMethod(t *testing.T) {
	s := openSession(t, startAPI(t))
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		s.do(method, "https://elsewhere.test", "", func(resp *http.Response) { assert.Equal(t, http.StatusForbidden, resp.StatusCode, method) })
	}
	s.do(http.MethodGet, s.url, "", func(resp *http.Response) { assert.Equal(t, http.StatusOK, resp.StatusCode) })
}

func TestACancelledCallGetsNoResponseOverHTTP(t *testing.T) {
	api := startAPI(t)
	api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Break: mockupstream.Silence}}})
	s, stream := openSession(t, api), make(chan string)
	go func() {
		defer close(stream)
		stream <- s.post(`"id":2,"method":"tools/call","params":{"name":"get_account"}`)
	}()
	for len(api.Exchanges()) == 0 {
		<-api.Changed()
	}
	s.post(`"method":"notifications/cancelled","params":{"requestId":2}`)
	assert.NotContains(t, <-stream, "jsonrpc")
	assert.Contains(t, s.post(`"id":-32800,"method":"ping"`), `"result"`, "other responses are still written")
}
