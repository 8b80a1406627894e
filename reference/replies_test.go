package reference_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/mcptest"
	"github.com/mcpconform/conform/reference/retry"
)

type faults = []mockupstream.Fault

func ok(body string) mockupstream.Fault { return mockupstream.Fault{Status: 200, Body: []byte(body)} }

func argumentsOf(t *testing.T, tool string) any {
	path := filepath.Join(t.TempDir(), "clip.mp3")
	require.NoError(t, os.WriteFile(path, []byte("sound"), 0o600))
	return map[string]map[string]string{
		"get_job": {"job_id": "a"}, "list_jobs": {}, "create_job": source, "create_transcript": source, "process_file": {"path": path, "title": "A"},
	}[tool]
}

func TestWhatEachReplyComesTo(t *testing.T) {
	cut, lost := mockupstream.Fault{Break: mockupstream.Cut}, mockupstream.Fault{Break: mockupstream.Reset, AfterCommit: true}
	noData, queued := ok(`{"data":null,"errors":[{"message":"Field is restricted"}]}`), ok(`{"id":"a","status":"queued"}`)
	page := func(id, next string) mockupstream.Fault {
		return ok(fmt.Sprintf(`{"jobs":[{"id":%q,"status":"done"}],"next_cursor":%q}`, id, next))
	}
	limited := func(status int, name, value string) mockupstream.Fault {
		return mockupstream.Fault{Status: status, Header: http.Header{name: {value}}}
	}
	for name, row := range map[string]struct {
		tool     string
		faults   faults
		code     fault.Code
		says     string
		requests int
	}{
		"a read cut once":         {"get_job", faults{cut}, "", "done", 2},
		"a read always cut":       {"get_job", faults{cut, cut, cut, cut}, fault.NetworkUnreachable, "connection", 4},
		"a keyed write cut":       {"create_job", faults{cut}, "", "done", 2},
		"an unkeyed write cut":    {"create_transcript", faults{cut}, fault.OutcomeUnknown, "may have been carried out", 1},
		"half a body, ended well": {"get_job", faults{ok(`{"id":"a","sta`)}, fault.UpstreamError, "not the JSON", 1},
		"204 to a keyed write":    {"create_job", faults{{Status: 204}}, "", "accepted", 1},
		"204 to an unkeyed write": {"create_transcript", faults{{Status: 204}}, "", "accepted", 1},
		"204 to an upload":        {"process_file", faults{{Status: 204}}, "", "accepted", 1},
		"204 to a read":           {"get_job", faults{{Status: 204}}, fault.UpstreamError, "not the JSON", 1},
		"errors for a read":       {"get_job", faults{noData}, fault.UpstreamError, "Field is restricted", 1},
		"errors for a write":      {"create_job", faults{noData}, fault.OutcomeUnknown, "Field is restricted", 1},
		"a cancelled job":         {"process_file", faults{queued, ok(`{"id":"a","status":"cancelled"}`)}, fault.JobFailed, "cancelled", 2},
		"an expired job":          {"process_file", faults{queued, ok(`{"id":"a","status":"expired"}`)}, fault.JobFailed, "expired", 2},
		"its own 404":             {"create_job", faults{lost, {Status: 404}}, fault.OutcomeUnknown, "may have been carried out", 2},
		"its own 409":             {"create_job", faults{lost, {Status: 409}}, fault.OutcomeUnknown, "may have been carried out", 2},
		"its own 412":             {"create_job", faults{lost, {Status: 412}}, fault.OutcomeUnknown, "may have been carried out", 2},
		"another's 409":           {"create_job", faults{{Status: 409}}, fault.UpstreamError, "Nothing was changed", 1},
		"a cursor that repeats":   {"list_jobs", faults{page("a", "x"), page("b", "y"), page("c", "x")}, "", "may be incomplete", 3},
		"an hour to the reset":    {"get_job", faults{limited(429, "X-Ratelimit-Reset", "3600")}, fault.RateLimited, "3600 seconds", 1},
		"a spent policy on a 403": {"get_job", faults{limited(403, "Ratelimit", `"hour";r=0;t=3600`)}, fault.RateLimited, "3600 seconds", 1},
	} {
		t.Run(name, func(t *testing.T) {
			api := startAPI(t)
			api.Inject(mockupstream.Script{Faults: row.faults})
			result := mcptest.Call(newServer(t, quick(), optionsFor(api)), row.tool, argumentsOf(t, row.tool))
			assert.Equal(t, row.code != "", result.IsError)
			assert.EqualValues(t, row.code, cmp.Or(result.Meta["faultCode"], any("")))
			assert.Contains(t, mcptest.Text(result), row.says)
			assert.Len(t, api.Exchanges(), row.requests)
		})
	}
}

