package learn

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/discover/sample"
)

func TestShapesAreReadFromCode(t *testing.T) {
	const helper = `function show(user) { return user.profile.tags.join() } other.unrelated.field`
	const element = `"id":"sample10001","name":"sample10001"`
	source := installed(t, map[string]string{"server/dist/main.js": helper})
	for code, want := range map[string]string{
		`const a = r.owner; a.age.toFixed(); a?.["is-set"]`:                   `{"owner":{"age":1,"is-set":false}}`,
		`const {owner: o, size = 2} = r; o.title.trim()`:                      `{"owner":{"title":"sample10001"},"size":1}`,
		`for (const row of r.page) row.size`:                                  `{"page":[{` + element + `,"size":1}]}`,
		`(r.result || []).filter((p) => p.state === "on").map(({size}) => 1)`: `{"result":[{` + element + `,"state":"on","size":1}]}`,
		`const hit = r.find(x => x.name === wanted); hit.size`:                `[{` + element + `,"size":1}]`,
		`r.hostInfo.size`: `{"hostInfo":{"size":1},"host_info":{"size":1}}`,
		`show(r.author)`:  `{"author":{"profile":{"tags":[{` + element + `}]}}}`,
		`r.all.map(show)`: `{"all":[{` + element + `,"profile":{"tags":[{` + element + `}]}}]}`,
		`if (r.err !== 0 || r.error || r.phase === "failed") r.next_page`:      `{"err":0,"phase":"sample10001"}`,
		"new Date(r.seen); `https://${r.endpoint}`; typeof r.ref !== 'number'": `{"seen":"2024-01-15T10:00:00Z","endpoint":"sample10001.example.test","ref":10001}`,
	} {
		origins := originsIn("const r = await api.get(url);\n"+code, source.function)
		i := slices.IndexFunc(origins, func(o *origin) bool { return o.awaited })
		require.GreaterOrEqual(t, i, 0, code)
		assert.JSONEq(t, want, string(sample.Encode(filler{search: new(search)}.fill(nil, "", origins[i].shape, 0))), code)
	}
}

func TestAnErrorLeadsToTheTestThatRaisedIt(t *testing.T) {
	const code = "const response = await fetch(url); const body = await response.json();\n" +
		"if (body.rc !== 7) { throw new Error(`The API turned us down: ${body.rc}`) }"
	tool := toolFunc(func(c *call) string {
		if valueAt(c.fetch("GET x.test/thing"), "rc") != json.Number("7") {
			return "Tool failed: The API turned us down: undefined"
		}
		return ""
	})
	out := learned(t, Input{Source: installed(t, map[string]string{"server/dist/main.js": code})}, tool)
	assert.True(t, out.Succeeded)
	assert.Equal(t, 3, out.Attempts, "one offers a second page")
	assert.False(t, learned(t, Input{}, tool).Succeeded)
}

func TestNestedFieldsTakeOneGuess(t *testing.T) {
	const use = "t.vitals.stage.label + t.vitals.keeper.badge.hue"
	for name, code := range map[string]string{
		"after the tool's name":    `server.tool("show-ticket", async () => { const t = await api.load(); return ` + use + ` })`,
		"in a function of its own": `async function handleShowTicket(args) { const t = await api.load(); return ` + use + ` }`,
		"after a long description": `{name: "show-ticket", description: "` + strings.Repeat("x ", lookAhead) + "\",\nrun() { const t = await api.load(); " + use,
		"after the request":        "const {data: t} = await axios.get(`/tickets/${id}`); " + use,
		"in a caller":              "async loadOne(id) { return send(`/tickets/${id}`) }" + strings.Repeat(" ", lookAhead) + "\nconst t = await api.loadOne(1); " + use,
	} {
		in := Input{Tool: Tool{Name: "show-ticket"}, Source: installed(t, map[string]string{"server/dist/main.js": code})}
		out := learned(t, in, func(c *call) string {
			return unmet(c.fetch("GET x.test/tickets/1"), []need{
				{"vitals", "object", reading("stage")}, {"vitals.stage", "object", reading("label")}, {"vitals.keeper.badge", "object", reading("hue")},
			})
		})
		assert.True(t, out.Succeeded, name)
		assert.Equal(t, 2, out.Attempts, name)
	}
}

