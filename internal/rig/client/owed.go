package client

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpconform/conform/internal/servertime"
)

// This file tells the rig's clock what the client still has to send. The SDK writes replies and cancellations from
// goroutines of its own, which the clock does not follow.

const methodCancelled = "notifications/cancelled"

// unsent names a message that the SDK is about to write: the reply to a request, or the cancellation of one.
type unsent struct {
	cancels bool
	id      string
}

// expectWrite keeps the clock still until the message is written. It gives up in case the SDK never writes it.
func (w *wire) expectWrite(m unsent) {
	task := w.tap.clock.Begin()
	time.AfterFunc(farewellPatience, task.End)
	if _, written := w.unsent.LoadOrStore(m, task); written {
		w.unsent.Delete(m)
		task.End()
	}
}

// wrote is called once a message has been handed to the server, with its exchange if it is a request.
func (w *wire) wrote(ctx context.Context, x *exchange, data []byte) {
	if x != nil {
		servertime.TaskIn(ctx).WaitFor(func() bool { return x.isOver() || ctx.Err() != nil })
		return
	}
	m := loosely[message](data)
	written := unsent{id: string(m.ID)}
	if m.Method == methodCancelled {
		written = unsent{cancels: true, id: string(loosely[struct{ RequestID json.RawMessage }](m.Params).RequestID)}
	}
	// The SDK may write a cancellation before it is expected.
	if task, expected := w.unsent.LoadOrStore(written, (*servertime.Task)(nil)); expected {
		w.unsent.Delete(written)
		task.(*servertime.Task).End()
	}
}

// withTask returns a context for a goroutine that works for the server, and the function that ends its task.
func (w *wire) withTask(ctx context.Context) (context.Context, func()) {
	task := w.tap.clock.Begin()
	return servertime.WithTask(ctx, task), task.End
}
