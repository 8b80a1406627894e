package reply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/convention"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

// trial is the state of one responder.
type trial struct {
	*Plan
	options Options

	mu       sync.Mutex
	served   map[*stub]int
	replayed map[*recorded]int
	counter  int
	urls     int
	polls    int
	// uploadLength is the size of the last resumable upload, and uploaded how much of it has arrived.
	uploadLength, uploaded int
	// variedAtURL is how many signed URLs had been given out when the options last changed.
	variedAtURL int
	// probes holds, for each request seen, how many statuses it has been offered.
	probes map[requestKey]int
	// firstPages holds, for each route, the request that began the list in this call.
	firstPages map[string]requestKey
	// calls counts the calls of each tool.
	calls map[string]int
	// writes and replays are what the API remembers of the requests that took effect.
	writes  []write
	replays map[replayKey]mockupstream.Reply
	// tokenEnds holds when tokens stop working, and why.
	tokenEnds map[string]tokenEnd
}

// Session makes the healthy replies of one trial. Sequences start anew in each.
type Session struct{ trial *trial }

// Session begins a trial.
func (p *Plan) Session(options Options) Session {
	return Session{&trial{
		Plan: p, options: options,
		served: map[*stub]int{}, probes: map[requestKey]int{}, firstPages: map[string]requestKey{},
		replayed: map[*recorded]int{},
		calls:    map[string]int{}, replays: map[replayKey]mockupstream.Reply{}, tokenEnds: map[string]tokenEnd{},
	}}
}

// Responder returns the replies of a trial in which the plan and the options do not change.
func (p *Plan) Responder(options Options) mockupstream.Responder { return p.Session(options).Respond }

// Respond is a [mockupstream.Responder].
func (s Session) Respond(r *mockupstream.Request) mockupstream.Reply { return s.trial.respond(r) }

// Use says that a call begins, and answers from its tool's plan from now on.
func (s Session) Use(plan *Plan) {
	s.trial.mu.Lock()
	defer s.trial.mu.Unlock()
	s.trial.Plan = plan
	s.trial.calls[plan.toolName]++
	clear(s.trial.firstPages)
	clear(s.trial.replayed)
}

// Vary changes what later replies say. The zero value makes them ordinary again.
func (s Session) Vary(replies history.Replies) {
	t := s.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	t.options.Replies, t.polls, t.variedAtURL = replies, 0, t.urls
}

// Note is what the maker of a healthy reply knows of it. It is the reply's [mockupstream.Reply.Note].
type Note struct {
	// Declared says that a stub, the recording or the OpenAPI file gave the reply.
	Declared bool
	// Demanded says that discovery shaped it, since the server refused a plainer one.
	Demanded bool
	// More says that it points to a next page.
	More bool
}

// NoteOf returns the zero Note for the reply of a fault.
func NoteOf(reply mockupstream.Reply) Note {
	note, _ := reply.Note.(Note)
	return note
}

