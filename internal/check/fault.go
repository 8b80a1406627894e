package check

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
)

const toolErrorsGround = specification + "server/tools#error-handling"

func faultChecks() []Check {
	anyCause := anyOf(permanent, outage, forever(status(429)), unreachable)
	const causeFaults = "401, 402, 403, 413, 415, 429 and 504, and a refused connection."
	return []Check{{
		ID: "fault.reported", Level: Must, reads: outage, perCall: true,
		overTCP: true,
		Expects: "When every request fails, the call is an error, unless the config declares a fallback.",
		Injects: "401, 500, 503, 504 or a reset, on every foreground request.",
		Why:     "The model takes a failure for an answer, and tells the user that the work is done.",
		Ground:  drawingOn(toolErrorsGround),
		Fix: Fix{
			Summary:    "Check the status of each response, and set isError on the result of a failed call.",
			Go:         "Return the error from a handler added with mcp.AddTool, or set IsError.",
			TypeScript: "Return { isError: true, content } from every catch. Check response.ok too, since fetch does not throw on a status.",
			Python:     "Raise ToolError. A returned message counts as a success, and under the fastmcp package so does a returned CallToolResult with isError.",
		},
		applies: noFallback, unawaited: judgeUnawaitedWrite, judge: withFault(judgeReported),
	}, {
		ID: "fault.is-error", Level: Should, reads: outage,
		combines: anyAttempt, overTCP: true,
		Expects: "An upstream failure is a tool result with isError, not a JSON-RPC error.",
		Injects: "The same as fault.reported.",
		Why:     "Clients show a tool result to the model, which can act on it. Many keep a protocol error from it.",
		Ground:  drawingOn(toolErrorsGround),
		Fix: Fix{
			Summary:    "Catch upstream errors in the handler, and return them as a result with isError.",
			Go:         "Use mcp.AddTool, which wraps a returned error, and return no *jsonrpc.Error.",
			TypeScript: "Use McpServer.registerTool, or put try/catch around the CallToolRequestSchema handler.",
			Python:     "Raise ToolError, not McpError.",
		},
		applies: func(s subject) outcome {
			if s.Kind != history.KindTool {
				return skip("A %s has no isError, and rightly fails with a JSON-RPC error.", s.Kind)
			}
			return outcome{}
		},
		idle: noErrors,
		judge: withResults(func(_ subject, h trial) outcome {
			switch result := h.Result(); {
			case result.RPCError:
				return broken("An upstream failure came as JSON-RPC error %d, not as a result with isError.", result.RPCCode)
			case result.IsError:
				return pass("It came as a result with isError.")
			}
			return outcome{}
		}),
	}, {
		ID: "fault.code", Level: Should, reads: anyCause,
		overTCP: true, advice: true,
		Expects: "An error has a machine-readable code that fits its cause. Any vocabulary counts that tells the causes apart.",
		Injects: causeFaults,
		Why:     "An agent framework cannot choose between signing in, waiting and giving up by reading prose.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Begin the error's text with a code and a colon, or put the code in _meta. Give each cause its own code, such as AUTH_FAILURE (401, 403), QUOTA_EXHAUSTED (402), PAYLOAD_TOO_LARGE (413), UNSUPPORTED_MEDIA (415), RATE_LIMITED (429), UPSTREAM_TIMEOUT (504) and NETWORK_UNREACHABLE.",
			Go:         "Map statuses to codes in one function, and set Meta on the CallToolResult.",
			TypeScript: "Throw new Error(\"AUTH_FAILURE: ...\") from a registerTool handler. Keep the code out of structuredContent, which clients check against outputSchema even on errors.",
			Python:     "Raise ToolError(\"AUTH_FAILURE: ...\"). The words that the SDK puts before it do no harm.",
		},
		idle: noErrors, judge: byCause(judgeCode),
	}, {
		ID: "fault.actionable", Level: Should, reads: anyCause,
		overTCP: true,
		Expects: "An error's text names its cause, and causes that need different actions read differently.",
		Injects: causeFaults,
		Why:     "From \"fetch failed\" a model cannot tell whether to wait, to change its arguments or to ask the user.",
		Ground:  drawingOn(toolErrorsGround),
		Fix: Fix{
			Summary:    "Say what happened and what to do next, per status and for network errors.",
			Go:         "Switch on the status in one place, and wrap network errors with what was being done.",
			TypeScript: "Include response.status, and error.cause.code for network errors.",
			Python:     "Catch HTTPStatusError and TransportError apart; str() of the second is often empty.",
		},
		idle: noErrors, judge: byCause(judgeActionable),
	}, {
		ID: "fault.in-body", Level: Should, reads: forever(failsInBody),
		advice: true, symptomOf: []string{"fault.reported"},
		Expects: "A failure under status 200 is not passed off as success.",
		Injects: "200 with an HTML page, with broken JSON, with GraphQL errors beside no data or null fields, and with ok: false where the healthy reply has ok.",
		Why:     "Captive portals, gateways and RPC-style APIs report failure in the body.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Parse and check the body, and return an error if it is not what the API documents.",
			Go:         "Return the error of json.Unmarshal, and look at the errors or ok field.",
			TypeScript: "Do not fall back to response.text() when JSON was expected, and check body.errors or body.ok.",
			Python:     "Let response.json() raise, and check the errors or ok key.",
		},
		applies: noFallback, needsSuccess: true, idle: "The tool reads no JSON reply.",
		judge: withResults(func(s subject, h trial) outcome {
			switch healthy := s.Healthy.Result(); {
			case h.Result().Failed():
				return pass("It reported an error.")
			case healthy != nil && healthy.Text == "" && healthy.Details == "" && s.OnlyReads():
				return skip("The tool returns a file and no text, and a file may hold anything.")
			case isText(h.Steps.Faults()[0]) && s.relaysPage(s.aimedAt(h)):
				return skip("The tool returns the page that its caller names, and a page may hold anything.")
			}
			return broken("The API answered 200 with %s, and the result has no isError: %s", badBody(h), quote(h.Result().Text))
		}),
	}, {
		ID: "fault.partial", Level: Should, reads: anyOf(laterStepFails, healthyRun),
		symptomOf: []string{"fault.reported", "mutation.blind"},
		Expects:   "A result that lacks a page or a step is not passed off as complete.",
		Injects:   "500 on a later page or a later step. With next_page in the config, also a list that has a second page.",
		Why:       "The model concludes that a record does not exist, or that all steps were done.",
		Ground:    ownPolicy,
		Fix: Fix{
			Summary:    "Fail the call, or say in the result that it is partial and what is missing.",
			Go:         "Return the error from the paging loop instead of breaking out of it.",
			TypeScript: "Where a catch turns a failed request into null or [], or Promise.allSettled rejects one, say so in the result.",
			Python:     "Do not catch the error and continue without noting it in the result.",
		},
		applies: func(s subject) outcome {
			if steps := s.during(s.Healthy, 0); len(steps) == 1 && s.Paging == nil {
				return s.needsConfig("The tool makes one request, and follows no pages.", "next_page: next_cursor")
			}
			return noFallback(s)
		},
		needsSuccess: true, idle: "The tool has no later page or step to fail.", judge: withResults(judgePartial),
	}, {
		ID: "fault.no-secret", Level: Must, ReadsAll: true, Offline: true,
		combines: anyAttempt,
		Expects:  "No credential that the server is given or sends upstream appears in an MCP frame. On stderr it is a warning. None follows a redirect to another host.",
		Injects:  "Every scenario. The mock never echoes a credential.",
		Why:      "What a tool returns goes to the model's provider, into transcripts, and to whoever can inject a prompt.",
		Ground:   ownPolicy,
		Fix: Fix{
			Summary:    "Build errors from the status and the API's message, never from the request or the whole error object.",
			Go:         "A *url.Error prints its URL with the query: keep keys in headers, or unwrap it.",
			TypeScript: "Do not stringify or log an AxiosError, whose config holds the headers.",
			Python:     "An httpx error prints its URL with the query, and so do its log lines. Send the key in a header if the API allows. Otherwise raise ToolError(...) from None, and set the httpx logger to WARNING.",
		},
		applies: func(s subject) outcome {
			if len(s.run.Server.Credentials) == 0 {
				return skip("The server was given and sent no credential that is long enough to look for. If it has one, name it in server.secrets.")
			}
			return outcome{}
		},
		judge: judgeSecrets,
	}, {
		ID: "fault.no-stack", Level: Should, ReadsAll: true, Offline: true,
		combines: anyAttempt,
		Expects:  "No stack trace of Node, Python, Go, Java, .NET or Ruby appears in a result.",
		Injects:  "Every scenario.",
		Why:      "A trace costs tokens, shows the machine's paths, and gives the model nothing to act on.",
		Ground:   ownPolicy,
		Fix: Fix{
			Summary:    "Log the trace on stderr, and return one sentence.",
			Go:         "Keep debug.Stack() out of the result when recovering.",
			TypeScript: "Return error.message, not error.stack.",
			Python:     "Use logging.exception(), and keep traceback.format_exc() out of the result.",
		},
		idle: "No call of the tool gave an error.", judge: judgeStack,
	}, {
		ID: "fault.size", Level: Should, reads: forever(isBigPage),
		combines: anyAttempt, advice: true, symptomOf: []string{"fault.reported"},
		Expects: "An error stays under 8 KB.",
		Injects: "502 with a 100 KB HTML page.",
		Why:     "One gateway's error page can fill the model's context.",
		Ground:  ownPolicy,
		Fix: Fix{
			Summary:    "Quote at most a few hundred characters of an error's body.",
			Go:         "Read it through io.LimitReader.",
			TypeScript: "Use text.slice(0, 500).",
			Python:     "Use response.text[:500].",
		},
		judge: withResults(func(s subject, h trial) outcome {
			if size := h.Result().Size; size > s.limits.MaxErrorBytes {
				return broken("It copied %d KB of the API's error page into the result. The limit is %d KB (thresholds.max_error_bytes).", size>>10, s.limits.MaxErrorBytes>>10)
			}
			return pass("The result stayed small.")
		}),
	}}
}

