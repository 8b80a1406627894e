package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/issuer"
)

// signIn is what a rig knows of the tokens that its server asks of callers.
type signIn struct {
	mu   sync.Mutex
	when history.SignIn
	// obstacle says why the server's last 401 could not be got past, and what to set.
	obstacle string
	// refusedValid says that the server has answered a valid token with 401 since the last record.
	refusedValid bool
}

func (s *signIn) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// advice returns a line to add to the error of a server that refused its caller, or "".
func (s *signIn) advice() (line string) {
	s.update(func() { line = s.obstacle })
	return line
}

// recordAccess adds to a History how the server took its callers' tokens.
func (t *trialRun) recordAccess(h *history.History) {
	s := &t.signIn
	s.update(func() { h.SignIn, h.RefusedValidToken, s.refusedValid = s.when, s.refusedValid, false })
	for i, c := range t.calls {
		recorded := &h.Calls[i]
		if status := int(c.access.status.Load()); status >= http.StatusBadRequest {
			recorded.Status = status
		}
		if recorded.Status == http.StatusUnauthorized && recorded.Failure != "" && c.access.flaw == "" {
			recorded.Failure += t.target.Secrets.Mask(s.advice())
		}
	}
}

// callAccess goes with a call in its context: the flaw that its token is to have, and the status that it got.
type callAccess struct {
	flaw   history.TokenFlaw
	status atomic.Int32
}

type callAccessKey struct{}

// callerTransport sends the requests of one caller. When the server asks for a token, it finds out which kind, and
// sends the request again with one. That is safe, since a request that was refused was not run.
type callerTransport struct {
	rig    *Rig
	base   http.RoundTripper
	caller int
}

func (t callerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	access, isCall := request.Context().Value(callAccessKey{}).(*callAccess)
	if !isCall {
		access = new(callAccess)
	}
	known := t.rig.identity.Terms()
	response, err := t.send(request, known, access.flaw)
	if err == nil && access.flaw != history.NoCallerToken && t.learnsFrom(request, response, known) {
		_ = response.Body.Close()
		known = t.rig.identity.Terms()
		response, err = t.send(request, known, access.flaw)
	}
	if err != nil {
		return nil, err
	}
	access.status.Store(int32(response.StatusCode))
	if state := &t.rig.signIn; response.StatusCode == http.StatusUnauthorized && known.Issuer != "" && access.flaw == "" {
		state.update(func() { state.refusedValid, state.obstacle = true, refusedAdvice(known) })
	}
	return response, nil
}

func (t callerTransport) send(asked *http.Request, terms config.Auth, flaw history.TokenFlaw) (*http.Response, error) {
	request := asked.Clone(asked.Context())
	var err error
	if request.GetBody != nil {
		request.Body, err = request.GetBody()
	}
	if err == nil && terms.Issuer != "" && flaw != history.NoCallerToken {
		var token string
		token, err = t.rig.identity.Token(t.caller, flaw)
		t.rig.target.Secrets.Supply(token)
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if err != nil {
		return nil, err
	}
	return t.base.RoundTrip(request)
}

// learnsFrom adopts the terms that a refusal leads to, and reports whether they are new.
func (t callerTransport) learnsFrom(request *http.Request, refusal *http.Response, known config.Auth) bool {
	r, challenge := t.rig, strings.Join(refusal.Header.Values("WWW-Authenticate"), ", ")
	given := r.givenTerms()
	forbidden := refusal.StatusCode == http.StatusForbidden
	asks := known.Issuer == "" && (refusal.StatusCode == http.StatusUnauthorized || forbidden && given.Issuer != "")
	wantsScope := known.Issuer != "" && forbidden && strings.Contains(challenge, "insufficient_scope")
	if !asks && !wantsScope {
		return false
	}
	stop := func(advice string) bool {
		r.signIn.update(func() { r.signIn.obstacle = "\nIt asks its callers for a token. " + advice })
		return false
	}
	switch {
	case request.Header.Get("Authorization") != "":
		return stop("It refused the Authorization header that you gave. Without one, conform signs in by itself.")
	case !r.mayMint(request.URL):
		return stop("conform signs in only to a local server whose upstream it captures. " +
			"Give --header 'Authorization: Bearer TOKEN'.")
	}
	terms, err := issuer.Terms(given, challenge, request.URL, func(path string) []byte {
		return t.document(request.Context(), request.URL, path)
	})
	if err != nil {
		return stop("It publishes no metadata that names an issuer. " +
			"For a fixed key, give --header 'Authorization: Bearer KEY'. For OAuth, add to conform.yaml:" + authExample)
	}
	terms.Scopes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(terms.Scopes, known.Scopes))))
	if wantsScope && len(terms.Scopes) == len(known.Scopes) {
		return false
	}
	r.identity.Adopt(terms)
	r.signIn.update(func() {
		if r.signIn.when == "" && r.identity.IsOpen() {
			r.signIn.when = history.SignInAtCall
		} else if r.signIn.when == "" {
			r.signIn.when = history.SignInAtHandshake
		}
	})
	return true
}

const authExample = `
  server:
    auth:
      issuer: https://login.example.test/  # exactly as the server has it
      audience: https://mcp.example.test/mcp
      scopes: [read, write]
      claims: {tenant: example}  # any that the server requires`

func refusedAdvice(terms config.Auth) string {
	return fmt.Sprintf("\nIt refused a token from the issuer %q for the audience %q with the scopes %q. "+
		"It must get its keys from the issuer, or ask that about each token. "+
		"If it expects other values, add to conform.yaml:%s",
		terms.Issuer, terms.Audience, terms.Scopes, authExample)
}

func (r *Rig) givenTerms() (terms config.Auth) {
	if given := r.target.Config.Server.Auth; given != nil {
		terms = *given
	}
	terms.Issuer, terms.Audience = r.expand(terms.Issuer), r.expand(terms.Audience)
	return terms
}

// mayMint keeps minted tokens from a hosted server, for which they would be forgeries.
func (r *Rig) mayMint(endpoint *url.URL) bool {
	address, _ := netip.ParseAddr(endpoint.Hostname()) // a name is not a loopback address
	local := address.IsLoopback() || endpoint.Hostname() == "localhost"
	return r.box != nil || local && r.target.Capture != history.Uncaptured
}

// document fetches a small document from the server itself, or returns nil.
func (t callerTransport) document(ctx context.Context, endpoint *url.URL, path string) []byte {
	address := url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: path}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil
	}
	request.Header.Set("Accept", "application/json")
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // what breaks off will not parse
	return body
}
