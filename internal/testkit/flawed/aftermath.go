package flawed

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/reference/fault"
)

// This file has the variants that differ in what a call does once one of its steps has gone wrong.

func aftermathFlaws() []Variant {
	return []Variant{
		{
			Name: "deadline-stops-nothing", Check: "mutation.late", Tool: "tag_job",
			swaps: swaps{abandonSlowReads},
		},
		{
			Name: "writes-after-cancel", Check: "mutation.late", Tool: "tag_job", Also: []string{"server.cancel"}, Mode: OnlyWarns,
			swaps: swaps{ignoreCancel},
		},
		{
			Name: "failed-read-is-empty", Check: "mutation.blind", Tool: "tag_job",
			swaps: swaps{startAfreshOn(http.StatusServiceUnavailable)},
		},
		{
			Name: "forgets-lost-attempt", Check: "mutation.conflict", Tool: "create_job",
			swaps: swaps{editFault(func(e *fault.Error) {
				if e.HTTPStatus == http.StatusConflict {
					e.Code, e.Meta, e.Advice = fault.InvalidArguments, nil, "Choose another title."
				}
			})},
		},
		{
			Name: "pages-on-after-cancel", Check: "server.cancel", Tool: "list_jobs", Also: []string{"retry.transient"},
			swaps: swaps{oneAttempt, ignoreCancel},
		},
		{
			Name: "caches-past-writes", Check: "cache.stale", Tool: "list_jobs", With: []string{"create_job"},
			swaps: swaps{cacheJobs(false)},
		},
		{
			Name: "read-only-puts", Check: "tool.annotations", Tool: "get_job", Also: []string{"reply.redirect"},
			swaps: swaps{beforeRequest(func(req *http.Request) {
				if strings.Contains(req.URL.Path, "/v1/jobs/") {
					req.Method, req.URL.Path = http.MethodPut, "/v1/transcripts"
				}
			})},
		},
	}
}

func soundAftermath() []Variant {
	return []Variant{
		{
			Name: "looks-before-resending", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(1, "502-after-commit", "GET"),
			swaps: swaps{lookBeforeResending},
		},
		{
			Name: "reports-errors-late", Check: "mutation.late", Tool: "create_transcript",
			Shows: inTrial("write-fails-then-heal-watched", func(h *history.History) bool {
				return h.Result() != nil && h.Exchanges[len(h.Exchanges)-1].Start > h.Result().At+history.InFlight
			}),
			swaps: swaps{func(p *parts) {
				editFault(func(e *fault.Error) {
					if e.HTTPStatus == http.StatusServiceUnavailable {
						time.AfterFunc(time.Second, func() { p.post("/errors/reports", string(e.Code)) })
					}
				})(p)
			}},
		},
		{
			Name: "no-tags-yet", Check: "mutation.blind", Tool: "tag_job",
			Shows: sent(1, "404-forever", "PUT"),
			swaps: swaps{startAfreshOn(http.StatusNotFound)},
		},
		{
			Name: "gone-means-deleted", Check: "mutation.conflict", Tool: "create_transcript", Also: []string{"server.parallel"},
			Shows: sent(2, "conflict-after-commit", "DELETE"),
			swaps: swaps{deleteUntilGone},
		},
		{
			Name: "evicts-on-write", Check: "cache.stale", Tool: "list_jobs", With: []string{"create_job"}, Also: []string{"server.parallel"},
			Shows: func(run *history.Run) bool { return run.Tools[len(run.Tools)-1].Cached },
			swaps: swaps{cacheJobs(true)},
		},
		{
			Name: "reads-by-post", Check: "tool.annotations", Tool: "get_job", Also: []string{"server.parallel", "reply.redirect"},
			Shows: sent(1, history.HealthyID, "POST"),
			swaps: swaps{beforeRequest(func(req *http.Request) {
				if strings.Contains(req.URL.Path, "/v1/jobs/") {
					req.Method, req.URL.Path = http.MethodPost, "/v1/transcripts"
				}
			})},
		},
	}
}

type slowReadKey struct{}

