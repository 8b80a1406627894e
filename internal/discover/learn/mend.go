package learn

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

// envelopes are the fields in which APIs wrap what a server then validates.
var envelopes = []string{"data", "result"}

// mendedReplies changes the replies as the error asks.
func (s *search) mendedReplies(at *step) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		all := complaints(at.text)
		precise := merged(slices.DeleteFunc(slices.Clone(all), func(c complaint) bool { return c.place != exact }))
		if c, asks := graphQLList(at, all); asks && !yield(c) {
			return
		}
		for _, r := range at.suspects() {
			candidates := s.mendExact(s.withAllowedStatus(at, precise), r, precise)
			for _, c := range all[:min(len(all), maxSuspects)] {
				switch c.place {
				case ending:
					candidates = append(candidates, s.mendEnding(at, r, c)...)
				case unnamed:
					candidates = append(candidates, s.mendUnnamed(at, r, c)...)
				case exact:
				}
			}
			for _, c := range candidates {
				if c.asked = true; !yield(c) {
					return
				}
			}
		}
	}
}

// graphQLList makes a field a list in the replies to all queries, since they share one schema.
func graphQLList(at *step, all []complaint) (candidate, bool) {
	usesGraphQL := slices.ContainsFunc(at.exchanges, func(e history.Exchange) bool { return e.Route.IsGraphQL() })
	if !usesGraphQL || len(all) == 0 || len(all[0].path) == 0 || all[0].wants["type"] != "array" {
		return candidate{}, false
	}
	lists := distinct(append(slices.Clone(at.replies.Learned().Lists), sample.NameAt(all[0].path)))
	replies := at.replies.Learn(func(l *reply.Learned) { l.Lists = lists })
	return candidate{arguments: at.arguments, replies: replies, asked: true}, true
}

// mendExact has to guess what was validated: the body, a part of it, or something that holds it.
func (s *search) mendExact(at *step, r suspect, all []complaint) []candidate {
	if len(all) == 0 {
		return nil
	}
	mend := func(root []string, skipped int) candidate {
		body := r.body()
		for _, c := range all {
			if len(c.path) >= skipped {
				body = s.mendAt(body, under(root, c.path[skipped:]...), c)
			}
		}
		return at.answering(r, body)
	}
	var candidates []candidate
	if _, isArray := r.body().([]any); isArray && len(all[0].path) > 0 && all[0].path[0] != "0" {
		candidates = append(candidates, mend([]string{"0"}, 0))
	}
	candidates = append(candidates, mend(nil, 0))
	if len(all[0].path) == 1 || len(all[0].path) > 1 && all[0].path[1] != "0" {
		candidates = append(candidates, mend(nil, 1))
	}
	if len(all[0].path) == 0 && all[0].absent {
		candidates = append(candidates, s.guessing(at, r, all[0])...)
	}
	for _, path := range objectsIn(r.body()) {
		if len(path) > 0 && len(path) <= 2 && len(candidates) < 6 && (len(path) == 2 || slices.Contains(envelopes, path[0]) || slices.Contains(at.recent, path[0])) {
			candidates = append(candidates, mend(path, 0))
		}
	}
	return candidates
}

func (s *search) mendAt(body any, path []string, c complaint) any {
	if c.forbidden {
		sample.Delete(body, path)
		return body
	}
	old, present := sample.Get(body, path)
	value := s.wanted(sample.NameAt(path), c)
	switch list, isList := value.([]any); {
	case present && len(c.wants) == 0 && old != nil:
		return body
	case isList && sample.KindOf(old) == "object":
		value = []any{old}
	case isList && len(list) > 0 && sample.KindOf(old) == "array":
		value = slices.Repeat([]any{at0(old, at0(list, nil))}, len(list))
	case sample.KindOf(value) == "object" && sample.KindOf(old) == "array":
		if first := at0(old, nil); sample.KindOf(first) == "object" {
			value = first
		}
	case sample.KindOf(value) == "object" && sample.KindOf(old) == "object":
		return body
	}
	return sample.Set(body, path, value)
}

