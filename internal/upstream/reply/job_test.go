package reply

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestAFinishedJobLeavesOtherStatesAlone(t *testing.T) {
	body := WithStatus([]byte(`{"status":"new","projects":[{"status":"enabled"}],"runs":[{"status":"queued"}]}`), "ready", history.JobDone)
	assert.JSONEq(t, `{"status":"ready","state":"ready","done":true,"projects":[{"status":"enabled"}],"runs":[{"status":"ready"}]}`, string(body))
}
