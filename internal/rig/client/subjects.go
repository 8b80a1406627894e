package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpconform/conform/internal/history"
)

// These prefixes turn a resource's URI, a URI template and a prompt's name into tool names. See [Session.Subjects].
const (
	ResourcePrefix = "resource:"
	TemplatePrefix = "template:"
	PromptPrefix   = "prompt:"
)

var kinds = map[string]history.Kind{ResourcePrefix: history.KindResource, TemplatePrefix: history.KindTemplate, PromptPrefix: history.KindPrompt}

// NamesSubject reports whether a name is written as that of a resource, a template or a prompt.
func NamesSubject(name string) bool {
	prefix, id, _ := strings.Cut(name, ":")
	return id != "" && kinds[prefix+":"] != history.KindTool
}

// entry is an entry of resources/list, resources/templates/list or prompts/list.
type entry struct {
	Name, Description, URI, URITemplate string
	Arguments                           []argument
}

type argument struct {
	Name, Description string
	Required          bool
}

// Subjects lists the server's resources, resource templates and prompts as read-only tools, which [Session.Call]
// takes by their names. If a list fails or is too long, the error says so, and what could be listed is still returned.
func (s *Session) Subjects(ctx context.Context) ([]Tool, error) {
	offers := s.wire.terms().Capabilities
	var subjects []Tool
	var problems []error
	for _, kind := range []struct {
		capability            json.RawMessage
		method, field, prefix string
		describe              func(entry) (id string, arguments []argument)
	}{
		{offers.Resources, "resources/list", "resources", ResourcePrefix, func(e entry) (string, []argument) { return e.URI, nil }},
		{offers.Resources, "resources/templates/list", "resourceTemplates", TemplatePrefix, func(e entry) (string, []argument) {
			return e.URITemplate, variablesOf(e.URITemplate)
		}},
		{offers.Prompts, "prompts/list", "prompts", PromptPrefix, func(e entry) (string, []argument) { return e.Name, e.Arguments }},
	} {
		if !present(kind.capability) {
			continue
		}
		entries, err := list[entry](ctx, s, kind.method, kind.field)
		if !isUnknownMethod(err) { // many servers have resources and no templates
			problems = append(problems, err)
		}
		for _, e := range entries {
			if id, arguments := kind.describe(e); id != "" {
				subjects = append(subjects, asTool(kind.prefix, id, e.Description, arguments))
			}
		}
	}
	return subjects, errors.Join(problems...)
}

func asTool(prefix, id, description string, arguments []argument) Tool {
	schema := jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, a := range arguments {
		schema.Properties[a.Name] = &jsonschema.Schema{Type: "string", Description: a.Description}
		if a.Required && !slices.Contains(schema.Required, a.Name) {
			schema.Required = append(schema.Required, a.Name)
		}
	}
	tool := Tool{Kind: kinds[prefix], Name: prefix + id, Description: description}
	tool.InputSchema, _ = json.Marshal(&schema) // it holds only strings
	tool.Annotations.ReadOnly = new(true)
	return tool
}

// variablesOf marks every variable as required, because some servers do not match a URI that leaves one out. An invalid
// template has no variables, and calling it reports the error.
func variablesOf(template string) []argument {
	parsed, err := uritemplate.New(template)
	if err != nil {
		return nil
	}
	var variables []argument
	for _, name := range parsed.Varnames() {
		variables = append(variables, argument{Name: name, Required: true})
	}
	return variables
}

// resolve returns the request that calls a tool or another subject.
func (s *Session) resolve(ctx context.Context, name string, arguments json.RawMessage) (*call, error) {
	kind, id, _ := strings.Cut(name, ":")
	kind += ":"
	prefixed := NamesSubject(name)
	if prefixed && s.listed.Load() == nil {
		_, _ = s.Tools(ctx) // a tool may have such a name too, and comes first
	}
	var tool Tool
	if listed := s.listed.Load(); listed != nil {
		tool = (*listed)[name]
	}
	switch {
	case !prefixed || tool.Name != "":
		if !present(arguments) {
			arguments = json.RawMessage("{}")
		}
		c := &call{method: "tools/call", header: nameHeader(name), params: map[string]any{"name": name, "arguments": arguments}}
		mirrorArguments(c.header, loosely[*mirrored](tool.InputSchema), arguments)
		if tool.Execution.TaskSupport == "required" && s.wire.terms().takesTaskField() {
			c.params["task"] = struct{}{}
		}
		return c, nil
	case kind == PromptPrefix:
		return &call{method: "prompts/get", header: nameHeader(id), params: map[string]any{"name": id, "arguments": asTexts(arguments)}}, nil
	case kind == TemplatePrefix:
		var err error
		if id, err = expand(id, asTexts(arguments)); err != nil {
			return nil, fmt.Errorf("the URI template is not valid: %w", err)
		}
	}
	return &call{method: "resources/read", header: nameHeader(id), params: map[string]any{"uri": id}}, nil
}

func expand(template string, variables map[string]string) (string, error) {
	parsed, err := uritemplate.New(template)
	if err != nil {
		return "", err
	}
	values := uritemplate.Values{}
	for name, text := range variables {
		values.Set(name, uritemplate.String(text))
	}
	return parsed.Expand(values)
}

// asTexts turns arguments into the strings that prompts and templates take.
func asTexts(arguments json.RawMessage) map[string]string {
	texts := map[string]string{}
	for name, value := range loosely[map[string]json.RawMessage](arguments) {
		if present(value) {
			texts[name] = asText(value)
		}
	}
	return texts
}

// asText returns a string as it is, and any other value as JSON.
func asText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