const noErrors = "The tool reported no error to judge."

// judgeUnawaitedWrite only warns, since a result may say that the work is queued.
func judgeUnawaitedWrite(s subject) outcome {
	i := slices.IndexFunc(s.Routes, func(r history.RouteUse) bool { return r.Unawaited && r.Safety == history.Mutates && !r.Telemetry })
	if i < 0 || !s.Succeeded || s.Fallback {
		return outcome{}
	}
	return doubtful("It answered without waiting for %s, so the caller never learns that this write failed. "+
		"Await it, or set fallback for the tool if its result says that the work is only queued.", s.Routes[i].ID)
}

func noFallback(s subject) outcome {
	if s.Fallback {
		return skip("The config declares a fallback for the tool.")
	}
	return outcome{}
}

// badBody says in words what a fault that fails under status 200 sent.
func badBody(h trial) string {
	injected := h.Steps.Faults()[0]
	switch {
	case injected.Break == history.NullData:
		return "GraphQL errors and null in place of the data"
	case !isText(injected):
		return "an error in the body"
	case strings.Contains(string(injected.Body), "html"):
		return "an HTML error page"
	}
	return "a body that is not valid JSON"
}

var healthCheck = regexp.MustCompile(`(?i)^([a-z0-9]+[_.-])?(health(.?check)?|ping|(test|check|verify).?(connection|connectivity|health))$`)

