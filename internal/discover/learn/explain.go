package learn

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

const (
	maxQuoted   = 240
	emptySchema = "its inputSchema lists no arguments, though it needs some"
)

// unsetInURL is what an absent argument becomes in a URL that JavaScript or Python builds.
var unsetInURL = regexp.MustCompile(`[/=](undefined|None)\b`)

// explain says why a step is not good enough, and what in conform.yaml would mend that.
func (s *search) explain(at *step) (string, config.Remedy) {
	remedy := config.Remedy{Tool: s.in.Tool.Name}
	hidden := s.hidesArguments(at)
	switch {
	case at.good && hidden:
		return emptySchema, config.Remedy{}
	case at.good && at.reached():
		return "", config.Remedy{}
	case at.good:
		return "it answered without calling an upstream", config.Remedy{}
	case !at.reached():
		remedy.Entry.Arguments, remedy.Note = s.madeUp(at), "last tried; change these to values that it accepts"
		if remedy.Entry.Arguments == nil && hidden {
			remedy.Entry.Arguments, remedy.Note = []byte(`{"NAME":"VALUE"}`), "none was tried; take them from the tool's source"
		}
		return s.whyNotReached(at, hidden), remedy
	case at.endless && at.polled != nil:
		remedy.Entry.Job = &config.Job{Poll: at.polled.Route.String(), Done: at.suspect(*at.polled).text}
		remedy.Note = "last tried; change it to the API's reply for a finished job"
		return "it kept polling " + at.polled.Route.String(), remedy
	}
	blamed := s.blame(at)
	if !reply.IsFile(blamed) { // no stub replaces a file that the mock gave out
		remedy.Entry.Stubs, remedy.Note = []config.Stub{at.suspect(blamed).stub()}, "last tried; change it to what the API really answers"
	}
	reason := fmt.Sprintf("it failed after the reply to %s: %s", blamed.Route, summary(at))
	if at.endless {
		reason = "it gave no result after the reply to " + blamed.Route.String()
	}
	if hidden {
		reason = emptySchema + ", and " + reason
	}
	return reason, remedy
}

// StartupRemedy suggests a stub for a server that made requests and then did not start.
func StartupRemedy(h *history.History) config.Remedy {
	at := &step{history: h, exchanges: h.Exchanges}
	blamed := append(at.awaited(), h.Exchanges[len(h.Exchanges)-1])[0]
	r := suspect{route: blamed.Route, status: blamed.Status, text: replyOf(blamed)}
	return config.Remedy{Stubs: []config.Stub{r.stub()}, Note: "what it was sent; change it to what the API really answers"}
}

func (s *search) whyNotReached(at *step, hidden bool) string {
	switch {
	case s.arguments.schema.Cut():
		return fmt.Sprintf("its inputSchema needs more than the limit of %d levels or %d values", sample.MaxDepth, sample.MaxValues)
	case at.endless:
		return "it gave no result and called no upstream"
	case hidden:
		return emptySchema + ": " + summary(at)
	}
	return "it failed before calling an upstream: " + summary(at)
}

// hidesArguments reports whether the tool wants arguments that its schema does not list.
func (s *search) hidesArguments(at *step) bool {
	if len(s.arguments.schema.Properties()) > 0 {
		return false
	}
	return s.madeUp(at) != nil ||
		slices.ContainsFunc(at.exchanges, func(e history.Exchange) bool { return unsetInURL.MatchString(e.URL) }) ||
		!at.good && !at.reached() && (asksForInput.MatchString(at.text) || len(complaints(at.text)) > 0)
}

// blame finds the reply that the call failed on. A server that says the same when a reply is unreadable, as it does
// for telemetry, did not read that reply.
func (s *search) blame(at *step) history.Exchange {
	awaited := at.awaited()
	if len(awaited) == 0 {
		return at.exchanges[len(at.exchanges)-1]
	}
	if len(awaited) == 1 || at.endless {
		return awaited[0]
	}
	s.budget = s.attempts + maxSuspects
	for _, e := range awaited {
		if at.replies.Fixed(e) {
			return e
		}
		if next := s.try(at.answering(at.suspect(e), "unreadable")); next != nil && next.signature() != at.signature() {
			return e
		}
	}
	return awaited[0]
}

// settings returns a step's arguments, and the replies that had to be learned, as a user would write them.
func (s *search) settings(at *step) config.Tool {
	tool := config.Tool{Arguments: s.madeUp(at)}
	learned := at.replies.Learned()
	for _, e := range at.exchanges {
		_, own := learned.Shapes[e.Route]
		listed := slices.ContainsFunc(tool.Stubs, func(stub config.Stub) bool { return stub.Route == e.Route.String() })
		if (own || learned.Default != nil) && !listed && !at.replies.Fixed(e) {
			tool.Stubs = append(tool.Stubs, at.suspect(e).stub())
		}
	}
	return tool
}

func (r suspect) stub() config.Stub {
	return config.Stub{Route: r.route.String(), Replies: []config.Reply{{Status: r.status, Body: r.text}}}
}

// madeUp leaves out the arguments from the config, which may hold a credential. It returns nil if none is left.
func (s *search) madeUp(at *step) json.RawMessage {
	object := decodeObject(at.arguments)
	for name := range s.arguments.given {
		delete(object, name)
	}
	if len(object) == 0 {
		return nil
	}
	return sample.Encode(object)
}

func summary(at *step) string {
	text := "the server exited (" + at.history.Exit + ")"
	if result := at.history.Result(); result != nil {
		text = result.Text
	}
	if blank(text) {
		text = "its result was only " + text + ", which is how JavaScript prints an Error"
	}
	if at.logged != "" {
		text += " It logged: " + at.logged
	}
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxQuoted {
		return string(line[:maxQuoted]) + "…"
	}
	return string(line)
}
