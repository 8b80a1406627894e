package machine

import (
	"context"
	"net"
	"time"

	"github.com/mcpconform/conform/internal/wait"
)

const acceptPause = 20 * time.Millisecond

// Accept returns the listener's next connection. If descriptors or memory run out, it calls short and keeps trying.
func Accept(ctx context.Context, listener net.Listener, short func(error)) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if ShortageIn(err) == nil {
			return conn, err
		}
		short(err)
		if !wait.For(ctx, acceptPause) {
			return nil, ctx.Err()
		}
	}
}
