package rig

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream"
	"github.com/mcpconform/conform/internal/upstream/issuer"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

// capturedHost stands for ${upstream.url} where every name leads to the mock.
const capturedHost = "api.upstream.test"

// openUpstream puts the mock, toxiproxy and a resolver where the capture mode has the server look for them.
func (r *Rig) openUpstream() (err error) {
	t := r.target
	listener, err := r.clock.Listener(net.Listen("tcp", "127.0.0.1:0"))
	if err != nil {
		return err
	}
	watch := &upstream.CredentialWatch{Secrets: t.Secrets}
	r.identity = &upstream.Identity{Issuer: issuer.New(r.clock.Now)}
	r.mock, err = mockupstream.Start(mockupstream.Options{
		Listener: listener, Authority: t.Authority,
		Route: func(request *mockupstream.Request) string {
			watch.Request(request)
			route := t.Secrets.Keep(reply.RouteOf(request), keptOfURL)
			r.identity.Observe(request, route)
			return route
		},
	})
	if err != nil {
		return err
	}
	r.onClose(r.mock.Close)

	var resolver net.PacketConn
	if t.Capture.Isolated() {
		if err = r.listenInBox(); err == nil {
			resolver, err = r.box.ListenUDP("127.0.0.1:53")
		}
	} else if err = r.listenOnHost(); err == nil {
		resolver, err = net.ListenPacket("udp", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	r.onClose(resolver.Close)
	go answerNames(r.clock.PacketConn(resolver))

	r.upstream = &upstream.Upstream{
		Config: t.Config.Upstream, Mock: r.mock, Proxy: r.proxy, Services: r.services.Handler,
		Secrets: t.Secrets, Watch: watch, Identity: r.identity, Clock: r.clock,
	}
	r.resolverAddr, r.upstreamURL = resolver.LocalAddr().String(), "https://"+capturedHost
	if t.Capture == history.ByEnv {
		r.upstreamURL = "http://" + r.proxy.Addr()
		r.upstream.BaseURL = r.upstreamURL
	}
	return nil
}

func (r *Rig) listenOnHost() error {
	addr, release, err := machine.Reserve(r.target.listenAddr())
	if err != nil {
		return fmt.Errorf("toxiproxy: %w", err)
	}
	r.onClose(func() error { release(); return nil })
	r.proxy, err = toxics.StartOn(r.mock.Addr(), func() (net.Listener, error) { return r.clock.Listener(net.Listen("tcp", addr)) })
	if err == nil {
		r.onClose(r.proxy.Close)
	}
	return err
}

func (r *Rig) listenInBox() error {
	var listeners []toxics.ListenFunc
	for _, port := range slices.Compact(r.target.httpPorts()) {
		listeners = append(listeners, func() (net.Listener, error) { return r.clock.Listener(r.box.Listen(":" + strconv.Itoa(port))) })
	}
	var err error
	if r.proxy, err = toxics.StartOn(r.mock.Addr(), listeners[0], listeners[1:]...); err != nil {
		return err
	}
	r.onClose(r.proxy.Close)
	// An image whose user is not root gets no raw socket. Its refusals then go unseen, as outside the sandbox.
	if watch, err := r.box.WatchRefusals(r.clock, func(port int) { r.refusals.add(r.clock.Now(), port) }); err == nil {
		r.refusals.watched = true
		r.onClose(watch.Close)
	}
	return nil
}

// answerNames resolves every name to 127.0.0.1, until the socket closes.
func answerNames(socket net.PacketConn) {
	packet := make([]byte, dns.DefaultMsgSize)
	for {
		n, peer, err := socket.ReadFrom(packet)
		if err != nil {
			return
		}
		var query, answer dns.Msg
		if query.Unpack(packet[:n]) != nil {
			continue
		}
		answer.SetReply(&query)
		answer.RecursionAvailable = true
		if len(query.Question) == 1 && query.Question[0].Qtype == dns.TypeA {
			header := dns.RR_Header{Name: query.Question[0].Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 3600}
			answer.Answer = []dns.RR{&dns.A{Hdr: header, A: net.IPv4(127, 0, 0, 1)}}
		}
		if packed, err := answer.Pack(); err == nil {
			_, _ = socket.WriteTo(packed, peer) // a resolver asks again
		}
	}
}

// refusalLog keeps the connections that nothing answered.
type refusalLog struct {
	watched bool

	mu    sync.Mutex
	times []time.Time
	ports []int
	last  time.Time
}

const keptRefusals = 100

func (l *refusalLog) add(at time.Time, port int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = at
	if len(l.ports) < keptRefusals {
		l.times, l.ports = append(l.times, at), append(l.ports, port)
	}
}

func (l *refusalLog) latest() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// take empties the log. It leaves out the port on which the client looked for the server while that started.
func (l *refusalLog) take(origin time.Time, serverPort int) []history.Refusal {
	l.mu.Lock()
	defer l.mu.Unlock()
	var refusals []history.Refusal
	for i, port := range l.ports {
		if port != serverPort {
			refusals = append(refusals, history.Refusal{At: l.times[i].Sub(origin), Port: port})
		}
	}
	l.times, l.ports = nil, nil
	return refusals
}
