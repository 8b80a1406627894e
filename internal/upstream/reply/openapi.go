package reply

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/mockupstream"
)

const (
	maxOpenAPIBytes = 64 << 20
	// maxFullReply is the size past which a reply keeps only its required fields.
	maxFullReply  = 12 << 10
	maxReferences = 16
)

var pathParameter = regexp.MustCompile(`\{[^/{}]*\}`)

// openAPI is a description of the upstream. Only responses are read, so a flaw elsewhere in the file does no harm.
type openAPI struct {
	root any
	// paths are ordered with the most specific first.
	paths []apiPath
}

type apiPath struct {
	// ending matches the end of a path, since a server's base URL may add anything before it.
	ending  *regexp.Regexp
	literal int
	item    map[string]any
}

func loadOpenAPI(path string) (*openAPI, error) {
	text, err := config.ReadText(path, maxOpenAPIBytes)
	if err != nil {
		return nil, fmt.Errorf("OpenAPI file: %w", err)
	}
	api, err := parseOpenAPI([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("OpenAPI file %s: %w", path, err)
	}
	return api, nil
}

func parseOpenAPI(text []byte) (*openAPI, error) {
	decode := decodeYAML
	if json.Valid(text) {
		decode = sample.Decode
	}
	root, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("it is neither JSON nor YAML: %w", err)
	}
	api := &openAPI{root: root}
	document := api.object(root)
	if document["swagger"] != nil {
		return nil, errors.New("it is Swagger 2.0; convert it to OpenAPI 3.0 or 3.1")
	}
	if !strings.HasPrefix(fmt.Sprint(document["openapi"]), "3") {
		return nil, errors.New(`it has no line such as "openapi: 3.1.0"`)
	}
	paths := api.object(document["paths"])
	for _, template := range slices.Sorted(maps.Keys(paths)) {
		literals := pathParameter.Split(trimSlash(template), -1)
		literal := len(strings.Join(literals, ""))
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		ending, err := regexp.Compile(strings.Join(literals, "[^/]+") + "$")
		if err != nil {
			return nil, fmt.Errorf("path %q: %w", template, err)
		}
		api.paths = append(api.paths, apiPath{ending, literal, api.object(paths[template])})
	}
	if len(api.paths) == 0 {
		return nil, errors.New("it describes no paths")
	}
	slices.SortStableFunc(api.paths, func(a, b apiPath) int { return cmp.Compare(b.literal, a.literal) })
	return api, nil
}

// object follows local references to an object. Anything else gives nil.
func (api *openAPI) object(node any) map[string]any {
	for range maxReferences {
		object, _ := node.(map[string]any)
		reference, ok := object["$ref"].(string)
		if !ok {
			return object
		}
		node = sample.Resolve(api.root, reference)
	}
	return nil
}

// reply makes the first successful response of the request's operation, if the file has that.
func (api *openAPI) reply(r *mockupstream.Request, seed uint64) (config.Reply, bool) {
	if api == nil {
		return config.Reply{}, false
	}
	for _, path := range api.paths {
		operation := api.object(path.item[strings.ToLower(r.Method)])
		if operation == nil || !path.ending.MatchString(trimSlash(r.Path)) {
			continue
		}
		responses := api.object(operation["responses"])
		for _, code := range slices.Sorted(maps.Keys(responses)) {
			if strings.HasPrefix(code, "2") || code == "default" {
				status, _ := strconv.Atoi(code) // "2XX" and "default" mean 200
				if status < http.StatusOK || status >= http.StatusMultipleChoices {
					status = http.StatusOK
				}
				return api.response(status, api.object(responses[code]), r, seed), true
			}
		}
	}
	return config.Reply{}, false
}

