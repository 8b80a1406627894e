package compare

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

func TestWhatOnlyAThoroughRunTriesIsNoChange(t *testing.T) {
	const main, other = "POST api.test/orders", "GET api.test/me"
	usual := &history.Run{Tools: []history.Tool{{Name: "order", Omitted: []history.Omission{
		{Kind: history.NotTried, Scenarios: []string{"308-same-host"}},
		{Kind: history.NotTried, Scenarios: []string{"html-200"}, Route: history.ParseRoute(other)},
	}}}}
	found := []check.Result{
		{Check: "fault.in-body", Tool: "order", Scenario: "html-200", Route: main},
		{Check: "fault.in-body", Tool: "order", Scenario: "html-200", Route: other},
		{Check: "reply.redirect", Tool: "order", Scenario: "308-same-host", Route: main},
	}
	_, compared := within(usual, &history.Run{Settings: history.Settings{Thorough: true}}, found)
	assert.Equal(t, found[:1], compared)
}

func TestAServerThatCouldNotRunIsNotWorse(t *testing.T) {
	before := &baseline.File{Format: baseline.Format, Working: []baseline.Tool{{Name: "order", Reached: true}}}
	assert.Equal(t, 2, Of([]Side{{Baseline: before}, {Problem: "it did not start"}}, Changes).ExitCode())
}
