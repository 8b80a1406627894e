package flawed

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpconform/conform/internal/history"
)

// Guard returns the handler of a variant that asks for tokens. guarded checks them, and open does not.
func Guard(name string, open, guarded http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name == checksOnlyHandshake && r.Header.Get("Mcp-Method") == "tools/call" {
			open.ServeHTTP(w, r)
		} else {
			guarded.ServeHTTP(w, r)
		}
	})
}

const checksOnlyHandshake = "token-only-at-handshake"

func remoteFlaws() []Variant {
	return []Variant{
		{Name: checksOnlyHandshake, Check: "auth.caller", Tool: "get_job", Mode: OverHTTP},
		{
			Name: "passes-token-on", Check: "auth.caller", Tool: "get_job", Mode: OverHTTP,
			swaps: swaps{withCall, beforeRequest(func(req *http.Request) {
				if c, ok := req.Context().Value(callKey{}).(call); ok && c.Extra != nil && req.URL.Hostname() != "localhost" {
					req.Header.Set("X-Forwarded-Access", c.Extra.Header.Get("Authorization"))
				}
			})},
		},
		{Name: "shared-result", Check: "server.parallel", Tool: "get_job", swaps: swaps{sharedResult}},
		{Name: "returns-whole-reply", Check: "reply.size", Tool: "get_job", swaps: swaps{returnsDescription(1 << 30)}},
		{
			Name: "dies-of-large-reply", Check: "server.survives", Tool: "get_job",
			swaps: swaps{afterResponse(func(_ *http.Request, resp *http.Response) error {
				if resp.ContentLength > 1<<20 {
					os.Exit(1)
				}
				return nil
			})},
		},
		{Name: "ignores-redirects", Check: "reply.redirect", Tool: "create_job", Mode: Thoroughly, swaps: swaps{dropsLocation("")}},
		{
			Name: "key-follows-redirect", Check: "fault.no-secret", Tool: "get_job",
			swaps: swaps{func(p *parts) {
				beforeRequest(func(req *http.Request) { req.Header.Set("X-Api-Key", p.options.ClientSecret) })(p)
			}},
		},
	}
}

func soundRemotes() []Variant {
	shows := func(is func(history.History) bool) func(*history.Run) bool {
		return func(run *history.Run) bool { return slices.ContainsFunc(run.Histories, is) }
	}
	returns := func(text string) func(*history.Run) bool {
		return shows(func(h history.History) bool { return h.Result() != nil && strings.Contains(h.Result().Text, text) })
	}
	return []Variant{
		{
			Name: "exchanges-callers-token", Check: "auth.caller", Tool: "get_job", Mode: OverHTTP, swaps: swaps{exchangesToken},
			Shows: shows(func(h history.History) bool {
				return slices.ContainsFunc(h.Exchanges, func(e history.Exchange) bool { return e.CallerToken })
			}),
		},
		{Name: "lists-recent-calls", Check: "server.parallel", Tool: "get_job", Shows: returns("}, {"),
			swaps: swaps{listsRecentCalls}},
		{Name: "cuts-long-text", Check: "reply.size", Tool: "get_job", Shows: returns("long document"),
			swaps: swaps{returnsDescription(2000)}},
		{
			Name: "stays-on-its-host", Check: "reply.redirect", Tool: "get_job", Shows: returns("307"),
			swaps: swaps{dropsLocation("localhost")},
		},
	}
}

var withCall = onCall(func(ctx context.Context, c call, next handler) (result, error) {
	return next(context.WithValue(ctx, callKey{}, c), c)
})

// sharedResult keeps the latest success in one place for all calls, and waits before it returns what is there.
func sharedResult(p *parts) {
	var latest atomic.Value
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		r, err := next(ctx, c)
		if err != nil || r.IsError {
			return r, err
		}
		r.Content = append(r.Content, text("Asked for "+string(c.Params.Arguments)).Content...)
		latest.Store(r)
		sleep(ctx, pause)
		return copyOf(latest.Load().(result)), nil
	})(p)
}

// listsRecentCalls shows the data of other calls on purpose, whether or not they overlap.
func listsRecentCalls(p *parts) {
	var mu sync.Mutex
	var recent []string
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		r, err := next(ctx, c)
		mu.Lock()
		defer mu.Unlock()
		if err == nil && !r.IsError {
			recent = append(recent[max(0, len(recent)-5):], string(c.Params.Arguments))
			r.Content = append(r.Content, text("Recent: "+strings.Join(recent, ", ")).Content...)
		}
		return r, err
	})(p)
}

// returnsDescription adds up to limit bytes of a long reply to the result, outside the reference's limit on its size.
func returnsDescription(limit int) swap {
	type replyKey struct{}
	return func(p *parts) {
		afterResponse(func(req *http.Request, resp *http.Response) error {
			long, ok := req.Context().Value(replyKey{}).(*string)
			if !ok || resp.StatusCode != http.StatusOK || resp.ContentLength < 1<<20 {
				return nil
			}
			body, err := peek(resp)
			*long = string(body[:min(len(body), limit)])
			return err
		})(p)
		onCall(func(ctx context.Context, c call, next handler) (result, error) {
			var long string
			r, err := next(context.WithValue(ctx, replyKey{}, &long), c)
			if err == nil && long != "" {
				r.Content = append(r.Content, text(long).Content...)
			}
			return r, err
		})(p)
	}
}

// dropsLocation keeps the client from following the redirects whose address holds a text.
func dropsLocation(holding string) swap {
	return afterResponse(func(_ *http.Request, resp *http.Response) error {
		if strings.Contains(resp.Header.Get("Location"), holding) {
			resp.Header.Del("Location")
		}
		return nil
	})
}

// exchangesToken trades the first caller's token at the token endpoint, as RFC 8693 allows.
func exchangesToken(p *parts) {
	var once sync.Once
	client := &http.Client{Transport: p.options.Transport, Timeout: p.settings.Retry.AttemptTimeout}
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		once.Do(func() {
			resp, err := client.PostForm(p.options.BaseURL+"/oauth/exchange", url.Values{
				"grant_type":    {"urn:ietf:params:oauth:grant-type:token-exchange"},
				"subject_token": {strings.TrimPrefix(c.Extra.Header.Get("Authorization"), "Bearer ")},
			})
			if err == nil {
				_ = resp.Body.Close()
			}
		})
		return next(ctx, c)
	})(p)
}
