package learn

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
)

// installed lays out a package as npm does, with its libraries beside it.
func installed(t *testing.T, files map[string]string) *Source {
	t.Helper()
	dir := t.TempDir()
	files["server/package.json"] = `{"dependencies":{"sdk":"1","unrelated":"1"}}`
	files["server/dist/main.js"] += "\n"
	for name, text := range files {
		path := filepath.Join(dir, "node_modules", name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return &Source{Server: config.Server{Dir: dir, Command: []string{"node", "node_modules/server/dist/main.js"}}}
}

func TestOwners(t *testing.T) {
	source := installed(t, map[string]string{
		"server/dist/main.js":      "a.sys.version; b.sys\n  .version; c.maybe?.version; local.version; d.other.versions; this.own.version",
		"server/tool.py":           `reply["meta"]["version"]`,
		"server/dist/main.test.js": "a.tested.version",
		"sdk/index.js":             `fetch("https://eu.x.test"); a.head.version`,
		"unrelated/index.js":       "a.foreign.version",
	})
	assert.Equal(t, []string{"sys", "head", "meta"}, source.owners("api.x.test", "version"))
	assert.Empty(t, new(Source).owners("api.x.test", "version"))
}

func TestLearnsFromThePackage(t *testing.T) {
	for name, row := range map[string]struct {
		file, text string
		needs      []need
	}{
		"a nested field": {"server/dist/main.js", "entry.sys.version", []need{{"sys", "object", reading("version")}}},
		"a list":         {"sdk/index.js", `"x.test"; json.improvements.map(f)`, []need{{"improvements", "array", reading("map")}}},
		"a field named after the path": {
			"server/dist/main.js", "if (!a.thingState) return null", []need{{"thingState", "object", "Failed to parse it"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tool := toolFunc(func(c *call) string { return unmet(c.fetch("GET x.test/v1/thing"), row.needs) })
			assert.True(t, learned(t, Input{Source: installed(t, map[string]string{row.file: row.text})}, tool).Succeeded)
			assert.False(t, learned(t, Input{}, tool).Succeeded, "nothing else names the field")
		})
	}
}

func TestRepliesThatNoErrorDescribes(t *testing.T) {
	in := Input{
		Tool: Tool{Name: "get_price", InputSchema: []byte(`{"required":["target_lang"],"properties":{"target_lang":{"type":"string"}}}`)},
		All:  []Tool{{Name: "create_price", InputSchema: []byte(`{"properties":{"unitPrice":{"properties":{"currencyCode":{"type":"string"}}}}}`)}},
	}
	for name, row := range map[string]struct {
		request, path string
		want          any
		says          string
	}{
		"the request mirrored":  {`POST x.test/prices {"odd":7}`, "odd", json.Number("7"), "not saved"},
		"a page in data":        {"GET x.test/prices", "meta.pagination.has_more", false, "no"},
		"what a tool creates":   {"GET x.test/prices/1", "data.unit_price.currency_code", "USD", "no"},
		"an argument in a list": {"GET x.test/languages", "0.lang", "en", "Invalid target: en"},
		"a word of the error":   {"GET x.test/indexes/1", "host", "sample10001.example.test", "the host could not be resolved"},
	} {
		t.Run(name, func(t *testing.T) {
			out := learned(t, in, func(c *call) string {
				if valueAt(c.fetch(row.request), row.path) != row.want {
					return row.says
				}
				return ""
			})
			assert.Empty(t, out.Reason)
		})
	}
}

func TestArgumentsInsideOneObject(t *testing.T) {
	in := Input{Tool: Tool{InputSchema: []byte(`{"properties":{"params":{"properties":{"runId":{"type":"string"},"link":{"type":"string"}}}}}`)}}
	out := learned(t, in, func(c *call) string {
		if valueAt(c.arguments, "params.runId") == nil || valueAt(c.arguments, "params.link") != nil {
			return "runId is required"
		}
		return ""
	})
	assert.JSONEq(t, `{"params":{"runId":"sample10001"}}`, string(out.Arguments))
}

func TestASentenceThatExpectsSomethingIsNoValidator(t *testing.T) {
	const code = `"x.test"; const reply = JSON.parse(text); const all = reply.drafts.map((d) => check(d.source_tongue));` +
		"if (all.length !== 1) throw new Error(`Expected 1 drafts in the reply, received ${all.length}`)"
	out := learned(t, Input{Source: installed(t, map[string]string{"sdk/index.js": code})}, func(c *call) string {
		return unmet(c.fetch("GET x.test/thing"), []need{
			{"drafts.0.source_tongue", "string", "Rewording failed: Expected 1 drafts in the reply, received 0"},
		})
	})
	assert.True(t, out.Succeeded)
}

func TestALookupPassesTheFilterOfItsList(t *testing.T) {
	in := taking(`{"required":["lang"],"properties":{"lang":{"type":"string"}}}`)
	in.Source = installed(t, map[string]string{"sdk/index.js": `"x.test"; all.filter((one) => one.on_offer)`})
	out := learned(t, in, func(c *call) string {
		if body := c.fetch("GET x.test/languages"); valueAt(body, "0.on_offer") != true || valueAt(body, "0.lang") != "en" {
			return "Invalid language: en"
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestAnSDKMayRenameCapitalizedFields(t *testing.T) {
	const code = `const response = await api.load(); if (!response.body.sheets?.[0]) throw new Error("Nothing came back at all")`
	out := learned(t, Input{Source: installed(t, map[string]string{"server/dist/main.js": code})}, func(c *call) string {
		return unmet(c.fetch("GET x.test/Totals"), []need{{"Sheets.0.Id", "string", "Nothing came back at all"}})
	})
	assert.True(t, out.Succeeded)
}

func TestARecordGetsTheStatusThatAnErrorDemands(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		if status := valueAt(c.fetch("GET x.test/Bills/1"), "Bills.0.Status"); status != "DRAFT" {
			return "The bill is not a draft. Its status: " + printed(status)
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestARefusedIDGetsTheUsualForms(t *testing.T) {
	out := learned(t, taking(`{"required":["id"],"properties":{"id":{"type":"string"}}}`), func(c *call) string {
		if c.arguments["id"] != "10001" {
			return "Invalid id"
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestAFieldThatHelpedGetsTheShapeInWhichItIsUsed(t *testing.T) {
	const code = `"x.test"; function parse(json) { return JSON.parse(json), obj.drafts.map((d) => check(d.source_tongue)) }`
	out := learned(t, Input{Source: installed(t, map[string]string{"sdk/index.js": code})}, func(c *call) string {
		return unmet(c.fetch("GET x.test/thing"), []need{
			{"drafts", "array", reading("map")}, {"drafts.0.source_tongue", "string", "A code is blank"},
		})
	})
	assert.True(t, out.Succeeded)
}

func TestTheSameErrorAfterACachedRequestIsNoProgress(t *testing.T) {
	cached := false
	source := installed(t, map[string]string{"server/dist/main.js": "a.aa.map(f); a.bb.map(f); a.cc.map(f); a.zz.map(f)"})
	out, err := Call(t.Context(), Input{Source: source, Replies: emptyPlan(t)}, toolFunc(func(c *call) string {
		if !cached {
			cached = c.fetch("GET x.test/settings") != nil
		}
		return unmet(c.fetch("GET x.test/thing"), []need{{"zz", "array", reading("map")}, {"size", "number", "size: Required"}})
	}).attempt)
	require.NoError(t, err)
	assert.True(t, out.Succeeded)
	assert.NotContains(t, out.Best.Exchanges[0].Reply, `"aa"`, "the guess was narrowed to the field that helped")
}
