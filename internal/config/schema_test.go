package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/mcpconform/conform/internal/history"
)

func readSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(mustRead(t, "../../schemas/conform.schema.json")), &schema))
	return &schema
}

func readDocs(t *testing.T) string {
	t.Helper()
	return mustRead(t, "../../docs/config.md") + mustRead(t, "../../docs/scenarios.md")
}

// The loader lists a mapping's keys when it meets an unknown one, which is asked of it for each mapping of the schema.
func TestSchemaDocsAndLoaderHaveTheSameKeys(t *testing.T) {
	root, docs := readSchema(t), readDocs(t)
	mappings := 0
	var walk func(schema *jsonschema.Schema, path []string)
	walk = func(schema *jsonschema.Schema, path []string) {
		if len(schema.AnyOf) > 0 {
			walk(schema.AnyOf[1], path) // the single value that stands for a list, or the long form of a value
			return
		}
		if name, refers := strings.CutPrefix(schema.Ref, "#/$defs/"); refers {
			walk(root.Defs[name], path)
			return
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
	assert.Greater(t, mappings, 20)
}

func TestSchemaAndLoaderAcceptTheFixtureAndTheDocs(t *testing.T) {
	schema, err := readSchema(t).Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	validate := func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}
	texts := []string{mustRead(t, fixture), mustRead(t, scenarioFixture)}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDocs(t), -1) {
		texts = append(texts, block[1])
	}
	require.Greater(t, len(texts), 4)
	for _, text := range texts {
		assert.NoError(t, validate(text), text)
		_, err := Parse(fixture, []byte(text), testEnv)
		assert.NoError(t, err, text)
	}
	for _, text := range []string{
		"scenarios: [{id: a, steps: [heel]}]", "scenarios: [{id: a, steps: [{inject: {faults: [{status: 99}]}}]}]",
		"sever: {}", "call_timeout: soon", "upstream: {stubs: [{body: 1}]}", "tools: {a: {effect: x}}",
	} {
		assert.Error(t, validate(text), text)
	}
}

func TestSchemaAndDocsHaveEveryChoiceOfAStep(t *testing.T) {
	defs, docs := readSchema(t).Defs, readDocs(t)
	for _, row := range []struct {
		schema  *jsonschema.Schema
		choices any
	}{
		{defs["fault"].Properties["break"], history.Breaks},
		{defs["fault"].Properties["date_form"], history.DateForms},
		{defs["phase"], history.JobPhases},
		{defs["step"].AnyOf[1].Properties["await"], history.Moments},
	} {
		choices := slices.DeleteFunc(row.schema.Enum, func(choice any) bool { return choice == nil })
		assert.Equal(t, fmt.Sprint(row.choices), fmt.Sprint(choices))
		for _, choice := range choices {
			assert.Contains(t, docs, fmt.Sprintf("`%s`", choice))
		}
	}
}

// A field that is added to a step must be added to the schema, and so to the loader and the docs.
func TestSchemaHasEveryFieldOfAStep(t *testing.T) {
	schema := mustRead(t, "../../schemas/conform.schema.json")
	var walk func(reflect.Type)
	walk = func(kind reflect.Type) {
		if kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice {
			walk(kind.Elem())
		}
		if kind.Kind() != reflect.Struct {
			return
		}
		for field := range kind.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" {
				assert.True(t, strings.Contains(schema, `"`+key+`": {`), "%s.%s", kind.Name(), field.Name)
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[history.Scenario]())
}
