// Package upstream sets up a mock and its proxy from the steps of a scenario. Runs and `conform mock` both use it.
package upstream

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/servertime"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/toxics"
)

// Upstream is the API that one server instance sees.
type Upstream struct {
	Config config.Upstream
	Mock   *mockupstream.Server
	Proxy  *toxics.Proxy
	// BaseURL is where URLs in replies must point for the server to reach the mock; empty if any host does.
	BaseURL string
	// Services returns the real service that answers a request, or nil. It may be nil itself.
	Services func(*http.Request) http.Handler
	// Secrets keeps credentials that the server wrote from appearing in later replies. It may be nil.
	Secrets *secret.Set
	// Clock is the server's, or nil for the machine's.
	Clock *servertime.Clock
	// Watch is shown the replies. It may be nil.
	Watch *CredentialWatch
	// Identity answers for the identity provider. It may be nil.
	Identity *Identity

	replies reply.Session
	marks   *marks
	// impaired says that the proxy refuses connections or has toxics.
	impaired bool

	mu sync.Mutex
	// injected holds the faults since Begin. A fault's ID in the mock is its position here, counting from 1.
	injected []injectedFault
}

type injectedFault struct {
	history.Fault
	step int
}

// Begin starts a trial with a healthy upstream that has seen no request.
func (u *Upstream) Begin(plan *reply.Plan) error {
	u.replies = plan.Session(reply.Options{BaseURL: u.BaseURL, Secrets: u.Secrets, Now: u.Clock.Now})
	healthy := mockupstream.Behaviour{Healthy: u.responder(), HandlerFor: u.Services, CloseConnections: true}
	u.Mock.Reset(u.Watch.Trial(healthy))
	u.mu.Lock()
	u.injected = nil
	u.mu.Unlock()
	return u.SetNetwork(history.Network{})
}

// Serve switches to the replies of the tool that is about to be called. keyNames are the tool's idempotency keys from
// the config.
func (u *Upstream) Serve(plan *reply.Plan, keyNames []string) {
	u.replies.Use(plan)
	u.Mock.Adjust(func(b *mockupstream.Behaviour) { b.KeyNames = keyNames })
}

// Inject applies a step's injection to the requests for which covers is true, unless the config ignores their route.
func (u *Upstream) Inject(step int, injection history.Injection, covers func(*mockupstream.Request) bool) {
	if !injection.Replies.IsZero() {
		u.replies.Vary(injection.Replies)
	}
	if len(injection.Faults) == 0 {
		return
	}
	script := mockupstream.Script{
		Forever: injection.Forever, SameCredential: injection.SameCredential,
		Except: func(r *mockupstream.Request) bool { return u.Ignores(history.ParseRoute(r.Route)) || !covers(r) },
	}
	u.mu.Lock()
	for _, fault := range injection.Faults {
		u.Secrets.Supply(fmt.Sprint(fault.Headers, string(fault.Body)))
		u.injected = append(u.injected, injectedFault{fault, step})
		script.Faults = append(script.Faults, u.mockFault(fault, len(u.injected)))
	}
	u.mu.Unlock()
	u.Mock.Add(script)
}

// FaultOf returns the fault that was applied to a request, without its body, and the step that injected it.
func (u *Upstream) FaultOf(e mockupstream.Exchange) (_ history.Fault, step int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if e.Fault.ID == 0 || e.Fault.ID > len(u.injected) {
		return history.Fault{}, 0
	}
	met := u.injected[e.Fault.ID-1]
	met.Body, met.BodyTimes = nil, 0
	return met.Fault, met.step
}

// SetNetwork replaces the conditions of the network. Changing them drops the open connections.
func (u *Upstream) SetNetwork(network history.Network) error {
	u.Mock.Adjust(func(b *mockupstream.Behaviour) { b.CloseConnections = !network.KeepAlive })
	wasImpaired := u.impaired
	u.impaired = network.Refuse || network.Slows()
	switch {
	case network.Refuse:
		u.Proxy.Refuse()
	case u.impaired || wasImpaired:
		return u.Proxy.Set(ToxicsOf(network)...)
	}
	return nil
}

// Impaired reports whether the network is slow or refuses connections.
func (u *Upstream) Impaired() bool { return u.impaired }

// Heal removes every fault and network condition, and lets delayed replies go.
func (u *Upstream) Heal() error {
	u.Mock.Inject()
	u.Mock.Release()
	u.replies.Vary(history.Replies{})
	return u.SetNetwork(history.Network{})
}

// Ignores reports whether a route is left out of all faults and verdicts, by the config or as the identity provider's.
func (u *Upstream) Ignores(route history.Route) bool {
	matches := func(pattern string) bool { return reply.MatchRoute(pattern, route) }
	return u.Identity.hides(route) || slices.ContainsFunc(u.Config.Ignore, matches)
}

// IssuesToken reports whether a request asks for an access token.
func (u *Upstream) IssuesToken(r *mockupstream.Request) bool {
	endpoint := u.Config.TokenEndpoint
	return reply.IsTokenRequest(r) || endpoint != "" && reply.MatchRoute(endpoint, history.ParseRoute(r.Route))
}

// ToxicsOf returns the toxics that produce the network's delays and limits.
func ToxicsOf(n history.Network) (all []toxics.Toxic) {
	if n.Latency > 0 || n.Jitter > 0 {
		all = append(all, toxics.Latency(time.Duration(n.Latency), time.Duration(n.Jitter)))
	}
	if n.Bandwidth > 0 {
		all = append(all, toxics.Bandwidth(int64(n.Bandwidth)))
	}
	if n.Slice > 0 {
		all = append(all, toxics.Slice(n.Slice, time.Millisecond))
	}
	if n.SlowClose > 0 {
		all = append(all, toxics.SlowClose(time.Duration(n.SlowClose)))
	}
	return all
}
