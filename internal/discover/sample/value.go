package sample

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
)

// Limits on one value. Past them, objects and arrays are left empty and strings short.
const (
	MaxDepth  = 24
	MaxValues = 5000
	maxItems  = 100
	maxLength = 4096
	// optionalDepth is how deep optional fields are filled, so that a recursive schema stays small.
	optionalDepth = 4
)

// Options choose among the values that a schema allows.
type Options struct {
	// Seed varies made-up strings and ids.
	Seed uint64
	// Branch picks the alternative of each oneOf and anyOf.
	Branch int
	// Optional fills optional fields too.
	Optional bool
	// Reply makes what a healthy API would send: one last page, finished work, no errors, no local files.
	Reply bool
	// Tool is the name and description of the tool whose arguments are made. It hints at what a path means.
	Tool string
}

// Value makes a value for a field of this name, which may be empty.
func (s Schema) Value(name string, options Options) any {
	m := maker{Options: options}
	return m.value(s, field{name: name}, 0)
}

// Cut reports whether the schema's smallest value passes MaxDepth or MaxValues.
func (s Schema) Cut() bool {
	var m maker
	m.value(s, field{}, 0)
	return m.cut
}

// Named makes a field of a reply from its name alone.
func Named(name string, seed uint64) any {
	return Schema{}.Value(name, Options{Seed: seed, Reply: true})
}

type maker struct {
	Options
	made int
	cut  bool
}

// field is what is known of a value besides its schema.
type field struct {
	name, description string
	// index tells the elements of an array apart.
	index int
	// remote says that a sibling names a repository or the like, so that a path is not a local one.
	remote bool
}

func (m *maker) value(s Schema, f field, depth int) any {
	m.made++
	s = s.flat(m.Branch)
	if description := s.text("description"); description != "" {
		f.description = description
	}
	if value, ok := m.stated(s, f); ok {
		return value
	}
	kind := s.kind()
	if kind == "" {
		kind = kindOfName(f.name)
	}
	switch kind {
	case "null":
		return nil
	case "boolean":
		return m.boolean(f.name)
	case "integer", "number":
		return m.number(s, f, kind == "integer")
	case "array":
		return m.array(s, f, depth)
	case "object":
		return m.object(s, f, depth)
	}
	return m.text(s, f)
}

// stated returns a value that the schema itself gives.
func (m *maker) stated(s Schema, f field) (any, bool) {
	if value, ok := s.node["const"]; ok {
		return Clone(value), true
	}
	if enum := s.list("enum"); len(enum) > 0 && (m.Reply || s.node["default"] == nil) {
		return Clone(m.choose(enum, f.index)), true
	}
	if f.index > 0 || m.Reply && MeansMore(f.name) || !m.Reply && m.localPath(f) != "" {
		return nil, false
	}
	for _, value := range append([]any{s.node["default"], s.node["example"]}, s.list("examples")...) {
		// An example's URL is a real one, and an empty default is seldom accepted where the field is needed.
		if text := string(Encode(value)); s.admits(value) && !anyURL.MatchString(text) &&
			!slices.Contains([]string{`""`, "[]", "{}"}, text) {
			return Clone(value), true
		}
	}
	return nil, false
}

func (s Schema) admits(value any) bool {
	kind := s.kind()
	return value != nil && (kind == "" || kind == KindOf(value) || kind == "integer" && KindOf(value) == "number")
}

func (m *maker) choose(enum []any, index int) any {
	usable := slices.DeleteFunc(slices.Clone(enum), func(value any) bool {
		word, _ := value.(string)
		return value == nil || value == "" || m.Reply && MeansFailed(word)
	})
	if len(usable) == 0 {
		return enum[0]
	}
	for _, value := range usable {
		if word, _ := value.(string); m.Reply && MeansDone(word) {
			return value
		}
	}
	return usable[index%len(usable)]
}

func (m *maker) boolean(name string) bool {
	if m.Reply {
		return goodNews.MatchString(snake(name))
	}
	return consent.MatchString(snake(name))
}

func (m *maker) number(s Schema, f field, whole bool) json.Number {
	value := m.numberOfName(f)
	low, high := s.bound("minimum", "exclusiveMinimum", 1, whole), s.bound("maximum", "exclusiveMaximum", -1, whole)
	value = min(max(value, low), high)
	if step, ok := s.number("multipleOf"); ok && step > 0 {
		if value = math.Ceil(value/step) * step; value > high {
			value -= step
		}
	}
	if math.IsInf(value, 0) || math.IsNaN(value) {
		value = 1
	}
	return json.Number(strconv.FormatFloat(value, 'f', -1, 64))
}

