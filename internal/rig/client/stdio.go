package client

import (
	"bufio"
	"context"
	"io"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/wait"
)

// Stdio talks to a process through its standard streams. Closing the session leaves stdin open,
// so that an exit of the server is never the client's doing.
func Stdio(stdin *os.File, stdout io.Reader) Transport {
	return func(w *wire) mcp.Transport {
		return &stdioConnection{wire: w, stdin: stdin, stdout: stdout, inbox: newInbox()}
	}
}

type stdioConnection struct {
	inbox
	wire   *wire
	stdin  *os.File
	stdout io.Reader
	close  sync.Once
}

func (c *stdioConnection) Connect(context.Context) (mcp.Connection, error) {
	go c.readLines()
	return c, nil
}

// readLines uses no Scanner, which would hold on to room for its longest line for as long as the instance lives.
func (c *stdioConnection) readLines() {
	defer func() { _ = c.Close() }()
	room := &io.LimitedReader{R: c.stdout}
	lines := bufio.NewReader(room)
	for {
		room.N = int64(MaxFrameBytes - lines.Buffered())
		line, err := lines.ReadBytes('\n')
		if err != nil && room.N == 0 {
			c.wire.tap.frameTooLong()
			return
		}
		if !c.wire.received(line, c.deliver) || err != nil {
			return
		}
	}
}

func (c *stdioConnection) Write(ctx context.Context, m jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	x := c.wire.sent(ctx, data)
	written := make(chan error, 1)
	go func() { // a server that has stopped reading blocks the write
		_, err := c.stdin.Write(append(data, '\n'))
		written <- err
	}()
	select {
	case err := <-written:
		c.wire.wrote(ctx, x, data)
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *stdioConnection) Close() error {
	c.close.Do(func() {
		c.end()
		_ = c.stdin.SetWriteDeadline(wait.Deadline(0)) // fails only if it is closed, which ends writes too
	})
	return nil
}
