package reply

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

func request(line, body string) *mockupstream.Request {
	method, address, _ := strings.Cut(line, " ")
	parsed, _ := url.Parse("https://" + strings.TrimPrefix(address, "https://"))
	r := &mockupstream.Request{Method: method, Host: parsed.Hostname(), Path: parsed.Path, Query: parsed.Query(), Body: []byte(body)}
	r.Route = mockupstream.RouteOf(r)
	return r
}

func ask(respond mockupstream.Responder, line string) string {
	return string(respond(request(line, "")).Body)
}

func field(t *testing.T, body, path string) any {
	t.Helper()
	value, err := sample.Decode([]byte(body))
	require.NoError(t, err)
	found, _ := sample.Get(value, dotted(path))
	return found
}

func stubOf(route string, bodies ...string) config.Stub {
	s := config.Stub{Route: route}
	for _, body := range bodies {
		s.Replies = append(s.Replies, config.Reply{Body: json.RawMessage(body)})
	}
	return s
}

func planFor(t *testing.T, tool config.Tool, upstream config.Upstream) *Plan {
	t.Helper()
	plan, err := New(&config.Config{Upstream: upstream, Tools: map[string]config.Tool{"tool": tool}})
	require.NoError(t, err)
	return plan.ForTool("tool")
}

func TestMatchRoute(t *testing.T) {
	const job, graph = "GET api.x.test/v1/jobs/{id}", "POST api.x.test/graphql mutation:addJob"
	for route, patterns := range map[string]map[string]bool{
		job: {
			job: true, "get /v1/jobs/*": true, "/v1/jobs/:id": true, "/v1/jobs/{jobId}/": true, "/v1/jobs/123": true,
			"https://API.x.test:8443/v1/jobs/*": true, "*.x.test": true, "*/jobs/*": true, "*": true, "GET": true,
			"${upstream.url}/v1/jobs/*": true,
			"POST /v1/jobs/*":           false, "/v1/jobs": false, "/v1/jobs/search": false, "other.test/v1/jobs/*": false,
			"/jobs/*": false, "/v1/{id}": false, "api.x.test/v1/jobs/* query:*": false,
		},
		"GET api.x.test/v1/{id}.json":   {"/v1/123.json": true, "/v1/{id}.json": true, "/v1/123.xml": false},
		"GET api.x.test/v1/jobs/search": {"/v1/jobs/123": false, "/v1/jobs/{id}": true},
		graph:                           {"/graphql": true, "POST /graphql mutation:*": true, "mutation:addJob": true, "query:*": false},
	} {
		for pattern, want := range patterns {
			assert.Equal(t, want, MatchRoute(pattern, history.ParseRoute(route)), "%q on %q", pattern, route)
		}
	}
}

func TestStubs(t *testing.T) {
	startup := stubOf("/me", `{"from":"startup"}`)
	startup.Startup = true
	cfg := &config.Config{
		Upstream: config.Upstream{Stubs: []config.Stub{
			startup, stubOf("/jobs/1", `1`), stubOf("/jobs/2", `2`), stubOf("/list", `"upstream"`),
			stubOf("POST /jobs", `{"id":${n}}`, `{"id":${n},"at":"${upstream.url}/x"}`),
		}},
		Tools: map[string]config.Tool{"a": {Stubs: []config.Stub{stubOf("/list", `"tool"`)}}},
	}
	plan, err := New(cfg)
	require.NoError(t, err)
	assert.Contains(t, ask(plan.Responder(Options{}), "GET x.test/me"), "startup")
	assert.Equal(t, "upstream", ask(plan.ForTool("b").Responder(Options{}), "GET x.test/list"))
	assert.Equal(t, []string{`"/jobs/1" of the upstream`, `"/jobs/2" of the upstream`, `"POST /jobs" of the upstream`, `"/list" of the tool "a"`},
		plan.UnusedStubs([]history.Tool{{Name: "a", Called: true}}))

	for range 2 { // each responder starts anew
		respond := plan.ForTool("a").Responder(Options{BaseURL: "http://127.0.0.1:9"})
		assert.NotContains(t, ask(respond, "GET x.test/me"), "startup")
		assert.Equal(t, "tool", ask(respond, "GET x.test/list"))
		assert.Equal(t, "2", ask(respond, "GET x.test/jobs/2"))
		assert.JSONEq(t, `{"id":1}`, ask(respond, "POST x.test/jobs"))
		assert.JSONEq(t, `{"id":2,"at":"http://127.0.0.1:9/x"}`, ask(respond, "POST x.test/jobs"))
		assert.JSONEq(t, `{"id":3,"at":"http://127.0.0.1:9/x"}`, ask(respond, "POST x.test/jobs"))
	}
}

