package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
)

func draftText(t *testing.T, cfg *config.Config, passedOn []string, tools ...discover.Found) string {
	t.Helper()
	draft := newDraft(cfg, passedOn)
	require.NoError(t, draft.addServer(cfg, "."))
	run := &history.Run{}
	for _, found := range tools {
		run.Tools, draft.found[found.Tool.Name] = append(run.Tools, found.Tool), found
	}
	draft.addTools(run)
	return draft.text.String()
}

func loadDraft(t *testing.T, text string, env map[string]string) *config.Config {
	t.Helper()
	loaded, err := config.Parse(config.FileName, []byte(text), func(name string) (string, bool) {
		value, found := env[name]
		return value, found
	})
	require.NoError(t, err, text)
	return loaded
}

func TestDraftNamesCredentialsAndLoadsBack(t *testing.T) {
	cfg := config.Default()
	cfg.Capture, cfg.CallTimeout, cfg.Upstream.Listen = "env", 90*time.Second, "127.0.0.1:8099"
	cfg.Server = config.Server{
		Command: []string{"node", "my server.js", "--api-key", "dummy-flag-value", "-", "null", "${HOME}", ""},
		URL:     "http://127.0.0.1:${port}/mcp",
		Env: map[string]string{
			"API_TOKEN": "dummy-env-value", "BASE": "${upstream.url}/v1", "DSN": "dummy-passed-value", "ZIP": "007",
			"DATABASE": "postgres://app:dummy-db-value@db/app",
		},
		Headers: map[string]string{"Authorization": "Bearer dummy-header-value"},
	}
	text := draftText(t, cfg, []string{"DSN"})
	assert.NotContains(t, text, "-value")

	loaded := loadDraft(t, text, map[string]string{
		"API_KEY": "dummy-flag-value", "API_TOKEN": "dummy-env-value", "DSN": "dummy-passed-value", "DATABASE_SECRET": "dummy-db-value",
		"AUTHORIZATION": "dummy-header-value",
	})
	assert.Equal(t, cfg.Server.Command, loaded.Server.Command)
	assert.Equal(t, cfg.Server.URL, loaded.Server.URL)
	assert.Equal(t, cfg.Server.Env, loaded.Server.Env)
	assert.Equal(t, cfg.Server.Headers, loaded.Server.Headers)
	loaded.Server = cfg.Server
	assert.Equal(t, cfg, loaded)
}

func TestDraftGivesCredentialsADummyDefault(t *testing.T) {
	cfg := config.Default()
	cfg.Server = config.Server{
		Command: []string{"server-postgres", "--pwd", "abc"},
		Env:     map[string]string{"API_TOKEN": "real-value", "DB": "postgres://postgres:postgres@db/app", "REGION": "north"},
	}
	text := draftText(t, cfg, []string{"API_TOKEN", "DB", "REGION"})
	server := loadDraft(t, text, map[string]string{"REGION": "south", "PWD": "/home"}).Server
	assert.Regexp(t, `^server-postgres --pwd dummy-\w+$`, strings.Join(server.Command, " "))
	assert.Regexp(t, `^dummy-\w+$`, server.Env["API_TOKEN"])
	assert.Regexp(t, `^postgres://postgres:dummy-\w+@db/app$`, server.Env["DB"])
	assert.Contains(t, text, `REGION: "${REGION}"`)
}

func TestDraftsSuggestionsWorkOnceUncommented(t *testing.T) {
	picky := config.Tool{Stubs: []config.Stub{{Route: "GET /a", Replies: []config.Reply{{Body: []byte(`{"id":1}`)}}}}}
	text := draftText(t, config.Default(), nil,
		discover.Found{Tool: history.Tool{Name: "fine", Called: true, Succeeded: true}, Settings: config.Tool{Arguments: []byte(`{"id":"a"}`)}},
		discover.Found{Tool: history.Tool{Name: "picky", Called: true, Reason: "it failed"}, Remedy: config.Remedy{Tool: "picky", Entry: picky}},
		discover.Found{Tool: history.Tool{Name: "search", Called: true, Succeeded: true, Routes: []history.RouteUse{{ID: history.ParseRoute("POST a/search"), Safety: history.Doubtful}}}},
		discover.Found{Tool: history.Tool{Name: "write", Reason: "it may write", Remedy: "--allow-writes write"}},
	)
	assert.Equal(t, 3, strings.Count(text, "# TODO: "))
	assert.NotContains(t, text, "allow-writes")
	assert.Less(t, strings.Index(text, "write:"), strings.Index(text, "fine:"), "tools that need a person come first")

	uncommented := regexp.MustCompile(`(?m)^(    )# ([a-z_]+:| )`).ReplaceAllString(text, "$1$2")
	assert.Equal(t, map[string]config.Tool{
		"fine":   {Arguments: []byte(`{"id":"a"}`)},
		"picky":  picky,
		"search": {Effect: config.Reads},
		"write":  {},
	}, loadDraft(t, uncommented, nil).Tools)
}

func FuzzDraftKeepsServersTextAsText(f *testing.F) {
	for _, seed := range []string{
		"", "a: b", "<<", "null", "~", "---", "- a", "*a", "${HOME}", "#", "a\ncapture: env", "a\rb\u2028c\u0085d", "\x00\x1b[2J\ufeff", `"'\`, "é🙂", "007",
	} {
		f.Add(seed)
	}
	f.Add(strings.Repeat("long", 500))
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?") // as all that comes through JSON is
		tool := discover.Found{
			Tool:   history.Tool{Name: text, Called: true, Reason: text, Routes: []history.RouteUse{{ID: history.ParseRoute(text)}}},
			Remedy: config.Remedy{Env: map[string]string{text: text}, Note: text},
		}
		loaded := loadDraft(t, draftText(t, config.Default(), nil, tool, tool), nil)
		if len(quoteYAML(text)) <= longestKey {
			require.Equal(t, []string{text}, slices.Collect(maps.Keys(loaded.Tools)))
			require.Zero(t, loaded.Tools[text])
		}
		loaded.Tools = nil
		require.Equal(t, config.Default(), loaded)
	})
}