type byteByByte struct{}

func (byteByByte) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{iotest.OneByteReader(resp.Body), resp.Body}
	}
	return resp, err
}

func TestTextSurvivesBeingSplitInsideACharacter(t *testing.T) {
	api := startAPI(t)
	api.Inject(mockupstream.Script{Faults: faults{ok(`{"id":"a","status":"failed","reason":"Größe 世界 🎬"}`)}})
	options := optionsFor(api)
	options.Transport = byteByByte{}
	assert.Contains(t, mcptest.Text(mcptest.Call(newServer(t, quick(), options), "get_job", argumentsOf(t, "get_job"))), "Größe 世界 🎬")
}

func TestNoWriteBeginsAfterACancellation(t *testing.T) {
	api, s := startAPI(t), quick()
	api.Inject(mockupstream.Script{Faults: faults{{Status: 429}}})
	ctx, cancel := context.WithCancel(t.Context())
	options := optionsFor(api)
	options.Hooks.Retry = func(call context.Context, _ retry.Event) { cancel(); <-call.Done() }
	session, done := mcptest.Connect(newServer(t, s, options), mcptest.NewClient(nil))
	_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "create_transcript", Arguments: source})
	require.ErrorIs(t, err, context.Canceled)
	done()
	assert.Len(t, api.Exchanges(), 1)
}

func TestItRecoversFromAnyRunOfFailures(t *testing.T) {
	for _, failure := range (faults{{Status: 500}, {Status: 404}, {Status: 401}, {Status: 429}, {Break: mockupstream.Reset}, {Break: mockupstream.Cut}}) {
		api, s := startAPI(t), quick()
		s.Retry.Repeatable.Attempts = 1
		server := newServer(t, s, optionsFor(api))
		api.Inject(mockupstream.Script{Faults: faults{failure}, Forever: true})
		for range 12 {
			require.True(t, mcptest.Call(server, "get_account", nil).IsError, failure)
		}
		api.Inject()
		assert.False(t, mcptest.Call(server, "get_account", nil).IsError, failure)
	}
}

func TestARejectedTokenIsReplacedOnceTheTokenEndpointIsBack(t *testing.T) {
	api := startAPI(t)
	api.Reset(mockupstream.Behaviour{Healthy: func(r *mockupstream.Request) mockupstream.Reply {
		if strings.Contains(r.Header.Get("Authorization"), "first") {
			return mockupstream.JSON(401, `{}`)
		}
		return mediaAPI(r)
	}})
	api.Inject(mockupstream.Script{Routes: []string{"POST 127.0.0.1/oauth/token"}, Faults: faults{{Status: 503}}, Forever: true})
	server := newServer(t, quick(), optionsFor(api))
	require.Contains(t, mcptest.Text(mcptest.Call(server, "get_account", nil)), "No access token")
	api.Inject()
	assert.Contains(t, mcptest.Text(mcptest.Call(server, "get_account", nil)), "dummy-second-token")
}

func TestTheAccountIsReadAgainAfterAnyWrite(t *testing.T) {
	for tool, outcome := range map[string]faults{
		"create_job": nil, "process_file": nil, "create_transcript": {{Break: mockupstream.Reset, AfterCommit: true}},
	} {
		api := startAPI(t)
		server := newServer(t, quick(), optionsFor(api))
		api.Inject(mockupstream.Script{Faults: faults{ok(`{"id":"before"}`)}})
		mcptest.Call(server, "get_account", nil)
		require.Contains(t, mcptest.Text(mcptest.Call(server, "get_account", nil)), "before")
		api.Inject(mockupstream.Script{Faults: outcome})
		mcptest.Call(server, tool, argumentsOf(t, tool))
		assert.NotContains(t, mcptest.Text(mcptest.Call(server, "get_account", nil)), "before", tool)
	}
}
