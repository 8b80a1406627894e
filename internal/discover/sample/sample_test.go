package sample

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"image"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var validSchemas = map[string]string{
	"bounds": `{"type":"object","required":["a","b","c","d","e"],"properties":{"a":{"type":"integer","exclusiveMinimum":7},
		"b":{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1},"c":{"type":"integer","minimum":11,"multipleOf":5},
		"d":{"type":"string","minLength":40},"e":{"type":"string","maxLength":3}}}`,
	"unique items": `{"type":"array","minItems":3,"uniqueItems":true,"items":{"type":"string"}}`,
	"tuple":        `{"type":"array","prefixItems":[{"type":"integer"},{"const":"x"}],"minItems":2}`,
	"references":   `{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"required":["n"],"properties":{"n":{"enum":[3,4]}}}}}`,
	"allOf": `{"allOf":[{"required":["a"],"properties":{"a":{"type":"integer"}}},
		{"required":["b"],"properties":{"a":{"minimum":9},"b":{"type":"boolean"}}}]}`,
	"either or":    `{"properties":{"a":{"type":"string"},"b":{"type":"integer"}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
	"nullable":     `{"anyOf":[{"type":"null"},{"type":"string","pattern":"^x\\d{3}$"}]}`,
	"dependent":    `{"required":["a"],"properties":{"a":{},"b":{"type":"integer"}},"dependentRequired":{"a":["b"]}}`,
	"map":          `{"type":"object","minProperties":2,"additionalProperties":{"type":"integer"}}`,
	"tree":         `{"required":["name"],"properties":{"name":{"type":"string"},"children":{"type":"array","items":{"$ref":"#"}}}}`,
	"long pattern": `{"type":"string","pattern":"^[a-z]+$","minLength":20,"maxLength":20}`,
}

func TestValuesSatisfyTheirSchema(t *testing.T) {
	for name, text := range validSchemas {
		t.Run(name, func(t *testing.T) {
			var schema jsonschema.Schema
			require.NoError(t, json.Unmarshal([]byte(text), &schema))
			validator, err := schema.Resolve(nil)
			require.NoError(t, err)
			for _, options := range []Options{{}, {Seed: 99}, {Optional: true}, {Branch: 1}, {Reply: true, Optional: true}} {
				raw := Encode(Parse([]byte(text)).Value("", options))
				var value any
				require.NoError(t, json.Unmarshal(raw, &value))
				assert.NoError(t, validator.Validate(value), "%+v gave %s", options, raw)
			}
		})
	}
}

func TestPatterns(t *testing.T) {
	for _, pattern := range []string{
		`^app[A-Za-z0-9]{14}$`, `^[A-Z]+-\d+$`, `^\+[1-9]\d{1,14}$`, `^(a|b)/[^/]+$`, `^0x[0-9a-f]{40}$`, `^#[0-9A-F]{6}$`,
		`^\d{4}-\d{2}-\d{2}$`, `^[^\s@]+@[^\s@]+\.[a-z]{2,}$`,
	} {
		schema := Within(nil, map[string]any{"pattern": pattern})
		assert.Regexp(t, regexp.MustCompile(pattern), schema.Value("x", Options{}))
	}
	assert.Regexp(t, `^[A-Z]{3}$`, Within(nil, map[string]any{"pattern": `^(?!\.)[\u0041-Z]{3}$`}).Value("x", Options{}))
}

func TestHints(t *testing.T) {
	for _, test := range []struct{ name, schema, tool, want string }{
		{"webhookUrl", `{}`, "", "https://example.com/sample10001"},
		{"url", `{"examples":["https://real.vendor.io/x"]}`, "", "https://example.com/sample10001"},
		{"key", `{"examples":["ENG-1"]}`, "", "ENG-1"},
		{"mode", `{"enum":["a","b"],"default":"b"}`, "", "b"},
		{"email", `{}`, "", "sample10001@example.com"},
		{"start_date", `{}`, "", "2024-01-15"},
		{"end_date", `{}`, "", "2024-01-16"},
		{"kind", `{"description":"Valid values include: deals, notes."}`, "", "deals"},
		{"source", `{"description":"Local absolute path, such as /me/song.mp3"}`, "", "${scratch}/sample.mp3"},
		{"image_path", `{}`, "", "${scratch}/sample.png"},
		{"path", `{}`, "list_directory Lists one on the file system.", Directory},
		{"path", `{"description":"Path to the file"}`, "get_file Reads from a repository.", "sample10001"},
	} {
		assert.Equal(t, test.want, Parse([]byte(test.schema)).Value(test.name, Options{Tool: test.tool}), test.name)
	}
	inRepository := Parse([]byte(`{"required":["repo","file_path"]}`)).Value("", Options{})
	assert.NotContains(t, string(Encode(inRepository)), Scratch)
}

