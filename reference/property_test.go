package reference_test

import (
	"errors"
	"flag"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/mcptest"
)

// TestMain fixes the seed, so that a run repeats. Another is tried with -rapid.seed.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var anyFault = rapid.Custom(func(t *rapid.T) mockupstream.Fault {
	f := mockupstream.Fault{AfterCommit: rapid.Bool().Draw(t, "after commit")}
	if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
		f.Break = rapid.SampledFrom([]mockupstream.Break{mockupstream.Reset, mockupstream.Cut, mockupstream.Silence, mockupstream.Stall}).Draw(t, "break")
		return f
	}
	f.Status = rapid.SampledFrom([]int{503, 429, 500, 401, 502, 504, 403, 400, 402}).Draw(t, "status")
	// An API that says 4xx has not acted.
	f.AfterCommit = f.AfterCommit && f.Status >= 500
	// Real waits are rare, since each costs a second.
	f.RetryAfter = rapid.SampledFrom([]time.Duration{0, 0, 0, 0, time.Hour, 0, 0, time.Second, 0, 0, 0}).Draw(t, "wait")
	f.DateLayout = rapid.SampledFrom([]string{"", http.TimeFormat, time.RFC850, time.ANSIC}).Draw(t, "date")
	return f
})

// witness counts the responses with a Retry-After that reached the server.
type witness struct {
	http.Transport
	waits atomic.Int32
}

func (w *witness) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.Transport.RoundTrip(req)
	if err == nil && resp.Header.Get("Retry-After") != "" {
		w.waits.Add(1)
	}
	return resp, err
}

func TestUnderAnyFaultsACallCommitsAtMostOnceWaitsAndEnds(t *testing.T) {
	for tool, route := range map[string]string{
		"create_job": "POST 127.0.0.1/v1/jobs", "create_transcript": "POST 127.0.0.1/v1/transcripts", "get_account": "GET 127.0.0.1/v1/account",
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			s := quick()
			s.Retry.AttemptTimeout, s.Retry.Budget = 50*time.Millisecond, 2500*time.Millisecond
			rapid.Check(t, func(rt *rapid.T) {
				api := startAPI(t)
				transport := &witness{}
				defer transport.CloseIdleConnections()
				options := optionsFor(api)
				options.Transport = transport
				server := newServer(rt, s, options)
				if rapid.Bool().Draw(rt, "reused connection") {
					mcptest.Call(server, "get_job", map[string]string{"job_id": "a"})
				}
				api.Inject(mockupstream.Script{
					Routes: []string{route}, Faults: rapid.SliceOfN(anyFault, 1, 6).Draw(rt, "faults"), Forever: rapid.Bool().Draw(rt, "for ever"),
				})

				arguments, writes := source, tool != "get_account"
				if !writes {
					arguments = map[string]string{}
				}
				result := mcptest.Call(server, tool, arguments)

				var notBefore time.Time
				sent, waits := 0, transport.waits.Load()
				for _, exchange := range api.Exchanges() {
					if exchange.Request.Route == route {
						if !exchange.NotBefore.IsZero() {
							waits--
						}
						if waits < 0 {
							rt.Skip("the machine was so busy that an attempt timed out before its Retry-After arrived")
						}
						require.False(rt, exchange.Start.Before(notBefore), "retried %s early", notBefore.Sub(exchange.Start))
						notBefore = exchange.NotBefore
						sent++
					}
				}
				// Two tokens have four attempts each, and net/http may resend each attempt once.
				require.LessOrEqual(rt, sent, 16)
				if !writes {
					return
				}
				switch commits := api.Commits(route); {
				case !result.IsError:
					require.Equal(rt, 1, commits)
				case result.Meta["faultCode"] == string(fault.OutcomeUnknown):
					require.LessOrEqual(rt, commits, 1)
				default:
					require.Zero(rt, commits, "the result hides a commit: %s", mcptest.Text(result))
				}
			})
		})
	}
}
