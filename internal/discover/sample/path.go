package sample

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Get returns what is at a path of field names and array indexes.
func Get(value any, path []string) (any, bool) {
	for _, step := range path {
		var found bool
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[step]
		case []any:
			if i, ok := index(step); ok && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

// PathOf reads a dotted path into an object. A field whose own name has a dot comes first.
func PathOf(object any, dotted string) []string {
	if _, whole := Get(object, []string{dotted}); whole {
		return []string{dotted}
	}
	return strings.Split(dotted, ".")
}

// Set puts a value at a path, making the objects and arrays on the way, and returns the root. It changes root in place.
func Set(root any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	object, isObject := root.(map[string]any)
	if i, ok := index(path[0]); ok && len(object) == 0 {
		array, _ := root.([]any)
		for len(array) <= i {
			array = append(array, nil)
		}
		array[i] = Set(array[i], path[1:], value)
		return array
	}
	if !isObject {
		object = map[string]any{}
	}
	object[path[0]] = Set(object[path[0]], path[1:], value)
	return object
}

// Delete removes the field at a path.
func Delete(root any, path []string) {
	if len(path) == 0 {
		return
	}
	parent, _ := Get(root, path[:len(path)-1])
	if object, ok := parent.(map[string]any); ok {
		delete(object, path[len(path)-1])
	}
}

// Walk visits a value and all that it holds, parents first and in a stable order. The visitor may keep the path.
func Walk(root any, visit func(path []string, value any)) { walk(root, nil, visit) }

func walk(value any, path []string, visit func([]string, any)) {
	visit(slices.Clip(path), value)
	switch parent := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(parent)) {
			walk(parent[name], append(slices.Clip(path), name), visit)
		}
	case []any:
		for i, item := range parent {
			walk(item, append(slices.Clip(path), strconv.Itoa(i)), visit)
		}
	}
}

// NameAt returns the name of the field at a path, in the singular for an element of an array.
func NameAt(path []string) string {
	if len(path) == 0 {
		return ""
	}
	last := len(path) - 1
	if _, ok := index(path[last]); ok {
		return Singular(NameAt(path[:last]))
	}
	return path[last]
}

// At returns the schema of the value at a path.
func (s Schema) At(path []string) Schema {
	for _, step := range path {
		if _, ok := index(step); ok {
			s = s.Items()
		} else {
			s = s.Property(step)
		}
	}
	return s
}

func index(step string) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < maxItems
}