func at0(list, otherwise any) any {
	if first, ok := sample.Get(list, []string{"0"}); ok {
		return first
	}
	return otherwise
}

// wanted makes the value that a complaint asks for. Lists stay empty where that is allowed, so that the search
// need not learn their elements.
func (s *search) wanted(name string, c complaint) any {
	wants := keywords{}
	maps.Copy(wants, c.wants)
	if wants["minItems"] == nil {
		wants["maxItems"] = json.Number("0")
	}
	value := sample.Within(nil, wants).Value(name, sample.Options{Seed: s.in.Seed, Reply: true})
	if object, ok := value.(map[string]any); ok && c.read != "" {
		object[c.read] = s.unknown(c.read)
	}
	return value
}

// unknown makes a field of which only the name is known. If that does not tell, an object is the safest:
// reading from it is no error, and an error about it names it.
func (s *search) unknown(name string) any {
	value := s.wanted(name, complaint{})
	text := sample.Within(nil, keywords{"type": "string"}).IsText(name)
	if value == sample.Token(s.in.Seed) && !sample.IsIdentifier(name) && !text {
		return map[string]any{}
	}
	return value
}

func (s *search) mendEnding(at *step, r suspect, c complaint) []candidate {
	if len(c.path) == 0 {
		return nil
	}
	name := c.path[len(c.path)-1]
	body := r.body()
	if present := fieldsNamed(body, name); len(present) > 0 && len(c.wants) > 0 {
		for _, path := range present {
			for _, spelled := range onTheWire(name) {
				body = s.mendAt(body, under(path[:len(path)-1], spelled), c)
			}
		}
		return []candidate{at.answering(r, body, name)}
	}
	value := s.unknown(name)
	if len(c.wants) > 0 {
		value = s.wanted(name, c)
	}
	for _, path := range at.likelyObjects(body) {
		for _, spelled := range onTheWire(name) {
			body = addMissing(body, under(path, spelled), value)
		}
	}
	added := at.answering(r, body, onTheWire(name)...)
	if (len(c.path) == 1 && c.wants["type"] == "array" || slices.Contains([]string{"data", "response", "res", "json", "body", "result"}, name)) && len(c.wants) > 0 {
		return []candidate{at.answering(r, s.mendAt(r.body(), nil, c)), added} // a variable that holds the body
	}
	return []candidate{added}
}

func (s *search) mendUnnamed(at *step, r suspect, c complaint) []candidate {
	var candidates []candidate
	if c.read == "" {
		for _, name := range at.recent {
			if body := r.body(); len(fieldsNamed(body, name)) > 0 {
				candidates = append(candidates, s.mendEnding(at, r, complaint{path: []string{name}, wants: c.wants})...)
			}
		}
		if c.wants["type"] == "array" {
			candidates = append(candidates, at.answering(r, s.mendAt(r.body(), nil, c)))
		}
	}
	if filled, ok := withElements(at, r); ok {
		candidates = append(candidates, filled)
	}
	return append(candidates, s.guessing(at, r, c)...)
}

// withElements puts an element in each empty list, for a server that looks something up in one.
func withElements(at *step, r suspect) (candidate, bool) {
	body := r.body()
	empty := pathsTo(body, func(path []string, value any) bool {
		list, isList := value.([]any)
		return isList && len(list) == 0 && !sample.NamesError(sample.NameAt(path))
	})
	for _, path := range empty {
		element := at.replies.Generic()
		delete(element, "status")
		body = sample.Set(body, path, []any{element})
		name := sample.Singular(sample.NameAt(path))
		if sample.IsIdentifier(name) || sample.Named(name, 0) == sample.FileURL {
			body = sample.Set(body, path, []any{sample.Named(name, at.replies.Learned().Seed)})
		}
	}
	return at.answering(r, body), len(empty) > 0
}
