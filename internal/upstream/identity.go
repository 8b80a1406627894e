package upstream

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/issuer"
	"github.com/mcpconform/conform/internal/upstream/reply"
	"github.com/mcpconform/conform/mockupstream"
)

// Identity is the identity provider of one instance. Once a session is open, the requests with which the server checks
// its callers' tokens get no faults and are not recorded, since they are no part of any tool. A nil one does nothing.
type Identity struct {
	*issuer.Issuer
	open   atomic.Bool
	routes sync.Map
}

// SessionOpened says that the server has taken a caller's token, or needs none.
func (i *Identity) SessionOpened() { i.open.Store(true) }

// IsOpen reports whether a session has been opened.
func (i *Identity) IsOpen() bool { return i.open.Load() }

// Observe notes the route of a request that checks a caller's token. During the handshake no tool runs, so that is
// whatever the token is sent for.
func (i *Identity) Observe(r *mockupstream.Request, route string) {
	if i.Terms().Issuer != "" && (i.Serves(r) || !i.open.Load() && i.Carries(r)) {
		i.routes.Store(history.ParseRoute(route), true)
	}
}

func (i *Identity) hides(route history.Route) bool {
	if i == nil || !i.open.Load() {
		return false
	}
	_, checksTokens := i.routes.Load(route)
	return checksTokens
}

// answer replaces a guessed reply with the identity provider's, if the request is for that or has a bad token.
func (i *Identity) answer(r *mockupstream.Request, base string, guessed mockupstream.Reply) mockupstream.Reply {
	if i == nil {
		return guessed
	}
	own, answered := i.Respond(r, base)
	if answered && (!reply.NoteOf(guessed).Declared || own.Status == http.StatusUnauthorized) {
		return own
	}
	return guessed
}
