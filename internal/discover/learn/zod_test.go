package learn

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/discover/sample"
)

const zodCode = `
export const Kind = { Simple: "simple", Multi: "multi" };
const Link = z.object({ href: z.string().url() });
const FlagRequest = z.object({ wrong: z.string() });
export const FeatureFlag$inboundSchema = objectType({
  // The flag's kind, which is required.
  kind: z.nativeEnum(Kind),
  'size-in': numberType().int().describe("a, (b"),
  note: z.string().optional(),
  links: z.array(z.lazy(() => Link.extend({ rel: z.literal("self") }))),
  either: z.union([z.boolean(), z.string()]),
  next: z.string().nullable(),
}).transform((v) => remap(v, { kind: "type" }));`

func TestZodSchemasAreRead(t *testing.T) {
	schemas := findZodSchemas([][]byte{[]byte(zodCode)}).about("get-feature-flag GET x.test/flags/{id}")
	require.Len(t, schemas, 1)
	assert.JSONEq(t, `{"kind":"simple","size-in":1,"links":[{"href":"`+sample.FileURL+`","rel":"self"}],"either":false,"next":null}`,
		string(sample.Encode(schemas[0].Value("", sample.Options{Reply: true}))))
}

func FuzzZod(f *testing.F) {
	f.Add(zodCode)
	f.Add(`Flag = z.object({a: Flag.extend({b: z.union()}), c: z.lazy(() => Flag), d: z.enum(`)
	f.Fuzz(func(t *testing.T, code string) {
		for _, schema := range findZodSchemas([][]byte{[]byte(code)}).about("feature flag") {
			assert.True(t, json.Valid(sample.Encode(schema.Value("", sample.Options{Reply: true}))))
		}
	})
}