func (api *openAPI) response(status int, response map[string]any, r *mockupstream.Request, seed uint64) config.Reply {
	content := api.object(response["content"])
	types := slices.Sorted(maps.Keys(content))
	if len(types) == 0 {
		return config.Reply{Status: status, Body: []byte("{}")}
	}
	i := slices.IndexFunc(types, func(kind string) bool { return strings.Contains(kind, "json") || kind == "*/*" })
	if x := slices.IndexFunc(types, isXMLType); x >= 0 && (i < 0 || dialectOf(r) != notXML) {
		document := api.xmlExample(api.object(content[types[x]]), seed)
		return config.Reply{Status: status, Headers: map[string]string{"Content-Type": types[x]}, Body: sample.Encode(document)}
	}
	if i >= 0 {
		body := api.example(api.object(content[types[i]]), seed)
		if text, isText := body.(string); isText && !json.Valid([]byte(text)) {
			body = string(sample.Encode(text))
		}
		return config.Reply{Status: status, Body: sample.Encode(body)}
	}
	text, isText := api.example(api.object(content[types[0]]), seed).(string)
	if !isText {
		text = sample.Token(seed)
	}
	return config.Reply{Status: status, Headers: map[string]string{"Content-Type": types[0]}, Body: sample.Encode(text)}
}

// xmlExample names the root after its schema, unless the example is XML already.
func (api *openAPI) xmlExample(media map[string]any, seed uint64) string {
	value := api.example(media, seed)
	if text, _ := value.(string); strings.HasPrefix(strings.TrimSpace(text), "<") {
		return text
	}
	root := "response"
	if reference, ok := asFields(media["schema"])["$ref"].(string); ok {
		root = path.Base(reference)
	}
	return (&xmlWriter{api: *api}).document(root, value, media["schema"])
}

// example prefers the examples that the file gives to a value made from the schema.
func (api *openAPI) example(media map[string]any, seed uint64) any {
	given := []any{media["example"]}
	examples := api.object(media["examples"])
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		given = append(given, api.object(examples[name])["value"])
	}
	for _, example := range given {
		e := expansion{api: api, seed: seed}
		if value := e.expand(example, 0); value != nil && !e.broken {
			return lastPage(value)
		}
	}
	e := expansion{api: api, seed: seed}
	return lastPage(e.expand(api.fromSchema(media["schema"], seed), 0))
}

func (api *openAPI) fromSchema(node any, seed uint64) any {
	schema := sample.Within(api.root, node)
	if schema.Type() == "" && schema.Enum() == nil {
		return map[string]any{}
	}
	value := schema.Value("", sample.Options{Seed: seed, Reply: true, Optional: true})
	if len(sample.Encode(value)) > maxFullReply {
		value = schema.Value("", sample.Options{Seed: seed, Reply: true})
	}
	return value
}

// expansion copies an example, and replaces each $ref in it. OpenAPI does not define that, but many files rely on it.
type expansion struct {
	api      *openAPI
	seed     uint64
	followed int
	// broken says that a reference led nowhere, or round in a circle. An empty object took its place.
	broken bool
}

func (e *expansion) expand(value any, depth int) any {
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = e.expand(item, depth)
		}
		return list
	case map[string]any:
		// A link beside other fields is the API's own data, as in SCIM.
		if reference, ok := value["$ref"].(string); ok && (strings.HasPrefix(reference, "#/") || len(value) == 1) {
			return e.follow(reference, depth+1)
		}
		object := make(map[string]any, len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			object[name] = e.expand(value[name], depth)
		}
		return object
	}
	return value
}

func (e *expansion) follow(reference string, depth int) any {
	target := sample.Resolve(e.api.root, reference)
	if e.followed++; target == nil || depth > maxReferences || e.followed > maxReferences*maxReferences {
		e.broken = true
		return map[string]any{}
	}
	switch path.Base(path.Dir(reference)) {
	case "examples":
		if wrapped, ok := e.api.object(target)["value"]; ok {
			target = wrapped
		}
	case "schemas":
		target = e.api.fromSchema(target, e.seed)
	}
	return e.expand(target, depth)
}

// lastPage clears the cursors in an example, which a server would follow for ever.
func lastPage(body any) any {
	sample.Walk(body, func(path []string, value any) {
		if len(path) > 3 || !sample.MeansMore(sample.NameAt(path)) {
			return
		}
		if _, present := sample.Get(body, path); !present {
			return
		}
		switch sample.KindOf(value) {
		case "boolean":
			sample.Set(body, path, false)
		case "string":
			sample.Set(body, path, "")
		case "object":
			sample.Delete(body, path)
		}
	})
	return body
}
