package learn

import (
	"iter"
	"maps"
	"regexp"
	"slices"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

// This file gives a reply the shape in which the server's code reads it.

const (
	// maxShaped is how many shapes of one kind are tried for one error.
	maxShaped = 5
	// maxShapeDepth bounds a reply, which doubles at each level whose name has two spellings.
	maxShapeDepth = 9
)

var quotedValue = regexp.MustCompile(`["'(]([\w.@-]+)["')]`)

// testedReplies is for an error that points to the code which raised it: by its own words, or by the property that
// the code could not read.
func (s *search) testedReplies(at *step) iter.Seq[candidate] {
	all := complaints(at.text)
	return s.shapedReplies(at, func(r suspect) []*origin {
		switch {
		case len(all) > 0 && all[0].place == exact:
			return nil // a validator says more than the code does
		case len(all) > 0 && all[0].read != "":
			awaited := s.in.Source.awaitedBy(history.ToolOf(s.in.Tool.Name), r.route.Path)
			return slices.DeleteFunc(awaited, func(o *origin) bool { return !o.has(all[0].read, 0) })
		}
		tested := s.in.Source.testedBefore(r.route.Host, at.text)
		if len(tested) == 0 {
			return nil
		}
		// What the tool reads next is added now, which saves the guesses for its next errors.
		return append(tested, s.in.Source.awaitedBy(history.ToolOf(s.in.Tool.Name), r.route.Path)...)
	})
}

// awaitedReplies is for any other error. It tries each route once, and each field that got the server further.
func (s *search) awaitedReplies(at *step) iter.Seq[candidate] {
	return s.shapedReplies(at, func(r suspect) (origins []*origin) {
		for _, name := range at.recent {
			if !slices.Contains(envelopes, name) && s.once(r.route.String()+"\nuses of "+name) {
				origins = append(origins, s.in.Source.usesOf(r.route.Host, name)...)
			}
		}
		if len(origins) == 0 && s.once(r.route.String()+"\nawaited") {
			return s.in.Source.awaitedBy(history.ToolOf(s.in.Tool.Name), r.route.Path)
		}
		return origins
	})
}

func (s *search) shapedReplies(at *step, originsFor func(suspect) []*origin) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		offered := 0
		for _, r := range at.suspects() {
			var bodies []any
			for _, v := range joined(originsFor(r)) {
				// Empty lists come first, since an SDK that checks types may refuse the guessed fields of an element.
				bare := filler{search: s, bare: true}.placed(at, r, v)
				for i, full := range (filler{search: s, sought: soughtValues(at)}).placed(at, r, v) {
					bodies = append(bodies, bare[i], full)
				}
			}
			known := map[string]bool{string(sample.Encode(r.body())): true}
			for _, body := range bodies {
				text := string(sample.Encode(body))
				if known[text] || len(text) > maxGuessSize {
					continue
				}
				known[text] = true
				if offered++; offered > maxShaped || !yield(at.answering(r, body, addedFields(r.body(), body)...)) {
					return
				}
			}
		}
	}
}

// addedFields names the first few top-level fields that a reply has gained.
func addedFields(before, after any) []string {
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(asObject(after))), func(name string) bool { return asObject(before)[name] != nil })
	return added[:min(len(added), 2)]
}

// joined merges the origins into one object and one list, since code that reads a reply seldom minds other fields.
// The kind of the first origin comes first.
func joined(origins []*origin) []*shape {
	var shapes []*shape
	for _, o := range origins {
		i := slices.IndexFunc(shapes, func(v *shape) bool { return (v.element == nil) == (o.element == nil) })
		if i < 0 {
			i, shapes = len(shapes), append(shapes, &shape{})
		}
		shapes[i].absorb(o.shape)
	}
	return shapes
}

// absorb adds what another shape says, unless this one says otherwise.
func (v *shape) absorb(other *shape) {
	if v.wants == nil {
		v.wants = other.wants
	}
	if v.literal == nil {
		v.literal, v.insisted = other.literal, other.insisted
	}
	v.sought = v.sought || other.sought
	if other.element != nil {
		v.elements().absorb(other.element)
	}
	for name, inner := range other.fields {
		v.field(name).absorb(inner)
	}
}

