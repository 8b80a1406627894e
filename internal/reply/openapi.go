package reply

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/sample"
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
	api, err := readOpenAPI(path)
	if err != nil {
		return nil, fmt.Errorf("OpenAPI file %s: %w", path, err)
	}
	return api, nil
}

func readOpenAPI(path string) (*openAPI, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxOpenAPIBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxOpenAPIBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxOpenAPIBytes>>20)
	}
	return parseOpenAPI(text)
}

func parseOpenAPI(text []byte) (*openAPI, error) {
	if !json.Valid(text) {
		var err error
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return nil, fmt.Errorf("it is neither JSON nor YAML: %w", err)
		}
	}
	root, err := sample.Decode(text)
	if err != nil {
		return nil, err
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
				return api.response(status, api.object(responses[code]), seed), true
			}
		}
	}
	return config.Reply{}, false
}

func (api *openAPI) response(status int, response map[string]any, seed uint64) config.Reply {
	content := api.object(response["content"])
	types := slices.Sorted(maps.Keys(content))
	if len(types) == 0 {
		return config.Reply{Status: status, Body: []byte("{}")}
	}
	if i := slices.IndexFunc(types, func(kind string) bool { return strings.Contains(kind, "json") || kind == "*/*" }); i >= 0 {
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

func (api *openAPI) example(media map[string]any, seed uint64) any {
	value := media["example"]
	examples := api.object(media["examples"])
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		if value == nil {
			value = api.object(examples[name])["value"]
		}
	}
	if value != nil {
		return lastPage(sample.Clone(value))
	}
	schema := sample.Within(api.root, media["schema"])
	if schema.Type() == "" && schema.Enum() == nil {
		return map[string]any{}
	}
	value = schema.Value("", sample.Options{Seed: seed, Reply: true, Optional: true})
	if len(sample.Encode(value)) > maxFullReply {
		value = schema.Value("", sample.Options{Seed: seed, Reply: true})
	}
	return lastPage(value)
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
