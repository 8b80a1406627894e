package mockupstream

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/servertime"
)

const tlsHandshakeRecord = 0x16

// conn is an accepted connection with a read buffer, so that its first bytes can be inspected.
type conn struct {
	net.Conn
	reader *bufio.Reader
	opened time.Time
	used   atomic.Bool
	debts  *debts
}

func (c *conn) Read(into []byte) (int, error) { return c.reader.Read(into) }

func (c *conn) Close() error {
	defer c.debts.task.End()
	return c.Conn.Close()
}

func (c *conn) reset() {
	defer c.debts.task.End()
	_ = servertime.Reset(c.Conn) // it may be closed already
}

type connKey struct{}

func withConn(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, baseOf(c))
}

func baseOf(c net.Conn) *conn {
	switch outer := c.(type) {
	case *tls.Conn:
		return outer.NetConn().(*conn)
	case *http2Conn:
		return outer.base
	}
	return c.(*conn)
}

func connOf(ctx context.Context) *conn { return ctx.Value(connKey{}).(*conn) }

// sniffer is a listener that detects whether each connection uses TLS. It first answers a proxy CONNECT, if there is
// one.
type sniffer struct {
	net.Listener
	clock           *servertime.Clock
	tls             *tls.Config
	handshakeFailed func(host string)
	ready           chan net.Conn
	alive           context.Context
	stop            context.CancelFunc
	shortage        machine.FirstError
}

// tlsConfig asks for X25519 wherever the client has it. Some systems offer P-384 first, which costs ten times as much,
// and a run makes a handshake for nearly every request.
func tlsConfig(authority *Authority) *tls.Config {
	usual := &tls.Config{GetCertificate: authority.certificate, NextProtos: []string{"h2", "http/1.1"}}
	cheap := usual.Clone()
	cheap.CurvePreferences = []tls.CurveID{tls.X25519}
	usual.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if slices.Contains(hello.SupportedCurves, tls.X25519) {
			return cheap, nil
		}
		return usual, nil
	}
	return usual
}

func newSniffer(tcp net.Listener, authority *Authority, handshakeFailed func(string)) *sniffer {
	s := &sniffer{
		Listener:        tcp,
		clock:           servertime.Of(tcp),
		tls:             tlsConfig(authority),
		handshakeFailed: handshakeFailed,
		ready:           make(chan net.Conn),
	}
	s.alive, s.stop = context.WithCancel(context.Background())
	go func() {
		for {
			accepted, err := machine.Accept(s.alive, tcp, s.shortage.Record)
			if err != nil {
				return
			}
			go s.admit(&conn{Conn: accepted, reader: bufio.NewReader(accepted), opened: s.clock.Now(), debts: newDebts(s.clock)})
		}
	}()
	return s
}

func (s *sniffer) admit(c *conn) {
	defer context.AfterFunc(s.alive, c.reset)()
	sniffed, err := s.sniff(c)
	if err != nil {
		_ = c.Close()
		return
	}
	select {
	case s.ready <- sniffed:
	case <-s.alive.Done():
		_ = c.Close()
	}
}

func (s *sniffer) sniff(c *conn) (net.Conn, error) {
	const connect = http.MethodConnect + " "
	start, err := c.reader.Peek(len(connect))
	switch {
	case err != nil:
		return nil, err
	case string(start) == connect:
		if _, err := http.ReadRequest(c.reader); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(c, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
			return nil, err
		}
		return s.sniff(c)
	case start[0] == tlsHandshakeRecord:
		secure := tls.Server(c, s.tls)
		if err := secure.Handshake(); err != nil {
			s.handshakeFailed(secure.ConnectionState().ServerName)
			return nil, err
		}
		if s.clock != nil && secure.ConnectionState().NegotiatedProtocol == http2.NextProtoTLS {
			return followHTTP2(secure, c), nil
		}
		return secure, nil
	case s.clock != nil && strings.HasPrefix(http2.ClientPreface, string(start)):
		return followHTTP2(c, c), nil
	}
	return c, nil
}

func (s *sniffer) Accept() (net.Conn, error) {
	select {
	case c := <-s.ready:
		return c, nil
	case <-s.alive.Done():
		return nil, net.ErrClosed
	}
}

func (s *sniffer) Close() error {
	s.stop()
	_ = s.Listener.Close() // closing twice is expected
	return nil
}
