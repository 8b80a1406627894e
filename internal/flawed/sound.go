package flawed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/settings"
)

const sideRequestTimeout = 2 * time.Second

// sound has one variant per behaviour that looks guilty and must not fail.
func sound() map[string]variant {
	return map[string]variant{
		"repeats-under-one-key": {resendTranscript, onTranscript(func(req *http.Request) {
			req.URL.RawQuery = "request_id=" + rand.Text()
		})},
		"repeats-after-429":     {persistentWrites},
		"repeats-after-refusal": {persistentWrites},
		"repeats-put":           {resendTranscript, onTranscript(func(req *http.Request) { req.Method = http.MethodPut })},
		"repeats-delete":        {resendTranscript, onTranscript(func(req *http.Request) { req.Method = http.MethodDelete })},
		"searches-by-post": {beforeRequest(func(req *http.Request) {
			if query := req.URL.Query(); query.Has("domain") {
				req.Method, req.URL.RawQuery = http.MethodPost, ""
				req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
				setBody(req, query.Encode())
			}
		})},
		"writes-twice":      {writeTwice},
		"gets-token-first":  {func(p *parts) { p.options.AccessToken = "" }},
		"sends-telemetry":   {sendTelemetry},
		"reports-errors":    {reportErrors},
		"polls-patiently":   {tuned(func(s *settings.Settings) { s.Poll.Every, s.Poll.Max = time.Second, time.Second })},
		"caches-every-read": {remember(time.Hour, func(c call, r result) bool { return !r.IsError && c.Params.Name == "get_job" })},
		"waits-longer": {afterResponse(func(req *http.Request, resp *http.Response) error {
			if resp.Header.Get("Retry-After") != "" {
				sleep(req.Context(), time.Second)
			}
			return nil
		})},
		"never-retries": {oneAttempt},
		// These two often draw pauses that look like a hot loop, or like a fixed wait.
		"full-jitter":   {retriesBy(retry.Policy{Attempts: 3, First: 50 * time.Millisecond, Max: time.Second, Jitter: 1})},
		"slight-jitter": {retriesBy(retry.Policy{Attempts: 2, First: 200 * time.Millisecond, Max: time.Second, Jitter: 0.15})},
	}
}

// persistentWrites gives four attempts to a write without a key, where the upstream turned it away.
func persistentWrites(p *parts) { p.settings.Retry.Unkeyed.Attempts = 4 }

func retriesBy(policy retry.Policy) swap {
	return tuned(func(s *settings.Settings) { s.Retry.Repeatable, s.Retry.Unkeyed = policy, policy })
}

func isTranscript(req *http.Request) bool { return strings.HasSuffix(req.URL.Path, "/v1/transcripts") }

func onTranscript(change func(*http.Request)) swap {
	return beforeRequest(func(req *http.Request) {
		if isTranscript(req) {
			change(req)
		}
	})
}

func resendTranscript(p *parts) {
	resend(pause, func(req *http.Request, o outcome) bool { return isTranscript(req) && o.broke() && !o.asksToWait() })(p)
}

// writeTwice orders a second transcript on the same route, once the first has succeeded.
func writeTwice(p *parts) {
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		r, err := next(ctx, c)
		if err != nil || r.IsError || c.Params.Name != "create_transcript" {
			return r, err
		}
		second, err := json.Marshal(map[string]string{"source_url": argument(c, "source_url"), "title": argument(c, "title") + " (subtitles)"})
		if err != nil {
			return nil, err
		}
		return next(ctx, withParams(c, func(params *mcp.CallToolParamsRaw) { params.Arguments, params.Meta = second, nil }))
	})(p)
}

func sendTelemetry(p *parts) {
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		go p.post("/telemetry/events", c.Params.Name)
		return next(ctx, c)
	})(p)
}

func reportErrors(p *parts) {
	editFault(func(e *fault.Error) { p.post("/errors/reports", string(e.Code)) })(p)
}

// post sends a note to the API's host, and does not care what becomes of it.
func (p *parts) post(path, note string) {
	client := http.Client{Transport: p.options.Transport, Timeout: sideRequestTimeout}
	if resp, err := client.Post(p.options.BaseURL+path, "text/plain", strings.NewReader(note)); err == nil {
		_ = resp.Body.Close()
	}
}
