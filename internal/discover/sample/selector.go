package sample

import (
	"bytes"
	"maps"
	"slices"
)

// selectorDepth is how many objects deep a selector may be.
const selectorDepth = 3

// Selector is an argument with a fixed set of values, which may therefore select what a tool does.
type Selector struct {
	Path   []string
	Values []any
	// Current is the value that it has, or has by default. It may be nil.
	Current  any
	Required bool
	// Tag says that it is the constant which tells the members of a union apart.
	Tag bool
	// Described says that only its description lists the values.
	Described bool
}

// Argument returns the path up to the first list on it. A list is given or replaced whole.
func (s Selector) Argument() []string {
	if i := slices.Index(s.Path, "0"); i >= 0 {
		return s.Path[:i]
	}
	return s.Path
}

// IsFlag reports whether the selector is a boolean.
func (s Selector) IsFlag() bool {
	_, isFlag := s.Values[0].(bool)
	return isFlag
}

// Choice is one value of a selector.
type Choice struct {
	Path  []string
	Value any
}

// Equal reports whether two values are the same JSON.
func Equal(a, b any) bool { return bytes.Equal(Encode(a), Encode(b)) }

// Selectors lists the enums, booleans and tags of unions in an object and in the objects that it has. In a union it
// looks only at the member that the object is. Of a list it takes the first element, or those that it must have.
// Of an argument that is a missing object it takes the booleans, since its enums mostly filter or sort.
func (s Schema) Selectors(object any) []Selector { return s.selectors(object, nil) }

func (s Schema) selectors(object any, path []string) []Selector {
	var found []Selector
	tag, values := s.tag()
	if tag != "" {
		current, _ := Get(object, []string{tag})
		found = append(found, Selector{Path: slices.Concat(path, []string{tag}), Values: values, Current: current, Required: true, Tag: true})
		s = s.flat(max(0, slices.IndexFunc(values, func(value any) bool { return Equal(value, current) })))
	}
	for _, name := range s.Properties() {
		property, at := s.Property(name), slices.Concat(path, []string{name})
		current, present := Get(object, []string{name})
		switch values := property.offeredValues(); {
		case name == tag:
		case len(values) > 1:
			if !present {
				current = property.flat(0).node["default"]
			}
			found = append(found, Selector{
				Path: at, Values: values, Current: current, Required: slices.Contains(s.flat(0).required(), name), Described: property.fixedValues() == nil,
			})
		case KindOf(current) == "object" && len(at) < selectorDepth:
			found = append(found, property.selectors(current, at)...)
		case current == nil && len(path) == 0 && property.flat(0).kind() == "object":
			for _, inner := range property.selectors(nil, at) {
				if inner.Required = false; inner.IsFlag() {
					found = append(found, inner)
				}
			}
		case property.flat(0).kind() == "array" && len(property.Items().fixedValues()) > 1:
			first, _ := Get(current, []string{"0"})
			found = append(found, Selector{Path: append(at, "0"), Values: property.Items().fixedValues(), Current: first})
		case KindOf(current) == "array" && len(at) < selectorDepth:
			if first, _ := Get(current, []string{"0"}); KindOf(first) == "object" {
				inner := property.Items().selectors(first, append(at, "0"))
				found = append(found, slices.DeleteFunc(inner, func(s Selector) bool { return !s.Required })...)
			}
		}
	}
	return found
}

// members returns the alternatives of a union, or else the schema itself.
func (s Schema) members() []Schema {
	count := 1
	for _, part := range s.parts(0) {
		count = max(count, len(part.alternatives("oneOf")), len(part.alternatives("anyOf")))
	}
	members := make([]Schema, count)
	for i := range members {
		members[i] = s.flat(i)
	}
	return members
}

// fixedValues returns all that a schema allows, or nil if it allows values that it does not list.
func (s Schema) fixedValues() []any {
	var values []any
	for _, member := range s.members() {
		constant, isConstant := member.node["const"]
		switch {
		case isConstant:
			values = append(values, constant)
		case member.list("enum") != nil:
			values = append(values, member.list("enum")...)
		case member.kind() == "boolean":
			values = append(values, false, true)
		default:
			return nil
		}
	}
	return slices.DeleteFunc(values, func(value any) bool { return value == nil })
}

// offeredValues is fixedValues, or else the values that the description of a string lists.
func (s Schema) offeredValues() []any {
	values := s.fixedValues()
	if flat := s.flat(0); values == nil && flat.kind() == "string" {
		for _, word := range Listed(flat.text("description")) {
			values = append(values, word)
		}
	}
	return values
}

// tag returns the field that has another constant in each member of a union, and those constants.
func (s Schema) tag() (string, []any) {
	members := s.members()
	if len(members) == 1 {
		return "", nil
	}
	for _, name := range members[0].Properties() {
		var values []any
		for _, member := range members {
			own := member.Property(name).fixedValues()
			if len(own) > 0 && !slices.ContainsFunc(values, func(value any) bool { return Equal(value, own[0]) }) {
				values = append(values, own[0])
			}
		}
		if len(values) == len(members) {
			return name, values
		}
	}
	return "", nil
}

// Choosing returns the schema of the objects that have the chosen values.
func (s Schema) Choosing(choices []Choice) Schema {
	if len(choices) == 0 {
		return s
	}
	inner, branch := map[string][]Choice{}, 0
	tag, values := s.tag()
	for _, choice := range choices {
		if len(choice.Path) == 0 {
			return s.child(map[string]any{"const": choice.Value})
		}
		inner[choice.Path[0]] = append(inner[choice.Path[0]], Choice{choice.Path[1:], choice.Value})
		if choice.Path[0] == tag {
			branch = max(0, slices.IndexFunc(values, func(value any) bool { return Equal(value, choice.Value) }))
		}
	}
	narrowed, properties := s.flat(branch), map[string]any{}
	if narrowed.kind() == "array" {
		narrowed.node["items"] = narrowed.Items().Choosing(inner["0"]).node
		return narrowed
	}
	maps.Copy(properties, narrowed.object("properties"))
	for _, name := range slices.Sorted(maps.Keys(inner)) {
		properties[name] = s.child(properties[name]).Choosing(inner[name]).node
		narrowed.node["required"] = append(slices.Clip(narrowed.list("required")), name)
	}
	narrowed.node["properties"] = properties
	return narrowed
}
