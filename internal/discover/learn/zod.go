package learn

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/discover/sample"
)

const (
	// maxDefinition bounds the code of one schema.
	maxDefinition = 32 << 10
	// maxSchemas is how many schemas are tried for one reply.
	maxSchemas = 4
)

var (
	// zodStart also takes objectType, which is what a bundler makes of z.object, and the constants that an enum lists.
	zodStart = regexp.MustCompile(`^(?:(?:[\w$]+\s*\.)*(object|strictObject|looseObject|array|enum|nativeEnum|union|discriminatedUnion|lazy)(?:Type)?\(|\{\s*\w+: ["'])`)
	zodName  = regexp.MustCompile(`([\w$]+)(?:: [\w$.<>, ]+)?$`)
	zodStep  = regexp.MustCompile(`^\s*\.?([\w$]+)`)
	zodKey   = regexp.MustCompile(`^(?:\s|//.*)*["']?([\w$@.-]+)["']?\s*:`)
	// notReply are words in the names of schemas for what is sent, and plainWords say nothing of what a schema is for.
	notReply   = regexp.MustCompile(`(?i)outbound|request|input|args|params|options`)
	plainWords = strings.Fields("schema inbound response result body get list")
)

// zodSchemas reads the zod schemas in a package's code as JSON Schema. It knows the common calls, and ignores the others.
type zodSchemas struct {
	// code holds each definition, and whatever follows it.
	code    map[string][]byte
	objects []string
	// read holds the schemas that were asked for, under the names that their references use.
	read map[string]any
}

func findZodSchemas(files [][]byte) *zodSchemas {
	z := &zodSchemas{code: map[string][]byte{}, read: map[string]any{}}
	for _, text := range files {
		for before, after, found := bytes.Cut(text, []byte(" = ")); found; before, after, found = bytes.Cut(after, []byte(" = ")) {
			start := zodStart.FindSubmatch(after[:min(len(after), 80)])
			if start == nil {
				continue
			}
			if name := zodName.FindSubmatch(before[max(0, len(before)-160):]); name != nil && z.code[string(name[1])] == nil {
				z.code[string(name[1])] = after[:min(len(after), maxDefinition)]
				if bytes.HasSuffix(start[1], []byte("bject")) && !notReply.Match(name[1]) {
					z.objects = append(z.objects, string(name[1]))
				}
			}
		}
	}
	return z
}

// about returns the schemas of objects whose names have most of their words in a text, the nearest first.
func (z *zodSchemas) about(text string) []sample.Schema {
	words := sample.Words(text)
	for _, word := range words {
		words = append(words, sample.Singular(word))
	}
	scores := map[string]int{}
	for _, name := range z.objects {
		score := 0
		for _, word := range sample.Words(name) {
			switch {
			case slices.Contains(plainWords, word):
			case slices.Contains(words, word):
				score++
			default:
				score--
			}
		}
		if score > 0 {
			scores[name] = score
		}
	}
	names := slices.SortedFunc(maps.Keys(scores), func(a, b string) int { return cmp.Or(scores[b]-scores[a], cmp.Compare(a, b)) })
	var nodes []any
	for _, name := range names[:min(len(names), maxSchemas)] {
		nodes = append(nodes, z.reference(name))
	}
	var schemas []sample.Schema
	root := maps.Clone(z.read) // later calls add to it
	for _, node := range nodes {
		schemas = append(schemas, sample.Within(root, node))
	}
	return schemas
}

func (z *zodSchemas) reference(name string) keywords {
	if _, begun := z.read[name]; !begun && z.code[name] != nil {
		z.read[name] = nil
		z.read[name], _ = z.parse(string(z.code[name]))
	}
	return keywords{"$ref": "#/" + name}
}

// parse reads the chain of calls with which code begins, such as z.array(Item).optional().
func (z *zodSchemas) parse(code string) (schema keywords, optional bool) {
	if code = strings.TrimSpace(code); strings.HasPrefix(code, "{") || strings.HasPrefix(code, "[") {
		parts, _ := bracketed(code)
		var values []any
		for _, part := range parts {
			if match := quotedWord.FindStringSubmatch(zodKey.ReplaceAllString(part, "")); match != nil {
				values = append(values, match[1]+match[2])
			}
		}
		return keywords{"enum": values}, false
	}
	schema = keywords{}
	for step := zodStep.FindStringSubmatch(code); step != nil; step = zodStep.FindStringSubmatch(code) {
		if code = code[len(step[0]):]; strings.HasPrefix(code, "(") {
			var arguments []string
			arguments, code = bracketed(code)
			call := strings.TrimSuffix(step[1], "Type")
			optional = optional || slices.Contains([]string{"optional", "nullish", "default", "catch"}, call)
			schema = z.apply(schema, call, arguments)
		} else {
			schema = z.reference(step[1])
		}
		if !strings.HasPrefix(strings.TrimSpace(code), ".") {
			break
		}
	}
	return schema, optional
}

func (z *zodSchemas) apply(schema keywords, call string, arguments []string) keywords {
	first := strings.TrimSpace(strings.Join(arguments[:min(len(arguments), 1)], ""))
	switch call {
	case "string", "number", "boolean":
		return keywords{"type": call}
	case "record":
		return keywords{"type": "object"}
	case "object", "strictObject", "looseObject":
		return z.object(first)
	case "extend":
		return keywords{"allOf": []any{schema, z.object(first)}}
	case "array":
		if first != "" {
			schema, _ = z.parse(first)
		}
		return keywords{"type": "array", "items": schema}
	case "lazy":
		_, body, _ := strings.Cut(first, "=>")
		schema, _ = z.parse(body)
	case "literal":
		schema, _ = z.parse("[" + first + "]")
	case "union", "discriminatedUnion":
		if members, _ := bracketed(strings.TrimSpace(strings.Join(arguments[max(0, len(arguments)-1):], ""))); len(members) > 0 {
			schema, _ = z.parse(members[0])
		}
	case "enum", "nativeEnum", "nullable", "optional":
		if first != "" {
			schema, _ = z.parse(first)
		}
		schema["nullable"] = call == "nullable"
	case "datetime", "url", "email", "uuid":
		schema["type"], schema["format"] = "string", call
	}
	return schema
}

func (z *zodSchemas) object(literal string) keywords {
	properties, required := keywords{}, []any{}
	fields, _ := bracketed(literal)
	for _, field := range fields {
		if key := zodKey.FindStringSubmatch(field); key != nil {
			schema, optional := z.parse(field[len(key[0]):])
			if properties[key[1]] = schema; !optional {
				required = append(required, key[1])
			}
		}
	}
	return keywords{"type": "object", "properties": properties, "required": required}
}

// bracketed splits what is inside the bracket with which code begins at its commas, and returns what follows too.
func bracketed(code string) (parts []string, rest string) {
	if strings.IndexAny(code, "([{") != 0 {
		return nil, ""
	}
	depth, start := 0, 1
	var closer byte // of the string or comment that is open
	for i := 0; i < len(code); i++ {
		switch char := code[i]; {
		case closer != 0 && char == '\\':
			i++
		case closer != 0:
			if char == closer {
				closer = 0
			}
		case char == '"' || char == '\'' || char == '`':
			closer = char
		case strings.HasPrefix(code[i:], "// "):
			closer = '\n'
		case char == '(' || char == '[' || char == '{':
			depth++
		case char == ',' && depth == 1:
			parts, start = append(parts, code[start:i]), i+1
		case char == ')' || char == ']' || char == '}':
			if depth--; depth == 0 {
				return append(parts, code[start:i]), code[i+1:]
			}
		}
	}
	return parts, ""
}
