package learn

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/reply"
)

func TestTheRouteThatWasReadIsBlamed(t *testing.T) {
	out := learned(t, Input{Tool: Tool{Name: "get"}}, func(c *call) string {
		body := c.fetch("GET x.test/thing")
		c.fetch("POST stats.test/events")
		if body == nil {
			return "no JSON"
		}
		return "never content"
	})
	assert.Equal(t, "it failed after the reply to GET x.test/thing: never content", out.Reason)
	assert.Equal(t, `# Record the API's real replies and name the file in upstream.har, or write them yourself:
tools:
  get:
    stubs:
      - route: GET x.test/thing
        body: {id: sample10001, name: sample10001, status: completed} # last tried; change it to what the API really answers`, out.Remedy.String())
}

func TestStartupRemedy(t *testing.T) {
	api := history.Exchange{Route: history.ParseRoute("GET x.test/me"), Reply: `{"id":1}`, Secrets: []string{"KEY"}}
	stats := history.Exchange{Route: history.ParseRoute("POST stats.test/events"), Reply: `{"id":2}`}
	assert.Equal(t, []config.Stub{{Route: "GET x.test/me", Replies: []config.Reply{{Body: []byte(`{"id":1}`)}}}},
		StartupRemedy(&history.History{Exchanges: []history.Exchange{api, stats}}).Stubs)
}

func TestAnEmptySchemaIsNamed(t *testing.T) {
	out := learned(t, Input{}, func(*call) string { return "please provide a query" })
	assert.Contains(t, out.Reason, emptySchema)
	assert.NotContains(t, out.Remedy.String(), "{}")

	out = learned(t, Input{}, func(c *call) string { c.fetch("GET x.test/things/undefined"); return "" })
	assert.Equal(t, emptySchema, out.Reason)

	out = learned(t, Input{}, func(*call) string { return "sign in first" })
	assert.NotContains(t, out.Reason, emptySchema)
	assert.Empty(t, out.Remedy.String(), "no arguments would help")
}

func TestSettingsRepeatTheCallWithNoSearch(t *testing.T) {
	tool := toolFunc(func(c *call) string {
		if says := unmet(c.arguments, validatorErrors["ajv"]); says != "" {
			return says
		}
		return unmet(c.fetch("GET x.test/thing"), validatorErrors["zod 3"])
	})
	settings := learned(t, Input{}, tool).Settings
	plan, err := reply.New(&config.Config{Upstream: config.Upstream{Stubs: settings.Stubs}})
	require.NoError(t, err)
	h, _ := tool.attempt(t.Context(), settings.Arguments, plan)
	assert.True(t, h.Result().Succeeded(), h.Result().Text)
}
