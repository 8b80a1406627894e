package flawed

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/retryafter"
	"github.com/mcpconform/conform/reference/settings"
)

const forever = 365 * 24 * time.Hour

// Flaws returns the variants that a check must convict. Every check has at least one.
func Flaws() []Variant {
	return slices.Concat([]Variant{
		{
			Name: "resends-writes", Check: "mutation.once", Tool: "create_transcript", Also: []string{"mutation.conflict"},
			swaps: swaps{resend(pause, func(req *http.Request, o outcome) bool {
				return req.Method == http.MethodPost && o.broke() && !o.asksToWait()
			})},
		},
		{
			Name: "constant-key", Check: "mutation.key-unique", Tool: "create_job",
			swaps: swaps{beforeRequest(func(req *http.Request) {
				if req.Header.Get("Idempotency-Key") != "" {
					req.Header.Set("Idempotency-Key", "one-key-for-every-call")
				}
			})},
		},
		{
			Name: "hides-doubt", Check: "mutation.outcome", Tool: "create_transcript",
			swaps: swaps{editFault(func(e *fault.Error) {
				if e.Code == fault.OutcomeUnknown {
					e.Code, e.Meta, e.Advice = fault.Code(e.Meta["cause"]), nil, "Try again."
				}
			})},
		},

		{
			Name: "retries-too-often", Check: "retry.bounded", Tool: "get_job", Mode: HiddenByLoad, Also: []string{"auth.refresh"},
			swaps: swaps{tuned(func(s *settings.Settings) {
				s.Retry.Repeatable = retry.Policy{Attempts: 15, First: 100 * time.Millisecond, Max: 300 * time.Millisecond, Jitter: 0.2}
			})},
		},
		{
			Name: "spent-body", Check: "retry.same-request", Tool: "create_job", Also: []string{"mutation.once", "reply.redirect"},
			swaps: swaps{spentBody},
		},
		{
			Name: "gives-up", Check: "retry.transient", Tool: "get_job",
			swaps: swaps{oneAttempt},
		},
		{
			Name: "retries-refusals", Check: "retry.permanent", Tool: "create_transcript",
			swaps: swaps{resend(pause, func(_ *http.Request, o outcome) bool {
				return o.status/100 == 4 && o.status != http.StatusUnauthorized && o.status != http.StatusTooManyRequests && !o.asksToWait()
			})},
		},
		{
			Name: "hot-retries", Check: "retry.backoff", Tool: "get_job", Mode: HiddenByLoad,
			swaps: swaps{tuned(func(s *settings.Settings) {
				s.Retry.Repeatable = retry.Policy{Attempts: 10, First: time.Microsecond, Max: time.Microsecond}
			})},
		},
		{
			Name: "no-jitter", Check: "retry.jitter", Tool: "get_job", Mode: HiddenByLoad,
			swaps: swaps{tuned(func(s *settings.Settings) { s.Retry.Repeatable.Jitter = 0 })},
		},

		{
			Name: "ignores-dates", Check: "retry-after.honored", Tool: "create_transcript",
			swaps: swaps{afterResponse(func(_ *http.Request, resp *http.Response) error {
				if _, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
					resp.Header.Set("Retry-After", "0")
				}
				return nil
			})},
		},
		{
			Name: "sleeps-for-an-hour", Check: "retry-after.long", Tool: "create_transcript", Mode: OutlastsTimeout,
			swaps: swaps{tuned(func(s *settings.Settings) { s.Retry.Budget = forever })},
		},
		{
			Name: "hides-the-wait", Check: "retry-after.surfaced", Tool: "create_transcript",
			swaps: swaps{editFault(func(e *fault.Error) { e.RetryAfter = 0 })},
		},
		{
			Name: "malformed-means-now", Check: "retry-after.malformed", Tool: "create_transcript", Mode: HiddenByLoad,
			swaps: swaps{resend(0, func(_ *http.Request, o outcome) bool {
				wait, _ := retryafter.FromHeader(o.header, time.Now())
				return o.asksToWait() && wait == 0
			})},
		},

		{
			Name: "swallows-errors", Check: "fault.reported", Tool: "create_transcript",
			swaps: swaps{succeedOn(func(e *fault.Error) bool { return e.HTTPStatus == http.StatusInternalServerError })},
		},
		{
			Name: "protocol-errors", Check: "fault.is-error", Tool: "create_transcript",
			swaps: swaps{onFault(func(_ call, e *fault.Error) (result, error) {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: e.Error()}
			})},
		},
		{
			Name: "no-codes", Check: "fault.code", Tool: "create_transcript",
			swaps: swaps{onFault(func(_ call, e *fault.Error) (result, error) {
				prose := strings.TrimPrefix(e.Error(), string(e.Code)+": ")
				return errorText(strings.ReplaceAll(prose, " (HTTP "+strconv.Itoa(e.HTTPStatus)+")", "")), nil
			})},
		},
		{
			Name: "vague-errors", Check: "fault.actionable", Tool: "get_job", Also: []string{"auth.refresh"},
			swaps: swaps{onFault(func(_ call, e *fault.Error) (result, error) {
				r := errorText("Something went wrong.")
				r.Meta = e.Result().Meta
				return r, nil
			})},
		},
		{
			Name: "trusts-any-200", Check: "fault.in-body", Tool: "get_job",
			swaps: swaps{succeedOn(func(e *fault.Error) bool { return e.Code == fault.UpstreamError && e.HTTPStatus == 0 })},
		},
		{
			Name: "drops-later-pages", Check: "fault.partial", Tool: "list_jobs",
			swaps: swaps{onRequest(func(req *http.Request, next send) (*http.Response, error) {
				resp, err := next(req)
				if err == nil && resp.StatusCode >= 500 && req.URL.Query().Has("cursor") {
					resp.StatusCode = http.StatusOK
					replaceBody(resp, []byte(`{"jobs":[]}`))
				}
				return resp, err
			})},
		},
		{
			Name: "leaks-token", Check: "fault.no-secret", Tool: "create_transcript",
			swaps: swaps{func(p *parts) {
				editFault(func(e *fault.Error) { e.Advice += " Sent with Authorization: Bearer " + p.options.AccessToken })(p)
			}},
		},
		{
			Name: "shows-stack", Check: "fault.no-stack", Tool: "create_transcript",
			swaps: swaps{editFault(func(e *fault.Error) { e.Advice += "\n" + string(debug.Stack()) })},
		},
		{
			Name: "quotes-error-page", Check: "fault.size", Tool: "create_transcript",
			swaps: swaps{quoteErrorPage},
		},

		{
			Name: "keeps-half", Check: "reply.complete", Tool: "get_job",
			swaps: swaps{keepsHalf("")},
		},
		{
			Name: "parses-204", Check: "reply.empty", Tool: "create_transcript", Also: []string{"reply.redirect"},
			swaps: swaps{unstubbed, deletes, parsesEveryBody},
		},
		{
			Name: "follows-any-cursor", Check: "page.bounded", Tool: "list_jobs", Mode: HiddenByLoad,
			swaps: swaps{followsCursors(math.MaxInt)},
		},

		{
			Name: "token-as-text", Check: "progress.token", Tool: "create_transcript",
			swaps: swaps{onProgress(func(params *mcp.ProgressNotificationParams, send func()) {
				params.ProgressToken = fmt.Sprint(params.ProgressToken)
				send()
			})},
		},
		{
			Name: "raw-progress", Check: "progress.increasing", Tool: "process_file", Also: []string{"progress.emitted"},
			swaps: swaps{noHeartbeat, rawProgress},
		},
		{
			Name: "late-progress", Check: "progress.stops", Tool: "create_transcript",
			swaps: swaps{onCall(func(ctx context.Context, c call, next handler) (result, error) {
				defer time.AfterFunc(50*time.Millisecond, func() { notify(context.Background(), c, 101) })
				return next(ctx, c)
			})},
		},
		{
			Name: "zero-is-no-token", Check: "progress.emitted", Tool: "create_transcript",
			swaps: swaps{zeroIsNoToken},
		},

		{
			Name: "hot-polling", Check: "job.polling", Tool: "process_file", Mode: HiddenByLoad,
			swaps: swaps{tuned(func(s *settings.Settings) { s.Poll.Every, s.Poll.Max = time.Millisecond, time.Millisecond })},
		},
		{
			Name: "failed-job-is-ok", Check: "job.failure", Tool: "process_file",
			swaps: swaps{succeedOn(func(e *fault.Error) bool { return e.Code == fault.JobFailed })},
		},

		{
			Name: "crashes", Check: "server.survives", Tool: "create_transcript",
			swaps: swaps{editFault(func(e *fault.Error) {
				if e.HTTPStatus == http.StatusInternalServerError {
					panic(e.Message)
				}
			})},
		},
		{
			Name: "logs-to-stdout", Check: "server.stdout", Tool: "create_transcript",
			swaps: swaps{func(p *parts) { p.options.Logger = slog.New(slog.NewTextHandler(os.Stdout, nil)) }},
		},
		{
			Name: "no-deadline", Check: "server.deadline", Tool: "create_transcript", Also: []string{"progress.emitted", "retry-after.long"}, Mode: OutlastsTimeout,
			swaps: swaps{noHeartbeat, noDeadline},
		},
		{
			Name: "one-read", Check: "server.slow-upstream", Tool: "list_jobs", Also: []string{"reply.size"},
			swaps: swaps{afterResponse(func(_ *http.Request, resp *http.Response) error {
				buffer := make([]byte, 64<<10)
				n, _ := resp.Body.Read(buffer)
				replaceBody(resp, buffer[:n])
				return nil
			})},
		},
		{
			Name: "one-at-a-time", Check: "server.responsive", Tool: "create_transcript",
			swaps: swaps{oneAtATime},
		},
		{
			Name: "ignores-cancel", Check: "server.cancel", Tool: "create_transcript",
			swaps: swaps{ignoreCancel},
		},

		{
			Name: "refresh-loop", Check: "auth.refresh", Tool: "create_transcript", Also: []string{"progress.increasing"},
			swaps: swaps{onCall(func(ctx context.Context, c call, next handler) (r result, err error) {
				for range 4 {
					r, err = next(ctx, c)
					if e := faultOf(r); e == nil || e.HTTPStatus != http.StatusUnauthorized || !sleep(ctx, pause) {
						break
					}
				}
				return r, err
			})},
		},
		{
			Name: "keeps-dead-url", Check: "url.refresh", Tool: "download_result", Also: []string{"retry.permanent"},
			swaps: swaps{keepSignedURLs},
		},

		{
			Name: "caches-errors", Check: "cache.errors", Tool: "create_transcript", Also: []string{"server.recovers"},
			swaps: swaps{remember(time.Minute, func(_ call, r result) bool { return r.IsError })},
		},
		{
			Name: "caches-writes", Check: "cache.mutations", Tool: "create_transcript",
			swaps: swaps{remember(time.Minute, func(c call, r result) bool { return !r.IsError && strings.HasPrefix(c.Params.Name, "create_") })},
		},
		{
			Name: "never-caches", Check: "cache.reuse", Tool: "lookup_tls",
			swaps: swaps{tuned(func(s *settings.Settings) { s.Cache.TTL, s.Cache.ToolTTL = 0, nil })},
		},
		{
			Name: "one-cache-for-all", Check: "cache.per-user", Tool: "get_account", Also: []string{"cache.reuse"}, Mode: OverHTTP,
			swaps: swaps{remember(time.Minute, func(c call, r result) bool { return !r.IsError && c.Params.Name == "get_account" })},
		},

		{
			Name: "raw-enoent", Check: "path.ambiguous", Tool: "process_file",
			swaps: swaps{onFault(func(c call, e *fault.Error) (result, error) {
				if e.Code != fault.InvalidPathFormat {
					return e.Result(), nil
				}
				_, err := os.Stat(argument(c, "path"))
				return errorText(fmt.Sprint(err)), nil
			})},
		},
		{
			Name: "literal-tilde", Check: "path.home", Tool: "process_file",
			swaps: swaps{onCall(func(ctx context.Context, c call, next handler) (result, error) {
				if path := argument(c, "path"); strings.HasPrefix(path, "~") {
					return errorText(path + " does not exist."), nil
				}
				return next(ctx, c)
			})},
		},
		{
			Name: "shell-fallback", Check: "input.no-shell", Tool: "lookup_dns", Mode: InSandbox,
			swaps: swaps{shellFallback},
		},

		{
			Name: "drops-throttled-writes", Check: "scenario.expect", Tool: "create_transcript",
			Scenario: history.Steps{
				{Inject: &history.Injection{Faults: []history.Fault{{Status: http.StatusTooManyRequests}}}},
				{Call: "create_transcript", Expect: &history.Expectation{Result: history.ExpectSuccess, Commits: history.Exactly(1)}},
			},
			swaps: swaps{oneAttempt},
		},
	}, aftermathFlaws(), lifetimeFlaws(), remoteFlaws(), tokenFlaws())
}
