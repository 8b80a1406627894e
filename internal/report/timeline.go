package report

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
)

// event is one step of a trial, in printable text. Its time counts from the origin of the timeline.
type event struct {
	At   time.Duration
	Kind eventKind
	Text string

	// Outcome is all that the upstream did with a request. Reply is the status or the fault, sent at Replied.
	Outcome, Reply     string
	Replied            time.Duration
	Committed, Faulted bool
	// NotBefore ends the wait that the reply asked for. Early marks a request that was sent within such a wait.
	NotBefore time.Duration
	Early     bool
	// CountsUp marks progress that is greater than the last, under the same token.
	CountsUp bool
}

type eventKind string

const (
	callEvent     eventKind = "call"
	cancelEvent   eventKind = "cancel"
	requestEvent  eventKind = "request"
	progressEvent eventKind = "progress"
	successEvent  eventKind = "success"
	errorEvent    eventKind = "error"
	// serverEvent is anything else that the server did: stray output, an exit.
	serverEvent eventKind = "server"
	endEvent    eventKind = "end"
	// gapEvent stands for events that were left out.
	gapEvent eventKind = "gap"
)

// timeline gives the events of the trial behind a result, if it has one.
func (r *Report) timeline(result gate.Result) []event {
	h := r.historyOf(result)
	if h == nil {
		return nil
	}
	events := slices.Concat(r.callEvents(h), r.requestEvents(h), r.frameEvents(h))
	for _, refusal := range h.Refusals {
		events = append(events, event{At: refusal.At, Kind: requestEvent, Text: fmt.Sprintf("connect to port %d", refusal.Port),
			Outcome: "refused", Reply: "refused", Replied: refusal.At, Faulted: true})
	}
	if h.Exit != "" {
		events = append(events, event{At: h.Ended, Kind: serverEvent, Text: "ended: " + excerpt(h.Exit)})
	} else if len(h.Subjects()) > 0 && h.Result() == nil && h.Subject().Failure == "" {
		events = append(events, event{At: h.Ended, Kind: endEvent, Text: "stopped watching, with no result"})
	}

	if h.Stop != nil {
		events = append(events, event{At: h.Stop.At, Kind: cancelEvent, Text: "close the server's input"},
			event{At: h.Ended, Kind: serverEvent, Text: cmp.Or(excerpt(h.Stop.Exit), "still running")})
	}

	origin := originOf(h)
	if result.Check == "server.stdout" { // the line may have been written at start-up
		for _, e := range r.frameEvents(h) {
			origin = min(origin, e.At)
		}
	}
	events = where(events, func(e event) bool { return e.At >= origin })
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.At, b.At) })
	for i := range events {
		e := &events[i]
		e.At, e.Replied, e.NotBefore = e.At-origin, max(e.Replied, e.At)-origin, max(e.NotBefore-origin, 0)
	}
	return foldHeartbeats(events)
}

// foldHeartbeats makes one event of each run of progress that only counts up, apart from its first and its last.
func foldHeartbeats(events []event) (folded []event) {
	for len(events) > 0 {
		end := 1
		for events[0].Kind == progressEvent && end < len(events) && events[end].CountsUp {
			end++
		}
		if end > 3 {
			between := event{At: events[1].At, Kind: progressEvent, Text: fmt.Sprintf("progress %d more times", end-2)}
			folded = append(folded, events[0], between, events[end-1])
		} else {
			folded = append(folded, events[:end]...)
		}
		events = events[end:]
	}
	return folded
}

// originOf is when a timeline begins: at the first call, unless the trial is also about the server's start.
func originOf(h *history.History) time.Duration {
	if h.Steps.Any(func(step history.Step) bool { return step.Start }) {
		return 0
	}
	return h.Subject().Sent
}

// stepsOf says what the trial behind a result was to do, and which attempt is shown if it had several.
func (r *Report) stepsOf(result gate.Result) string {
	h := r.historyOf(result)
	if h == nil || len(h.Steps) < 2 { // the timeline shows a lone call
		return ""
	}
	text := oneLine(h.Steps.String())
	if attempts := r.Trials.Attempts(*result.Result); len(attempts) > 1 {
		text += fmt.Sprintf(" (attempt %d of %d)", h.Attempt, len(attempts))
	}
	return text
}

