package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func readSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(mustRead(t, "../../schemas/conform.schema.json")), &schema))
	return &schema
}

// The loader lists a mapping's keys when it meets an unknown one, which is asked of it for each mapping of the schema.
func TestSchemaDocsAndLoaderHaveTheSameKeys(t *testing.T) {
	root, docs := readSchema(t), mustRead(t, "../../docs/config.md")
	mappings := 0
	var walk func(schema *jsonschema.Schema, path []string)
	walk = func(schema *jsonschema.Schema, path []string) {
		if len(schema.AnyOf) > 0 {
			schema = schema.AnyOf[1] // the single value that stands for a list
		}
		if name, refers := strings.CutPrefix(schema.Ref, "#/$defs/"); refers {
			schema = root.Defs[name]
		}
		if schema.Properties == nil {
			if schema.AdditionalProperties != nil {
				walk(schema.AdditionalProperties, append(path, "name"))
			}
			return
		}
		mappings++
		text := "{" + strings.Join(append(path, "unknown: 1"), ": {") + strings.Repeat("}", len(path)+1)
		_, err := Parse("conform.yaml", []byte(text), testEnv)
		require.Error(t, err, text)
		_, keys, _ := strings.Cut(err.Error(), "The keys here are: ")
		assert.Equal(t, slices.Sorted(maps.Keys(schema.Properties)), strings.Split(keys, ", "), text)
		for key, property := range schema.Properties {
			assert.Regexp(t, "`"+key+"`|(?m)^ +"+key+":", docs)
			walk(property, append(slices.Clone(path), key))
		}
	}
	walk(root, nil)
	assert.Equal(t, 10, mappings)
}

func TestSchemaAndLoaderAcceptTheFixtureAndTheDocs(t *testing.T) {
	schema, err := readSchema(t).Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	validate := func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	texts := []string{mustRead(t, fixture)}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(mustRead(t, "../../docs/config.md"), -1) {
		texts = append(texts, block[1])
	}
	require.Greater(t, len(texts), 4)
	for _, text := range texts {
		assert.NoError(t, validate(text), text)
		_, err := Parse(fixture, []byte(text), testEnv)
		assert.NoError(t, err, text)
	}
	for _, text := range []string{"sever: {}", "call_timeout: soon", "upstream: {stubs: [{body: 1}]}", "tools: {a: {effect: x}}"} {
		assert.Error(t, validate(text), text)
	}
}
