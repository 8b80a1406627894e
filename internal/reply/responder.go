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
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// trial is the state of one responder.
type trial struct {
	*Plan
	options Options

	mu      sync.Mutex
	served  map[*stub]int
	counter int
	urls    int
	polls   int
	// variedAtURL is how many signed URLs had been given out when the options last changed.
	variedAtURL int
	// probes holds, for each request seen, how many statuses it has been offered.
	probes map[requestKey]int
	// paging holds, for each route, the request whose reply had the cursor.
	paging map[string]requestKey
}

// Session makes the healthy replies of one trial. Sequences start anew in each.
type Session struct{ trial *trial }

// Session begins a trial.
func (p *Plan) Session(options Options) Session {
	return Session{&trial{
		Plan: p, options: options,
		served: map[*stub]int{}, probes: map[requestKey]int{}, paging: map[string]requestKey{},
	}}
}

// Responder returns the replies of a trial in which the plan and the options do not change.
func (p *Plan) Responder(options Options) mockupstream.Responder { return p.Session(options).Respond }

// Respond is a [mockupstream.Responder].
func (s Session) Respond(r *mockupstream.Request) mockupstream.Reply { return s.trial.respond(r) }

// Use answers from another plan from now on, as when the trial calls another tool.
func (s Session) Use(plan *Plan) {
	s.trial.mu.Lock()
	defer s.trial.mu.Unlock()
	s.trial.Plan = plan
}

// Vary changes what later replies say. The zero value makes them ordinary again.
func (s Session) Vary(replies history.Replies) {
	t := s.trial
	t.mu.Lock()
	defer t.mu.Unlock()
	t.options.Replies, t.polls, t.variedAtURL = replies, 0, t.urls
}

func (t *trial) respond(r *mockupstream.Request) mockupstream.Reply {
	if isFilePath(r.Path) {
		return serveFile(r)
	}
	if r.Route == "" {
		routed := *r
		routed.Route = mockupstream.RouteOf(r)
		r = &routed
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.render(t.choose(r))
}

// choose asks the sources of replies in order.
func (t *trial) choose(r *mockupstream.Request) config.Reply {
	at := requestTarget(r)
	if s := findStub(t.toolStubs, at); s != nil {
		reply := t.next(s)
		if len(s.Replies) == 1 {
			reply.Body = t.withDeclaredFields(reply.Body, r)
		}
		return reply
	}

	var reply config.Reply
	s := findStub(t.upstreamStubs, at)
	isToken := IsTokenRequest(r) || t.tokenEndpoint.matches(at)
	switch {
	case s != nil:
		reply = t.next(s)
	case isToken:
		reply = t.token(r)
	default:
		reply = t.madeUp(r, at)
	}
	switch {
	case isToken:
		return reply
	case t.poll.matches(at) || t.poll == nil && history.ParseRoute(r.Route) == t.learned.Poll:
		reply.Body = t.pollBody(reply.Body)
	case s == nil && len(t.learned.Probe) > 0:
		reply.Body = t.probeBody(reply.Body, r)
	}
	reply.Body = t.withDeclaredFields(reply.Body, r)
	return reply
}

func (t *trial) next(s *stub) config.Reply {
	t.served[s]++
	return s.Replies[min(t.served[s], len(s.Replies))-1]
}

func (t *trial) render(reply config.Reply) mockupstream.Reply {
	out := mockupstream.JSON(cmp.Or(reply.Status, http.StatusOK), "")
	body := string(reply.Body)
	if strings.HasPrefix(body, `"`) && json.Unmarshal(reply.Body, &body) == nil && !json.Valid([]byte(body)) {
		out.Header.Set("Content-Type", "text/plain; charset=utf-8")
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
	expires := time.Now().Add(lifetime)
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
	if !ok {
		return body
	}
	change(object)
	return sample.Encode(object)
}

func (t *trial) withDeclaredFields(body json.RawMessage, r *mockupstream.Request) json.RawMessage {
	issues := t.learned.Issuer.IsZero() || t.learned.Issuer == history.ParseRoute(r.Route)
	if t.tool.SignedURL != "" && issues && !bytes.Contains(body, []byte(SignedURL)) {
		body = editObject(body, func(object map[string]any) { sample.Set(object, dotted(t.tool.SignedURL), SignedURL) })
	}
	if t.tool.NextPage != "" {
		body = editObject(body, func(object map[string]any) { t.page(object, r) })
	}
	return body
}

func dotted(path string) []string { return strings.Split(path, ".") }
