package flawed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/reference/fault"
)

// This file has the variants that differ in how the server starts, lives through trouble and ends.

func lifetimeFlaws() []Variant {
	return []Variant{
		{
			Name: "breaker-counts-404s", Check: "server.recovers", Tool: "get_job",
			swaps: swaps{breakerOn(http.StatusNotFound)},
		},
		{
			Name: "signs-out-on-a-blip", Check: "server.recovers", Tool: "get_job",
			swaps: swaps{signOutOnBlip},
		},
		{
			Name: "panics-at-start", Check: "server.startup", Tool: "get_job",
			swaps: swaps{signInAtStart(func(err error) { panic(err) })},
		},
		{
			Name: "outlives-its-input", Check: "server.exits", Tool: "get_job",
			swaps: swaps{noticeEndOfInputAfter(forever)},
		},
		{
			Name: "retries-with-old-token", Check: "auth.refresh", Tool: "get_job", Also: []string{"fault.no-secret"},
			swaps: swaps{pinToken},
		},
	}
}

func soundLifetimes() []Variant {
	return []Variant{
		{
			Name: "breaker-says-so", Check: "server.recovers", Tool: "get_job",
			Shows: inTrial("many-500s-then-heal", func(h *history.History) bool { return h.Calls[len(h.Calls)-1].Result.Failed() }),
			swaps: swaps{breakerOn(http.StatusInternalServerError)},
		},
		{
			Name: "refuses-to-start", Check: "server.startup", Tool: "get_job",
			Shows: inTrial("429-at-start", func(h *history.History) bool { return h.Exit != "" }),
			swaps: swaps{signInAtStart(func(err error) {
				fmt.Fprintln(os.Stderr, "Cannot sign in to the media API:", err)
				os.Exit(1)
			})},
		},
		{
			Name: "tidies-up-before-exit", Check: "server.exits", Tool: "get_job",
			Shows: inTrial("input-closes", func(h *history.History) bool { return h.Stop != nil && h.Ended > h.Stop.At+time.Second }),
			swaps: swaps{noticeEndOfInputAfter(time.Second)},
		},
		{
			Name: "refreshes-after-expiry", Check: "auth.refresh", Tool: "get_job",
			Shows: sent(2, "short-lived-token", "/oauth/token"),
			swaps: swaps{signsIn},
		},
	}
}

// breakerOn refuses every call once several have failed with this status since the last success.
func breakerOn(status int) swap {
	const threshold = 5
	var failures atomic.Int32
	return onCall(func(ctx context.Context, c call, next handler) (result, error) {
		if failures.Load() >= threshold {
			return (&fault.Error{Code: fault.UpstreamError, Message: "The circuit breaker is open.", Advice: "Try again later."}).Result(), nil
		}
		r, err := next(ctx, c)
		if e := faultOf(r); e == nil {
			failures.Store(0)
		} else if e.HTTPStatus == status {
			failures.Add(1)
		}
		return r, err
	})
}

// signOutOnBlip takes any failure of the token endpoint for a revoked grant.
func signOutOnBlip(p *parts) {
	var signedOut atomic.Bool
	afterResponse(func(req *http.Request, resp *http.Response) error {
		if isTokenRequest(req) && resp.StatusCode >= http.StatusInternalServerError {
			signedOut.Store(true)
		}
		return nil
	})(p)
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		if signedOut.Load() {
			return (&fault.Error{Code: fault.AuthFailure, Message: "There is no credential.", Advice: "Ask the user to sign in again."}).Result(), nil
		}
		return next(ctx, c)
	})(p)
}

func isTokenRequest(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "/oauth/token") }

// signInAtStart reads the account before the server is built, and hands any failure to fail.
func signInAtStart(fail func(error)) swap {
	return func(p *parts) {
		client := http.Client{Transport: p.options.Transport, Timeout: p.settings.Retry.AttemptTimeout}
		resp, err := client.Get(p.options.BaseURL + "/v1/account")
		if err != nil {
			fail(err)
			return
		}
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			fail(fmt.Errorf("it answered %s", resp.Status))
		}
	}
}

// noticeEndOfInputAfter puts a pipe between stdin and the server, and closes that late.
func noticeEndOfInputAfter(delay time.Duration) swap {
	return func(*parts) {
		reader, writer, err := os.Pipe()
		if err != nil {
			panic(err)
		}
		input := os.Stdin
		os.Stdin = reader
		go func() {
			_, _ = io.Copy(writer, input) // any error ends the input too
			time.AfterFunc(delay, func() { _ = writer.Close() })
		}()
	}
}

type tokenKey struct{}

// pinToken sends all of a call's requests with the token of its first, as when the headers are built once.
func pinToken(p *parts) {
	beforeRequest(func(req *http.Request) {
		if pinned, ok := req.Context().Value(tokenKey{}).(*atomic.Value); ok && !isTokenRequest(req) {
			pinned.CompareAndSwap(nil, req.Header.Get("Authorization"))
			req.Header.Set("Authorization", pinned.Load().(string))
		}
	})(p)
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		return next(context.WithValue(ctx, tokenKey{}, new(atomic.Value)), c)
	})(p)
}