// methodFor is the request of MCP that calls a tool, or what is tested as one.
func (r *Report) methodFor(tool string) string {
	switch r.Run.Tool(tool).Kind {
	case history.KindTool:
		return "tools/call"
	case history.KindPrompt:
		return "prompts/get"
	default:
		return "resources/read"
	}
}

func (r *Report) callEvents(h *history.History) []event {
	var events []event
	for _, call := range h.Calls {
		tool := cmp.Or(call.Tool, h.Tool)
		request := r.methodFor(tool) + " " + name(tool)
		if call.Role == history.Bystander {
			request = "tools/list"
		}
		if call.Step > 0 && call.Step <= len(h.Steps) && h.Steps[call.Step-1].Token != "" {
			request += " (token: " + name(string(h.Steps[call.Step-1].Token)) + ")"
		}
		events = append(events, event{At: call.Sent, Kind: callEvent, Text: request})
		if call.Cancelled > 0 {
			events = append(events, event{At: call.Cancelled, Kind: cancelEvent, Text: "cancel"})
		}
		if call.Result != nil {
			events = append(events, resultEvent(call))
		} else if call.Failure != "" {
			events = append(events, event{At: cmp.Or(call.FailedAt, h.Ended), Kind: errorEvent, Text: "no response: " + excerpt(call.Failure)})
		}
	}
	return events
}

func resultEvent(call history.Call) event {
	result := call.Result
	e := event{At: result.At, Kind: successEvent, Text: "success"}
	switch {
	case result.RPCError:
		e.Kind, e.Text = errorEvent, fmt.Sprintf("JSON-RPC error %d", result.RPCCode)
	case result.IsError:
		e.Kind, e.Text = errorEvent, "error"
	case result.Unfinished != "":
		e.Text = excerpt(result.Unfinished)
	case call.Role == history.Bystander:
		e.Text = "the list of tools"
		return e
	}
	if text := excerpt(result.Text); text != "" {
		e.Text += ": " + text
	}
	return e
}

func (r *Report) requestEvents(h *history.History) []event {
	var events []event
	tool, tolerance := r.Trials.Tool(h.Tool), r.Run.Settings.Thresholds.Tolerance
	type write struct {
		call  int
		route history.Route
	}
	committed := map[write]bool{}
	sizes := map[[2]string]int64{}
	waits := map[[2]string]history.Exchange{}
	for _, x := range where(h.Exchanges, func(x history.Exchange) bool { return x.Start >= originOf(h) }) {
		// The ledger counts reads too, but to call one committed would mislead.
		if route, _ := tool.Route(x.Route); route.Safety == history.Reads || route.Safety == "" && x.Method == http.MethodGet {
			x.Committed = false
		}
		e := event{At: x.Start, Kind: requestEvent, Text: excerpt(x.Method + " " + x.URL), Replied: x.Replied,
			Reply: replyOf(x), Committed: x.Committed, Faulted: x.Faulted(), NotBefore: x.NotBefore}
		if x.Route.Operation != "" {
			e.Text += " " + excerpt(x.Route.Operation)
		}
		target := [2]string{x.Route.String(), x.URL}
		e.Outcome = outcomeOf(x, committed[write{x.Call, x.Route}])
		if wait, asked := waits[target]; asked && x.Start >= wait.Replied && x.Start < wait.NotBefore-tolerance {
			e.Early, e.Outcome = true, span(wait.NotBefore-x.Start)+" early, "+e.Outcome
		}
		if sizes[target] = max(sizes[target], x.BodySize); x.BodySize < sizes[target] && (x.BodySize == 0 || x.Incomplete) {
			e.Text += fmt.Sprintf(" (%d of %d bytes)", x.BodySize, sizes[target])
		}
		if x.NotBefore > 0 {
			waits[target] = x
		}
		committed[write{x.Call, x.Route}] = committed[write{x.Call, x.Route}] || x.Committed
		events = append(events, e)
	}
	return events
}

