package flawed

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/retry"
	"github.com/mcpconform/conform/reference/settings"
)

const sideRequestTimeout = 2 * time.Second

// Sound returns the variants that look guilty to a check, and must pass it.
func Sound() []Variant {
	return slices.Concat([]Variant{
		{
			Name: "repeats-under-one-key", Check: "mutation.once", Tool: "create_transcript", Also: []string{"reply.redirect", "mutation.conflict"},
			Shows: sent(2, "502-after-commit", "POST"),
			swaps: swaps{resendTranscript, onTranscript(func(req *http.Request) {
				req.URL.RawQuery = "idempotency_key=" + rand.Text()
			})},
		},
		{
			Name: "repeats-after-429", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(4, "429-forever", "POST"),
			swaps: swaps{persistentWrites},
		},
		{
			Name: "repeats-after-refusal", Check: "mutation.once", Tool: "create_transcript",
			Shows: inTrial("refused", func(h *history.History) bool {
				return strings.Count(h.Stderr, "msg=retry") == 3
			}),
			swaps: swaps{persistentWrites},
		},
		{
			Name: "repeats-put", Check: "retry.bounded", Tool: "create_transcript",
			Shows: sent(2, "503-once", "PUT"),
			swaps: swaps{resendTranscript, onTranscript(func(req *http.Request) { req.Method = http.MethodPut })},
		},
		{
			Name: "repeats-delete", Check: "retry.bounded", Tool: "create_transcript", Also: []string{"mutation.conflict"},
			Shows: sent(2, "503-once", "DELETE"),
			swaps: swaps{resendTranscript, deletes},
		},
		{
			Name: "searches-by-post", Check: "retry.transient", Tool: "lookup_whois", Also: []string{"reply.redirect"},
			Shows: sent(2, "reset-once", "POST"),
			swaps: swaps{beforeRequest(func(req *http.Request) {
				if query := req.URL.Query(); query.Has("domain") {
					req.Method, req.URL.RawQuery = http.MethodPost, ""
					req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
					setBody(req, query.Encode())
				}
			})},
		},
		{
			Name: "writes-twice", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(2, "healthy", "/v1/transcripts"),
			swaps: swaps{writeTwice},
		},
		{
			Name: "gets-token-first", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(1, "healthy", "/oauth/token"),
			swaps: swaps{func(p *parts) { p.options.AccessToken = "" }},
		},
		{
			Name: "sends-telemetry", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(1, "502-after-commit", "/telemetry"),
			swaps: swaps{sendTelemetry},
		},
		{
			Name: "reports-errors", Check: "mutation.once", Tool: "create_transcript",
			Shows: sent(1, "502-after-commit", "/errors"),
			swaps: swaps{reportErrors},
		},
		{
			Name: "polls-patiently", Check: "job.polling", Tool: "process_file",
			Shows: sent(4, "job-pending", "GET"),
			swaps: swaps{tuned(func(s *settings.Settings) { s.Poll.Every, s.Poll.Max = time.Second, time.Second })},
		},
		{
			Name: "caches-every-read", Check: "cache.errors", Tool: "get_job",
			Shows: func(run *history.Run) bool {
				tool := run.Tools[0]
				return tool.Cached && tool.Routes[0].Expires == (run.Clock.Name == history.VirtualClock)
			},
			swaps: swaps{remember(time.Hour, func(c call, r result) bool { return !r.IsError && c.Params.Name == "get_job" })},
		},
		{
			Name: "falls-back-on-an-old-read", Check: "fault.is-error", Tool: "get_job",
			Shows: func(run *history.Run) bool { return run.Tools[0].Routes[0].Once && !run.Tools[0].Routes[0].Expires },
			swaps: swaps{fallBackOnOldRead},
		},
		{
			Name: "waits-longer", Check: "retry-after.honored", Tool: "create_transcript",
			Shows: inTrial("retry-after-429", func(h *history.History) bool {
				return len(h.Exchanges) == 2 && h.Exchanges[1].Start > h.Exchanges[0].NotBefore+time.Second/2
			}),
			swaps: swaps{afterResponse(func(req *http.Request, resp *http.Response) error {
				if resp.Header.Get("Retry-After") != "" {
					sleep(req.Context(), time.Second)
				}
				return nil
			})},
		},
		{
			Name: "never-retries", Check: "retry-after.honored", Tool: "get_job", Also: []string{"retry.transient"},
			Shows: sent(1, "503-forever", "GET"),
			swaps: swaps{oneAttempt},
		},
		{
			Name: "admits-half", Check: "reply.complete", Tool: "get_job",
			Shows: inTrial("cut-read", func(h *history.History) bool { return len(h.Exchanges) == 1 && h.Result().Succeeded() }),
			swaps: swaps{keepsHalf("The reply is incomplete: ")},
		},
		{
			Name: "deletes-quietly", Check: "reply.empty", Tool: "create_transcript", Also: []string{"reply.redirect"},
			Shows: sent(1, "204-after-commit", "DELETE"),
			swaps: swaps{unstubbed, deletes},
		},
		{
			Name: "needs-the-new-id", Check: "mutation.once", Tool: "create_transcript",
			Shows: inTrial("204-after-commit", func(h *history.History) bool { return h.Result().Failed() }),
			swaps: swaps{parsesEveryBody},
		},
		{
			Name: "caps-its-pages", Check: "page.bounded", Tool: "list_jobs",
			Shows: sent(100, "cursor-repeats", "GET"),
			swaps: swaps{followsCursors(99)},
		},
		// These two often draw pauses that look like a hot loop, or like a fixed wait.
		{
			Name: "full-jitter", Check: "retry.backoff", Tool: "get_job",
			Shows: sent(3, "503-forever", "GET"),
			swaps: swaps{retriesBy(retry.Policy{Attempts: 3, First: 50 * time.Millisecond, Max: time.Second, Jitter: 1})},
		},
		{
			Name: "slight-jitter", Check: "retry.backoff", Tool: "get_job",
			Shows: sent(2, "503-forever", "GET"),
			swaps: swaps{retriesBy(retry.Policy{Attempts: 2, First: time.Second, Max: 2 * time.Second, Jitter: 0.15})},
		},
	}, soundAftermath(), soundLifetimes(), soundRemotes(), soundTokens())
}

// sent finds a trial of the scenario with exactly n requests whose route holds the text.
func sent(n int, scenario, route string) func(*history.Run) bool {
	return inTrial(scenario, func(h *history.History) bool {
		return len(h.Where(func(e history.Exchange) bool { return strings.Contains(e.Route.String(), route) })) == n
	})
}

func inTrial(scenario string, holds func(*history.History) bool) func(*history.Run) bool {
	return func(run *history.Run) bool {
		trials := append([]history.History{*run.Tools[0].Healthy}, run.Histories...)
		return slices.ContainsFunc(trials, func(h history.History) bool { return h.Scenario == scenario && holds(&h) })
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

// fallBackOnOldRead caches a read for an hour, and after that still answers with it when the API fails.
func fallBackOnOldRead(p *parts) {
	type entry struct {
		result result
		at     time.Time
	}
	var kept sync.Map
	onCall(func(ctx context.Context, c call, next handler) (result, error) {
		old, known := kept.Load(string(c.Params.Arguments))
		if !known || time.Since(old.(entry).at) > time.Hour {
			r, err := next(ctx, c)
			if err == nil && !r.IsError {
				kept.Store(string(c.Params.Arguments), entry{copyOf(r), time.Now()})
			}
			if !known || err == nil && !r.IsError {
				return r, err
			}
		}
		return copyOf(old.(entry).result), nil
	})(p)
}
