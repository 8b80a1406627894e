// Package remote_test runs two servers that ask their callers for OAuth tokens, with no config.
package remote_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/suite"
)

func TestServersBehindOAuthNeedNoConfig(t *testing.T) {
	needs.Sandbox(t)
	for name, example := range map[string]struct {
		command func(*testing.T) []string
		// onOutage is the verdict on how it answers while its issuer is down. FastMCP's verifier says 401.
		onOutage string
	}{"typescript": {typeScript, ""}, "fastmcp": {fastMCP, "warn"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report, err := suite.Execute(t.Context(), suite.Options{
				Command: example.command(t), URL: "http://127.0.0.1:3000/mcp",
				CallTimeout: 5 * time.Minute, // start-up gets half of it, and Python starts slowly beside other tests
				Only:        []string{"auth.caller", "cache.per-user", "server.parallel", "reply.redirect"},
				Scenarios: []string{
					"bad-caller-tokens", "caller-token-expires", "refused-at-start", "two-users", "overlapping-calls", "307-same-host",
				},
			})
			require.NoError(t, err)
			verdicts := map[string]string{}
			for _, result := range report.Results {
				verdicts[result.Scenario] = string(result.Verdict)
			}
			assert.Equal(t, example.onOutage, verdicts["refused-at-start"])
			delete(verdicts, "refused-at-start")
			want := map[string]string{"bad-caller-tokens": "pass", "caller-token-expires": "pass", "two-users": "pass",
				"overlapping-calls": "pass", "307-same-host": "pass"}
			assert.Equal(t, want, verdicts, "%+v", report.Results)
		})
	}
}

// fastMCP uses the environment of the fastmcp program.
func fastMCP(t *testing.T) []string {
	program, err := filepath.EvalSymlinks(needs.Program(t, "fastmcp"))
	require.NoError(t, err)
	return []string{filepath.Join(filepath.Dir(program), "python"), "fastmcp/server.py"}
}

// typeScript installs a copy, so that the test leaves the tree as it was.
func typeScript(t *testing.T) []string {
	node, npm, dir := needs.Program(t, "node"), needs.Program(t, "npm"), t.TempDir()
	for _, name := range []string{"package.json", "package-lock.json", "server.mjs"} {
		text, err := os.ReadFile(filepath.Join("typescript", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	install := exec.CommandContext(t.Context(), npm, "ci", "--prefix", dir,
		"--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	if output, err := install.CombinedOutput(); err != nil {
		needs.Skip(t, "npm could not install the SDK: "+string(output))
	}
	return []string{node, filepath.Join(dir, "server.mjs")}
}