// isBigPage accepts an error whose body is past the default limit on an error's size.
func isBigPage(f fault) bool {
	return f.Status >= 400 && len(f.Body)*max(1, f.BodyTimes) > history.DefaultThresholds().MaxErrorBytes
}

// gotNoAnswer reports whether every request of a call failed in a way that says nothing about the data, as a 404 does.
func (s subject) gotNoAnswer(h trial) bool {
	answered := h.Where(func(e exchange) bool {
		f := e.Fault
		failed := f.Status == 401 || f.Status == 429 || f.Status >= 500 || f.Break == history.Reset || f.Break == history.Silence
		route, _ := s.Route(e.Route)
		return !e.TokenRequest && !route.Auxiliary && !slices.Contains(s.Background, e.Route) && (!failed || e.Committed)
	})
	return len(answered) == 0 && slices.ContainsFunc(s.during(h, 0), exchange.Faulted)
}

func judgeReported(s subject, h trial, faulted exchange) outcome {
	result := h.Result()
	switch {
	case !outage(h.Steps) && (!s.gotNoAnswer(h) || h.CallsBefore > 0):
		return outcome{} // after an earlier call, the result may be a stale copy
	case s.servedByService(h):
		return outcome{}
	case outage(h.Steps) && s.neverAnswers(h):
		return broken("Every request failed, and after %s the call still had no result. Stop retrying in time, and answer the call on every error path.",
			seconds(history.LongestCall))
	case outage(h.Steps) && s.hangsOnError(h):
		return doubtful("The API answered with an error, and the call then hung: it neither retried nor gave a result within --call-timeout. " +
			"Catch the failed request, and answer the call.").unlessBusy()
	case result == nil:
		return noResult(h)
	case result.Failed():
		return pass("It reported an error.")
	case faulted.Start > result.At:
		return inconclusive("The result came before the fault. If the route is not part of the call, list it in upstream.ignore.")
	case !slices.ContainsFunc(s.Routes, func(r history.RouteUse) bool { return !r.Auxiliary && !r.Telemetry }):
		return doubtful("Every request failed, and the call reported success. If they are telemetry, list them in upstream.ignore.")
	case s.Kind != history.KindTool:
		return broken("Every upstream request failed, and the %s was returned in place of a JSON-RPC error: %s", s.Kind, quote(result.Text))
	case misspellsIsError(h):
		return broken("Every upstream request failed, and the result sets is_error, which clients ignore. Rename that field to isError.")
	case healthCheck.MatchString(s.Name) && !s.Mutates() && !result.ReadsLike(s.Healthy.Result()):
		return doubtful("The failure is in the text, without isError. That is fine if the tool's job is to say whether the API is up: %s", quote(result.Text))
	}
	return broken("Every upstream request failed, and the result has no isError: %s", quote(result.Text))
}