func TestAnErrorThatDescribesTheReplyIsNoProgress(t *testing.T) {
	refusing := func(describe func(body any) string) int {
		return learned(t, Input{}, func(c *call) string { return "Refused: " + describe(c.fetch("GET x.test/thing")) }).Attempts
	}
	plain := refusing(func(any) string { return "" })
	const others = 10 // a reply that is too short to be recognised in the error counts as a new error
	assert.LessOrEqual(t, refusing(func(body any) string {
		return strings.Join(slices.Sorted(maps.Keys(asObject(body))), ", ")
	}), plain+others)
	assert.LessOrEqual(t, refusing(func(body any) string {
		indented, _ := json.MarshalIndent(body, "", "  ")
		return string(indented)
	}), plain+others)
}

func TestAWordOfTheErrorMayBeAList(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		return unmet(c.fetch("GET x.test/thing"), []need{{"throughput", "array", "Bad series: throughput"}})
	})
	assert.True(t, out.Succeeded)
}

func TestAResultMayBeAboutAFailure(t *testing.T) {
	tool := Tool{Description: "Shows a failed workflow run. Says if it failed to load."}
	for text, want := range map[string]bool{"Failed workflow run 7": true, "Failed to load": false, "Failed fetching the run": false} {
		assert.Equal(t, want, opensWithSubject(text, tool), text)
	}
}

func FuzzReads(f *testing.F) {
	f.Add(`const {a: b, ...c} = await x.y(); for (const d of b.e) d["f"][0].map(({g}) => show(g)); show = (h) => { h.i }`)
	f.Add(`const {"'": a} = await b()`)
	f.Fuzz(func(t *testing.T, code string) {
		source := &Source{}
		source.open()
		source.code = [][]byte{[]byte(code)}
		for _, o := range slices.Concat(originsIn(code, source.function), source.awaitedBy("show", "/e/{id}"), source.testedBefore("x.test", code)) {
			assert.True(t, json.Valid(sample.Encode(filler{search: new(search)}.fill(nil, "", o.shape, 0))), fmt.Sprint(o.reads))
		}
	})
}

func TestARequestIDInAnErrorIsNoProgress(t *testing.T) {
	signature := func(id string) string { return (&step{text: "Refused. Event " + id}).signature() }
	assert.Equal(t, signature("44908055ee79422cae736dba4d187d9d"), signature("bdaa97a3-0c4d-46e0-80ca-bf764bebccc7"))
	assert.NotEqual(t, signature("lost"), signature("added"))
}

func TestARetriedRequestKeepsAStatusThatTheValidatorAccepts(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		c.fetch("GET x.test/run")
		if valueAt(c.fetch("GET x.test/run"), "status") != "processed" {
			return `[{"code":"invalid_value","values":["queued","processed"],"path":["status"]}]`
		}
		return ""
	})
	assert.True(t, out.Succeeded)
	assert.Equal(t, "queued", out.Replies.Learned().Words.Pending)
}

func TestAnEmptyListIsTriedBeforeGuessedElements(t *testing.T) {
	const code = `const r = await sdk.list(); if (!r.hostList) throw new Error("No hosts came back"); r.hostList.map((h) => h.up)`
	out := learned(t, Input{Source: installed(t, map[string]string{"server/dist/main.js": code})}, func(c *call) string {
		return unmet(c.fetch("DELETE x.test/all"), []need{{"host_list", "array", "No hosts came back"}, {"host_list.0", "null", "wrong type"}})
	})
	assert.True(t, out.Succeeded)
	assert.Equal(t, 2, out.Attempts)
}

func TestAListHoldsWhatTheServerLooksFor(t *testing.T) {
	const code = "const users = await get(); const user = users.find((u) => u.region === zone);\n" +
		"if (!user) throw new Error(`No user found for region '${short}' (${zone})`)"
	out := learned(t, Input{Source: installed(t, map[string]string{"server/dist/main.js": code})}, func(c *call) string {
		users, _ := c.fetch("GET x.test/users").([]any)
		if !slices.ContainsFunc(users, func(user any) bool { return valueAt(user, "region") == "eu-1" }) {
			return "No user found for region 'eu' (eu-1)"
		}
		return ""
	})
	assert.True(t, out.Succeeded)
}

func TestAURLArgumentNamesTheFileThatTheToolWants(t *testing.T) {
	in := Input{Tool: Tool{InputSchema: []byte(`{"required":["url"],"properties":{"url":{"type":"string"}}}`)}}
	out := learned(t, in, func(c *call) string {
		if c.fetch(fmt.Sprint("GET ", c.arguments["url"])); c.reply.Header.Get("Content-Type") != "image/png" {
			return "Expected an image but received application/json"
		}
		return ""
	})
	assert.True(t, out.Succeeded)
	assert.Equal(t, 3, out.Attempts, "one offers a second page")
}
