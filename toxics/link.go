package toxics

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/stream"
	toxi "github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/mcpconform/conform/internal/servertime"
)

// chain is a toxiproxy proxy with a fixed set of toxics.
type chain struct {
	server *toxiproxy.ApiServer
	proxy  *toxiproxy.Proxy
	resets bool
	serial int
}

func newChain(toxics []Toxic) (*chain, error) {
	c := &chain{server: toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())}
	c.proxy = toxiproxy.NewProxy(c.server, "conform", "", "")
	for _, toxic := range toxics {
		spec, err := json.Marshal(toxi.ToxicWrapper{Toxic: toxic.attributes, Type: toxic.name, Stream: "downstream", Toxicity: 1})
		if err == nil {
			_, err = c.proxy.Toxics.AddToxicJson(bytes.NewReader(spec))
		}
		if err != nil {
			return nil, fmt.Errorf("toxic %q: %w", toxic, err)
		}
		c.resets = c.resets || toxic.name == resetName
	}
	return c, nil
}

// carry moves data both ways until either side ends, and then calls done.
func (c *chain) carry(l *link, done func()) {
	c.serial++
	name := strconv.Itoa(c.serial)
	toUpstream := &end{Conn: l.upstream, link: l, closed: done}
	toClient := &end{Conn: l.client, link: l}
	c.proxy.Toxics.StartLink(c.server, name+"up", toClient, toUpstream, stream.Upstream)
	if c.resets {
		// toxiproxy sets the linger option itself here, and needs the bare sockets for it.
		c.proxy.Toxics.StartLink(c.server, name+"down", l.upstream, l.client, stream.Downstream)
		return
	}
	c.proxy.Toxics.StartLink(c.server, name+"down", toUpstream, toClient, stream.Downstream)
}

// link is a client's connection together with the matching connection to the upstream.
type link struct {
	client, upstream net.Conn
	wasReset         atomic.Bool
	// inside counts the bytes that toxiproxy has read and not yet written. A rig's clock must not jump meanwhile.
	inside atomic.Int64
	task   *servertime.Task
}

func newLink(client, upstream net.Conn) *link {
	clock := servertime.Of(client)
	l := &link{client: client, upstream: clock.Conn(upstream), task: clock.Begin()}
	l.task.WaitFor(l.carries)
	return l
}

func (l *link) carries() bool { return l.inside.Load() > 0 }

func (l *link) close() {
	_, _ = l.client.Close(), l.upstream.Close()
	l.task.End()
}

// end is one socket of a link, as toxiproxy sees it.
type end struct {
	net.Conn
	link   *link
	closed func()
}

func (e *end) Read(into []byte) (int, error) {
	n, err := e.Conn.Read(into)
	e.link.inside.Add(int64(n))
	e.notice(err)
	return n, err
}

// Write never fails, since toxiproxy leaves its goroutines blocked after a failed write.
func (e *end) Write(data []byte) (int, error) {
	_, err := e.Conn.Write(data)
	e.notice(err)
	e.link.task.WaitFor(e.link.carries) // counts as a change for the clock
	e.link.inside.Add(-int64(len(data)))
	return len(data), nil
}

func (e *end) notice(err error) {
	if e.Conn == e.link.upstream && errors.Is(err, syscall.ECONNRESET) {
		e.link.wasReset.Store(true)
	}
}

func (e *end) Close() error {
	if e.closed != nil {
		e.closed()
		defer e.link.task.End() // the client's connection stays a task until it is closed too
	}
	if e.link.wasReset.Load() {
		return servertime.Reset(e.Conn)
	}
	return e.Conn.Close()
}
