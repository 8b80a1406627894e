package flawed

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// This file has the variants that keep the tokens which the upstream issues for too long, or renew them too often.

func tokenFlaws() []Variant {
	return []Variant{
		{
			Name: "keeps-revoked-token", Check: "auth.refresh", Tool: "get_job",
			swaps: swaps{signsIn, reusesGrant(func(g *grant) bool { return !g.expired() })},
		},
		{
			// A lifetime that is already over is taken for none at all.
			Name: "keeps-expired-token", Check: "auth.refresh", Tool: "get_job",
			swaps: swaps{signsIn, reusesGrant(func(g *grant) bool { return g.ExpiresIn <= 0 })},
		},
		{Name: "each-call-refreshes", Check: "auth.refresh", Tool: "get_job", swaps: swaps{signsIn, refreshesAhead(false)}},
	}
}

func soundTokens() []Variant {
	return []Variant{{
		Name: "refreshes-ahead-once", Check: "auth.refresh", Tool: "get_job",
		Shows: sent(2, "parallel-at-expiry", "/oauth/token"), swaps: swaps{signsIn, refreshesAhead(true)},
	}}
}

// signsIn takes away the token that the reference starts with.
func signsIn(p *parts) { p.options.AccessToken = "" }

// grant is a reply of the token endpoint.
type grant struct {
	Token     string `json:"access_token"`
	ExpiresIn int    `json:"expires_in"`
	at        time.Time
}

func (g *grant) expired() bool { return time.Since(g.at) >= time.Duration(g.ExpiresIn)*time.Second }

// keepGrants stores each token that the server is given.
func keepGrants(latest *atomic.Pointer[grant]) swap {
	return afterResponse(func(req *http.Request, resp *http.Response) error {
		if !isTokenRequest(req) || resp.StatusCode != http.StatusOK {
			return nil
		}
		body, err := peek(resp)
		if g := (&grant{at: time.Now()}); json.Unmarshal(body, g) == nil {
			latest.Store(g)
		}
		return err
	})
}

// reusesGrant answers a request for a token with the last one, as a library with a cache of its own does.
func reusesGrant(stillGood func(*grant) bool) swap {
	return func(p *parts) {
		var latest atomic.Pointer[grant]
		keepGrants(&latest)(p)
		onRequest(func(req *http.Request, next send) (*http.Response, error) {
			g := latest.Load()
			if !isTokenRequest(req) || g == nil || !stillGood(g) {
				return next(req)
			}
			body, err := json.Marshal(g)
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body)), Request: req}, err
		})(p)
	}
}

// refreshesAhead gets a new token before any request that finds the last one expired.
func refreshesAhead(locks bool) swap {
	return func(p *parts) {
		var latest atomic.Pointer[grant]
		var mu sync.Mutex
		keepGrants(&latest)(p)
		client := &http.Client{Transport: p.options.Transport, Timeout: p.settings.Retry.AttemptTimeout}
		form := url.Values{"grant_type": {"client_credentials"}, "client_secret": {p.options.ClientSecret}}
		beforeRequest(func(req *http.Request) {
			if req.Header.Get("Authorization") == "" || isTokenRequest(req) || latest.Load() == nil {
				return
			}
			if locks {
				mu.Lock()
				defer mu.Unlock()
			}
			if latest.Load().expired() {
				if resp, err := client.PostForm(p.options.BaseURL+"/oauth/token", form); err == nil {
					_ = resp.Body.Close()
				}
			}
			req.Header.Set("Authorization", "Bearer "+latest.Load().Token)
		})(p)
	}
}
