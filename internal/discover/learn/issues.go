package learn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// issue is an error object of zod 3, zod 4 or ajv.
type issue struct {
	Code        string
	Path        []any
	Message     string
	Expected    any
	Options     []any
	Values      []any
	Keys        []string
	Validation  any
	Format      string
	Pattern     string
	Prefix      string
	Type        string
	Origin      string
	Minimum     json.Number
	Maximum     json.Number
	Inclusive   bool
	UnionErrors []struct{ Issues []issue }
	Errors      [][]issue

	InstancePath *string
	Keyword      string
	Params       map[string]any
}

var issueStart = regexp.MustCompile(`\{\s*"(code|expected|received|validation|origin|format|path|instancePath|keyword|message)"`)

// issueObjects finds error objects anywhere in a text, which may be cut short.
func issueObjects(text string) []complaint {
	var found []complaint
	next := 0
	for _, span := range issueStart.FindAllStringIndex(text, 4*maxComplaints) {
		if span[0] < next {
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(text[span[0]:]))
		decoder.UseNumber()
		var one issue
		if decoder.Decode(&one) != nil {
			continue
		}
		if about := one.complaints(nil); len(about) > 0 {
			found, next = append(found, about...), span[0]+int(decoder.InputOffset())
		}
	}
	return found
}

func (i issue) complaints(parent []string) []complaint {
	if i.InstancePath != nil {
		return i.ajvComplaints()
	}
	if i.Code == "" || i.Path == nil {
		return nil
	}
	path := slices.Clone(parent)
	for _, step := range i.Path {
		path = append(path, fmt.Sprint(step))
	}
	var found []complaint
	for _, key := range i.Keys {
		found = append(found, complaint{path: append(slices.Clip(path), key), forbidden: true})
	}
	if found = append(found, i.nearestAlternative(path)...); len(found) > 0 {
		return found
	}
	if i.Code == "custom" {
		return nil // a refinement, whose message is prose
	}
	return []complaint{{
		path: path, wants: i.wants(), forbidden: i.Expected == "undefined" || i.Expected == "never",
		absent: i.Message == "Required" || strings.HasSuffix(i.Message, "received undefined"),
	}}
}

// nearestAlternative picks the member of a union that needs the least mending.
func (i issue) nearestAlternative(path []string) []complaint {
	alternatives := i.Errors // zod 4, whose paths start at the union
	for _, alternative := range i.UnionErrors {
		alternatives, path = append(alternatives, alternative.Issues), nil
	}
	var nearest []complaint
	for _, issues := range alternatives {
		var needed []complaint
		for _, inner := range issues {
			needed = append(needed, inner.complaints(path)...)
		}
		if len(needed) > 0 && (nearest == nil || effort(needed) < effort(nearest)) {
			nearest = needed
		}
	}
	return nearest
}

// effort counts a change of type at the top as more than many missing fields, so that a search keeps its choice.
func effort(needed []complaint) int {
	if needed[0].wants["type"] == "null" || needed[0].forbidden {
		return maxComplaints
	}
	literals := 0
	for _, c := range needed {
		if c.wants["const"] != nil || c.wants["enum"] != nil {
			literals++
		}
	}
	return len(needed) + 20*literals - 50*len(needed[0].path)
}

func (i issue) wants() keywords {
	switch i.Code {
	case "invalid_literal":
		return keywords{"const": i.Expected}
	case "invalid_date":
		return expecting("datetime")
	case "too_small":
		return bound("min", cmp.Or(i.Origin, i.Type), i.Minimum, i.Inclusive)
	case "too_big":
		return bound("max", cmp.Or(i.Origin, i.Type), i.Maximum, i.Inclusive)
	}
	if values := slices.Concat(i.Options, i.Values); len(values) > 0 {
		return keywords{"enum": values}
	}
	if expected, ok := i.Expected.(string); ok {
		return expecting(strings.Replace(expected, "date", "datetime", 1))
	}
	format, _ := i.Validation.(string)
	if affixes, ok := i.Validation.(map[string]any); ok {
		i.Prefix, _ = affixes["startsWith"].(string)
	}
	switch format = cmp.Or(format, i.Format); {
	case i.Prefix != "":
		return keywords{"type": "string", "pattern": "^" + regexp.QuoteMeta(i.Prefix) + `\w+`}
	case format == "regex" && i.Pattern != "":
		return keywords{"type": "string", "pattern": withoutSlashes(i.Pattern)}
	case format != "":
		return keywords{"type": "string", "format": format}
	}
	return nil
}

func withoutSlashes(pattern string) string {
	if end := strings.LastIndexByte(pattern, '/'); strings.HasPrefix(pattern, "/") && end > 0 {
		return pattern[1:end]
	}
	return pattern
}

func (i issue) ajvComplaints() []complaint {
	path := splitPath(*i.InstancePath)
	wants := keywords{}
	switch i.Keyword {
	case "required":
		path = append(path, fmt.Sprint(i.Params["missingProperty"]))
	case "additionalProperties":
		return []complaint{{path: append(path, fmt.Sprint(i.Params["additionalProperty"])), forbidden: true}}
	case "enum":
		wants["enum"] = i.Params["allowedValues"]
	case "const":
		wants["const"] = i.Params["allowedValue"]
	case "type", "format", "pattern":
		wants[i.Keyword] = i.Params[i.Keyword]
	default:
		if i.Params["limit"] == nil {
			return nil
		}
		wants[i.Keyword] = i.Params["limit"]
	}
	return []complaint{{path: path, wants: wants}}
}
