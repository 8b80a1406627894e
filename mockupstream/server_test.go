package mockupstream

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T) *Server {
	s, err := Start(Options{Behaviour: Behaviour{Healthy: func(*Request) Reply { return JSON(200, `{"answer":"whole"}`) }}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// transportTo sends every host name to s.
func transportTo(t *testing.T, s *Server, http2 bool) *http.Transport {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: s.Authority().Pool()}, Protocols: new(http.Protocols),
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", s.Addr())
		},
	}
	transport.Protocols.SetHTTP1(!http2)
	transport.Protocols.SetHTTP2(http2)
	transport.Protocols.SetUnencryptedHTTP2(http2)
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

type answer struct {
	status, major int
	header        http.Header
	body          string
}

func post(ctx context.Context, transport http.RoundTripper, target, key string) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, strings.NewReader("{}"))
	if err != nil {
		return answer{}, err
	}
	if key != "" {
		request.Header.Set("PayPal-Request-Id", key)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.ProtoMajor, response.Header, string(body)}, err
}

func TestEveryProtocolMeetsEveryBreak(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		for major, name := range map[int]string{1: "HTTP1", 2: "HTTP2"} {
			t.Run(scheme+"/"+name, func(t *testing.T) {
				s, target := start(t), scheme+"://any.vendor.test/orders"
				got, err := post(t.Context(), transportTo(t, s, major == 2), target, "")
				require.NoError(t, err)
				assert.Equal(t, []any{200, major, `{"answer":"whole"}`}, []any{got.status, got.major, got.body})

				s.Inject(Script{Routes: []string{"POST any.vendor.test/orders"}, Faults: []Fault{{Break: Reset}, {Break: Reset, AfterCommit: true}, {Break: Cut}, {Break: Silence}, {Break: Stall}}})
				for _, want := range []struct {
					err     error
					commits int
				}{{syscall.ECONNRESET, 1}, {syscall.ECONNRESET, 2}, {io.ErrUnexpectedEOF, 3}, {context.Canceled, 3}, {context.Canceled, 4}} {
					// A socket reports a reset once, so HTTP/2's opening writes must be over for the read to see it.
					transport := transportTo(t, s, major == 2)
					_, err = post(t.Context(), transport, target+"/warmup", "")
					require.NoError(t, err)
					ctx, giveUp := context.WithCancel(t.Context())
					if seen := len(s.Exchanges()); want.err == context.Canceled { //nolint:errorlint // compares the table's own value
						go func() {
							assert.Eventually(t, func() bool { return len(s.Exchanges()) > seen }, time.Minute, 20*time.Millisecond)
							giveUp()
						}()
					}
					_, err = post(ctx, transport, target, "")
					giveUp()
					assert.ErrorIs(t, err, want.err)
					assert.Equal(t, want.commits, s.Commits("POST any.vendor.test/orders"))
				}
			})
		}
	}
}

func TestServesAsAProxy(t *testing.T) {
	s := start(t)
	transport := transportTo(t, s, false)
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: s.Addr()})
	for _, scheme := range []string{"http", "https"} {
		_, err := post(t.Context(), transport, scheme+"://behind.proxy.test/a", "")
		require.NoError(t, err)
	}
	assert.Equal(t, 2, s.Commits("POST behind.proxy.test/a"))
}

func TestNamesTheHostOfAClientThatDistrustsIt(t *testing.T) {
	s := start(t)
	transport := transportTo(t, s, false)
	transport.TLSClientConfig = nil
	_, err := post(t.Context(), transport, "https://wary.test/", "")
	require.Error(t, err)
	require.Eventually(t, func() bool { return len(s.FailedHandshakes()) > 0 }, time.Minute, time.Millisecond)
	assert.Equal(t, []string{"wary.test"}, s.FailedHandshakes())
}

func TestEachStepOfAScriptIsTakenOnce(t *testing.T) {
	s := start(t)
	s.Inject(Script{Routes: []string{"POST a.test/x"}, Faults: []Fault{{Status: 500}, {Status: 502}, {Status: 503}}})
	transport := transportTo(t, s, true)
	var requests sync.WaitGroup
	for range 20 {
		for _, path := range []string{"/x", "/y"} {
			requests.Go(func() {
				_, err := post(t.Context(), transport, "https://a.test"+path, "")
				assert.NoError(t, err)
			})
		}
	}
	requests.Wait()
	statuses := map[string]map[int]int{"/x": {}, "/y": {}}
	for _, e := range s.Exchanges() {
		statuses[e.Request.Path][e.Reply.Status]++
	}
	assert.Equal(t, map[string]map[int]int{"/x": {500: 1, 502: 1, 503: 1, 200: 17}, "/y": {200: 20}}, statuses)
}

