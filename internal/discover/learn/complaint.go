package learn

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

// maxComplaints bounds what is read from one error.
const maxComplaints = 400

// complaint is one thing that an error says about a value.
type complaint struct {
	path  []string
	place place
	// wants holds keywords of JSON Schema. If it is empty, the value only has to be there.
	wants keywords
	// forbidden says that the field must go.
	forbidden bool
	// absent says that the validator was given nothing at all.
	absent bool
	// read is the property that the server tried to read from a value that it does not name.
	read string
}

type keywords = map[string]any

// place says how much a complaint's path tells.
type place int

const (
	// exact paths start at the value that was validated.
	exact place = iota
	// ending paths only end with the field's name, as the expression in a TypeError does.
	ending
	// unnamed complaints have no path.
	unnamed
)

// complaints reads the errors of validators, or failing those, of code that tripped over a value.
func complaints(text string) []complaint {
	for _, read := range []func(string) []complaint{issueObjects, pydanticErrors, fernErrors, labelledErrors, runtimeErrors} {
		if found := read(text); len(found) > 0 {
			return found[:min(len(found), maxComplaints)]
		}
	}
	return nil
}

// labelledErrors reads "name: Invalid URL" both ways, since the name may be a field's or the server's own code for the error.
func labelledErrors(text string) []complaint {
	found := validatorLines(text)
	if len(found) == 0 {
		return nil
	}
	return append(found, slices.DeleteFunc(runtimeErrors(text), func(c complaint) bool { return c.place != unnamed })...)
}

var pathStep = regexp.MustCompile(`[^./\[\]"'\s?]+`)

// splitPath reads a.b[0].c and /a/b/0/c.
func splitPath(path string) []string {
	return slices.DeleteFunc(pathStep.FindAllString(path, sample.MaxDepth), func(step string) bool {
		return step == "<root>" || step == "(root)" || step == "$"
	})
}

var (
	quotedWord = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
	typeWords  = []struct {
		word  *regexp.Regexp
		wants keywords
	}{
		{regexp.MustCompile(`^(\[\]|(array|list|tuple|set|sequence|vec)\b)`), keywords{"type": "array"}},
		{regexp.MustCompile(`^(date-?time|iso datetime|time\.time)`), keywords{"type": "string", "format": "date-time"}},
		{regexp.MustCompile(`^(iso )?date\b`), keywords{"type": "string", "format": "date"}},
		{regexp.MustCompile(`^(url|uri)\b`), keywords{"type": "string", "format": "uri"}},
		{regexp.MustCompile(`^[ug]uid\b`), keywords{"type": "string", "format": "uuid"}},
		{regexp.MustCompile(`^email\b`), keywords{"type": "string", "format": "email"}},
		{regexp.MustCompile(`^(string|str)\b`), keywords{"type": "string"}},
		{regexp.MustCompile(`^(u?int(eger|\d*)|bigint|[iu]\d+)\b`), keywords{"type": "integer"}},
		{regexp.MustCompile(`^(number|float\d*|f\d+|decimal|json\.number)\b`), keywords{"type": "number"}},
		{regexp.MustCompile(`^bool(ean)?\b`), keywords{"type": "boolean"}},
		{regexp.MustCompile(`^(object|record|map|dict(ionary)?|struct|model)\b`), keywords{"type": "object"}},
		{regexp.MustCompile(`^null\b`), keywords{"type": "null"}},
	}
)

// expecting reads what follows "expected": a type in the words of some language, or quoted values.
func expecting(expected string) keywords {
	if expected = strings.TrimSpace(expected); strings.HasPrefix(expected, "'") || strings.HasPrefix(expected, `"`) {
		var values []any
		for _, match := range quotedWord.FindAllStringSubmatch(expected, -1) {
			values = append(values, match[1]+match[2])
		}
		return keywords{"enum": values}
	}
	for _, known := range typeWords {
		if known.word.MatchString(strings.ToLower(expected)) {
			return known.wants
		}
	}
	return nil
}

// bound is the keyword for a limit on a value of some type; side is "min" or "max".
func bound(side, kind string, limit json.Number, inclusive bool) keywords {
	switch kind {
	case "string":
		return keywords{"type": "string", side + "Length": limit}
	case "array", "set":
		return keywords{"type": "array", side + "Items": limit}
	}
	if inclusive {
		return keywords{"type": "integer", side + "imum": limit}
	}
	return keywords{"type": "integer", "exclusiveM" + side[1:] + "imum": limit}
}

// merged joins the complaints about one field, so that mending one does not undo another.
func merged(all []complaint) []complaint {
	var joined []complaint
	for _, c := range all {
		i := slices.IndexFunc(joined, func(other complaint) bool {
			return other.place == c.place && other.read == c.read && slices.Equal(other.path, c.path)
		})
		if i < 0 {
			i, joined = len(joined), append(joined, c)
			joined[i].wants = keywords{}
		}
		for keyword, value := range c.wants {
			if _, set := joined[i].wants[keyword]; !set {
				joined[i].wants[keyword] = value
			}
		}
	}
	return joined
}
