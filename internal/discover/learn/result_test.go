package learn

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestResultsThatAreNoSuccess(t *testing.T) {
	const record = `{"id":1}`
	for _, row := range []struct {
		reply, text, frame string
		good               bool
	}{
		{record, record, "", true},
		{record, "{}", "", false},
		{record, "[object Object]", "", false},
		{"", "{}", "", true},
		{"{}", "{}", "", true},
		{record, `{"name":"TypeError","message":"x"}`, "", false},
		{record, `{"stack":"Error: x\n    at f (a.js:1:1)"}`, "", false},
		{record, `"Error: no"`, "", false},
		{record, "Internal error has occurred.", "", false},
		{record, "Sorry.", `{"result":{"is_error":true}}`, false},
		{record, "Done.", `{"result":{"is_error":false}}`, true},
	} {
		h := &history.History{
			Calls:     []history.Call{{Role: history.Subject, Result: &history.Result{Text: row.text}}},
			Exchanges: []history.Exchange{{Reply: row.reply}}, Frames: []history.Frame{{Raw: row.frame}},
		}
		assert.Equal(t, row.good, observeCall(Tool{}, candidate{replies: emptyPlan(t)}, h).good, "%+v", row)
	}
}

func TestACauseThatIsOnlyLoggedIsRead(t *testing.T) {
	out := learned(t, Input{}, func(c *call) string {
		if kindAt(c.fetch("GET x.test/thing"), "waypoints") == "array" {
			return ""
		}
		c.history.Frames = []history.Frame{{Raw: `{"method":"notifications/message","params":{"level":"error","data":"r.waypoints is not iterable"}}`}}
		return "Error: internal"
	})
	assert.True(t, out.Succeeded)
}

func TestABlankResultForABlankReplyStandsOnlyIfNothingIsBetter(t *testing.T) {
	hidesErrors := learned(t, Input{}, func(c *call) string {
		if list, ok := c.fetch("POST x.test/things").([]any); ok && len(list) == 0 { // 204 is tried before this
			return ""
		}
		return "{}"
	})
	assert.True(t, hidesErrors.Succeeded)
	assert.Empty(t, hidesErrors.Best.Result().Text)

	saysNothing := learned(t, Input{}, func(c *call) string {
		c.fetch("POST x.test/things")
		return "{}"
	})
	assert.True(t, saysNothing.Succeeded)
}