func (t *trial) respond(r *mockupstream.Request) mockupstream.Reply {
	if r.Route == "" {
		routed := *r
		routed.Route = RouteOf(r)
		r = &routed
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	reply := t.answer(r, requestTarget(r))
	if reply.Status < http.StatusBadRequest || t.errorBody == nil {
		reply = inXML(reply, r)
	}
	if history.ParseRoute(r.Route) == t.learned.Gzipped && reply.Status < http.StatusMultipleChoices {
		reply.Header, reply.Body = http.Header{"Content-Type": {"application/gzip"}}, sample.Gzip(reply.Body)
	}
	return reply
}

func (t *trial) answer(r *mockupstream.Request, at target) mockupstream.Reply {
	if isFilePath(r.Path) {
		return t.serveFile(r)
	}
	s := cmp.Or(findStub(t.toolStubs, at), findStub(t.upstreamStubs, at))
	if IsTokenRequest(r) || t.tokenEndpoint.matches(at) {
		return t.issueToken(r, s)
	}
	if refusal, refused := t.refuseToken(r); refused {
		return refusal
	}
	if message, isMCP := asMCP(r); isMCP {
		reply := t.render(t.answerMCP(r, message, s))
		reply.Note = Note{Declared: s != nil || message.Method != convention.MCPToolCall} // the rest is as the specification says
		return reply
	}
	// A list of replies and the phases of a job say what comes next, whatever was written.
	if t.learned.Stateless || s != nil && len(s.Replies) > 1 || t.isPoll(r, at) {
		return t.fresh(r, at, s)
	}
	return t.withState(r, func() mockupstream.Reply { return t.fresh(r, at, s) })
}

func (t *trial) isPoll(r *mockupstream.Request, at target) bool {
	return t.poll.matches(at) || t.poll == nil && history.ParseRoute(r.Route) == t.learned.Poll
}

// fresh makes the reply of an API to which nothing has been written. s is the request's stub, or nil.
func (t *trial) fresh(r *mockupstream.Request, at target, s *stub) mockupstream.Reply {
	if s == nil {
		if recorded, found := t.replay(r, at); found {
			return recorded
		}
	}
	var reply config.Reply
	_, learned := t.learned.Shapes[history.ParseRoute(r.Route)]
	note := Note{Declared: s != nil || !learned && t.describes(r), Demanded: s == nil && (learned || t.learned.Default != nil)}
	if s != nil {
		reply = t.next(s)
	} else if file, asked := fileAsked(r); asked && !learned && !note.Declared {
		return file
	} else if upload, isUpload := t.resumableUpload(r); isUpload {
		return upload
	} else {
		reply = t.madeUp(r, at)
		if t.guessed != nil {
			t.guessed.Store(history.ParseRoute(r.Route), reply.Body)
		}
	}

	ownStub := s != nil && s == findStub(t.toolStubs, at)
	switch {
	case !ownStub && t.isPoll(r, at):
		reply.Body = t.pollBody(reply.Body)
	case s == nil && len(t.learned.Probe) > 0:
		reply.Body = t.probeBody(reply.Body, r)
	}
	if !ownStub || len(s.Replies) == 1 {
		reply.Body = t.withSignedURL(reply.Body, r)
		reply, note.More = t.page(reply, r, s == nil)
	}

	out := t.render(reply)
	if s == nil {
		out = inKind(out, r)
	}
	out.Chunked, out.Note = IsStream(out), note
	return out
}

func (p *Plan) describes(r *mockupstream.Request) bool {
	_, described := p.api.reply(r, p.learned.Seed)
	return described
}

func (t *trial) next(s *stub) config.Reply {
	s.used.Store(true)
	t.served[s]++
	return s.Replies[min(t.served[s], len(s.Replies))-1]
}

func (t *trial) render(reply config.Reply) mockupstream.Reply {
	out := mockupstream.JSON(cmp.Or(reply.Status, http.StatusOK), "")
	body := string(reply.Body)
	if strings.HasPrefix(body, `"`) && json.Unmarshal(reply.Body, &body) == nil && !json.Valid([]byte(body)) {
		out.Header.Set("Content-Type", typeOfText(body))
	}
	all := body
	for _, value := range reply.Headers {
		all += value
	}
	fill := t.placeholders(all)
	for name, value := range reply.Headers {
		out.Header.Set(name, fill.Replace(value))
	}
	if out.Status != http.StatusNoContent && out.Status != http.StatusNotModified {
		out.Body = []byte(fill.Replace(body))
	}
	return out
}

// placeholders gives one reply its values. Counters advance only for a reply that uses them.
func (t *trial) placeholders(text string) *strings.Replacer {
	if strings.Contains(text, "${n}") {
		t.counter++
	}
	lifetime := urlLifetime
	if strings.Contains(text, SignedURL) {
		if t.urls++; t.urls == t.variedAtURL+1 {
			lifetime = cmp.Or(time.Duration(t.options.URLLifetime), lifetime)
		}
	}
	expires := t.options.now().Add(lifetime)
	base := strings.TrimSuffix(cmp.Or(t.options.BaseURL, anyHost), "/")
	return strings.NewReplacer(
		"${n}", strconv.Itoa(t.counter), "${upstream.url}", base,
		SignedURL, signedURL(base, t.urls, expires), "${expires_at}", expires.UTC().Format(time.RFC3339),
	)
}

// editObject changes a body that is a JSON object, and leaves any other alone.
func editObject(body json.RawMessage, change func(map[string]any)) json.RawMessage {
	value, _ := sample.Decode(body)
	object, ok := value.(map[string]any)
	if !ok || !json.Valid(body) {
		return body
	}
	change(object)
	return sample.Encode(object)
}

func (t *trial) withSignedURL(body json.RawMessage, r *mockupstream.Request) json.RawMessage {
	issues := t.learned.Issuer.IsZero() || t.learned.Issuer == history.ParseRoute(r.Route)
	if t.tool.SignedURL == "" || !issues || bytes.Contains(body, []byte(SignedURL)) {
		return body
	}
	return editObject(body, func(object map[string]any) { sample.Set(object, dotted(t.tool.SignedURL), SignedURL) })
}

func dotted(path string) []string { return strings.Split(path, ".") }
