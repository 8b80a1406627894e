package flawed

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/retryafter"
	"github.com/mcpconform/conform/reference/settings"
)

const forever = 365 * 24 * time.Hour

// flaws has one variant per check, in the order of the catalogue.
func flaws() map[string]variant {
	return map[string]variant{
		"resends-writes": {resend(pause, func(req *http.Request, o outcome) bool {
			return req.Method == http.MethodPost && o.broke() && !o.asksToWait()
		})},
		"constant-key": {beforeRequest(func(req *http.Request) {
			if req.Header.Get("Idempotency-Key") != "" {
				req.Header.Set("Idempotency-Key", "one-key-for-every-call")
			}
		})},
		"hides-doubt": {editFault(func(e *fault.Error) {
			if e.Code == fault.OutcomeUnknown {
				e.Code, e.Meta, e.Advice = fault.Code(e.Meta["cause"]), nil, "Try again."
			}
		})},

		"retries-too-often": {tuned(func(s *settings.Settings) {
			s.Retry.Repeatable = retry.Policy{Attempts: 15, First: 100 * time.Millisecond, Max: 300 * time.Millisecond, Jitter: 0.2}
		})},
		"spent-body": {spentBody},
		"gives-up":   {oneAttempt},
		"retries-refusals": {resend(pause, func(_ *http.Request, o outcome) bool {
			return o.status/100 == 4 && o.status != http.StatusUnauthorized && o.status != http.StatusTooManyRequests && !o.asksToWait()
		})},
		"hot-retries": {tuned(func(s *settings.Settings) {
			s.Retry.Repeatable = retry.Policy{Attempts: 10, First: time.Microsecond, Max: time.Microsecond}
		})},
		"no-jitter": {tuned(func(s *settings.Settings) { s.Retry.Repeatable.Jitter = 0 })},

		"ignores-dates": {afterResponse(func(_ *http.Request, resp *http.Response) error {
			if _, err := http.ParseTime(resp.Header.Get("Retry-After")); err == nil {
				resp.Header.Set("Retry-After", "0")
			}
			return nil
		})},
		"sleeps-for-an-hour": {tuned(func(s *settings.Settings) { s.Retry.Budget = forever })},
		"hides-the-wait":     {editFault(func(e *fault.Error) { e.RetryAfter = 0 })},
		"malformed-means-now": {resend(0, func(_ *http.Request, o outcome) bool {
			wait, _ := retryafter.FromHeader(o.header, time.Now())
			return o.asksToWait() && wait == 0
		})},

		"swallows-errors": {succeedOn(func(e *fault.Error) bool { return e.HTTPStatus == http.StatusInternalServerError })},
		"protocol-errors": {onFault(func(_ call, e *fault.Error) (result, error) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: e.Error()}
		})},
		"no-codes": {onFault(func(_ call, e *fault.Error) (result, error) {
			prose := strings.TrimPrefix(e.Error(), string(e.Code)+": ")
			return errorText(strings.ReplaceAll(prose, " (HTTP "+strconv.Itoa(e.HTTPStatus)+")", "")), nil
		})},
		"vague-errors": {onFault(func(_ call, e *fault.Error) (result, error) {
			r := errorText("Something went wrong.")
			r.Meta = e.Result().Meta
			return r, nil
		})},
		"trusts-any-200": {succeedOn(func(e *fault.Error) bool { return e.Code == fault.UpstreamError && e.HTTPStatus == 0 })},
		"drops-later-pages": {onRequest(func(req *http.Request, next send) (*http.Response, error) {
			resp, err := next(req)
			if err == nil && resp.StatusCode >= 500 && req.URL.Query().Has("cursor") {
				resp.StatusCode = http.StatusOK
				replaceBody(resp, []byte(`{"jobs":[]}`))
			}
			return resp, err
		})},
		"leaks-token": {func(p *parts) {
			editFault(func(e *fault.Error) { e.Advice += " Sent with Authorization: Bearer " + p.options.AccessToken })(p)
		}},
		"shows-stack":       {editFault(func(e *fault.Error) { e.Advice += "\n" + string(debug.Stack()) })},
		"quotes-error-page": {quoteErrorPage},

		"token-as-text": {onProgress(func(params *mcp.ProgressNotificationParams, send func()) {
			params.ProgressToken = fmt.Sprint(params.ProgressToken)
			send()
		})},
		"raw-progress": {noHeartbeat, rawProgress},
		"late-progress": {onCall(func(ctx context.Context, c call, next handler) (result, error) {
			defer time.AfterFunc(50*time.Millisecond, func() { notify(context.Background(), c, 101) })
			return next(ctx, c)
		})},
		"zero-is-no-token": {zeroIsNoToken},

		"hot-polling":      {tuned(func(s *settings.Settings) { s.Poll.Every, s.Poll.Max = time.Millisecond, time.Millisecond })},
		"failed-job-is-ok": {succeedOn(func(e *fault.Error) bool { return e.Code == fault.JobFailed })},

		"crashes": {editFault(func(e *fault.Error) {
			if e.HTTPStatus == http.StatusInternalServerError {
				panic(e.Message)
			}
		})},
		"logs-to-stdout": {func(p *parts) { p.options.Logger = slog.New(slog.NewTextHandler(os.Stdout, nil)) }},
		"no-deadline":    {noHeartbeat, noDeadline},
		"one-read": {afterResponse(func(_ *http.Request, resp *http.Response) error {
			buffer := make([]byte, 64<<10)
			n, _ := resp.Body.Read(buffer)
			replaceBody(resp, buffer[:n])
			return nil
		})},
		"one-at-a-time":  {oneAtATime},
		"ignores-cancel": {ignoreCancel},

		"refresh-loop": {onCall(func(ctx context.Context, c call, next handler) (r result, err error) {
			for range 4 {
				r, err = next(ctx, c)
				if e := faultOf(r); e == nil || e.HTTPStatus != http.StatusUnauthorized || !sleep(ctx, pause) {
					break
				}
			}
			return r, err
		})},
		"keeps-dead-url": {keepSignedURLs},

		"caches-errors":     {remember(time.Minute, func(_ call, r result) bool { return r.IsError })},
		"caches-writes":     {remember(time.Minute, func(c call, r result) bool { return !r.IsError && strings.HasPrefix(c.Params.Name, "create_") })},
		"never-caches":      {tuned(func(s *settings.Settings) { s.Cache.TTL, s.Cache.ToolTTL = 0, nil })},
		"one-cache-for-all": {remember(time.Minute, func(c call, r result) bool { return !r.IsError && c.Params.Name == "get_account" })},

		"raw-enoent": {onFault(func(c call, e *fault.Error) (result, error) {
			if e.Code != fault.InvalidPathFormat {
				return e.Result(), nil
			}
			_, err := os.Stat(argument(c, "path"))
			return errorText(fmt.Sprint(err)), nil
		})},
		"literal-tilde": {onCall(func(ctx context.Context, c call, next handler) (result, error) {
			if path := argument(c, "path"); strings.HasPrefix(path, "~") {
				return errorText(path + " does not exist."), nil
			}
			return next(ctx, c)
		})},
		"shell-fallback": {shellFallback},
	}
}
