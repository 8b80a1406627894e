package reply

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

func entry(line string, status int, body string) string {
	method, rest, _ := strings.Cut(line, " ")
	address, sent, _ := strings.Cut(rest, " ")
	return fmt.Sprintf(`{"request":{"method":%q,"url":"https://%s","postData":{"text":%q}},
		"response":{"status":%d,"content":{"mimeType":"application/json","text":%q}}}`, method, address, sent, status, body)
}

func harPlan(t *testing.T, text string, stubs ...config.Stub) (*Plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "api.har")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return New(&config.Config{Upstream: config.Upstream{HAR: path, Stubs: stubs}})
}

func harOf(entries ...string) string {
	return `{"log":{"entries":[` + strings.Join(entries, ",") + `]}}`
}

func TestARecordingIsMatchedByRouteAndThenByQueryAndBody(t *testing.T) {
	plan, err := harPlan(t, "\ufeff"+harOf(
		entry("GET x.test/users/7", 404, `"none"`), entry("GET x.test/users/8", 200, `"eight"`),
		entry("GET x.test/find?kind=a&page=2", 200, `"a2"`), entry("GET x.test/find?kind=a", 200, `"a"`),
		entry("GET x.test/find?kind=b", 200, `"b"`),
		entry(`POST x.test/do {"in":{"n":1}}`, 200, `"one"`), entry(`POST x.test/do {"in":{"n":2}}`, 200, `"two"`),
		entry("GET x.test/jobs/1", 503, `"down"`), entry("GET x.test/jobs/1", 200, `"pending"`),
		entry("GET x.test/jobs/1", 200, `"done"`),
		entry("GET x.test/repos/octo/tags", 200, `"tags"`), entry("GET x.test/stubbed", 200, `"recorded"`),
	), stubOf("GET /stubbed", `"stub"`))
	require.NoError(t, err)
	respond := plan.Responder(Options{})
	for _, row := range [][3]string{
		{"GET x.test/users/99", "", "eight"}, {"GET x.test/users/7", "", "none"},
		{"GET x.test/find?kind=b", "", "b"}, {"GET x.test/find?kind=z", "", "a"}, {"GET x.test/find?page=2&kind=z", "", "a2"},
		{"POST x.test/do", `{"in":{"n":2}}`, "two"},
		{"GET x.test/jobs/5", "", "pending"}, {"GET x.test/jobs/5", "", "done"}, {"GET x.test/jobs/5", "", "done"},
		{"GET x.test/repos/sample10001/tags", "", "tags"}, {"GET 127.0.0.1/users/1", "", "eight"},
		{"GET x.test/stubbed", "", "stub"},
	} {
		assert.Equal(t, row[2], strings.Trim(string(respond(request(row[0], row[1])).Body), `"`), row[0])
	}
	assert.True(t, NoteOf(respond(request("GET x.test/users/1", ""))).Declared)
	assert.True(t, plan.Fixed(history.Exchange{Route: history.ParseRoute("GET x.test/users/{id}")}))
	assert.False(t, plan.Fixed(history.Exchange{Route: history.ParseRoute("GET x.test/repos/{id}/tags")}), "only a guess")
	assert.Equal(t, "These entries of the recording were never used: 6 (POST x.test/do), "+
		"8 (GET x.test/jobs/{id}; its status is 503), 12 (GET x.test/stubbed).", plan.UnusedEntries())
}

func TestARecordedListEndsAndStaysWithTheMock(t *testing.T) {
	plan, err := harPlan(t, harOf(entry("GET x.test/all", 200, `{"items":[{"id":1}],"next":"https://x.test/all?p=2"}`)))
	require.NoError(t, err)
	respond := plan.Responder(Options{BaseURL: "http://127.0.0.1:9"})
	first := respond(request("GET 127.0.0.1/all", ""))
	assert.JSONEq(t, `{"items":[{"id":1}],"next":"http://127.0.0.1:9/all?p=2"}`, string(first.Body))
	assert.True(t, NoteOf(first).More)
	assert.JSONEq(t, `{"items":[],"next":null}`, ask(respond, "GET 127.0.0.1/all?p=2"))
}

