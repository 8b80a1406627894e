// Package toxics puts an embedded toxiproxy in front of a TCP server, and names its network faults.
//
// The package accepts connections itself and runs each through toxiproxy's links. That lets a listener come from
// another network namespace, and lets a reset by the upstream reach the client as a reset.
package toxics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/mcpconform/conform/internal/box/machine"
)

// ListenFunc opens a listener. It is called again, for the same address, when a refusal ends.
type ListenFunc func() (net.Listener, error)

// Proxy forwards connections to one upstream. Its methods are safe for concurrent use.
type Proxy struct {
	upstream string
	listen   []ListenFunc
	addr     string
	release  func()
	// alive ends with Close.
	alive context.Context
	stop  context.CancelFunc

	mu        sync.Mutex
	listeners []net.Listener
	chain     *chain
	links     map[*link]struct{}
	err       error
}

// Start forwards a free port on loopback to upstream, a host and port.
func Start(upstream string) (*Proxy, error) { return StartAt(upstream, "127.0.0.1:0") }

// StartAt forwards addr to upstream.
func StartAt(upstream, addr string) (*Proxy, error) {
	reserved, release, err := machine.Reserve(addr)
	if err != nil {
		return nil, fmt.Errorf("toxiproxy: %w", err)
	}
	p, err := StartOn(upstream, func() (net.Listener, error) { return net.Listen("tcp", reserved) })
	if err != nil {
		release()
		return nil, err
	}
	p.release = release
	return p, nil
}

// StartOn forwards the given listeners to upstream.
func StartOn(upstream string, first ListenFunc, more ...ListenFunc) (*Proxy, error) {
	p := &Proxy{upstream: upstream, listen: append([]ListenFunc{first}, more...), release: func() {}, links: map[*link]struct{}{}}
	p.alive, p.stop = context.WithCancel(context.Background())
	if err := p.Set(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.addr = p.listeners[0].Addr().String()
	return p, nil
}

// Addr is the host and port of the first listener.
func (p *Proxy) Addr() string { return p.addr }

// Set drops the open connections, and accepts new ones with exactly these toxics. That also undoes [Proxy.Refuse]. Open
// connections are not changed in place, because toxiproxy can hang or race when they are.
func (p *Proxy) Set(toxics ...Toxic) error {
	chain, err := newChain(toxics)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.alive.Err() != nil {
		return net.ErrClosed
	}
	p.dropLinks()
	p.chain = chain
	for _, listen := range p.listen[len(p.listeners):] {
		listener, err := listen()
		if err != nil {
			p.err = cmp.Or(p.err, err)
			return fmt.Errorf("toxiproxy: %w", err)
		}
		p.listeners = append(p.listeners, listener)
		go p.accept(listener)
	}
	return nil
}

// Refuse drops the open connections, and refuses new ones until [Proxy.Set] is called.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.listeners {
		machine.StopListening(listener)
	}
	p.listeners = nil
	p.dropLinks()
}

// Close stops the proxy and drops its connections.
func (p *Proxy) Close() error {
	p.stop()
	p.Refuse()
	p.release()
	return nil
}

// Err returns the first error that kept the proxy from listening, accepting or forwarding, such as a lack of file
// descriptors. If there is one, clients saw a failure that no toxic asked for.
func (p *Proxy) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

func (p *Proxy) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.alive.Err() == nil {
		p.err = cmp.Or(p.err, err)
	}
}

func (p *Proxy) dropLinks() {
	for l := range p.links {
		l.close()
	}
	clear(p.links)
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := machine.Accept(p.alive, listener, p.fail)
		if err != nil {
			return
		}
		upstream, err := new(net.Dialer).DialContext(p.alive, "tcp", p.upstream)
		if err != nil {
			p.fail(err)
			_ = client.Close()
			continue
		}
		p.join(newLink(client, upstream))
	}
}

func (p *Proxy) join(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listeners == nil {
		l.close()
		return
	}
	p.links[l] = struct{}{}
	p.chain.carry(l, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
}
