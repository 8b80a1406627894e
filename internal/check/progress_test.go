package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestAnotherSessionsResponseDoesNotEndACall(t *testing.T) {
	h := &history.History{
		Steps: steps{{Call: "tool"}},
		Calls: []history.Call{{ID: "2", Token: `"a"`, Sent: 1}, {ID: "2", Token: `"b"`, Sent: 3}},
		Frames: []history.Frame{
			{At: 2, Type: history.Response, ID: "2"},
			{At: 4, Type: history.Progress, Token: `"b"`},
			{At: 5, Type: history.Response, ID: "2"},
		},
	}
	assert.Equal(t, Pass, judgeStops(subject{}, h).verdict)
}
