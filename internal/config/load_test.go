package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpconform/conform/internal/history"
)

const fixture = "testdata/format-1.yaml"

var testEnv = layer(
	map[string]string{"DB_PASSWORD": "dummy-password", "TENANT": "tenant-one", "SPACED": "a b; $(c)", "EMPTY": ""},
	func(string) (string, bool) { return "", false },
)

func mustRead(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse("conform.yaml", []byte(text), testEnv)
	require.NoError(t, err)
	return config
}

// writeFiles fills a new directory, and makes it the current one.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	t.Chdir(dir)
	return dir
}

// savedAs returns a text as editors and shells save it.
func savedAs(t *testing.T, text string) map[string]string {
	t.Helper()
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	return map[string]string{
		"clean": text, "CRLF": crlf, "BOM": "\ufeff" + text, "UTF-16": wide, "no last line end": strings.TrimSpace(text),
	}
}

func TestFormat1(t *testing.T) {
	openAPI, err := filepath.Abs("testdata/api.yaml")
	require.NoError(t, err)
	type raw = json.RawMessage
	want := &Config{
		Server: Server{
			Command: []string{"node", "server.js", "--port", "${port}", "-v"},
			Dir:     "/app", Image: "example/server:1", URL: "http://127.0.0.1:${port}/mcp",
			Env: map[string]string{
				"DATABASE": "postgres://app:dummy-password@db/app", "BASE_URL": "${upstream.url}/v1",
				"REGION": "north", "TENANT": "tenant-one", "RETRIES": "007", "DEBUG": "true",
			},
			Headers:   map[string]string{"X-Team": "café"},
			Secrets:   []string{"TENANT"},
			Users:     []map[string]string{{"Authorization": "Bearer first"}, {"Authorization": "Bearer second"}},
			Variables: map[string]string{"DB_PASSWORD": "dummy-password", "REGION": "north", "TENANT": "tenant-one"},
		},
		Capture: "sandbox", CallTimeout: 30 * time.Second,
		Upstream: Upstream{
			Listen: "127.0.0.1:8099", Ports: []int{8443, 9200}, OpenAPI: openAPI, ErrorBody: raw(`{"error":{"message":"Broken"}}`),
			Ignore: []string{"telemetry.example.test/*"}, TokenEndpoint: "POST /login",
			Stubs: []Stub{
				{Route: "GET /me", Startup: true, Replies: []Reply{
					{Status: 201, Headers: map[string]string{"X-Rate": "5"}, Body: raw(`{"z":1.10,"a":[true,null,"2"],"id":"u${n}"}`)},
				}},
				{Route: "GET /items", Replies: []Reply{{Body: raw(`"plain <text>"`)}, {Status: 204, Headers: map[string]string{"X-Last": "yes"}}}},
			},
		},
		Tools: map[string]Tool{
			"wipe": {Skip: "needs a person"},
			"transcode": {
				Arguments: raw(`{"file":"${scratch}/a.wav","big":12345678901234567890}`),
				Effect:    Mutates, Key: "X-Request-Key", Fallback: true, CacheTTL: 90 * time.Second, PerUser: new(false),
				PathArgument: "file", RunsCommands: new(true), NextPage: "page.next", SignedURL: "result.url",
				Job: &Job{
					Poll: "GET /jobs/*", Progress: "percent", Pending: raw(`{"state":"running"}`),
					Done: raw(`{"state":"done","url":"${signed_url}"}`), Failed: raw(`{"state":"failed"}`),
				},
				Stubs: []Stub{{Route: "POST /jobs", Replies: []Reply{{Body: raw(`{"id":"j1"}`)}}}},
			},
		},
		Thresholds: history.Thresholds{
			MaxAttempts: 5, AttemptWindow: time.Minute, MinGap: 10 * time.Millisecond, ProgressAfter: 2500 * time.Millisecond, MaxErrorBytes: 100,
		},
		Levels: map[string]string{"retry.transient": "off", "fault.no-stack": "fail"},
	}
	for name, text := range savedAs(t, mustRead(t, fixture)) {
		t.Run(name, func(t *testing.T) {
			got, err := Parse(fixture, []byte(text), testEnv)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	meaning := func(text string) *Config {
		config := mustParse(t, text)
		config.Server.Variables = nil // they say where a value came from
		return config
	}
	for _, same := range [][]string{
		{"", "# nothing\n", "---\n", "format: 1\n---\n", "server:\ntools:\n", "call_timeout: 60", "call_timeout: '60 s'", "call_timeout: 1m"},
		{
			`server: {command: [node, "my server.js", --port, "1.0", "a b; $(c)"]}`,
			"server:\n  command: node 'my server.js' --port 1.0 ${SPACED}",
			"server:\n  command:\n  - node\n  - my server.js\n  - --port\n  - 1.0\n  - ${SPACED}",
			"server:\n  command: >\n    node my\\ server.js\n    --port 1.0 \"${env:SPACED}\"\n",
			"server:\n  command: |\n    node 'my server.js' \\\n      --port 1.0 ${SPACED}\n",
		},
		{"upstream: {ignore: [GET a.test/x]}", "upstream: {ignore: GET a.test/x}"},
		{"upstream: {listen: '127.0.0.1:9'}", "upstream: {listen: ':9'}", "upstream: {listen: 9}"},
		{"tools: {a: {}}", "tools:\n  a:\n", "tools: {a: {skip: false, fallback: 'No'}}"},
		{"tools: {a: {key: k, effect: reads}, b: {key: k}}", "tools: {b: &b {key: k}, a: {effect: Reads, <<: *b}}"},
		{"server: {env: {A: x}}", "server: {env: {A: '${EMPTY:-x}'}}", "server: {env: {A: '${UNSET:-x}${EMPTY}'}}"},
		{"levels: {retry.bounded: off}", "levels: {retry.bounded: false}"},
	} {
		for _, text := range same[1:] {
			assert.Equal(t, meaning(same[0]), meaning(text), text)
		}
	}
	assert.Equal(t, Default(), mustParse(t, ""))
	assert.Equal(t, "${HOME} $HOME $$", mustParse(t, "server: {env: {A: '$${HOME} $HOME $$'}}").Server.Env["A"])
}

func TestEscapedValuesReadBackAsTheyWere(t *testing.T) {
	for _, value := range []string{"${A}", "$${A}", "${${port}", "${A ${upstream.url}/${n} $", "${"} {
		assert.Equal(t, value, mustParse(t, "server: {env: {A: '"+Escape(value)+"'}}").Server.Env["A"])
	}
}

func TestPathsStartAtTheFile(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"my project/plain.yaml": "server: {command: [~/bin/server]}\nupstream: {openapi: api/spec.json}",
		"my project/dir.yaml":   "server: {command: server, dir: ./api}", "my project/api/spec.json": "{}",
		"split.yaml": "server: {command: node my project/api/spec.json}",
	})
	t.Setenv("HOME", "/home/someone")
	plain, err := Load("my project/plain.yaml")
	require.NoError(t, err)
	assert.Equal(t, dir+"/my project", plain.Server.Dir)
	assert.Equal(t, []string{"/home/someone/bin/server"}, plain.Server.Command)
	assert.Equal(t, dir+"/my project/api/spec.json", plain.Upstream.OpenAPI)
	withDir, err := Load("my project/dir.yaml")
	require.NoError(t, err)
	assert.Equal(t, dir+"/my project/api", withDir.Server.Dir)
	_, err = Load("split.yaml")
	require.ErrorContains(t, err, `the path "my project/api/spec.json" has spaces`)
}

var mistakes = map[string]string{
	"format: 1\nsever: {}":                                      `:2: sever: unknown key; did you mean "server"?`,
	"timeout: 3":                                                `:1: timeout: unknown key; did you mean "call_timeout"?`,
	"tools:\n  a:\n    cacheTTL: 3":                             `:3: tools.a.cacheTTL: unknown key; did you mean "cache_ttl"?`,
	"tools:\n  a:\n    args: {}":                                `:3: tools.a.args: unknown key; did you mean "arguments"?`,
	"server:\n  args: [a]":                                      `:2: server.args: unknown key; did you mean "command"?`,
	"server:\n  cwd: .":                                         `:2: server.cwd: unknown key; did you mean "dir"?`,
	"upstream:\n  stubs:\n  - route: /a\n    bdy: 1":            `:4: upstream.stubs[0].bdy: unknown key; did you mean "body"?`,
	"levels:\n  mutation.onse: off":                             `:2: levels.mutation.onse: unknown check; did you mean "mutation.once"?`,
	"levels:\n  mutation.once: warning":                         `:2: levels.mutation.once: "warning" is not one of fail, warn, off; did you mean "warn"?`,
	"format: 2\nnew_key: 1":                                     ":1: format: this conform reads format 1, not 2",
	"capture: sandox":                                           `:1: capture: "sandox" is not one of sandbox, proxy, env; did you mean "sandbox"?`,
	"call_timeout: soon":                                        `:1: call_timeout: "soon": expected a length of time`,
	"call_timeout: -3":                                          `:1: call_timeout: "-3": expected a length of time`,
	"call_timeout: 0":                                           ":1: call_timeout: must be more than 0",
	"capture: env\n\ncapture: proxy":                            ":3: capture: given twice; the first is on line 1",
	"capture: env\n---\ncapture: proxy":                         ":2: a second document",
	"- a":                                                       `:1: expected "name: value" lines`,
	"server:\n  env:\n    - A=b":                                `:2: server.env: expected "name: value" lines`,
	"server:\n  env:\n    A:":                                   ":3: server.env.A: has no value",
	"server:\n  env:\n    A: !secret":                           ":3: server.env.A: a value that starts with ! must be in quotes",
	"server:\n  env:\n    A: ${UNSET}":                          ":3: server.env.A: ${UNSET} is not set",
	"server:\n  env:\n    A: ${TENANT":                          ":3: server.env.A: a ${ is not closed",
	"server:\n  env:\n    A: ${upstream.uri}":                   ":3: server.env.A: ${upstream.uri} is not a valid variable; did you mean ${upstream.url}?",
	"server:\n  env:\n    A: ${n}":                              ":3: server.env.A: ${n} works only in the body of a reply",
	"upstream:\n  error_body: ${upstream.url}":                  ":2: upstream.error_body: ${upstream.url} is not filled in here",
	"upstream:\n  stubs:\n    - route: /a\n      body: ${port}": "${port} is not filled in here",
	"server:\n  dir: ${scratch}":                                "server.dir: ${scratch}: no such file",
	"server:\n  headers:\n    A: \"x\\ny\"":                     ":3: server.headers.A: an HTTP header cannot hold a line break",
	"server:\n  url: localhost:3000":                            ":2: server.url: expected an http:// or https:// address",
	"server:\n  users: [{A: b}]":                                ":2: server.users: expected the headers of two callers, not of 1",
	"server:\n  dir: nowhere":                                   "nowhere: no such file or directory",
	"server:\n  image: a\n  dir: app":                           ":3: server.dir: with an image, this is a directory inside it",
	"server:\n  command: []":                                    ":2: server.command: names no program",
	"server:\n  command: cd a && node b":                        ":2: server.command: no shell runs the command",
	"server:\n  command: A=b node c":                            ":2: server.command: no shell runs the command; move the variable",
	"server:\n  command: node 'a":                               ":2: server.command: has an unclosed quote",
	"server:\n  command: node dist\\index.js":                   ":2: server.command: a backslash would be lost",
	"server:\n  command:\n  - a\n  - X-Team: b":                 ":4: server.command[1]: expected one value; put it in quotes",
	"upstream:\n  ports: [0]":                                   `:2: upstream.ports[0]: "0" is not a whole number from 1 to 65535`,
	"upstream:\n  listen: here":                                 ":2: upstream.listen: expected an address",
	"upstream:\n  openapi: https://a.test/x":                    ":2: upstream.openapi: expected a path, since nothing is downloaded",
	"upstream:\n  ignore: /a?b=c":                               ":2: upstream.ignore: a route has no query string",
	"upstream:\n  stubs:\n  - body: 1":                          ":3: upstream.stubs[0]: a stub needs a route",
	"upstream:\n  error_body:\n    zip: 01234":                  ":3: upstream.error_body.zip: 01234 is not a JSON number",
	"upstream: {stubs: {route: /, body: 1, replies: {}}}":       ":1: upstream.stubs: give either replies, or status",
	"tools: {a: {arguments: '{}'}}":                             `:1: tools.a.arguments: expected "name: value" lines`,
	"tools: {a: {job: {done: 1}}}":                              ":1: tools.a.job: a job needs the route that is polled",
	"tools: {a: {fallback: maybe}}":                             `:1: tools.a.fallback: "maybe" is neither true nor false`,
	"format: 1\nserver:\n\turl: a\ncapture: env":                ":3: not valid YAML: found character that cannot start any token; indent with spaces",
	"server:\n  url: a\n  command: [a, ${B}]\n  dir: .":         ":3: not valid YAML: did not find expected ',' or ']'; inside [ ] or { }, put a value that holds ${...} in quotes",
	"upstream:\n  ignore:\n    - */events\nformat: 1":           "put a value that starts with *, @ or % in quotes",
	"server:\n  env:\n    A: b\n   C: d\nformat: 1":             ":4: not valid YAML",
	"format:\u00a01\ncapture: env":                              ":1: not valid YAML: mapping values are not allowed in this context; replace the no-break space",
	"```yaml\nformat: 1\n```":                                   "remove the Markdown fence",
	"format: 1\n# caf\xe9":                                      ":2: this is not UTF-8 text",
	"upstream: {error_body: &a [*a]}":                           "exceeds the limit of 200 levels",
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for text, want := range mistakes {
		_, err := reader{lookupEnv: testEnv, checks: []string{"mutation.once", "retry.bounded"}}.parse("conform.yaml", []byte(text))
		if assert.ErrorContains(t, err, want, text) {
			assert.Regexp(t, `^conform.yaml:[^\n]*$`, err.Error(), "one mistake gives one line")
		}
	}
}

func TestAllMistakesAreShownAtOnceWithoutCredentials(t *testing.T) {
	_, err := Parse("c.yaml", []byte("capture: ${DB_PASSWORD}\ncall_timeout: ${DB_PASSWORD}\nserver:\n  url: ${DB_PASSWORD}\n  dir: ${DB_PASSWORD}"), testEnv)
	require.Error(t, err)
	assert.Len(t, strings.Split(err.Error(), "\n"), 4)
	assert.NotContains(t, err.Error(), "dummy-password")
}

func TestLimits(t *testing.T) {
	writeFiles(t, map[string]string{"big.yaml": strings.Repeat("#", maxFileBytes+1)})
	_, err := Load("big.yaml")
	require.EqualError(t, err, "big.yaml: the file is larger than the limit of 4 MiB")

	bomb := "upstream:\n  error_body:\n  - &a [x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name <= 'z'; name++ {
		bomb += "  - &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 8) + "]\n"
	}
	_, err = Parse("bomb.yaml", []byte(bomb), testEnv)
	require.ErrorContains(t, err, "1000000 values")
}

func FuzzParse(f *testing.F) {
	f.Add(mustRead(f, fixture))
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse(fixture, []byte(text), testEnv)
		if err != nil {
			require.Regexp(t, "^"+fixture+":", err.Error())
			return
		}
		_, err = json.Marshal(config)
		require.NoError(t, err, "bodies and arguments are valid JSON")
	})
}

func TestAnOperationHasItsToolsEntry(t *testing.T) {
	cfg, err := Parse("conform.yaml", []byte(`tools:
  notes: {arguments: {a: 1, b: 1}, effect: reads}
  "notes[do=add]": {arguments: {b: 2}, effect: mutates}`), testEnv)
	require.NoError(t, err)
	assert.Equal(t, Tool{Arguments: []byte(`{"a":1,"b":2}`), Effect: Mutates}, cfg.Tool("notes[do=add]"))
	assert.Equal(t, cfg.Tools["notes"], cfg.Tool("notes[do=drop]"))
}