func TestRepliesAreHealthyAndFinal(t *testing.T) {
	schema := Parse([]byte(`{"required":["next_cursor","errors"],"properties":{"next_cursor":{"type":["string","null"]},
		"has_more":{"type":"boolean"},"errors":{"type":"array"},"error":{"type":"string"},"ok":{"type":"boolean"},
		"status":{"enum":["failed","queued","succeeded"]}}}`))
	assert.JSONEq(t, `{"next_cursor":null,"has_more":false,"errors":[],"ok":true,"status":"succeeded"}`,
		string(Encode(schema.Value("", Options{Reply: true, Optional: true}))))
}

func TestEndlessSchemasAreCut(t *testing.T) {
	for _, text := range []string{
		`{"required":["a","b","c"],"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"},"c":{"$ref":"#"}}}`,
		`{"type":"array","minItems":1000000000,"items":{"$ref":"#"}}`,
	} {
		schema := Parse([]byte(text))
		count := 0
		Walk(schema.Value("", Options{}), func([]string, any) { count++ })
		assert.LessOrEqual(t, count, MaxValues)
		assert.True(t, schema.Cut())
	}
	assert.False(t, Parse([]byte(validSchemas["tree"])).Cut())
}

func TestSuggested(t *testing.T) {
	assert.Equal(t, []string{"ENG-123"}, Suggested("Issue key (e.g., ENG-123)", 0))
	assert.Equal(t, []string{"https://videos.test/watch?v=sample10001"}, Suggested("A URL: videos.test/watch?v=, or an id", 0))
	assert.Equal(t, []string{"cus_sample10001"}, Suggested("id must start with cus_", 0))
	assert.Empty(t, Suggested("A file, e.g. /etc/hosts or '~/notes.txt'", 0), "never a real file")
}

func TestFiles(t *testing.T) {
	for extension, kind := range map[string]string{
		"png": "image/png", "JPG": "image/jpeg", "gif": "image/gif", "pdf": "application/pdf", "wav": "audio/wave",
		"zip": "application/zip", "html": "text/html", "unknown": "text/plain",
	} {
		content := File("sample." + extension)
		assert.Contains(t, http.DetectContentType(content), kind)
		if strings.HasPrefix(kind, "image/") {
			_, _, err := image.Decode(bytes.NewReader(content))
			assert.NoError(t, err)
		}
	}
	archive := File("a.zip")
	_, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	assert.NoError(t, err)
}

func FuzzValue(f *testing.F) {
	for _, schema := range validSchemas {
		f.Add(schema)
	}
	for _, invalid := range []string{
		``, `true`, `{"type":7,"required":true,"properties":[]}`, `{"$ref":"#"}`, `{"$ref":"https://example.test/s"}`,
		`{"pattern":"(["}`, `{"pattern":"((a{999}){999}){999}"}`, `{"enum":[]}`, `{"type":"integer","minimum":1e999,"multipleOf":1e-320}`,
	} {
		f.Add(invalid)
	}
	f.Fuzz(func(t *testing.T, text string) {
		options := Options{Seed: 3, Optional: true}
		value := Encode(Parse([]byte(text)).Value("", options))
		assert.True(t, json.Valid(value))
		assert.Equal(t, value, Encode(Parse([]byte(text)).Value("", options)))
		assert.NotContains(t, Suggested(text, 0), "")
	})
}

func TestWords(t *testing.T) {
	for name, want := range map[string][]string{"AIConfigVariation": {"ai", "config", "variation"}, "userIDs": {"user", "ids"}, "get-HTTPStatus": {"get", "http", "status"}} {
		assert.Equal(t, want, Words(name))
	}
}