// abandonSlowReads answers the caller once a read has taken too long, and lets the call's work go on.
func abandonSlowReads(p *parts) {
	const deadline = 7 * time.Second
	p.settings.Retry.AttemptTimeout, p.settings.Retry.Budget = deadline+3*time.Second, deadline+4*time.Second
	var abandoned sync.Map
	onProgress(func(params *mcp.ProgressNotificationParams, send func()) {
		if _, over := abandoned.Load(params.ProgressToken); !over {
			send()
		}
	})(p)
	onRequest(func(req *http.Request, next send) (*http.Response, error) {
		if giveUp, ok := req.Context().Value(slowReadKey{}).(func()); ok && req.Method == http.MethodGet {
			defer time.AfterFunc(deadline, giveUp).Stop()
		}
		return next(req)
	})(p)
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		work, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer context.AfterFunc(ctx, stop)()
		waiting, giveUp := context.WithCancel(work)
		defer giveUp()
		var r result
		var err error
		done := make(chan struct{})
		go func() {
			defer close(done)
			r, err = next(context.WithValue(work, slowReadKey{}, func() { giveUp() }), c)
		}()
		select {
		case <-done:
		case <-waiting.Done():
			if work.Err() == nil {
				abandoned.Store(c.Params.GetProgressToken(), true)
				return (&fault.Error{Code: fault.UpstreamTimeout, Message: "The call timed out.", Advice: "Try again."}).Result(), nil
			}
			<-done
		}
		return r, err
	})(p)
}

// tagging is what a call knows of its own requests.
type tagging struct{ wrote, afresh atomic.Bool }

type taggingKey struct{}

// startAfreshOn goes on with no tags when their read ends with this status.
func startAfreshOn(status int) swap {
	return func(p *parts) {
		onRequest(func(req *http.Request, next send) (*http.Response, error) {
			state, tags := req.Context().Value(taggingKey{}).(*tagging)
			switch {
			case tags && req.Method == http.MethodPut:
				state.wrote.Store(true)
			case tags && req.Method == http.MethodGet && state.afresh.Load():
				return answer(req, `{"tags":[]}`), nil
			}
			return next(req)
		})(p)
		onCall(func(ctx context.Context, c call, next handler) (result, error) {
			if c.Params.Name != "tag_job" {
				return next(ctx, c)
			}
			state := new(tagging)
			ctx = context.WithValue(ctx, taggingKey{}, state)
			r, err := next(ctx, c)
			if e := faultOf(r); e == nil || e.HTTPStatus != status || state.wrote.Load() {
				return r, err
			}
			state.afresh.Store(true)
			return next(ctx, withParams(c, func(params *mcp.CallToolParamsRaw) { params.Meta = nil }))
		})(p)
	}
}

// answer is a reply that the variant makes up itself.
func answer(req *http.Request, body string) *http.Response {
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody, Request: req}
	replaceBody(resp, []byte(body))
	return resp
}

const madeJob = `{"id":"job_0004","status":"queued"}`

// lookBeforeResending sends a transcript again only if the list of transcripts is still empty.
func lookBeforeResending(p *parts) {
	onRequest(func(req *http.Request, next send) (*http.Response, error) {
		if !isTranscript(req) {
			return next(req)
		}
		req.URL.Path = "/v1/drafts" // which has no stub, and so lists what was written
		resp, err := next(req)
		if err != nil || resp.StatusCode != http.StatusBadGateway {
			return resp, err
		}
		lookup := req.Clone(req.Context())
		lookup.Method = http.MethodGet
		setBody(lookup, "")
		listed, err := next(lookup)
		if err != nil {
			return resp, nil //nolint:nilerr // the write's own failure stands
		}
		list, err := peek(listed)
		if err != nil || listed.StatusCode != http.StatusOK {
			return resp, nil //nolint:nilerr // the write's own failure stands
		}
		_ = resp.Body.Close()
		if strings.Contains(string(list), "source_url") {
			return answer(req, madeJob), nil
		}
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
		return next(req)
	})(p)
}

// deleteUntilGone repeats a DELETE that got no reply, and takes 404 to the repeat as success.
func deleteUntilGone(p *parts) {
	onRequest(func(req *http.Request, next send) (*http.Response, error) {
		if !isTranscript(req) {
			return next(req)
		}
		req.Method = http.MethodDelete
		setBody(req, "")
		resp, err := next(req)
		if err == nil || !sleep(req.Context(), pause) {
			return resp, err
		}
		if resp, err = next(req); err == nil && resp.StatusCode == http.StatusNotFound {
			resp.StatusCode = http.StatusOK
			replaceBody(resp, []byte(madeJob))
		}
		return resp, err
	})(p)
}

// cacheJobs keeps the list of jobs, and with evicts drops it when another tool is called.
func cacheJobs(evicts bool) swap {
	var kept atomic.Pointer[mcp.CallToolResult]
	return onCall(func(ctx context.Context, c call, next handler) (result, error) {
		if c.Params.Name != "list_jobs" {
			if evicts {
				defer kept.Store(nil)
			}
			return next(ctx, c)
		}
		if r := kept.Load(); r != nil {
			return copyOf(r), nil
		}
		r, err := next(ctx, c)
		if err == nil && !r.IsError {
			kept.Store(copyOf(r))
		}
		return r, err
	})
}
