package engine_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

func TestResourcesAndPromptsAreTestedIfTheyCallAnUpstream(t *testing.T) {
	if testing.Short() {
		t.Skip("runs trials")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	fetch := func(path string) (string, error) {
		response, err := http.Get("http://" + free.Addr().String() + path)
		if err != nil {
			return "", err
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			return "", errors.New(response.Status)
		}
		return "the page", nil
	}
	reads := func(get func() (string, error)) mcp.ResourceHandler {
		return func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			text, err := get()
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: text}}}, err
		}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	server.AddResource(&mcp.Resource{URI: "wiki://help"}, reads(func() (string, error) { return "static", nil }))
	server.AddResource(&mcp.Resource{URI: "wiki://broken"}, reads(func() (string, error) { return "", errors.New("no such file") }))
	for id := range 3 {
		server.AddResource(&mcp.Resource{URI: fmt.Sprint("wiki://page/", id)}, reads(func() (string, error) { return fetch(fmt.Sprint("/pages/", id)) }))
	}
	server.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "wiki://user/{name}"}, reads(func() (string, error) {
		if text, err := fetch("/users"); err == nil {
			return text, nil
		}
		return "nobody", nil
	}))
	server.AddPrompt(&mcp.Prompt{Name: "picky"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return nil, errors.New("not today")
	})
	endpoint := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer endpoint.Close()
	cfg := config.Default()
	cfg.Server.URL, cfg.Upstream.Listen = endpoint.URL, free.Addr().String()

	run, err := engine.Run(t.Context(), engine.Options{
		Config: cfg, Filter: history.Filter{Only: []string{"fault.reported", "fault.is-error"}, Scenarios: []string{"500-everywhere"}},
	})
	require.NoError(t, err)
	verdicts := map[string]check.Verdict{}
	for _, result := range check.Judge(run) {
		verdicts[result.Check+" "+result.Tool] = result.Verdict
	}
	want := map[string]check.Verdict{}
	for name, reported := range map[string]check.Verdict{
		"resource:wiki://page/0": check.Pass, "resource:wiki://page/1": check.Pass, "resource:wiki://page/2": check.Pass,
		"template:wiki://user/{name}": check.Fail,
	} {
		want["fault.reported "+name], want["fault.is-error "+name] = reported, check.Skip
	}
	broken := []string{"resource:wiki://broken", "prompt:picky"}
	for _, name := range broken {
		want["fault.reported "+name], want["fault.is-error "+name] = check.Inconclusive, check.Inconclusive
	}
	assert.Equal(t, want, verdicts)
	assert.NotContains(t, run.Server.Listed, "resource:wiki://help")
	var untested []string
	for _, found := range gap.Find(run) {
		untested = append(untested, found.Tool)
	}
	assert.ElementsMatch(t, broken, untested)
}
