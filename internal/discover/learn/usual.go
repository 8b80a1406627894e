package learn

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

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
		read := s.in.Source.fieldsAbout([]string{"id"})
		read = slices.DeleteFunc(read, func(name string) bool { return !sample.IsIdentifier(name) })
		names = append(names, slices.DeleteFunc(read[:min(len(read), maxOwnNames)], sample.Plural)...)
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
