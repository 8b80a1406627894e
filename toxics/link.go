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
	c.proxy.Toxics.StartLink(c.server, name+"up", l.client, toUpstream, stream.Upstream)
	if c.resets {
		// toxiproxy sets the linger option itself here, and needs the bare sockets for it.
		c.proxy.Toxics.StartLink(c.server, name+"down", l.upstream, l.client, stream.Downstream)
		return
	}
	c.proxy.Toxics.StartLink(c.server, name+"down", toUpstream, &end{Conn: l.client, link: l}, stream.Downstream)
}

// link is a client's connection together with the matching connection to the upstream.
type link struct {
	client, upstream net.Conn
	wasReset         atomic.Bool
}

func (l *link) close() { _, _ = l.client.Close(), l.upstream.Close() }

// end is one socket of a link, as toxiproxy sees it.
type end struct {
	net.Conn
	link   *link
	closed func()
}

func (e *end) Read(into []byte) (int, error) {
	n, err := e.Conn.Read(into)
	e.notice(err)
	return n, err
}

// Write never fails, since toxiproxy leaves its goroutines blocked after a failed write.
func (e *end) Write(data []byte) (int, error) {
	_, err := e.Conn.Write(data)
	e.notice(err)
	return len(data), nil
}

func (e *end) notice(err error) {
	if e.Conn == e.link.upstream && errors.Is(err, syscall.ECONNRESET) {
		e.link.wasReset.Store(true)
	}
}

func (e *end) Close() error {
	if tcp, ok := e.Conn.(*net.TCPConn); ok && e.link.wasReset.Load() {
		_ = tcp.SetLinger(0) // fails only if the socket is closed already
	}
	if e.closed != nil {
		e.closed()
	}
	return e.Conn.Close()
}
