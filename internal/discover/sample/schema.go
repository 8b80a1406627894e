// Package sample makes believable values from JSON Schema, and from the names of fields where there is no schema.
// Values are those of encoding/json, with numbers as json.Number.
package sample

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxParts bounds how many references and alternatives are merged into one schema.
const maxParts = 64

// Schema is a node of a JSON Schema. It is untyped because published schemas are often invalid:
// a keyword of the wrong type is ignored, and the zero Schema allows anything.
type Schema struct {
	root any
	node map[string]any
}

// Parse reads a schema. What is not a JSON object allows anything.
func Parse(raw []byte) Schema {
	root, _ := Decode(raw)
	return Within(root, root)
}

// Within returns the schema at node, whose references point into root.
func Within(root, node any) Schema {
	fields, _ := node.(map[string]any)
	return Schema{root: root, node: fields}
}

// Decode reads one JSON value and keeps its numbers exact.
func Decode(raw []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return value, err
}

// Encode writes a value that came from this package or from Decode.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return json.RawMessage("null")
	}
	return bytes.TrimSpace(out.Bytes())
}

// Resolve follows a local reference such as "#/$defs/job". Any other gives nil: nothing is fetched.
func Resolve(root any, reference string) any {
	pointer, local := strings.CutPrefix(reference, "#")
	if !local {
		return nil
	}
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	at := root
	for _, step := range strings.Split(pointer, "/")[1:] {
		switch parent := at.(type) {
		case map[string]any:
			at = parent[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			at = parent[i]
		default:
			return nil
		}
	}
	return at
}

// Property returns the schema of an object's field.
func (s Schema) Property(name string) Schema {
	flat := s.flat(0)
	return s.child(flat.object("properties")[name])
}

// Items returns the schema of an array's elements.
func (s Schema) Items() Schema { return s.child(s.flat(0).node["items"]) }

// Properties names the fields of an object: the required ones in their order, then the others sorted.
func (s Schema) Properties() []string {
	flat := s.flat(0)
	names := flat.required()
	for _, name := range slices.Sorted(maps.Keys(flat.object("properties"))) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Description returns the text that explains the value.
func (s Schema) Description() string { return s.flat(0).text("description") }

// Enum returns the values that the schema lists.
func (s Schema) Enum() []any { return s.flat(0).list("enum") }

// IsConstant reports whether the schema allows only one value.
func (s Schema) IsConstant() bool { return len(s.fixedValues()) == 1 }

// HasDefault reports whether the schema says what an absent value means.
func (s Schema) HasDefault() bool { return s.flat(0).node["default"] != nil }

// Type returns the JSON type that the schema asks for, or "" if it does not say.
func (s Schema) Type() string { return s.flat(0).kind() }

// With returns the schema with further keywords, which replace its own.
func (s Schema) With(keywords map[string]any) Schema {
	merged := s.flat(0)
	if _, retyped := keywords["type"]; retyped && merged.kind() != keywords["type"] {
		clear(merged.node)
	}
	for _, suggestion := range []string{"default", "example", "examples"} {
		delete(merged.node, suggestion)
	}
	maps.Copy(merged.node, keywords)
	return merged
}

func (s Schema) child(node any) Schema { return Within(s.root, node) }

func (s Schema) text(keyword string) string {
	text, _ := s.node[keyword].(string)
	return text
}

func (s Schema) list(keyword string) []any {
	list, _ := s.node[keyword].([]any)
	return list
}

func (s Schema) object(keyword string) map[string]any {
	object, _ := s.node[keyword].(map[string]any)
	return object
}

func (s Schema) number(keyword string) (float64, bool) {
	number, _ := s.node[keyword].(json.Number)
	value, err := number.Float64()
	return value, err == nil
}

// count reads a keyword such as minItems, cut to limit.
func (s Schema) count(keyword string, absent, limit int) int {
	value, ok := s.number(keyword)
	if !ok {
		return absent
	}
	return int(max(0, min(value, float64(limit))))
}

func (s Schema) required() []string {
	var names []string
	seen := map[string]bool{}
	for _, entry := range s.list("required") {
		if name, ok := entry.(string); ok && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func (s Schema) kind() string {
	for _, entry := range append([]any{s.node["type"]}, s.list("type")...) {
		if kind, ok := entry.(string); ok && kind != "null" {
			return strings.ToLower(kind)
		}
	}
	switch {
	case s.text("type") == "null":
		return "null"
	case s.node["properties"] != nil || s.list("required") != nil:
		return "object"
	case s.node["items"] != nil || s.node["prefixItems"] != nil:
		return "array"
	case s.node["pattern"] != nil || s.node["format"] != nil || s.node["minLength"] != nil:
		return "string"
	case s.node["minimum"] != nil || s.node["maximum"] != nil:
		return "number"
	}
	return ""
}

// flat merges $ref, allOf and one alternative of oneOf and anyOf into a new node.
func (s Schema) flat(branch int) Schema {
	merged := Schema{root: s.root, node: map[string]any{}}
	for _, part := range s.parts(branch) {
		merged.absorb(part)
	}
	return merged
}

func (s Schema) parts(branch int) []Schema {
	queue := []Schema{s}
	for i := 0; i < len(queue) && i < maxParts; i++ {
		part := queue[i]
		if reference := part.text("$ref"); reference != "" {
			queue = append(queue, s.child(Resolve(s.root, reference)))
		}
		all := part.list("allOf")
		for _, node := range all[:min(len(all), maxParts)] {
			queue = append(queue, s.child(node))
		}
		for _, keyword := range []string{"oneOf", "anyOf"} {
			if options := part.alternatives(keyword); len(options) > 0 {
				queue = append(queue, options[branch%len(options)])
			}
		}
	}
	return queue[:min(len(queue), maxParts)]
}

// alternatives leaves out those that only make the value optional.
func (s Schema) alternatives(keyword string) []Schema {
	var options []Schema
	all := s.list(keyword)
	for _, node := range all[:min(len(all), maxParts)] {
		option := s.child(node)
		if option.kind() != "null" && (option.node["not"] == nil || len(option.node) > 1) {
			options = append(options, option)
		}
	}
	return options
}

func (s Schema) absorb(part Schema) {
	for keyword, value := range part.node {
		switch keyword {
		case "$ref", "allOf", "oneOf", "anyOf":
		case "required":
			if names := part.list(keyword); names != nil {
				s.node[keyword] = slices.Concat(s.list(keyword), names)
			}
		case "properties":
			properties := map[string]any{}
			maps.Copy(properties, part.object(keyword))
			for name, earlier := range s.object(keyword) {
				if later, both := properties[name]; both {
					earlier = map[string]any{"allOf": []any{earlier, later}}
				}
				properties[name] = earlier
			}
			s.node[keyword] = properties
		default:
			if _, set := s.node[keyword]; !set {
				s.node[keyword] = value
			}
		}
	}
}