func TestTokensAreNewAcrossTrialsAndEchoNothing(t *testing.T) {
	plan := planFor(t, config.Tool{}, config.Upstream{TokenEndpoint: "POST /login"})
	var tokens sync.Map
	var trials sync.WaitGroup
	for _, r := range []*mockupstream.Request{
		request("POST x.test/oauth", "grant_type=refresh_token&refresh_token=hunter2hunter2"),
		request("POST x.test/oauth", `{"grant_type":"client_credentials","client_secret":"hunter2hunter2"}`),
		request("POST x.test/login", "hunter2hunter2"),
	} {
		trials.Go(func() {
			body := string(plan.Responder(Options{})(r).Body)
			assert.NotContains(t, body, "hunter2")
			_, repeated := tokens.LoadOrStore(field(t, body, "access_token"), true)
			assert.False(t, repeated)
		})
	}
	trials.Wait()
}

func graphQLRequest(query string) *mockupstream.Request {
	return request("POST x.test/graphql", string(sample.Encode(map[string]any{"query": query})))
}

func TestGraphQL(t *testing.T) {
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	got := respond(graphQLRequest(`mutation { made: addJob(key: "hunter2") { success userErrors { message }
		job { ...Parts tags { name } steps { nodes { id } pageInfo { hasNextPage } } ... on NotFoundError { why } } } }
		fragment Parts on Job { __typename id }`))
	assert.JSONEq(t, `{"data":{"made":{"success":true,"userErrors":[],"job":{"__typename":"Job","id":"sample10001",
		"tags":[{"name":"sample10001"}],"steps":{"nodes":[{"id":"sample10001"}],"pageInfo":{"hasNextPage":false}}}}}}`, string(got.Body))
}

func TestJSONRPC(t *testing.T) {
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	body := string(respond(request("POST x.test/", `{"jsonrpc":"2.0","id":7,"method":"get"}`)).Body)
	assert.Equal(t, json.Number("7"), field(t, body, "id"))
	assert.NotNil(t, field(t, body, "result.id"))
}

func TestJobs(t *testing.T) {
	states := Options{Replies: history.Replies{Job: []history.JobState{{Phase: history.JobPending, Progress: 40}, {Phase: history.JobFailed, Progress: 30}}}}
	healthy := &history.History{Exchanges: []history.Exchange{{Route: history.ParseRoute("POST x.test/jobs")}, {Route: history.ParseRoute("GET x.test/jobs/{id}")}}}

	declared := planFor(t, config.Tool{Job: &config.Job{
		Poll: "GET /jobs/*", Pending: []byte(`{"status":"WAIT"}`), Done: []byte(`{"status":"DONE"}`), Progress: "meta.percent",
	}}, config.Upstream{})
	respond := declared.Responder(states)
	assert.JSONEq(t, `{"status":"WAIT","meta":{"percent":40}}`, ask(respond, "GET x.test/jobs/1"))
	assert.Equal(t, "FAILED", field(t, ask(respond, "GET x.test/jobs/1"), "status"))
	assert.Equal(t, "FAILED", field(t, ask(respond, "GET x.test/jobs/1"), "status"))
	assert.Equal(t, "DONE", field(t, ask(declared.Responder(Options{}), "GET x.test/jobs/1"), "status"))
	assert.Equal(t, &history.Job{Poll: history.ParseRoute("GET x.test/jobs/{id}"), Declared: true}, declared.Job(healthy))

	plain := planFor(t, config.Tool{}, config.Upstream{})
	guessed := plain.Learn(func(l *Learned) {
		l.Poll, l.Submitted = history.ParseRoute("GET x.test/jobs/{id}"), true
		l.Words = WordsFor("finished", [][]string{{"queued", "finished", "errored"}})
	})
	respond = guessed.Responder(states)
	assert.Equal(t, "queued", field(t, ask(respond, "GET x.test/jobs/1"), "status"))
	assert.Equal(t, "errored", field(t, ask(respond, "GET x.test/jobs/1"), "status"))
	assert.Equal(t, &history.Job{Poll: history.ParseRoute("GET x.test/jobs/{id}")}, guessed.Job(healthy))
	assert.Nil(t, plain.Job(healthy))
}

func TestNextPage(t *testing.T) {
	respond := planFor(t, config.Tool{NextPage: "meta.next"}, config.Upstream{Stubs: []config.Stub{stubOf("/jobs", `{"has_more":false}`)}}).
		Responder(Options{})
	const first = `{"has_more":true,"meta":{"next":"` + cursor + `"}}`
	for _, next := range []string{"?after=" + cursor, "?page=2"} {
		assert.JSONEq(t, first, ask(respond, "GET x.test/jobs"))
		assert.JSONEq(t, first, ask(respond, "GET x.test/jobs"), "a retry")
		assert.JSONEq(t, `{"has_more":false,"meta":{"next":null}}`, ask(respond, "GET x.test/jobs"+next))
	}
}

