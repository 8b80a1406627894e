package report

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/compare"
	"github.com/mcpconform/conform/internal/gate/hosts"
)

func TestServerTextStaysTextInAComparison(t *testing.T) {
	sides := []compare.Side{
		{Label: hostile, Baseline: &baseline.File{Format: baseline.Format, Server: hostile}},
		{Label: hostile, Baseline: &baseline.File{
			Format: baseline.Format, Server: hostile, Hosts: []hosts.Contact{{Host: "a|" + hostile}},
			Findings: []baseline.Entry{{Check: "b|" + hostile, Tool: hostile, Route: hostile, Verdict: "fail"}},
		}},
		{Label: "broken", Problem: hostile},
	}
	for _, some := range [][]compare.Side{sides[:2], sides} {
		c := Comparison{compare.Of(some, "")}
		requireInert(t, render(t, func(w io.Writer) error { return c.Print(w, Terminal{}) }))
		assert.NotContains(t, render(t, c.writeHTML), "<img")

		var page strings.Builder
		renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		require.NoError(t, renderer.Convert([]byte(render(t, c.writeMarkdown)), &page))
		assert.Contains(t, page.String(), "<table>")
		prose := regexp.MustCompile(`(?s)<code[^>]*>[^<]*</code>`).ReplaceAllString(page.String(), "")
		assert.NotRegexp(t, `img|<a |<h1|@all|forged|example\.test`, prose)
	}
}
