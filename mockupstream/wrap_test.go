package mockupstream

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFaultsWrapAHandler(t *testing.T) {
	var handled atomic.Int32
	api := http.NewServeMux()
	api.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, "order %d of %d bytes", handled.Add(1), size)
	})
	s := start(t)
	s.Reset(Behaviour{Handler: api, CloseConnections: true})
	s.Inject(Script{Faults: []Fault{{Status: 503}, {Break: Reset, AfterCommit: true}, {Break: Cut}, {Delay: time.Millisecond}}})
	transport := transportTo(t, s, false)
	for _, want := range []struct {
		path   string
		status int
		body   string
		err    error
	}{
		{"orders", 503, "Service Unavailable", nil}, {"orders", 0, "", syscall.ECONNRESET}, {"orders", 201, "order 2", io.ErrUnexpectedEOF},
		{"orders", 201, "order 3 of 2 bytes", nil}, {"orders", 201, "order 4 of 2 bytes", nil}, {"other", 404, "not found", nil},
	} {
		got, err := post(t.Context(), transport, "http://x.test/"+want.path, "")
		require.ErrorIs(t, err, want.err)
		assert.Equal(t, want.status, got.status)
		assert.Contains(t, got.body, want.body)
	}
	assert.Equal(t, []int{4, 0}, []int{s.Commits("POST x.test/orders"), s.Commits("POST x.test/other")})
	assert.Equal(t, "order 4 of 2 bytes", string(s.Exchanges()[4].Reply.Body))

	upload, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://x.test/orders", bytes.NewReader(make([]byte, 3<<20)))
	require.NoError(t, err)
	response, err := transport.RoundTrip(upload)
	require.NoError(t, err)
	body, _ := io.ReadAll(response.Body)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, "order 5 of 3145728 bytes", string(body))
}

func TestAHandlersStreamArrivesBeforeItEnds(t *testing.T) {
	s := start(t)
	s.Reset(Behaviour{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		flush(w, []byte("first\n"))
		<-r.Context().Done()
	})})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://x.test/events", nil)
	require.NoError(t, err)
	response, err := transportTo(t, s, false).RoundTrip(request)
	require.NoError(t, err)
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	assert.Equal(t, "first\n", line)
	require.NoError(t, response.Body.Close())
}

func TestADeclinedEditWaitsForTheNextRequest(t *testing.T) {
	s := start(t)
	s.Inject(Script{Faults: []Fault{{ID: 1, Edit: func(r *Request, reply Reply) (Reply, bool) {
		reply.Body = []byte("edited")
		return reply, r.Path == "/b"
	}}, {ID: 2, Status: 500, Body: []byte("refused")}}})
	for i, want := range []struct {
		path, body string
		fault      int
	}{{"/a", `{"answer":"whole"}`, 0}, {"/b", "edited", 1}, {"/b", "refused", 2}, {"/b", `{"answer":"whole"}`, 0}} {
		got, err := post(t.Context(), transportTo(t, s, false), "http://x.test"+want.path, "")
		require.NoError(t, err)
		assert.Equal(t, want.body, got.body)
		assert.Equal(t, want.fault, s.Exchanges()[i].Fault.ID)
	}
}

func TestPiecesEndInsideCharacters(t *testing.T) {
	for text, count := range map[string]int{"": 2, "plain": 2, "déjà 日": 4, strings.Repeat("é", 1000): 25} {
		all := pieces([]byte(text))
		assert.Len(t, all, count)
		assert.Equal(t, text, string(bytes.Join(all, nil)))
		assert.Equal(t, count == 2, utf8.Valid(all[0]))
	}
}

func TestALiteralRetryAfterNamesATime(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for text, wait := range map[string]time.Duration{
		"7": 7 * time.Second, "Wed, 02 Jan 2030 03:05:05 GMT": time.Minute,
		"0": 0, "-1": 0, "soon": 0, "99999999999999999999": 0, "Wed, 02 Jan 2030 03:00:00 GMT": 0,
	} {
		_, notBefore := Fault{Status: 429, Header: http.Header{"Retry-After": {text}}}.reply(&Request{}, now)
		assert.Equal(t, wait, max(0, notBefore.Sub(now)), text)
		assert.Equal(t, wait == 0, notBefore.IsZero(), text)
	}
}
