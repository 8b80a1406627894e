package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/report"
)

func TestEachOperationIsTestedAsATool(t *testing.T) {
	t.Parallel()
	const send, sync = "notes[action=send+confirm=true]", "notes[action=sync]"
	notes := func(flags ...string) *invocation {
		return againstScript(t, "operations.py", "", append(flags, "--only", "mutation.once", "--scenario", "500-after-commit")...)
	}
	gaps := func(run *invocation) map[string]gap.Cause {
		saved, err := report.Load(run.out)
		require.NoError(t, err)
		causes := map[string]gap.Cause{}
		for _, tool := range saved.Tools {
			causes[tool.Name] = gap.Of(tool).Cause
		}
		return causes
	}

	all := notes("--tool", "notes").expect(1)
	assert.Equal(t, map[string]gap.Cause{"notes": "", send: "", sync: gap.NotReached}, gaps(all))
	assert.Equal(t, []string{"mutation.once " + send + " 500-after-commit"}, all.with(check.Fail))

	assert.Equal(t, map[string]gap.Cause{send: ""}, gaps(notes("--tool", send).expect(1)))
	notes("--tool", "notes[action=show]").expect(2).says("matches no operation")

	config := filepath.Join(t.TempDir(), "conform.yaml")
	require.NoError(t, os.WriteFile(config, []byte(`tools: {"`+sync+`": {skip: it needs a device}}`), 0o600))
	assert.Equal(t, gap.Skipped, gaps(notes("--config", config).expect(1))[sync])

	outside := againstScript(t, "operations.py", "", "--capture", "env", "--env", "BASE=${upstream.url}", "--scenario", "healthy")
	assert.Equal(t, map[string]gap.Cause{"notes": ""}, gaps(outside.expect(0)), "nothing is varied outside the sandbox")
}
