package toxics_test

import (
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestALackOfDescriptorsIsReportedAndOutlived(t *testing.T) {
	upstream, proxy := rig(t)
	for _, listener := range []interface {
		Addr() string
		Err() error
	}{proxy, upstream} {
		require.NoError(t, listener.Err())
		var restore func()
		dialer := net.Dialer{Control: func(string, string, syscall.RawConn) error {
			restore = needs.NoDescriptors(t) // the client has its socket by now
			return nil
		}}
		conn, err := dialer.Dial("tcp", listener.Addr())
		require.NoError(t, err)
		require.Eventually(t, func() bool { return listener.Err() != nil }, time.Minute, time.Millisecond)
		restore()
		assert.ErrorIs(t, listener.Err(), syscall.EMFILE)

		_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n")
		require.NoError(t, err)
		reply, err := io.ReadAll(conn)
		require.NoError(t, err)
		assert.True(t, strings.HasSuffix(string(reply), payload))
		require.NoError(t, conn.Close())
	}
}
