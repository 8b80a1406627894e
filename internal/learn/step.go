package learn

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/reply"
	"github.com/mcpconform/conform/internal/sample"
)

// maxStderr is how much of the end of stderr is read for a cause.
const maxStderr = 16 << 10

var (
	opensAsError = regexp.MustCompile(`(?i)^\W*(mcp error|\w*(error|exception)\b|❌|failed\b|invalid\b|missing\b|unable to|could not|cannot\b|an? (\w+ )?error\b|(\w+ ){1,4}(error|failed)\s*[:(])`)
	crashed      = regexp.MustCompile(`Cannot (read|destructure) propert|is not (a function|iterable)|Traceback \(most recent|"code":\s*"invalid_type"`)
	asksForInput = regexp.MustCompile(`(?i)\b(is|are) required|\bmust (be|provide|specify)|please (provide|specify)|at least one`)
	routineLog   = regexp.MustCompile(`(?im)^.{0,60}\b(info|debug|trace)\b.*\n`)
	unreadable   = regexp.MustCompile(`not valid JSON|Unexpected (token|end of JSON)|Expecting value|invalid character`)
	longNumber   = regexp.MustCompile(`\d{4}[\d:.T-]*`)
)

// candidate is something to try.
type candidate struct {
	arguments json.RawMessage
	replies   *reply.Plan
	// recent names the fields last added to a reply, which an error that names none is likely about.
	recent []string
	// asked says that an error asked for this change.
	asked bool
	// guess is set if fields were added in the hope that one is the missing one.
	guess *guess
}

// step is a candidate and what came of it.
type step struct {
	candidate
	history   *history.History
	exchanges []history.Exchange
	good      bool
	// endless says that the call gave no result though the server lived.
	endless bool
	// text is what the server said.
	text string
	// polled is the last of several identical requests.
	polled *history.Exchange
}

func observeCall(c candidate, h *history.History) *step {
	at := observe(c, h)
	result := h.Result()
	if result == nil {
		at.endless, at.text = h.Exit == "", tail(h.Stderr)
		return at
	}
	at.text = unwrap(result.Text)
	if result.Failed() {
		at.text += "\n" + unwrap(result.Details)
	}
	// A call that continues with a question or a task is no better for other arguments.
	at.good = !result.Failed() && !readsAsError(result.Text, at.reached())
	return at
}

func observeStart(c candidate, h *history.History, ok bool) *step {
	if h == nil {
		h = &history.History{}
	}
	at := observe(c, h)
	at.good, at.text = ok, unwrap(h.Problem)+"\n"+tail(h.Stderr)
	return at
}

func observe(c candidate, h *history.History) *step {
	at := &step{candidate: c, history: h, exchanges: h.Where(func(history.Exchange) bool { return true })}
	type request struct{ route, url, digest string }
	seen := map[request]bool{}
	for i, e := range at.exchanges {
		key := request{e.Route.String(), e.URL, e.Digest}
		if seen[key] && !c.replies.Fixed(e) {
			at.polled = &at.exchanges[i]
		}
		seen[key] = true
	}
	return at
}

func tail(stderr string) string {
	return routineLog.ReplaceAllString(stderr[max(0, len(stderr)-maxStderr):], "")
}

// worseThan reports whether a change only broke what had worked.
func (at *step) worseThan(before *step) bool {
	noFurther := len(at.routes()) <= len(before.routes())
	return before.reached() && !at.reached() ||
		noFurther && (at.endless && !before.endless || unreadable.MatchString(at.text) && !unreadable.MatchString(before.text))
}

func (at *step) reached() bool { return len(at.exchanges) > 0 }

func (at *step) routes() []string {
	var routes []string
	for _, e := range at.exchanges {
		routes = append(routes, e.Route.String())
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

// signature is equal for steps that went wrong in the same way.
func (at *step) signature() string {
	return strings.Join(at.routes(), "\n") + "\n" + longNumber.ReplaceAllString(at.text, "0")
}

// readsAsError sees through a server that reports errors as ordinary results.
func readsAsError(text string, reached bool) bool {
	if value, err := sample.Decode([]byte(text)); err == nil && json.Valid([]byte(text)) {
		fields, _ := value.(map[string]any)
		failure := string(sample.Encode(fields["error"]))
		return !slices.Contains([]string{"null", "false", `""`, "{}", "[]", "0"}, failure) ||
			fields["success"] == false || fields["status"] == "error" || fields["isError"] == true
	}
	start := text[:min(len(text), 300)]
	return opensAsError.MatchString(start) || crashed.MatchString(start) || !reached && asksForInput.MatchString(start)
}

// unwrap adds the strings inside a JSON text to it, since an error is often quoted in one.
func unwrap(text string) string {
	value, err := sample.Decode([]byte(text))
	if err != nil {
		return text
	}
	var all strings.Builder
	sample.Walk(value, func(_ []string, inner any) {
		if quoted, ok := inner.(string); ok && strings.ContainsAny(quoted, "\"\n") {
			all.WriteString(quoted + "\n")
		}
	})
	return all.String() + text
}
