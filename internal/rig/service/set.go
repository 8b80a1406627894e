package service

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/box/machine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/toxics"
)

// Set is the services of one instance of the server. The zero value has none.
type Set struct {
	Recorder
	members []*member
}

// member is a service and what injects its faults: a relay and toxiproxy for TCP, or a handler in the mock for HTTP.
type member struct {
	*Service
	relay    *Relay
	proxy    *toxics.Proxy
	impaired bool
	handler  http.Handler
	// unanswered is the error of the first request to an HTTP service that got no reply.
	unanswered machine.FirstError
}

// Add starts a service. listen opens a listener on the server's network.
func (s *Set) Add(ctx context.Context, spec Spec, patience time.Duration, listen func(addr string) (net.Listener, error)) error {
	started, err := Start(ctx, spec, patience)
	if err != nil {
		return err
	}
	m := &member{Service: started}
	s.members = append(s.members, m)
	if spec.HTTP {
		m.handler = forwarder(m.Dial, m.unanswered.Record)
		return nil
	}
	if m.relay, err = StartRelay(spec.Name, m.Dial, &s.Recorder); err == nil {
		m.proxy, err = toxics.StartOn(m.relay.Addr(), func() (net.Listener, error) { return s.Clock.Listener(listen(":" + strconv.Itoa(spec.Port))) })
	}
	return m.failure(err)
}

// Handler returns the HTTP service that a request is for, or nil.
func (s *Set) Handler(r *http.Request) http.Handler {
	address := url.URL{Host: r.Host}
	for _, m := range s.members {
		if m.serves(address.Hostname()) && (address.Port() == "" && (m.Port == 80 || m.Port == 443) || address.Port() == strconv.Itoa(m.Port)) {
			return m.handler
		}
	}
	return nil
}

func (m *member) serves(host string) bool {
	isLocal := func(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
	host = strings.ToLower(host)
	return m.HTTP && (history.Match(m.Host, host) || isLocal(m.Host) && isLocal(host))
}

// NameAt returns the name of the HTTP service on a host, or "".
func (s *Set) NameAt(host string) string {
	for _, m := range s.members {
		if m.serves(host) {
			return m.Name
		}
	}
	return ""
}

// SetNetwork refuses or slows connections to the TCP services for which affects is true, and restores all others. A
// change drops the open connections. dropped reports whether an affected service had any.
func (s *Set) SetNetwork(refuse bool, slow []toxics.Toxic, affects func(history.Route) bool) (dropped bool, err error) {
	for _, m := range s.members {
		if m.HTTP {
			continue
		}
		wasImpaired := m.impaired
		m.impaired = (refuse || len(slow) > 0) && affects(m.relay.route)
		dropped = dropped || m.impaired && m.relay.Connected()
		switch {
		case m.impaired && refuse:
			m.proxy.Refuse()
		case m.impaired:
			err = cmp.Or(err, m.proxy.Set(slow...))
		case wasImpaired:
			err = cmp.Or(err, m.proxy.Set())
		}
	}
	return dropped, err
}

// Effects adds up what the services count. It is nil if none of them does.
func (s *Set) Effects(ctx context.Context) (*int, error) {
	var total *int
	for _, m := range s.members {
		if len(m.Count) == 0 {
			continue
		}
		n, err := m.Effects(ctx)
		if err != nil {
			return nil, err
		}
		total = cmp.Or(total, new(0))
		*total += n
	}
	return total, nil
}

// Err returns an error if a service has exited or could not be reached. The server then saw a failure that no step
// injected.
func (s *Set) Err() error {
	for _, m := range s.members {
		unreached := m.unanswered.Err()
		if !m.HTTP && m.proxy != nil {
			unreached = cmp.Or(m.relay.Err(), m.proxy.Err())
		}
		if unreached != nil {
			m.main.awaitOutput() // it may be exiting
			unreached = m.failure(fmt.Errorf("it did not answer: %w%s", unreached, m.main.all.quoted()))
		}
		if err := cmp.Or(m.Err(), unreached); err != nil {
			return err
		}
	}
	return nil
}

// Memory is what the services use, in bytes.
func (s *Set) Memory() (total uint64) {
	for _, m := range s.members {
		total += m.Memory()
	}
	return total
}

// Close ends the services.
func (s *Set) Close() {
	for _, m := range s.members {
		if m.proxy != nil {
			_ = m.proxy.Close() // it never fails
		}
		if m.relay != nil {
			m.relay.Close()
		}
		m.Close()
	}
}
