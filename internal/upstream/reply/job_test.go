package reply

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFinishedJobLeavesOtherStatesAlone(t *testing.T) {
	body := WithStatus([]byte(`{"status":"new","projects":[{"status":"enabled"}],"runs":[{"status":"queued"}]}`), "ready")
	assert.JSONEq(t, `{"status":"ready","state":"ready","done":true,"projects":[{"status":"enabled"}],"runs":[{"status":"ready"}]}`, string(body))
}
