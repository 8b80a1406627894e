package learn

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// maxStderr is how much of the end of stderr is read for a cause.
const maxStderr = 16 << 10

// quotedStart is how much of a reply shows that an error quotes it, perhaps cut short.
const quotedStart = 40

var (
	routineLog    = regexp.MustCompile(`(?im)^.{0,60}\b(info|debug|trace)\b.*\n`)
	unreadable    = regexp.MustCompile(`not valid JSON|Unexpected (token|end of JSON)|Expecting value|invalid character`)
	varyingNumber = regexp.MustCompile(`\b[\da-f]{8}(-?[\da-f]{4}){2,}\b|\d{4}[\d:.T-]*|\b20[0-4]\b`)
)

// candidate is something to try.
type candidate struct {
	arguments json.RawMessage
	replies   *reply.Plan
	// recent names the fields last added to a reply. An error that names no field is probably about these.
	recent []string
	// asked says that an error asked for this change.
	asked bool
	// guess is set if fields were added in the hope that one is the missing one.
	guess *guess
}

// step is a candidate and the result of trying it.
type step struct {
	candidate
	history   *history.History
	exchanges []history.Exchange
	// guessed holds the made-up replies whole.
	guessed map[history.Route]json.RawMessage
	good    bool
	// endless says that the call gave no result though the server lived.
	endless bool
	// blank says that the call reported no error, but its result is empty although the replies were not.
	blank bool
	// text is what the server said, and logged is the part of that which it sent as log messages.
	text, logged string
	// polled is the last of several identical requests.
	polled *history.Exchange
	// unset is the first request that has a word such as "undefined" in its URL, where a value was missing.
	unset *history.Exchange
}

func observeCall(tool Tool, c candidate, h *history.History) *step {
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
	// A result that asks for input or starts a task counts as good, since other arguments would not improve it.
	logged, flagged := asides(h)
	failed := result.Failed() || flagged || readsAsError(result.Text, at.reached()) && !opensWithSubject(result.Text, tool)
	at.unset = at.firstUnset()
	failed = failed || at.unset != nil
	at.blank = !failed && at.drewBlank()
	if at.good = !failed && !at.blank; !at.good && len(complaints(at.text)) == 0 {
		// A server that hides the cause from the model often logs it.
		at.text, at.logged = at.text+"\n"+logged, logged
		if stderr := tail(h.Stderr); len(complaints(stderr)) > 0 && at.reached() {
			at.text += stderr
		}
	}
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
	at.guessed = map[history.Route]json.RawMessage{}
	for i, e := range at.exchanges {
		at.guessed[e.Route] = c.replies.Guessed(e.Route)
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

// awaited returns the last exchange of each route that the result may depend on, the likeliest first: those that
// carried a credential or went where a reply said, which telemetry does not, and of those the latest.
func (at *step) awaited() []history.Exchange {
	result := at.history.Result()
	var signed, others []history.Exchange
	seen := map[history.Route]bool{}
	for _, e := range slices.Backward(at.exchanges) {
		if seen[e.Route] || e.TokenRequest || result != nil && e.Start > result.At {
			continue
		}
		seen[e.Route] = true
		if len(e.Secrets) > 0 || e.Credential != "" || reply.WasIssued(e) {
			signed = append(signed, e)
		} else {
			others = append(others, e)
		}
	}
	return append(signed, others...)
}

func (at *step) routes() []string {
	var routes []string
	for _, e := range at.exchanges {
		routes = append(routes, e.Route.String())
	}
	slices.Sort(routes)
	return slices.Compact(routes)
}

// steady removes what may differ between two printings of one error: spaces, times, ids and the HTTP status.
func steady(text string) string {
	return strings.Join(strings.Fields(varyingNumber.ReplaceAllString(text, "0")), "")
}

// signature is equal for steps that went wrong in the same way.
func (at *step) signature() string { return strings.Join(at.routes(), "\n") + "\n" + at.errorWords() }

// repeats reports whether a step met the error of an earlier one, and made no further request. It may have made fewer,
// if the server has cached a reply.
func (at *step) repeats(earlier *step) bool {
	isNew := func(route string) bool { return !slices.Contains(earlier.routes(), route) }
	return !at.good && at.errorWords() == earlier.errorWords() && !slices.ContainsFunc(at.routes(), isNew)
}

func (at *step) errorWords() string {
	// An error that quotes the reply or its keys changes with every reply, though the server has got no further.
	text := steady(at.text)
	for _, e := range at.exchanges {
		if !strings.HasPrefix(e.Reply, "{") {
			text = strings.TrimRight(text, "0123456789,") // the keys of a list or a text are its indexes
		}
		quotes := []string{steady(e.Reply), steady(strings.Join(slices.Sorted(maps.Keys(decodeObject([]byte(e.Reply)))), ","))}
		for _, quote := range quotes {
			if len(quote) > len(`{"":0}`) && strings.ContainsAny(quote, ",:") {
				text = strings.ReplaceAll(text, quote, "")
				text, _, _ = strings.Cut(text, quote[:min(len(quote), quotedStart)])
			}
		}
	}
	return strings.Join(sample.Words(text), " ")
}
