package reply

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenAPIExamples(t *testing.T) {
	const file = `
openapi: 3.1.0
components:
  schemas:
    Job: {required: [size], properties: {size: {const: 5}}}
    Tag: {type: object, example: {$ref: "#/components/examples/tag"}}
  examples:
    tag: {summary: A tag, value: {name: red}}
    loop: {value: [{$ref: "#/components/examples/loop"}, {$ref: "#/components/examples/loop"}]}
x-base: &base {a: 1, b: 2}
paths:
  /x: {get: {responses: {200: {content: {application/json: %s}}}}}
`
	const job = `schema: {$ref: "#/components/schemas/Job"}`
	for name, test := range map[string]struct{ media, want string }{
		"words of YAML 1.1": {`{example: {country: NO, y: on, off: yes, ok: true, none: ~}}`, `{"country":"NO","none":null,"off":"yes","ok":true,"y":"on"}`},
		"dates and times":   {`{example: [2024-01-15, 2024-01-15T10:00:00.000Z, 12:30]}`, `["2024-01-15","2024-01-15T10:00:00.000Z","12:30"]`},
		"numbers": {
			`{example: [010, 0o10, 0x1F, 1_000, 1.10, .5, +1, 123456789012345678901234, .inf, "7"]}`,
			`[10,8,31,"1_000",1.10,0.5,1,123456789012345678901234,".inf","7"]`,
		},
		"a merge":                     {`{example: {b: 3, <<: *base}}`, `{"a":1,"b":3}`},
		"a reference to an example":   {`{example: {$ref: "#/components/examples/tag"}}`, `{"name":"red"}`},
		"a reference inside":          {`{examples: {a: {value: {tags: [{$ref: "#/components/examples/tag/value"}]}}}}`, `{"tags":[{"name":"red"}]}`},
		"a reference to a schema":     {`{example: {job: {$ref: "#/components/schemas/Job"}}}`, `{"job":{"size":5}}`},
		"a reference in a schema":     {`{schema: {$ref: "#/components/schemas/Tag"}}`, `{"name":"red"}`},
		"a reference to another file": {`{example: {$ref: job.json}, ` + job + `}`, `{"size":5}`},
		"a circle":                    {`{example: {$ref: "#/components/examples/loop"}, ` + job + `}`, `{"size":5}`},
		"a link that is data":         {`{example: {$ref: ../Users/1, value: "1"}}`, `{"$ref":"../Users/1","value":"1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := parseOpenAPI(fmt.Appendf(nil, file, test.media))
			require.NoError(t, err)
			reply, _ := api.reply(request("GET x.test/x", ""), 0)
			assert.Equal(t, test.want, string(reply.Body))
		})
	}
}

func TestEndlessAliasesAreRefused(t *testing.T) {
	var doubling strings.Builder
	doubling.WriteString("a0: &a0 [1]\n")
	for i := range 60 {
		fmt.Fprintf(&doubling, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, text := range []string{doubling.String(), "a: &a [*a]"} {
		_, err := parseOpenAPI([]byte(text))
		assert.ErrorContains(t, err, "aliases")
	}
}
