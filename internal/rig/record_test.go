package rig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestOnlyTheFillerOfALargeReplyIsLeftOutOfAResult(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("a", 64<<10)
	for name, row := range map[string]struct {
		fault  history.Fault
		result history.Result
		whole  bool
	}{
		"a result that passes it on":    {history.Fault{Break: history.Large}, history.Result{Size: 5 << 20}, false},
		"one that the server shortened": {history.Fault{Break: history.Large}, history.Result{Size: len(text)}, true},
		"an error":                      {history.Fault{Break: history.Large}, history.Result{Size: 5 << 20, IsError: true}, true},
		"another fault":                 {history.Fault{Status: 500}, history.Result{Size: 5 << 20}, true},
	} {
		row.result.Text = text
		h := &history.History{Calls: []history.Call{{Result: &row.result}}, Exchanges: []history.Exchange{{Fault: row.fault}}}
		kept := Shrunk(h).Calls[0].Result
		assert.Equal(t, row.whole, kept.Text == text, name)
		assert.Equal(t, row.result.Size, kept.Size, name)
		assert.Equal(t, text, h.Calls[0].Result.Text, name)
	}
}