// placed returns a reply with a shape in each place where it may belong. The code may hold the whole body, an HTTP
// client's response with the body in "data" or "body", or a part that other code took out of the body.
func (f filler) placed(at *step, r suspect, v *shape) []any {
	var bodies []any
	for _, name := range []string{"data", "body"} {
		if inner := v.fields[name]; inner != nil && (len(inner.fields) > 0 || inner.element != nil) {
			bodies = append(bodies, f.fill(r.body(), "", inner, 0))
		}
	}
	whole := f.fill(r.body(), "", v, 0)
	parts := r.body()
	if v.element == nil {
		parts = sample.Clone(whole)
	}
	for _, path := range pathsTo(r.body(), func(path []string, value any) bool {
		isList := sample.KindOf(value) == "array"
		isPart := isList || sample.KindOf(value) == "object" && (len(path) == 2 || len(path) == 1 && slices.Contains(slices.Concat(envelopes, at.recent, []string{"0"}), path[0]))
		return len(path) > 0 && len(path) <= 2 && isPart && isList == (v.element != nil) && !sample.NamesError(sample.NameAt(path))
	}) {
		old, _ := sample.Get(parts, path)
		parts = sample.Set(parts, path, f.fill(old, sample.NameAt(path), v, 0))
	}
	return append(bodies, parts, whole)
}

// filler makes the values that a shape asks for.
type filler struct {
	*search
	// bare leaves empty lists empty.
	bare bool
	// sought are the values that the server may be looking for in a list.
	sought []string
}

// soughtValues returns the call's arguments and the values that its error quotes, if the error is that of a failed
// search.
func soughtValues(at *step) []string {
	if !findsNothing.MatchString(at.text) {
		return nil
	}
	var values []string
	for _, match := range quotedValue.FindAllStringSubmatch(at.text, maxNamed) {
		values = append(values, match[1])
	}
	for _, element := range lookedUp(at) {
		id, _ := asObject(element)["id"].(string)
		values = append(values, id)
	}
	return distinct(values)
}

// fill changes a value as little as it can to give it a shape.
func (f filler) fill(old any, name string, v *shape, depth int) any {
	kind := sample.KindOf(old)
	switch {
	case depth > maxShapeDepth:
		return old
	case v.wants["type"] != "string" && (v.element != nil || v.wants["type"] == "array"):
		list, _ := old.([]any)
		if len(list) == 0 && f.bare {
			return []any{}
		} else if len(list) == 0 {
			token := sample.Token(f.in.Seed)
			list = []any{map[string]any{"id": token, "name": token}}
		}
		if v.element == nil {
			return list
		}
		list[0] = f.fill(list[0], sample.Singular(name), v.element, depth+1)
		return append(list, f.matches(list, v.element)...)
	case len(v.fields) > 0:
		object := asObject(old)
		for _, field := range slices.Sorted(maps.Keys(v.fields)) {
			if inner := v.fields[field]; inner.isHealthy(field) {
				for _, spelled := range onTheWire(field) {
					object[spelled] = f.fill(object[spelled], spelled, inner, depth+1)
				}
			}
		}
		return object
	case v.literal != nil:
		return v.literal
	case old != nil && (v.wants == nil || v.wants["type"] == kind && v.wants["format"] == nil):
		return old
	}
	return f.wanted(name, complaint{wants: v.wants})
}

// matches returns the elements that a list of one needs, if the code searches it for one of the sought values.
func (f filler) matches(list []any, element *shape) []any {
	var keys []string
	for name, inner := range element.fields {
		if inner.sought && inner.literal == nil && len(inner.fields) == 0 {
			keys = append(keys, onTheWire(name)...)
		}
	}
	if len(keys) == 0 || len(list) > 1 {
		return nil
	}
	var matches []any
	for _, value := range f.sought {
		match := asObject(sample.Clone(list[0]))
		for _, key := range keys {
			match[key] = value
		}
		matches = append(matches, match)
	}
	return matches
}

// isHealthy reports whether the last page of a healthy reply may have a field, as it has err in "err !== 0".
func (v *shape) isHealthy(name string) bool {
	if sample.NamesError(name) {
		return v.insisted
	}
	return !sample.MeansMore(name)
}

// has reports whether the code reads a property or calls a method anywhere in a shape.
func (v *shape) has(property string, depth int) bool {
	if v == nil || depth > sample.MaxDepth {
		return false
	}
	kind := ownerOf(property)["type"]
	if v.fields[property] != nil || kind != "object" && v.wants["type"] == kind || property == "0" && v.element != nil {
		return true
	}
	return v.element.has(property, depth+1) ||
		slices.ContainsFunc(slices.Collect(maps.Values(v.fields)), func(inner *shape) bool { return inner.has(property, depth+1) })
}
