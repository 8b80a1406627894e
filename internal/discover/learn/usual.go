package learn

import (
	"encoding/json"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

var (
	blamesHTTPStatus = regexp.MustCompile(`\b20[01]\b`)
	blamesStatus     = regexp.MustCompile(`(?i)\bstat(us|e)\b|completed`)
	refusesStatus    = regexp.MustCompile(`(?i)unexpected|unknown|invalid|failed with|ended`)
	findsNothing     = regexp.MustCompile(`(?i)not found|\b(no|zero|0)\b|not exist|invalid|available|empty|unknown|could ?n.t find|could not find|out of range`)
)

// usualCodes are how APIs that answer 200 to everything say in the body that all went well.
var usualCodes = []string{`{"status":200,"code":200}`, `{"status":0,"code":0,"errcode":0}`, `{"status":"1","code":"0"}`}

// describedReplies answers as an OpenAPI file in the server's package says.
func (s *search) describedReplies(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for _, r := range at.suspects() {
			shape, described := s.in.Source.openAPI().Reply(r.method, r.path, s.in.Seed)
			if described && s.once(r.route.String()+"\ndescribed") {
				if r.status, r.text = shape.Status, shape.Body; !yield(at.answering(r, r.body())) {
					return
				}
			}
		}
	}
}

// siblingReplies gives a route the replies that others on its host needed, since an API keeps to one envelope.
func (s *search) siblingReplies(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		shapes := at.replies.Learned().Shapes
		for _, r := range at.suspects() {
			if _, own := shapes[r.route]; own || r.route.IsGraphQL() {
				continue
			}
			for _, e := range at.awaited() {
				shape, learned := shapes[e.Route]
				sibling := suspect{text: shape.Body}
				if learned && e.Route.Host == r.route.Host && s.once(r.route.String()+"\nas "+e.Route.String()) &&
					!yield(at.answering(r, sibling.body(), at.recent...)) {
					return
				}
			}
		}
	}
}

// missingIDs is for a URL with a missing value. The words before it suggest the value's name: /deploys/undefined may
// need deploy_id or deploy.id from an earlier reply.
func (s *search) missingIDs(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if at.unset == nil {
			return
		}
		names := strings.Fields("id uuid uid key slug name")
		owners := slices.Clone(envelopes)
		if words := sample.Words(sample.Singular(unsetInURL.FindStringSubmatch(at.unset.URL)[1])); len(words) > 0 {
			owners = append(owners, spellings(words)...)
			names = slices.Concat(names, spellings(append(words, "id")))
		}
		for _, e := range at.awaited() {
			if e.Start >= at.unset.Start || at.replies.Fixed(e) {
				continue
			}
			r := at.suspect(e)
			body := r.body()
			if sample.KindOf(body) == "object" {
				for _, owner := range owners {
					body = addMissing(body, []string{owner}, map[string]any{})
				}
			}
			for _, object := range objectsIn(body) {
				for _, name := range names {
					body = addMissing(body, under(object, name), sample.Token(s.in.Seed))
				}
			}
			if !yield(at.answering(r, body)) {
				return
			}
		}
	}
}

// usualReplies tries the shapes and statuses that APIs commonly have, for an error that does not say what it wants.
func (s *search) usualReplies(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		for i, r := range at.suspects() {
			offer := func(name string, c candidate) bool { return !s.once(r.route.String()+"\n"+name) || yield(c) }
			for name, c := range s.usualFor(at, r, i == 0) {
				if !offer(name, c) {
					return
				}
			}
		}
	}
}

type namedCandidate struct {
	name string
	candidate
}

