package client

import (
	"context"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// inbox is the reading half of a connection, through which the wire hands messages to the SDK.
type inbox struct {
	incoming chan jsonrpc.Message
	// life ends when the connection is closed.
	life context.Context
	end  context.CancelFunc
}

func newInbox() inbox {
	life, end := context.WithCancel(context.Background())
	return inbox{make(chan jsonrpc.Message), life, end}
}

func (b inbox) deliver(data []byte) {
	if decoded, err := jsonrpc.DecodeMessage(data); err == nil {
		select {
		case b.incoming <- decoded:
		case <-b.life.Done():
		}
	}
}

func (b inbox) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case decoded := <-b.incoming:
		return decoded, nil
	case <-b.life.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (inbox) SessionID() string { return "" }
