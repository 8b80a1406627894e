package learn

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// maxRecordSize lets a reply hold a record twice and still be stored whole in a History.
const maxRecordSize = maxGuessSize / 2

// lookupFields are those by which a server finds something in a list.
var lookupFields = strings.Fields("id name key slug code title value label email identifier")

var camelName = regexp.MustCompile(`^[a-z][a-z\d]*[A-Z][A-Za-z\d]*$`)

// mirrored returns the fields that a request sent, which most APIs repeat in the reply to a write.
func mirrored(r suspect) map[string]any {
	fields := decodeObject([]byte(r.sent))
	maps.DeleteFunc(fields, func(name string, value any) bool {
		return strings.Contains(string(sample.Encode(value)), "<secret:") || sample.NamesError(name) || sample.MeansMore(name)
	})
	return fields
}

// lookedUp returns an element for each of the call's first strings, with that string wherever a server may look for it.
// Paths and URLs are left out, since they differ between instances.
func lookedUp(at *step) []any {
	var elements []any
	byValue := map[string]map[string]any{}
	// The recorded arguments are masked, so that a credential from the config is not given back.
	sample.Walk(decodeObject(at.history.Subject().Arguments), func(path []string, value any) {
		text, _ := value.(string)
		if text == "" || strings.Contains(text, "<secret:") || strings.Contains(text, "/") || byValue[text] == nil && len(elements) == maxObjects {
			return
		}
		if byValue[text] == nil {
			byValue[text] = map[string]any{}
			elements = append(elements, byValue[text])
		}
		name := sample.NameAt(path)
		for _, field := range slices.Concat(lookupFields, []string{name}, sample.Words(name)) {
			byValue[text][field] = text
		}
	})
	return elements
}

// withArguments puts the call's arguments in each list of a reply, or makes the reply such a list. The elements
// have the flags by which the code may filter the list before it looks.
func (s *search) withArguments(at *step, r suspect) candidate {
	body, elements := r.body(), lookedUp(at)
	flags := slices.DeleteFunc(s.in.Source.flags(r.route.Host), sample.NamesError)
	for _, element := range elements {
		for _, flag := range flags[:min(len(flags), maxOwnNames)] {
			addMissing(element, []string{flag}, true)
		}
	}
	lists := pathsTo(body, func(path []string, value any) bool {
		return sample.KindOf(value) == "array" && len(path) <= 2 && !sample.NamesError(sample.NameAt(path))
	})
	if len(lists) == 0 {
		return at.answering(r, elements)
	}
	for _, path := range lists {
		old, _ := sample.Get(body, path)
		var list []any
		for _, element := range elements {
			list = append(list, overlay(asObject(sample.Clone(at0(old, nil))), asObject(element)))
		}
		if len(list) > 0 {
			body = sample.Set(body, path, list)
		}
	}
	return at.answering(r, body)
}

// record builds an object up to maxRecordSize. A field that it has stays as it is.
type record struct {
	fields map[string]any
	size   int
}

func (r *record) add(name string, value any) {
	size := len(name) + len(sample.Encode(value)) + len(`"":,`)
	if _, present := r.fields[name]; !present && name != "" && r.size+size <= maxRecordSize {
		r.fields[name], r.size = value, r.size+size
	}
}

// fullRecord is for a server that does not say what it misses. It has the lists that the code walks through, and the
// objects that the server's tools take, since an API gives back what it was given.
func (s *search) fullRecord(at *step, r suspect, everyTool bool) map[string]any {
	full := record{fields: overlay(mirrored(r), at.replies.Generic())}
	nouns := s.ownNames(r.route.String(), false)
	for _, tool := range s.in.All {
		if !everyTool && !slices.ContainsFunc(sample.Words(tool.Name), func(word string) bool { return slices.Contains(nouns, word) }) {
			continue
		}
		schema := sample.Parse(tool.InputSchema)
		for _, name := range schema.Properties() {
			if property := schema.Property(name); property.Type() == "object" && !sample.NamesError(name) {
				value := property.Value(name, sample.Options{Seed: s.in.Seed, Reply: true, Optional: true})
				full.add(name, value)
				full.add(snakeCase(name), renamed(value, snakeCase))
			}
		}
	}
	for _, name := range s.in.Source.owners(r.route.Host, "map") {
		if sample.Plural(name) && !sample.NamesError(name) {
			full.add(name, []any{})
		}
	}
	return full.fields
}

func snakeCase(name string) string { return strings.Join(sample.Words(name), "_") }

// onTheWire returns the names that a field in the code may have in a reply. Generated SDKs turn snake case into camel
// case.
func onTheWire(name string) []string {
	if !camelName.MatchString(name) {
		return []string{name}
	}
	return []string{name, snakeCase(name)}
}

// renamed copies a value with another spelling of each name in it.
func renamed(value any, spell func(string) string) any {
	switch value := value.(type) {
	case map[string]any:
		object := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			object[spell(name)] = renamed(value[name], spell)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = renamed(element, spell)
		}
		return list
	}
	return value
}

// inData is an envelope in the style of JSON:API, with the fields that its clients read of a last page.
func inData(data any) map[string]any {
	page := map[string]any{"has_more": false, "total": json.Number("1")}
	return map[string]any{"data": data, "links": map[string]any{}, "pagination": page, "meta": map[string]any{"pagination": page}}
}