func TestSignedURLs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := planFor(t, config.Tool{SignedURL: "file.url"}, config.Upstream{Stubs: []config.Stub{stubOf("/link", `{"until":"${expires_at}"}`)}})
		respond := plan.Responder(Options{Replies: history.Replies{URLLifetime: history.Duration(10 * time.Second)}})
		issued := ask(respond, "GET x.test/link")
		assert.Equal(t, time.Now().Add(10*time.Second).UTC().Format(time.RFC3339), field(t, issued, "until"))
		first, second := field(t, issued, "file.url").(string), field(t, ask(respond, "GET x.test/link"), "file.url").(string)
		fetch := request("GET "+first, "")
		assert.Equal(t, sample.File("a.txt"), respond(fetch).Body)

		time.Sleep(11 * time.Second)
		assert.Equal(t, 403, respond(fetch).Status)
		assert.Equal(t, 200, respond(request("GET "+second, "")).Status)

		assert.Equal(t, &history.Download{Issuer: history.ParseRoute("GET x.test/link"), Fetch: history.ParseRoute(fetch.Route)}, plan.Download(&history.History{Exchanges: []history.Exchange{
			{Route: history.ParseRoute("GET x.test/link"), Reply: issued}, {Route: history.ParseRoute("GET x.test/other")},
			{Route: history.ParseRoute(fetch.Route), Method: "GET", URL: strings.TrimPrefix(first, "https://")},
		}}))
	})
}

const jobsAPI = `
openapi: 3.0.3
paths:
  /jobs:
    get:
      responses:
        200: {content: {application/json: {example: {jobs: [], next: abc, has_more: true}}}}
    post:
      responses:
        201: {$ref: "#/components/responses/job"}
        400: {description: no}
  /jobs/{id}:
    get: {responses: {2XX: {$ref: "#/components/responses/job"}}}
    delete: {responses: {204: {description: gone}}}
  /jobs/count:
    get: {responses: {200: {content: {text/plain: {example: seven}}}}}
components:
  responses:
    job:
      content:
        application/json:
          schema: {properties: {size: {type: integer, minimum: 5}, remote: {$ref: "https://example.test/schema"}}}
`

func planWithAPI(t *testing.T, text string) (*Plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "api.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return New(&config.Config{Upstream: config.Upstream{OpenAPI: path}})
}

func TestOpenAPI(t *testing.T) {
	plan, err := planWithAPI(t, "\ufeff"+strings.ReplaceAll(jobsAPI, "\n", "\r\n"))
	require.NoError(t, err)
	respond := plan.Responder(Options{})
	assert.JSONEq(t, `{"jobs":[],"next":"","has_more":false}`, ask(respond, "GET x.test/v2/jobs"))
	assert.Equal(t, 201, respond(request("POST x.test/v2/jobs", "")).Status)
	assert.Equal(t, json.Number("5"), field(t, ask(respond, "GET x.test/v2/jobs/abc"), "size"))
	assert.Equal(t, "seven", ask(respond, "GET x.test/v2/jobs/count"))
	assert.Empty(t, ask(respond, "DELETE x.test/v2/jobs/1"))
	assert.Equal(t, "completed", field(t, ask(respond, "GET x.test/unlisted"), "status"))
}

func TestBadOpenAPI(t *testing.T) {
	for text, want := range map[string]string{
		`swagger: "2.0"`: "Swagger 2.0", "name: x": "openapi: 3.1.0", "openapi: 3.1.0": "no paths", "{[": "neither JSON nor YAML",
		strings.Repeat(" ", maxOpenAPIBytes+1): "limit of 64 MiB",
	} {
		_, err := planWithAPI(t, text)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "api.yaml")
	}
}

func TestAFallbackHostGetsTheLearnedReply(t *testing.T) {
	plan := planFor(t, config.Tool{}, config.Upstream{}).Learn(func(l *Learned) {
		l.Shapes = map[history.Route]Shape{history.ParseRoute("GET a.test/hits"): {Body: []byte(`{"learned":true}`)}}
	})
	assert.JSONEq(t, `{"learned":true}`, ask(plan.Responder(Options{}), "GET b.test/hits"))
	assert.NotContains(t, ask(plan.Responder(Options{}), "GET b.test/other"), "learned")
}

func FuzzOpenAPI(f *testing.F) {
	f.Add(jobsAPI)
	f.Add(`{"openapi":"3.1.0","paths":{"/jobs":{"$ref":"#/paths/~1jobs"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if api, err := parseOpenAPI([]byte(text)); err == nil {
			if reply, ok := api.reply(request("GET x.test/jobs", ""), 0); ok {
				assert.True(t, json.Valid(reply.Body))
			}
		}
	})
}

func FuzzGraphQL(f *testing.F) {
	f.Add(`{ a { ...F } } fragment F on A { x: a { ...F } y: a { ...F } ...F }`)
	f.Add(`{ s { id } s }`)
	f.Fuzz(func(t *testing.T, query string) {
		assert.True(t, json.Valid(planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})(graphQLRequest(query)).Body))
	})
}

func FuzzMatchRoute(f *testing.F) {
	f.Add("GET x.test/a/{id}/(\xff", "GET x.test/a/{id}")
	f.Add("*", "GET x.test/two\nlines")
	f.Add("*", "\n")
	f.Fuzz(func(t *testing.T, pattern, route string) {
		MatchRoute(pattern, history.ParseRoute(route))
		assert.True(t, MatchRoute("*", history.ParseRoute(route)))
	})
}