func TestARecordingGivesAwayNoCredential(t *testing.T) {
	plan, err := harPlan(t, harOf(`{"request":{"method":"GET","url":"https://x.test/me?api_key=REALquery5d21c8a7",
		"headers":[{"name":"authorization","value":"Bearer REALbearer5d21c8a7"},{"name":"cookie","value":"sid=REALcookie5d21c8a7"}]},
		"response":{"status":200,"headers":[{"name":"set-cookie","value":["a=REAL","sid=REALnew5d21c8a7; HttpOnly"]},
		{"name":"x-auth-token","value":"REALheader5d21c8a7"}],"content":{"text":`+string(sample.Encode(
		`{"echo":"REALquery5d21c8a7 REALbearer5d21c8a7 REALcookie5d21c8a7 REALnew5d21c8a7","name":"Ada",
		"user":{"refresh_token":"REALrefresh5d21c8a7"},"file":"https://f.test/a?x=1\u0026X-Amz-Signature=REAL9f86d081884c7d659a2feaa0"}`))+`}}}`,
		entry("GET x.test/botREALbearer5d21c8a7/send", 200, "{}"),
		entry("POST x.test/token grant_type=refresh_token", 200, `{"access_token":"REALaccess5d21c8a7","instance":"eu"}`),
	))
	require.NoError(t, err)
	respond := plan.Responder(Options{})
	me, token := respond(request("GET x.test/me", "")), respond(request("POST x.test/token", "grant_type=refresh_token"))
	assert.NotContains(t, fmt.Sprint(me.Header, string(me.Body), string(token.Body), plan.UnusedEntries()), "REAL")
	assert.Equal(t, "Ada", field(t, string(me.Body), "name"))
	assert.Equal(t, "eu", field(t, string(token.Body), "instance"))
	assert.Equal(t, "access000001", field(t, string(token.Body), "access_token"), "the mock issues its own")
}

func TestBodiesAsEachRecorderSavesThem(t *testing.T) {
	const body = `["café"]`
	packed := sample.Gzip([]byte(body))
	inBase64, inHex := base64.StdEncoding.EncodeToString, hex.EncodeToString
	for name, content := range map[string]string{
		"a browser's text": fmt.Sprintf(`{"text":%q}`, body),
		"base64":           fmt.Sprintf(`{"encoding":"base64","text":%q}`, inBase64([]byte(body))),
		"Polly.js":         fmt.Sprintf(`{"encoding":"base64","text":"[\"%s\",\"%s\"]"}`, inBase64(packed[:5]), inBase64(packed[5:])),
		"older Polly.js":   fmt.Sprintf(`{"_isBinary":true,"text":"[\"%s\"]"}`, inHex(packed)),
	} {
		plan, err := harPlan(t, harOf(`{"request":{"method":"GET","url":"https://x.test/a"},"response":{"status":200,
			"headers":[{"name":"content-encoding","value":"gzip"},{"name":":status","value":"200"}],"content":`+content+`}}`))
		require.NoError(t, err, name)
		reply := plan.Responder(Options{})(request("GET x.test/a", ""))
		assert.Equal(t, body, string(reply.Body), name)
		assert.Empty(t, reply.Header.Get("Content-Encoding"), name)
	}
}

func TestABadRecordingIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"log\": }":                       "api.har:2: this is not a HAR file",
		`{"log":{"entries":7}}`:               "must not be of type number",
		`{"openapi":"3.1"}`:                   "no log.entries",
		harOf(entry("GET x.test/a", 0, "{}")): "1 (GET x.test/a; it has no reply)",

		harOf(entry("GET x.test/a", 200, "{}"), entry("GET. x.test/b", 200, "{}")): `entry 2: request.method is "GET."`,
		harOf(entry("ＧＥＴ x.test/a", 200, "{}")):                                    "entry 1: request.method",
		harOf(`{"request":{"method":"GET","url":"x.test/a"}}`):                     "entry 1: request.url",
		harOf(`{"request":{"method":"GET","url":"https://x.test/a"},"response":{"status":200,
			"content":{"mimeType":"application/json","size":99,"text":"[1,"}}}`): "its body was not saved whole",
	} {
		_, err := harPlan(t, text)
		assert.ErrorContains(t, err, want)
	}
}

func TestARequestAsPeopleAndBrowsersWriteIt(t *testing.T) {
	plan, err := harPlan(t, harOf(`{"request":{"method":" get ","url":" https://x.test/off/10%"},
		"response":{"status":200.0,"content":{"text":"found"}}}`, `{"request":{"method":"GET","url":"data:,x"}}`))
	require.NoError(t, err)
	assert.Equal(t, "found", ask(plan.Responder(Options{}), "GET x.test/off/10%25"))
}

func TestCredentialsOfOtherForms(t *testing.T) {
	plan, err := harPlan(t, harOf(
		entry("GET x.test/me", 200, `{"pass":12,"password":"REALword5d21c8a7","at":"https:\/\/f.test\/a?token=REALlink5d21c8a7",
			"db":"postgres://app:REALlogin5d21c8a7@db.test/app","back":"https://f.test/#access_token=REALfragment5d21c8a7",
			"settings":[{"key":"SHOP_SECRET_KEY","value":"REALsetting5d21c8a7"}]}`),
		entry("POST x.test/bot123:REALpath5d21c8a7/send", 200, "{}"),
	))
	require.NoError(t, err)
	body := ask(plan.Responder(Options{}), "GET x.test/me")
	assert.True(t, json.Valid([]byte(body)), body)
	assert.Contains(t, plan.UnusedEntries(), "2 (POST x.test/")
	assert.NotContains(t, body+plan.UnusedEntries(), "REAL")
}