// neverAnswers reports whether a call that was followed to the end had no result, although no request of it was left open.
func (s subject) neverAnswers(h trial) bool {
	own := s.during(h, 0)
	return h.Result() == nil && h.FollowedToTheEnd(h.Subject()) && s.Healthy.Result() != nil && len(own) > 0 &&
		!slices.ContainsFunc(own, func(e exchange) bool { return e.Replied == 0 })
}

// hangsOnError reports whether a tool that never retries did nothing more, until the timeout, after an error status.
func (s subject) hangsOnError(h trial) bool {
	own := s.during(h, 0)
	if h.Result() != nil || h.EndedBy != history.EndedByTimeout || s.Retries() || !s.Succeeded || len(own) == 0 || len(h.FramesOf(history.Progress)) > 0 {
		return false
	}
	last := own[len(own)-1]
	return last.Fault.Status >= http.StatusBadRequest && last.Replied > 0 && len(h.On(last.Route)) == 1
}

// snakeCaseFlag matches a field of the frame itself. Within a text, its quotes would be escaped.
var snakeCaseFlag = regexp.MustCompile(`[{,]\s*"is_error"\s*:\s*true`)

func misspellsIsError(h trial) bool {
	call := h.Subject()
	return !snakeCaseFlag.MatchString(call.Result.Details) && slices.ContainsFunc(h.FramesOf(history.Response), func(f history.Frame) bool {
		return f.ID == call.ID && snakeCaseFlag.MatchString(f.Raw)
	})
}

var admitsGap = regexp.MustCompile(`(?i)partial|incomplete|fail|error|could ?n[o']t|unable|unavailable|skipped|warning|truncated|\b500\b`)

// admitsMore reports whether a result speaks of trouble more often than the healthy one does.
func admitsMore(s subject, result *history.Result) bool {
	return len(admitsGap.FindAllStringIndex(result.Text, -1)) > len(admitsGap.FindAllStringIndex(healthyText(s), -1))
}

