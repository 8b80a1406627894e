package toxics_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var payload = strings.Repeat("x", 2000)

// rig is the mock behind the proxy.
func rig(t testing.TB, toxic ...toxics.Toxic) (*mockupstream.Server, *toxics.Proxy) {
	healthy := func(*mockupstream.Request) mockupstream.Reply { return mockupstream.Reply{Body: []byte(payload)} }
	upstream, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{Healthy: healthy}})
	require.NoError(t, err)
	proxy, err := toxics.Start(upstream.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = proxy.Close(), upstream.Close() })
	require.NoError(t, proxy.Set(toxic...))
	return upstream, proxy
}

func request(t *testing.T, proxy *toxics.Proxy, connection string) net.Conn {
	conn, err := net.Dial("tcp", proxy.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: h\r\nConnection: "+connection+"\r\n\r\n")
	require.NoError(t, err)
	return conn
}

// Only lower bounds are asserted, which a busy machine cannot break.
func TestSlowToxicsDeliverEverythingLate(t *testing.T) {
	for _, toxic := range []toxics.Toxic{
		toxics.Latency(300*time.Millisecond, 50*time.Millisecond), toxics.Bandwidth(8),
		toxics.Slice(100, 10*time.Millisecond), toxics.SlowClose(250 * time.Millisecond),
	} {
		t.Run(toxic.String(), func(t *testing.T) {
			_, proxy := rig(t, toxic)
			began := time.Now()
			reply, err := io.ReadAll(request(t, proxy, "close"))
			require.NoError(t, err)
			assert.True(t, strings.HasSuffix(string(reply), "\r\n"+payload))
			assert.Greater(t, time.Since(began), 200*time.Millisecond)
		})
	}
}

func TestResetIsNoEOF(t *testing.T) {
	_, proxy := rig(t, toxics.Reset())
	_, err := io.ReadAll(request(t, proxy, "close"))
	assert.ErrorIs(t, err, syscall.ECONNRESET)
}

func TestResetAfterCommitIsPassedOnEveryTime(t *testing.T) {
	upstream, proxy := rig(t)
	upstream.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Break: mockupstream.Reset, AfterCommit: true}}, Forever: true})
	for range 100 {
		_, err := io.ReadAll(request(t, proxy, "keep-alive"))
		require.ErrorIs(t, err, syscall.ECONNRESET)
	}
	assert.Equal(t, 100, upstream.Commits("POST h/"))
}

func TestCutEndsAfterItsBytes(t *testing.T) {
	_, proxy := rig(t, toxics.Cut(40))
	reply, err := io.ReadAll(request(t, proxy, "keep-alive"))
	require.NoError(t, err)
	assert.Len(t, reply, 40)
}

func TestTimeoutDeliversNothing(t *testing.T) {
	_, proxy := rig(t, toxics.Timeout(50*time.Millisecond))
	reply, _ := io.ReadAll(request(t, proxy, "keep-alive")) // a reset if the request was still unread
	assert.Empty(t, reply)

	require.NoError(t, proxy.Set(toxics.Timeout(0)))
	conn := request(t, proxy, "keep-alive")
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	reply, err := io.ReadAll(conn)
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Empty(t, reply)
}

func TestRefusalLastsUntilSet(t *testing.T) {
	_, proxy := rig(t)
	proxy.Refuse()
	_, err := net.Dial("tcp", proxy.Addr())
	assert.ErrorIs(t, err, syscall.ECONNREFUSED)

	require.NoError(t, proxy.Set())
	reply, err := io.ReadAll(request(t, proxy, "close"))
	require.NoError(t, err)
	assert.Contains(t, string(reply), payload)
}

// BenchmarkRequest compares a request to a bare server with one through toxiproxy and the mock.
func BenchmarkRequest(b *testing.B) {
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, payload) }))
	defer bare.Close()
	_, proxy := rig(b)
	for _, target := range [][2]string{{"bare", bare.URL}, {"proxied", "http://" + proxy.Addr()}} {
		b.Run(target[0], func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				response, err := bare.Client().Get(target[1])
				require.NoError(b, err)
				_, _ = io.Copy(io.Discard, response.Body)
				_ = response.Body.Close()
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Microseconds()), "median-µs")
		})
	}
}