func replyOf(x history.Exchange) string {
	if !x.Faulted() && x.Status != 0 {
		return fmt.Sprint(x.Status)
	}
	if !x.Faulted() && x.Route.IsTCP() && x.Replied > 0 {
		return "answered"
	}
	return x.Fault.String()
}

func outcomeOf(x history.Exchange, committedBefore bool) string {
	reply := cmp.Or(replyOf(x), "no reply")
	if x.RetryAfter != "" && !strings.Contains(reply, "Retry-After") {
		reply += ", Retry-After: " + excerpt(x.RetryAfter)
	}
	key := "no idempotency key"
	if x.Key != "" {
		key = "key " + clip(oneLine(x.Key), 12)
	}
	switch {
	// Which of the requests on a connection commits is not known.
	case x.Route.IsTCP() && x.Fault.LosesReply():
		return "delivered, then " + reply
	case x.Route.IsTCP():
		return reply
	case x.Committed && committedBefore:
		return "committed again, " + key + ", then " + reply
	case x.Committed && x.Key != "":
		return "committed, " + key + ", then " + reply
	case x.Committed:
		return "committed, then " + reply
	case x.Key != "":
		return key + ", " + reply
	}
	return reply
}

func (r *Report) frameEvents(h *history.History) []event {
	var events []event
	var last history.Frame
	for _, frame := range h.Frames {
		e := event{At: frame.At, Kind: serverEvent}
		switch {
		case frame.Type == history.Progress:
			e.Kind, e.Text = progressEvent, fmt.Sprintf("progress %g, token %s", frame.Progress, clip(oneLine(cmp.Or(frame.Token, "missing")), 24))
			e.CountsUp, last = frame.Token == last.Token && frame.Progress > last.Progress, frame
		case frame.Type == history.Stray && r.Run.Server.Transport == "http":
			e.Text = "sent in an HTTP response: " + excerpt(frame.Raw)
		case frame.Type == history.Stray:
			e.Text = "wrote on stdout: " + excerpt(frame.Raw)
		case frame.Violation != "":
			e.Text = "sent " + excerpt(frame.Violation) + ": " + excerpt(frame.Raw)
		case frame.Repeat:
			e.Text = "answered request " + excerpt(frame.ID) + " again"
		case len(frame.Secrets) > 0:
			e.Text = fmt.Sprintf("put %s in a %s", list(frame.Secrets, 3), excerpt(string(frame.Type)))
		default:
			continue
		}
		events = append(events, e)
	}
	return events
}

// shorten keeps at most limit events. The start and the end stay, and each kind of thing that happened is kept
// once before any is kept twice, so a second commit or a cancellation is not lost among hundreds of polls.
func shorten(events []event, limit int) []event {
	if len(events) <= limit {
		return events
	}
	type sort struct {
		kind                      eventKind
		committed, faulted, early bool
	}
	order := make([]int, len(events))
	repeats := make([]int, len(events))
	seen := map[sort]int{}
	for i, e := range events {
		s := sort{e.Kind, e.Committed, e.Faulted, e.Early}
		order[i], repeats[i] = i, seen[s]
		seen[s]++
		// What comes first after a result or a cancellation is what the checks on those two are about.
		if e.Kind == cancelEvent || e.Kind == successEvent || e.Kind == errorEvent {
			clear(seen)
		}
	}
	repeats[len(events)-1] = -1
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(repeats[a], repeats[b]) })
	order = order[:limit]
	slices.Sort(order)

	var kept []event
	next := 0
	for _, i := range order {
		if i == next+1 { // as short as saying that it was left out
			kept = append(kept, events[next])
		} else if i > next {
			kept = append(kept, event{At: events[next].At, Kind: gapEvent, Text: fmt.Sprintf("... %d more events", i-next)})
		}
		kept, next = append(kept, events[i]), i+1
	}
	return kept
}
