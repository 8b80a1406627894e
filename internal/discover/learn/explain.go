package learn

import (
	"encoding/json"
	"fmt"
	"net/http"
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

// explain says why a step is not good enough, and what in conform.yaml would mend that.
func (s *search) explain(at *step) (string, config.Remedy) {
	remedy := config.Remedy{Tool: s.in.Tool.Name}
	hidden := s.hidesArguments(at)
	if unsupported := Unsupported(at.history); unsupported != "" && !at.good {
		return unsupported, config.Remedy{}
	}
	switch {
	case (at.good || at.unset != nil) && hidden:
		return emptySchema, config.Remedy{}
	case at.good && at.reached():
		return "", config.Remedy{}
	case at.good:
		return "it answered without calling an upstream", config.Remedy{}
	case !at.reached():
		remedy.Entry.Arguments, remedy.Note = s.madeUp(at), s.argumentNote(at)
		if remedy.Entry.Arguments == nil && hidden {
			remedy.Entry.Arguments, remedy.Note = []byte(`{"NAME":"VALUE"}`), "none was tried; take them from the tool's source"
		}
		return s.whyNotReached(at, hidden), remedy
	case at.endless && at.polled != nil:
		remedy.Entry.Job = &config.Job{Poll: at.polled.Route.String(), Done: at.suspect(*at.polled).text}
		remedy.Note = "last tried; change it to the API's reply for a finished job"
		return "it kept polling " + at.polled.Route.String(), remedy
	}
	var reason string
	blamed, isReply := s.blame(at)
	switch {
	case !isReply:
		remedy.Entry.Arguments, remedy.Note = s.madeUp(at), s.argumentNote(at)
		reason = "it failed whatever the upstream answered: " + summary(at)
	case at.endless:
		reason = "it gave no result after the reply to " + blamed.Route.String()
	default:
		reason = fmt.Sprintf("it failed after the reply to %s: %s", blamed.Route, summary(at))
	}
	if at.unset != nil {
		reason = fmt.Sprintf("a value was missing from the URL of its request %s", at.unset.Route)
	}
	if isReply && !reply.IsFile(blamed) { // no stub replaces a file that the mock gave out
		remedy.Entry.Stubs = []config.Stub{at.suspect(blamed).stub()}
		remedy.Note = "last tried; change it to what the API really answers"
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
	return s.madeUp(at) != nil || at.unset != nil && at.unset.Start == at.exchanges[0].Start ||
		!at.good && !at.reached() && (asksForInput.MatchString(at.text) || len(complaints(at.text)) > 0)
}

// blame finds the reply that the call failed on: the last one that makes a difference when it is spoiled, as that to
// telemetry does not. If none does, the arguments are at fault, and it returns false.
func (s *search) blame(at *step) (history.Exchange, bool) {
	awaited := at.awaited()
	if at.unset != nil {
		i := slices.IndexFunc(awaited, func(e history.Exchange) bool { return e.Start < at.unset.Start })
		return awaited[max(0, i)], i >= 0
	}
	if len(awaited) == 0 {
		return at.exchanges[len(at.exchanges)-1], true
	}
	refused := s.arguments.refusedIn(at)
	if at.endless || len(awaited) == 1 && len(refused) == 0 {
		return awaited[0], true
	}
	s.budget, s.elapsed = s.attempts+maxSuspects, 0
	for _, e := range awaited {
		if at.replies.Fixed(e) {
			return e, true
		}
		spoiled := at.suspect(e)
		spoiled.status = http.StatusBadRequest
		next := s.try(at.answering(spoiled, "{unreadable"))
		if next != nil && next.signature() != at.signature() {
			return e, true
		}
	}
	return awaited[0], len(refused) == 0
}

// refusedIn lists the arguments whose name or value an error mentions.
func (a *arguments) refusedIn(at *step) []string {
	current, refused := decodeObject(at.arguments), a.namedIn(at.text)
	for _, name := range a.schema.Properties() {
		if text, _ := current[name].(string); text != "" && strings.Contains(at.text, text) {
			refused = append(refused, name)
		}
	}
	return distinct(refused)
}

func (s *search) argumentNote(at *step) string {
	if refused := s.arguments.refusedIn(at); len(refused) > 0 {
		return "last tried; its error is about " + strings.Join(refused[:min(len(refused), maxNamed)], " or ")
	}
	return "last tried; change these to values that it accepts"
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
		text = "its result was only " + text + ", which is how a missing value or an Error is printed"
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