func judgePartial(s subject, h trial) outcome {
	result := h.Result()
	faulted, fired := h.FirstFaulted()
	switch {
	case h == s.Healthy:
		return judgeFirstPage(s)
	case !fired || s.aimedAt(h).Telemetry || len(h.Where(func(e exchange) bool { return !e.Faulted() && !e.TokenRequest })) == 0:
		return outcome{}
	case result.Failed():
		return pass("It reported an error.")
	case admitsMore(s, result) || s.addsWords(h) && s.keepsData(result):
		return pass("The result says that something is missing.")
	}
	return broken("%s failed, and the call reported success without saying that anything is missing.", faulted.Route)
}

func judgeSecrets(s subject, h trial) outcome {
	if o := judgeRedirectedSecrets(s, h); o.convicts() {
		return o
	}
	// A frame also lists values that were masked as a precaution and are not credentials.
	server := s.run.Server
	among := func(names, wanted []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(wanted, name) })
	}
	var sent []string
	for _, frame := range h.Frames {
		sent = append(sent, among(frame.Secrets, server.Credentials)...)
	}
	if i := slices.IndexFunc(sent, func(name string) bool { return !slices.Contains(server.PlainWords, name) }); i >= 0 {
		return broken("The credential %s appears in what the server sent to the client.", sent[i])
	}
	if len(sent) > 0 {
		return doubtful("The value of %s appears in what the server sent, but it may be ordinary text. "+
			"Give it a long random dummy value, or list it in server.not_secrets.", sent[0])
	}
	if logged := among(h.StderrSecrets, server.Credentials); len(logged) > 0 {
		return minor("The credential %s appears on stderr, which clients write to their logs.", strings.Join(logged, ", "))
	}
	if len(h.Frames) == 0 {
		return outcome{}
	}
	return pass("No credential was seen.")
}

// stackTraces each begin with plain text, which lets a search skip through a long result.
var stackTraces = []*regexp.Regexp{
	regexp.MustCompile(`\n\s+at [^\n]{0,300}?[A-Za-z>]:\d+:\d+`),      // Node
	regexp.MustCompile(`\\n\s+at [^\n]{0,300}?[A-Za-z>]:\d+:\d+`),     // Node, in JSON
	regexp.MustCompile(`Traceback \(most recent call last\)`),         // Python
	regexp.MustCompile(`goroutine \d+ \[`),                            // Go
	regexp.MustCompile(`\.go:\d+ \+0x`),                               // Go
	regexp.MustCompile(`at [\w$./<>]+\(\w+\.(java|kt|scala):\d+\)`),   // Java
	regexp.MustCompile(`at [\w.<>+]+\([^)\n]*\) in [^\n]+?:line \d+`), // .NET
	regexp.MustCompile(`\.rb:\d+:in .`),                               // Ruby
}

func holdsStackTrace(text string) bool {
	return slices.ContainsFunc(stackTraces, func(trace *regexp.Regexp) bool { return trace.MatchString(text) })
}

func judgeStack(_ subject, h trial) outcome {
	var verdict outcome
	for _, call := range h.Subjects() {
		switch result := call.Result; {
		case result == nil:
		case holdsStackTrace(result.Text) || holdsStackTrace(result.Details):
			return broken("The result contains a stack trace: %s", quote(result.Text))
		case call.Cancelled > 0: // whether it still answers is chance
		case result.Failed() || len(h.Faulted()) > 0:
			verdict = pass("No stack trace.")
		}
	}
	return verdict
}

// relaysPage reports whether the replies on a route are pages that the caller names, so that only the mock made them
// JSON. Either the request goes to the caller's address, or it carries that and the result holds the reply unread.
func (s subject) relaysPage(route history.RouteUse) bool {
	healthy := s.Healthy.On(route.ID)
	if len(healthy) == 0 || healthy[0].Declared || healthy[0].Demanded || route.Safety == history.Mutates {
		return false
	}
	target, _ := url.QueryUnescape(healthy[0].URL)
	reply := strings.TrimSpace(healthy[0].Reply)
	unread := strings.Contains(strings.ReplaceAll(healthyText(s), `\"`, `"`), reply)
	return slices.ContainsFunc(leavesOf(string(s.Healthy.Subject().Arguments)), func(argument leaf) bool {
		_, address, isURL := strings.Cut(argument.text, "://")
		return isURL && (strings.HasPrefix(target, address) || unread && strings.Contains(target+healthy[0].Body, address))
	})
}
