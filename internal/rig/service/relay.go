package service

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/wait"
)

// splitPause keeps the two halves of a reply from arriving as one.
const splitPause = 20 * time.Millisecond

// Relay sits between toxiproxy and a TCP service, as the mock does for HTTP. It does not parse the protocol. Whatever
// the server sends until the service answers counts as one request, and gets the Recorder's next fault.
type Relay struct {
	route    history.Route
	dial     func() (net.Conn, error)
	recorder *Recorder
	listener net.Listener
	alive    context.Context
	stop     context.CancelFunc
	open     atomic.Int64
	err      machine.FirstError
}

// StartRelay listens on loopback, and forwards each connection to what dial returns.
func StartRelay(name string, dial func() (net.Conn, error), recorder *Recorder) (*Relay, error) {
	listener, err := recorder.Clock.Listener(net.Listen("tcp", "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	r := &Relay{route: history.ServiceRoute(name), dial: dial, recorder: recorder, listener: listener}
	r.alive, r.stop = context.WithCancel(context.Background())
	go func() {
		for {
			server, err := machine.Accept(r.alive, listener, r.err.Record)
			if err != nil {
				return
			}
			go r.carry(server)
		}
	}()
	return r, nil
}

// Addr is the host and port.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Connected reports whether a connection is open.
func (r *Relay) Connected() bool { return r.open.Load() > 0 }

// Err returns the first error that kept a connection from the service.
func (r *Relay) Err() error { return r.err.Err() }

// Close drops all connections.
func (r *Relay) Close() {
	r.stop()
	_ = r.listener.Close() // nothing is buffered in a listener
}

// connection is a connection from the server together with the matching one to the service.
type connection struct {
	route           history.Route
	recorder        *Recorder
	server, service net.Conn
	opened          time.Time
	// task stands for the service's side.
	task *servertime.Task
	// last and lastActive are guarded by the recorder's lock.
	last       *request
	lastActive wait.Stopwatch
	// muted drops all further data in both directions, as a firewall does once it has forgotten a connection.
	muted atomic.Bool
}

func (r *Relay) carry(server net.Conn) {
	r.open.Add(1)
	defer r.open.Add(-1)
	defer func() { _ = server.Close() }()
	c := &connection{route: r.route, recorder: r.recorder, server: server, opened: r.recorder.Clock.Now(), task: r.recorder.Clock.Begin()}
	defer c.task.End()
	var err error
	if c.service, err = r.dial(); err != nil {
		r.err.Record(err)
		return
	}
	c.lastActive = wait.Start()
	c.task.WaitFor(c.isOwed)
	ctx, end := context.WithCancel(r.alive)
	defer end()
	context.AfterFunc(ctx, func() { _, _ = server.Close(), c.service.Close() })
	var replies sync.WaitGroup
	replies.Go(func() {
		if c.passReplies(ctx); !c.muted.Load() {
			end()
		}
	})
	c.passRequests(ctx)
	r.recorder.ended(c)
	end()
	replies.Wait()
}

func (c *connection) isOwed() bool { return c.recorder.owes(c) }

const pieceSize = 32 << 10

func (c *connection) passRequests(ctx context.Context) {
	buffer := make([]byte, pieceSize)
	for {
		n, err := c.server.Read(buffer)
		if err != nil {
			return
		}
		if c.muted.Load() {
			continue
		}
		switch open := c.recorder.sent(c, buffer[:n]); {
		case open.delivered():
			_, _ = c.service.Write(buffer[:n]) // passReplies sees the end of the service's side
		case open.fault.Break == history.Silence:
			c.muted.Store(true)
		default:
			wait.For(ctx, time.Duration(open.fault.Delay))
			c.recorder.answered(open)
			c.reset()
			return
		}
	}
}

func (c *connection) passReplies(ctx context.Context) {
	buffer := make([]byte, pieceSize)
	for {
		n, err := c.service.Read(buffer)
		if errors.Is(err, syscall.ECONNRESET) && !c.muted.Load() {
			c.reset()
		}
		if err != nil {
			return
		}
		if c.muted.Load() {
			continue
		}
		if open := c.recorder.awaiting(c); open == nil {
			c.write(buffer[:n])
		} else if !c.deliver(ctx, open, buffer[:n]) {
			return
		}
	}
}

// deliver sends the start of a reply as its request's fault says, and reports whether the connection goes on.
func (c *connection) deliver(ctx context.Context, open *request, piece []byte) bool {
	defer c.task.WaitFor(c.isOwed)
	if !c.task.Sleep(ctx, time.Duration(open.fault.Delay)) {
		return false
	}
	if open.fault.Break == history.Silence {
		c.muted.Store(true)
		return true
	}
	c.recorder.answered(open)
	half := len(piece) / 2
	switch open.fault.Break {
	case history.Reset:
		c.reset()
		return false
	case history.Cut:
		c.write(piece[:half])
		return false
	case history.Stall:
		c.muted.Store(true)
		c.write(piece[:half])
	case history.Split:
		c.write(piece[:half])
		wait.For(ctx, splitPause)
		c.write(piece[half:])
	default:
		c.write(piece)
	}
	return true
}

func (c *connection) write(piece []byte) { _, _ = c.server.Write(piece) } // a server may leave at any time

func (c *connection) reset() { _ = servertime.Reset(c.server) } // it may be closed already
