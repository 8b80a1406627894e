package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestStdoutHoldsOnlyWhatTheRevisionAllows(t *testing.T) {
	judge := func(frame history.Frame) outcome {
		return judgeStdout(subject{}, &history.History{Frames: []history.Frame{frame}})
	}
	assert.Equal(t, pass("Only JSON-RPC was seen."), judge(history.Frame{Type: history.Request, Raw: "{}"}), "as in a run that was saved without violations")
	assert.Equal(t, broken("It wrote to stdout a batch: %s", quote("{}")), judge(history.Frame{Type: history.Response, Violation: "a batch", Raw: "{}"}))
}
