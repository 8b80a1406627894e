package reference_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference"
	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/internal/mcptest"
	"github.com/mcpconform/conform/reference/settings"
)

var source = map[string]string{"source_url": "https://media.example.test/a.mp4", "title": "A"}

// mediaAPI is the healthy upstream.
func mediaAPI(r *mockupstream.Request) mockupstream.Reply {
	body := `{"id":"job_0001","status":"done"}`
	switch {
	case r.Path == "/oauth/token":
		body = `{"access_token":"dummy-second-token"}`
	case r.Path == "/v1/account":
		body = fmt.Sprintf(`{"id":%q}`, r.Header.Get("Authorization"))
	case r.Path == "/v1/jobs" && r.Method == http.MethodGet:
		body = fmt.Sprintf(`{"jobs":[%s],"next_cursor":"%sx"}`, body, r.Query.Get("cursor"))
	}
	return mockupstream.JSON(http.StatusOK, body)
}

func startAPI(t *testing.T) *mockupstream.Server {
	api, err := mockupstream.Start(mockupstream.Options{Behaviour: mockupstream.Behaviour{Healthy: mediaAPI}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = api.Close() })
	return api
}

func quick() settings.Settings {
	s := settings.Defaults()
	s.Retry.Repeatable.First, s.Retry.Unkeyed.First, s.Poll.Every = time.Millisecond, time.Millisecond, time.Millisecond
	return s
}

func optionsFor(api *mockupstream.Server) reference.Options {
	return reference.Options{
		BaseURL: api.URL(), AccessToken: "dummy-first-token", ClientSecret: "dummy-client-secret", Logger: slog.New(slog.DiscardHandler),
	}
}

func newServer(t require.TestingT, s settings.Settings, o reference.Options) *mcp.Server {
	server, err := reference.New(s, o)
	require.NoError(t, err)
	return server
}

func TestThereIsNoDefaultAPI(t *testing.T) {
	for _, base := range []string{"", "api.example.test", "ftp://api.example.test", "http://"} {
		_, err := reference.New(settings.Defaults(), reference.Options{BaseURL: base})
		assert.ErrorContains(t, err, "base URL", base)
	}
}

func TestAJobIDStaysOnePathSegment(t *testing.T) {
	api := startAPI(t)
	server := newServer(t, quick(), optionsFor(api))
	assert.EqualValues(t, fault.InvalidArguments, mcptest.Call(server, "get_job", map[string]string{"job_id": ".."}).Meta["faultCode"])
	mcptest.Call(server, "get_job", map[string]string{"job_id": "../account?x"})
	require.Len(t, api.Exchanges(), 1)
	assert.Equal(t, "/v1/jobs/../account?x", api.Exchanges()[0].Request.Path, "it was sent escaped")
}

func TestAnEndlessListStopsAndSaysThatThereIsMore(t *testing.T) {
	api, s := startAPI(t), quick()
	s.MaxPages = 3
	assert.Contains(t, mcptest.Text(mcptest.Call(newServer(t, s, optionsFor(api)), "list_jobs", nil)), `"next_cursor":"xxx"`)
	assert.Len(t, api.Exchanges(), 3)
}

func TestAnUploadSurvivesANewTokenWithItsBodyAndKey(t *testing.T) {
	api := startAPI(t)
	api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: 429}, {Status: 401}}})
	path := filepath.Join(t.TempDir(), "clip.mp3")
	require.NoError(t, os.WriteFile(path, []byte("sound"), 0o600))

	require.False(t, mcptest.Call(newServer(t, quick(), optionsFor(api)), "process_file", map[string]string{"path": path, "title": "A"}).IsError)
	sent := api.Exchanges()
	require.Len(t, sent, 5)
	assert.Equal(t, "Bearer dummy-second-token", sent[3].Request.Header.Get("Authorization"))
	for _, i := range []int{0, 1, 3} {
		assert.Equal(t, "sound", string(sent[i].Request.Body))
		assert.Equal(t, sent[0].Key, sent[i].Key)
	}
}

func TestADownloadCarriesNoCredential(t *testing.T) {
	api := startAPI(t)
	api.Reset(mockupstream.Behaviour{Healthy: func(r *mockupstream.Request) mockupstream.Reply {
		if r.Path == "/file" {
			return mockupstream.Reply{Body: []byte("sound")}
		}
		return mockupstream.JSON(http.StatusOK, fmt.Sprintf(`{"url":"%s/file","sha256":"%x"}`, api.URL(), sha256.Sum256([]byte("sound"))))
	}})
	result := mcptest.Call(newServer(t, quick(), optionsFor(api)), "download_result", map[string]string{"job_id": "a"})
	require.False(t, result.IsError)
	assert.Equal(t, "sound", string(result.Content[1].(*mcp.EmbeddedResource).Resource.Blob))
	assert.Empty(t, api.Exchanges()[1].Request.Header.Get("Authorization"))
}

func TestNeitherLogNorResultHoldsACredential(t *testing.T) {
	api := startAPI(t)
	echo := []byte(`{"message":"dummy-first-token dummy-client-secret"}`)
	api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Status: 503, Body: echo}, {Status: 401, Body: echo}, {Status: 400, Body: echo}}})
	var log bytes.Buffer
	options := optionsFor(api)
	options.Logger = slog.New(slog.NewTextHandler(&log, nil))

	text := mcptest.Text(mcptest.Call(newServer(t, quick(), options), "get_account", nil))
	assert.Contains(t, text, "AUTH_FAILURE: No access token")
	assert.Regexp(t, `(?s)msg=retry .*delay=.*msg=fault .*code=AUTH_FAILURE`, log.String())
	assert.NotContains(t, text+log.String(), "dummy-")
}

func TestEveryRevisionCanCancelOverHTTP(t *testing.T) {
	for _, revision := range []string{"2025-03-26", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			api := startAPI(t)
			api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Break: mockupstream.Silence}}})
			ended := make(chan fault.Code, 1)
			options := optionsFor(api)
			options.Hooks.Fault = func(_ context.Context, _ string, e *fault.Error) { ended <- e.Code }
			s := quick()
			s.Retry.Repeatable.Attempts = 1
			web := httptest.NewServer(reference.Handler(newServer(t, s, options)))
			defer web.Close()
			session, err := mcptest.NewClient(nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: web.URL}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
			require.NoError(t, err)
			defer func() { _ = session.Close() }()
			require.Equal(t, revision, session.InitializeResult().ProtocolVersion)

			ctx, cancel := context.WithCancel(t.Context())
			go func() { <-api.Changed(); cancel() }()
			_, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "get_account"})
			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, fault.Cancelled, <-ended)
		})
	}
}

func TestTheManualShowsRealCodeAndRealDefaults(t *testing.T) {
	manual, err := os.ReadFile("../docs/reference.md")
	require.NoError(t, err)
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(manual)[1])
	}
	example, err := os.ReadFile("example_test.go")
	require.NoError(t, err)
	assert.Contains(t, strings.ReplaceAll(string(example), "\n\t", "\n"), block("go"))

	shown, err := settings.Parse([]byte(block("yaml")))
	require.NoError(t, err)
	assert.Equal(t, settings.Defaults(), shown)
}
