package machine

import (
	"context"
	"net"
	"time"
)

const acceptPause = 20 * time.Millisecond

// Accept returns the listener's next connection. It reports a shortage to short, and waits for it to pass.
func Accept(ctx context.Context, listener net.Listener, short func(error)) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if ShortageIn(err) == nil {
			return conn, err
		}
		short(err)
		select {
		case <-time.After(acceptPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
