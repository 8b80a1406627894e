package service_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/service"
)

// relayToCounter returns a connection, through a relay, to a service that answers each line with its number.
func relayToCounter(t *testing.T, recorder *service.Recorder) (net.Conn, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var lines atomic.Int32
	go func() {
		if peer, err := listener.Accept(); err == nil {
			for scanner := bufio.NewScanner(peer); scanner.Scan(); {
				_, _ = fmt.Fprintf(peer, "line %d", lines.Add(1))
			}
			_ = peer.Close()
		}
	}()
	relay, err := service.StartRelay("db", func() (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }, recorder)
	require.NoError(t, err)
	t.Cleanup(relay.Close)
	connection, err := net.Dial("tcp", relay.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	return connection, &lines
}

func ask(connection net.Conn, line string) (string, error) {
	if _, err := fmt.Fprintln(connection, line); err != nil {
		return "", err
	}
	reply := make([]byte, len("line 1"))
	n, err := io.ReadFull(connection, reply)
	return string(reply[:n]), err
}

func TestAFaultMeetsTheRequestThatItIsFor(t *testing.T) {
	for name, test := range map[string]struct {
		fault     history.Fault
		reply     string
		err       error
		delivered bool
	}{
		"none":                 {history.Fault{}, "line 2", nil, true},
		"status":               {history.Fault{Status: 503}, "line 2", nil, true},
		"split":                {history.Fault{Break: history.Split}, "line 2", nil, true},
		"reset":                {history.Fault{Break: history.Reset}, "", syscall.ECONNRESET, false},
		"reset after commit":   {history.Fault{Break: history.Reset, AfterCommit: true}, "", syscall.ECONNRESET, true},
		"cut":                  {history.Fault{Break: history.Cut}, "lin", io.ErrUnexpectedEOF, true},
		"silence":              {history.Fault{Break: history.Silence}, "", os.ErrDeadlineExceeded, false},
		"silence after commit": {history.Fault{Break: history.Silence, AfterCommit: true}, "", os.ErrDeadlineExceeded, true},
		"delay":                {history.Fault{Delay: history.Duration(time.Hour)}, "", os.ErrDeadlineExceeded, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var recorder service.Recorder
			connection, lines := relayToCounter(t, &recorder)
			recorder.Inject(1, history.Injection{Faults: []history.Fault{{}, test.fault}}, history.Route.IsTCP)
			recorder.Call([]byte(`{"title":"Milk"}`))
			_, err := ask(connection, "AUTH password")
			require.NoError(t, err)

			if assert.ObjectsAreEqual(os.ErrDeadlineExceeded, test.err) {
				require.NoError(t, connection.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
			}
			reply, err := ask(connection, "ADD Milk")
			require.ErrorIs(t, err, test.err)
			assert.Equal(t, test.reply, reply)
			require.Eventually(t, func() bool {
				return len(recorder.Exchanges(time.Now())) == 2 && (lines.Load() == 2) == test.delivered
			}, time.Minute, time.Millisecond)
			seen := recorder.Exchanges(time.Now())
			assert.Equal(t, test.delivered, seen[1].Committed)
			assert.Equal(t, []bool{false, true}, []bool{seen[0].HoldsArgument, seen[1].HoldsArgument})
			assert.Equal(t, !test.fault.IsZero() && !test.fault.NeedsHTTP(), seen[1].Faulted())
			assert.NotContains(t, fmt.Sprint(seen), "password")
		})
	}
}