func (s *search) usualFor(at *step, r suspect, last bool) iter.Seq2[string, candidate] {
	var first, later []namedCandidate
	add := func(likely bool, name string, c candidate) {
		if likely {
			first = append(first, namedCandidate{name, c})
		} else if last {
			later = append(later, namedCandidate{name, c})
		}
	}
	if r.method != http.MethodGet {
		for _, status := range []int{http.StatusOK, http.StatusCreated, http.StatusNoContent, http.StatusAccepted} {
			other := r
			other.status = status
			add(blamesHTTPStatus.MatchString(at.text), http.StatusText(status), at.answering(other, r.body()))
		}
	}
	if filled, ok := withElements(at, r); ok {
		add(findsNothing.MatchString(at.text), "elements\n"+at.signature(), filled)
	}
	if s.arguments != nil && r.method == http.MethodGet && findsNothing.MatchString(at.text) && len(lookedUp(at)) > 0 {
		add(true, "arguments\n"+at.signature(), withArguments(at, r))
	}
	if schema := sample.Parse(s.in.Tool.OutputSchema); last && len(schema.Properties()) > 0 {
		add(true, "output", at.answering(r, schema.Value("", sample.Options{Seed: s.in.Seed, Reply: true})))
	}
	if last {
		add(true, "approving", s.everywhere(at, s.approve))
		add(true, "envelope", s.enveloped(at))
	}
	// A poll that is not told "done" goes on for many seconds.
	mayBePoll := slices.Contains(possiblePolls(at), r.route)
	blamed := blamesStatus.MatchString(at.text) && (!mayBePoll || refusesStatus.MatchString(at.text))
	for _, word := range slices.Concat([]string{"success", "OK", "ok"}, s.doneWords[1:4]) {
		if _, isObject := r.body().(map[string]any); isObject && (blamed || !mayBePoll && strings.EqualFold(word, "ok") || !mayBePoll && word == "success") {
			c := at.answering(r, reply.WithStatus(r.text, word, history.JobDone))
			c.replies = c.replies.Learn(func(l *reply.Learned) { l.Words = reply.WordsFor(word, s.enums) })
			add(blamed && strings.HasSuffix(strings.TrimSpace(at.text), at.replies.Learned().Words.Done), "status "+word, c)
		}
	}
	if _, isObject := r.body().(map[string]any); isObject && !mayBePoll {
		for _, codes := range usualCodes {
			add(false, codes, at.answering(r, overlay(asObject(r.body()), decodeObject([]byte(codes)))))
		}
	}
	add(true, "wrapped", s.wrapped(at, r))
	if findsNothing.MatchString(at.text) {
		element := keywords{"required": []any{"id", "name"}}
		for _, c := range s.guessing(at, r, complaint{wants: keywords{"type": "array", "minItems": json.Number("1"), "items": element}}) {
			add(true, "full page", c)
		}
	}
	if !mayBePoll {
		add(true, "list", at.answering(r, []any{at.replies.Generic()}))
		add(false, "empty page", at.answering(r, emptyPage()))
		add(false, "empty list", at.answering(r, []any{}))
		add(false, "text", at.answering(r, sample.Token(s.in.Seed)))
	}
	if sent := mirrored(r); len(sent) > 0 && sample.KindOf(r.body()) == "object" {
		add(last, "mirrored", at.answering(r, overlay(sent, asObject(r.body()))))
	}
	return func(yield func(string, candidate) bool) {
		offer := func(all []namedCandidate) bool {
			return !slices.ContainsFunc(all, func(named namedCandidate) bool { return !yield(named.name, named.candidate) })
		}
		switch {
		case !offer(first) || !last:
		case s.arguments == nil: // each try costs a start, so the few that there are go to the usual replies
			_ = offer(later) && offer(s.records(at, r))
		default:
			_ = offer(s.records(at, r)) && offer(later)
		}
	}
}

// records are replies with many fields at once, for a server that does not say which one it misses.
func (s *search) records(at *step, r suspect) []namedCandidate {
	var all []namedCandidate
	for i, schema := range s.in.Source.schemasAbout(s.in.Tool.Name + " " + r.route.Path) {
		body := schema.Value("", sample.Options{Seed: s.in.Seed, Reply: true})
		all = append(all, namedCandidate{"schema" + strconv.Itoa(i), at.answering(r, body)})
	}
	if valid := s.validRecord(); len(valid) > 0 && !at.blank {
		page := asObject(sample.Clone(valid))
		for _, name := range slices.Concat(usualNames["array"], s.ownNames(r.route.String(), true)) {
			if sample.KindOf(valid[name]) == "array" {
				page[name] = []any{valid}
				break
			}
		}
		for _, body := range []map[string]any{page, valid} {
			all = append(all, namedCandidate{"valid" + strconv.Itoa(len(all)), s.everywhere(at, func(old any) any {
				return overlay(asObject(old), body)
			})})
		}
	}
	var topics []string
	for _, word := range sample.Words(r.route.Path) {
		if len(word) > len("api") {
			topics = append(topics, sample.Singular(word))
		}
	}
	related := s.in.Source.fieldsAbout(topics)
	if g := s.guessAmong(related[:min(len(related), maxOwnNames)], at, r, complaint{}); len(g.fields) > 0 {
		all = append(all, namedCandidate{"related\n" + at.signature(), g.candidate()})
	}
	if len(at.recent) > 0 {
		if g := s.guessAmong(s.in.Source.readNear(r.route.Host, at.recent[0]), at, r, complaint{}); len(g.fields) > 0 {
			all = append(all, namedCandidate{"nearby\n" + at.signature(), g.candidate()})
		}
	}
	for i, wants := range []keywords{nil, expecting("array")} {
		if g := s.saidFields(at, r, wants); len(g.fields) > 0 && sample.KindOf(r.body()) == "object" {
			all = append(all, namedCandidate{"said" + strconv.Itoa(i) + "\n" + at.signature(), g.candidate()})
		}
	}
	if len(at.recent) > 0 && !slices.Equal(at.recent, envelopes) {
		return all // the replies below replace the whole body, which would lose the fields learned so far
	}
	own, wide := s.fullRecord(at, r, false), s.fullRecord(at, r, true)
	for i, body := range []any{
		inData([]any{at.replies.Generic()}), overlay(inData(own), own), inData([]any{own}), overlay(inData(wide), wide), inData([]any{}),
	} {
		all = append(all, namedCandidate{"record" + strconv.Itoa(i), at.answering(r, body)})
	}
	return all
}