func TestRetryAfterNamesTheRecordedTime(t *testing.T) {
	for _, layout := range []string{"", http.TimeFormat, time.RFC850, time.ANSIC} {
		s := start(t)
		s.Inject(Script{Faults: []Fault{{Status: 429, RetryAfter: 2500 * time.Millisecond, DateLayout: layout}}})
		got, err := post(t.Context(), transportTo(t, s, false), "http://a.test/", "")
		require.NoError(t, err)
		exchange, header := s.Exchanges()[0], got.header.Get("Retry-After")
		if layout == "" {
			assert.Equal(t, "3", header)
			assert.Equal(t, 3*time.Second, exchange.NotBefore.Sub(exchange.Replied))
			continue
		}
		date, err := http.ParseTime(header)
		require.NoError(t, err)
		assert.True(t, date.Equal(exchange.NotBefore), "%s is not %s", header, exchange.NotBefore)
		assert.GreaterOrEqual(t, exchange.NotBefore.Sub(exchange.Replied), 2500*time.Millisecond)
	}
}

func TestLedgerAgreesWithAPlainModel(t *testing.T) {
	s := start(t)
	transport := transportTo(t, s, false)
	transport.DisableKeepAlives = true
	type step struct {
		fault   Fault
		commits bool
	}
	steps := []step{
		{Fault{}, true}, {Fault{Status: 503}, false}, {Fault{Status: 502, AfterCommit: true}, true}, {Fault{Status: 429, AfterCommit: true}, false},
		{Fault{Break: Reset}, false}, {Fault{Break: Reset, AfterCommit: true}, true}, {Fault{Break: Cut}, true},
	}
	rapid.Check(t, func(r *rapid.T) {
		s.Reset(Behaviour{})
		want, seen := map[string]int{}, map[string]bool{}
		for range rapid.IntRange(1, 8).Draw(r, "requests") {
			next := rapid.SampledFrom(steps).Draw(r, "fault")
			path, key := rapid.SampledFrom([]string{"/a", "/b"}).Draw(r, "path"), rapid.SampledFrom([]string{"", "k", "l"}).Draw(r, "key")
			s.Inject(Script{Faults: []Fault{next.fault}})
			_, _ = post(t.Context(), transport, "http://m.test"+path, key) // breaks are errors
			if next.commits && (key == "" || !seen[path+key]) {
				want[path]++
				seen[path+key] = true
			}
			require.Equal(r, want[path], s.Commits("POST m.test"+path))
		}
	})
}

func TestKeysAreFoundInBodiesAndQueries(t *testing.T) {
	for want, request := range map[string]Request{
		"json": {Body: []byte(`{"idempotency_key":"json"}`)}, "7": {Body: []byte(`{"idempotency_id":7}`)},
		"camel": {Body: []byte(`{"idempotencyKey":"camel"}`)},
		"form":  {Body: []byte(`a=b&ClientToken=form`)}, "query": {Query: url.Values{"ClientRequestToken": {"query"}}},
		"own": {Header: http.Header{"X-Own": {"own"}, "Idempotency-Key": {"other"}}}, "": {Body: []byte(`{"id":"1"}`)},
	} {
		assert.Equal(t, want, guardsOf(&request, []string{"x-own"}).Key.Value)
	}
}

func TestRouteOf(t *testing.T) {
	for _, tc := range []struct{ path, body, want string }{
		{"/v1/jobs/42/files", "", "/v1/jobs/{id}/files"},
		{"/u/3f2504e0-4f89-11d3-9a0c-0305e82c3301", "", "/u/{id}"},
		{"/oauth2/v1beta2/job_8f3k2j91", "", "/oauth2/v1beta2/{id}"},
		{"/graphql", `{"query":"{ viewer { id } }"}`, "/graphql query:viewer"},
		{"/graphql", `{"query":"query A { a } mutation B { addJob { id } }","operationName":"B"}`, "/graphql mutation:addJob"},
		{"/search", `{"query":"what is {this"}`, "/search"},
		{"/inbox/3f2504e0-4f89-11d3-9a0c-0305e82c3301.json", `{"action":"status"}`, "/inbox/{id}.json status"},
		{"/rpc", `{"jsonrpc":"2.0","method":"eth_call"}`, "/rpc eth_call"},
		{"/rpc", `[{"jsonrpc":"2.0","method":"b"},{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","method":"b"}]`, "/rpc a,b"},
		{"/batch", `[{"method":"GET"}]`, "/batch"},
	} {
		assert.Equal(t, "POST h"+tc.want, RouteOf(&Request{Method: "POST", Host: "h", Path: tc.path, Body: []byte(tc.body)}))
	}
}

func FuzzRouteOf(f *testing.F) {
	f.Add("/a/1", `{"query":"mutation { a(b: {c: [1]}) { ...d } }"}`)
	f.Add("", "Action=Run&%zz")
	f.Fuzz(func(t *testing.T, path, body string) {
		assert.True(t, strings.HasPrefix(RouteOf(&Request{Method: "GET", Host: "h", Path: path, Body: []byte(body)}), "GET h"))
	})
}
