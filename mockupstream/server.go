// Package mockupstream is a mock HTTP API that injects scripted faults, and records which requests took effect.
//
// One port serves HTTP/1.1 and HTTP/2, plain or with TLS for any host name, directly or as the target of HTTPS_PROXY.
// The mock itself never forwards a request.
package mockupstream

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Options configure a [Server]. The zero value works.
type Options struct {
	// Addr is where to listen. The default is a free port on loopback.
	Addr string
	// Listener, if set, is served in place of Addr. The Server closes it.
	Listener net.Listener
	// Authority signs the TLS certificates. The default is a new one.
	Authority *Authority
	// Route replaces [RouteOf].
	Route func(*Request) string
	// Behaviour holds until the first [Server.Reset].
	Behaviour Behaviour
}

// Behaviour is how the upstream acts where no fault interferes.
type Behaviour struct {
	// Healthy makes the replies. The default answers 200 with {}.
	// A request that it answers with a status from 400 to 499 is not committed.
	Healthy Responder
	// Handler replaces Healthy, so that faults can wrap an emulator or a reverse proxy. Its reply is streamed as it is
	// written. If the request has a fault, the reply is buffered first, so the handler must return. A request with a
	// body of more than 64 MiB gets status 413.
	Handler http.Handler
	// HandlerFor replaces Handler with a choice for each request. If it returns nil, Healthy answers.
	HandlerFor func(*http.Request) http.Handler
	// KeyNames are headers or fields that carry an idempotency key, besides the conventional ones.
	KeyNames []string
	// CloseConnections closes each HTTP/1.1 connection after one reply. HTTP clients resend by themselves when a reused
	// connection breaks, which would look like a retry.
	CloseConnections bool
}

// Server is a running upstream. Its methods are safe for concurrent use.
type Server struct {
	authority *Authority
	route     func(*Request) string
	listener  *sniffer
	http      *http.Server
	changed   chan struct{}

	mu     sync.Mutex
	period *period
}

// period is the state between two resets. A request belongs to the period in which it began.
type period struct {
	Behaviour
	// alive ends with the period, and delays when they are released.
	alive, delays context.Context
	end, release  context.CancelFunc
	scripts       []*runningScript
	ledger        ledger
	exchanges     []*Exchange
	handshakes    []string
}

// Start listens and serves until [Server.Close].
func Start(options Options) (*Server, error) {
	s := &Server{authority: options.Authority, route: options.Route, changed: make(chan struct{}, 1)}
	if s.route == nil {
		s.route = RouteOf
	}
	if s.authority == nil {
		var err error
		if s.authority, err = NewAuthority(); err != nil {
			return nil, err
		}
	}
	s.Reset(options.Behaviour)

	tcp := options.Listener
	if tcp == nil {
		var err error
		if tcp, err = net.Listen("tcp", cmp.Or(options.Addr, "127.0.0.1:0")); err != nil {
			return nil, fmt.Errorf("mock upstream: %w", err)
		}
	}
	s.listener = newSniffer(tcp, s.authority, s.handshakeFailed)

	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	s.http = &http.Server{
		Handler:     http.HandlerFunc(s.serve),
		Protocols:   &protocols,
		ErrorLog:    log.New(io.Discard, "", 0),
		ConnContext: withConn,
		ConnState:   followHTTP1,
	}
	go func() { _ = s.http.Serve(s.listener) }() // ends with Close
	return s, nil
}

func (s *Server) now() time.Time { return s.listener.clock.Now() }

// Addr is the host and port.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// URL is the base URL for plain HTTP.
func (s *Server) URL() string { return "http://" + s.Addr() }

// Authority is what a client must trust to use TLS.
func (s *Server) Authority() *Authority { return s.authority }

// Reset starts afresh: it forgets scripts, exchanges and the ledger, and breaks the requests that are being held.
func (s *Server) Reset(behaviour Behaviour) {
	if behaviour.Healthy == nil {
		behaviour.Healthy = func(*Request) Reply { return JSON(http.StatusOK, "{}") }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.period != nil {
		s.period.end()
	}
	p := &period{Behaviour: behaviour}
	p.alive, p.end = context.WithCancel(context.Background())
	p.delays, p.release = context.WithCancel(p.alive)
	s.period = p
}

// Inject replaces the fault scripts. With none, the upstream is healthy again.
// A request goes to the first script that covers its route.
func (s *Server) Inject(scripts ...Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.period.scripts = nil
	for _, script := range scripts {
		s.period.scripts = append(s.period.scripts, &runningScript{Script: script})
	}
}

// Release ends the Delay of every request that is being held.
func (s *Server) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.period.release()
	s.period.delays, s.period.release = context.WithCancel(s.period.alive)
}

// Add adds a script that takes precedence over the running ones. Those keep their positions.
func (s *Server) Add(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.period.scripts = slices.Insert(s.period.scripts, 0, &runningScript{Script: script})
}

// Adjust changes the behaviour for later requests. Unlike [Server.Reset], it keeps scripts, exchanges and commits.
func (s *Server) Adjust(change func(*Behaviour)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.period.Behaviour)
}

// Exchanges returns the first [MaxExchanges] requests since the last reset, in the order in which they were read.
func (s *Server) Exchanges() []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	exchanges := make([]Exchange, len(s.period.exchanges))
	for i, exchange := range s.period.exchanges {
		exchanges[i] = *exchange
	}
	return exchanges
}

// Commits counts the requests on a route that took effect since the last reset.
func (s *Server) Commits(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.period.ledger.commits[route]
}

// FailedHandshakes lists the hosts for which a TLS handshake failed, usually because the client distrusts the
// [Authority].
func (s *Server) FailedHandshakes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.period.handshakes)
}

// Err returns the first error that kept the server from accepting connections for a while, such as a lack of file
// descriptors. If there is one, clients were delayed although no fault asked for it.
func (s *Server) Err() error { return s.listener.shortage.Err() }

// Changed delivers a value after a request was read or answered. It is meant for one reader.
func (s *Server) Changed() <-chan struct{} { return s.changed }

// Close stops the server and drops its connections.
func (s *Server) Close() error {
	s.Reset(Behaviour{})
	_ = s.listener.Close() // Serve may not have taken it over yet
	return s.http.Close()
}

func (s *Server) handshakeFailed(host string) {
	s.update(func() {
		if seen := s.period.handshakes; len(seen) < MaxExchanges && !slices.Contains(seen, host) {
			s.period.handshakes = append(seen, host)
		}
	})
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}