// emptyPage is a listing in the usual conventions at once. Having no elements, it needs none of their fields.
func emptyPage() map[string]any {
	page := map[string]any{"_links": map[string]any{}, "links": map[string]any{}, "meta": map[string]any{}, "has_more": false}
	for _, name := range strings.Fields("items data results values") {
		page[name] = []any{}
	}
	for _, name := range strings.Fields("count total totalCount total_count") {
		page[name] = json.Number("0")
	}
	return page
}

// everywhere changes the reply of every route, those yet to be seen too, since an API keeps to one envelope.
func (s *search) everywhere(at *step, change func(body any) any) candidate {
	return candidate{arguments: at.arguments, recent: at.recent, replies: at.replies.Learn(func(l *reply.Learned) {
		usual := any(at.replies.Generic())
		if l.Default != nil {
			usual, _ = sample.Decode(l.Default.Body)
		}
		before := string(sample.Encode(usual))
		l.Default = &reply.Shape{Body: sample.Encode(change(usual))}
		for _, r := range at.suspects() {
			if _, own := l.Shapes[r.route]; own || string(sample.Encode(r.body())) != before {
				l.Shapes[r.route] = reply.Shape{Status: r.status, Body: sample.Encode(change(r.body()))}
			}
		}
	})}
}

// enveloped repeats every reply inside the usual envelopes.
func (s *search) enveloped(at *step) candidate {
	c := s.everywhere(at, func(body any) any {
		if sample.KindOf(body) != "object" {
			return body
		}
		inner := sample.Clone(body)
		for _, name := range envelopes {
			body = addMissing(body, []string{name}, inner)
		}
		return body
	})
	c.recent = envelopes
	return c
}

// approve adds the fields by which APIs say that all went well, and those that name what was made.
func (s *search) approve(body any) any {
	if _, isObject := body.(map[string]any); !isObject {
		return body
	}
	token := sample.Token(s.in.Seed)
	body = addMissing(body, []string{"code"}, json.Number("0"))
	body = addMissing(addMissing(body, []string{"ok"}, true), []string{"success"}, true)
	body = addMissing(body, []string{"url"}, "${upstream.url}/") // it may be taken as a base
	for _, name := range strings.Fields("key uuid request_id requestId job_id jobId task_id taskId") {
		body = addMissing(body, []string{name}, token)
	}
	return body
}

// wrapped repeats a body inside the fields that might be its envelope: an object for a singular name, else a list.
func (s *search) wrapped(at *step, r suspect) candidate {
	body := s.approve(r.body())
	if _, isObject := body.(map[string]any); !isObject {
		return at.answering(r, body)
	}
	own := s.ownNames(r.route.String(), false)
	for _, name := range slices.Concat(envelopes, []string{"results", "items"}, own[:min(len(own), 8)]) {
		inner := any(at.replies.Generic())
		if sample.Plural(name) {
			inner = []any{inner}
		}
		if !sample.NamesError(name) && !sample.MeansMore(name) {
			body = addMissing(body, []string{name}, inner)
		}
	}
	return at.answering(r, body, envelopes...)
}