// bound returns the last value allowed on one side; inward is 1 for the lower side and -1 for the upper.
func (s Schema) bound(inclusive, exclusive string, inward float64, whole bool) float64 {
	limit, closed := s.number(inclusive)
	open := closed && s.node[exclusive] == true // as OpenAPI 3.0 writes it
	if value, ok := s.number(exclusive); ok && (!closed || value*inward >= limit*inward) {
		limit, open = value, true
	}
	switch {
	case !closed && !open:
		return math.Inf(-int(inward))
	case whole && open:
		return (math.Floor(limit*inward) + 1) * inward
	case whole:
		return math.Ceil(limit*inward) * inward
	case open:
		return limit + inward/128
	}
	return limit
}

func (m *maker) full(depth int) bool {
	full := depth >= MaxDepth || m.made >= MaxValues
	m.cut = m.cut || full
	return full
}

func (m *maker) array(s Schema, f field, depth int) []any {
	tuple := slices.Concat(s.list("prefixItems"), s.list("items"))
	usual := 1
	if depth > optionalDepth+2 || m.Reply && badNews.MatchString(snake(f.name)) {
		usual = 0
	}
	count := min(max(usual, len(tuple), s.count("minItems", 0, maxItems)), s.count("maxItems", maxItems, maxItems))
	items := []any{}
	f.name = Singular(f.name)
	for i := 0; i < count && !m.full(depth); i++ {
		node := s.node["items"]
		if i < len(tuple) {
			node = tuple[i]
		}
		items = append(items, m.value(s.child(node), f, depth+1))
		f.index++
	}
	return items
}

func (m *maker) object(s Schema, f field, depth int) map[string]any {
	object := map[string]any{}
	names, required, properties := s.Properties(), len(s.required()), s.object("properties")
	remote := f.remote || slices.ContainsFunc(names, func(name string) bool { return remotePlace.MatchString(snake(name)) })
	atLeast := s.count("minProperties", 0, maxItems)
	add := func(name string, node any) {
		object[name] = m.value(s.child(node), field{name: name, index: f.index, remote: remote}, depth+1)
	}
	for i, name := range names {
		if m.full(depth) {
			return object
		}
		switch property := s.child(properties[name]); {
		case m.Reply && (MeansMore(name) || badNews.MatchString(snake(name))) && property.nullable():
			object[name] = nil
		case i < required, len(object) < atLeast, m.Optional && depth < optionalDepth && m.worthFilling(name):
			add(name, properties[name])
		}
	}
	for _, name := range names {
		if _, present := object[name]; present {
			for _, dependent := range s.dependents(name) {
				if _, present := object[dependent]; !present && !m.full(depth) {
					add(dependent, properties[dependent])
				}
			}
		}
	}
	for i := 1; len(object) < atLeast && !m.full(depth); i++ {
		add("field"+strconv.Itoa(i), s.node["additionalProperties"])
	}
	return object
}

func (m *maker) worthFilling(name string) bool {
	if m.Reply {
		return !badNews.MatchString(snake(name)) && (!MeansMore(name) || kindOfName(name) == "boolean")
	}
	return !pageArgument.MatchString(snake(name))
}

func (s Schema) nullable() bool {
	isNull := func(node any) bool { return node == "null" || s.child(node).text("type") == "null" }
	return s.node["nullable"] == true || slices.ContainsFunc(slices.Concat(s.list("type"), s.list("anyOf"), s.list("oneOf")), isNull)
}

func (s Schema) dependents(name string) []string {
	names := s.object("dependentRequired")[name]
	if names == nil {
		names = s.object("dependencies")[name]
	}
	return s.child(map[string]any{"required": names}).required()
}

// KindOf names the JSON type of a value.
func KindOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case json.Number:
		return "number"
	case bool:
		return "boolean"
	}
	return "null"
}

// Clone copies a value and all that it holds.
func Clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, inner := range value {
			object[name] = Clone(inner)
		}
		return object
	case []any:
		array := make([]any, len(value))
		for i, inner := range value {
			array[i] = Clone(inner)
		}
		return array
	}
	return value
}
