package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

var (
	quickWrites = []string{"--only", "mutation.once", "--scenario", "5*-after-commit,reset-after-commit"}
	duplicate   = []string{"mutation.once place_order reset-after-commit"}
)

func TestConvictsAPythonServerWithItsHostCompiledIn(t *testing.T) {
	t.Parallel()
	run := against(t, "plain", quickWrites...).expect(1).says("POST api.vendor.test/orders").says("MCP 2024-11-05")
	assert.Equal(t, duplicate, run.with(check.Fail))
	assert.Contains(t, run.with(check.Pass), "mutation.once place_order 502-after-commit")
	assert.NotContains(t, string(run.file("histories.jsonl")), dummyKey)
}

func TestOlderServersThatDislikeTheProbeAreTested(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"exits-on-probe", "ignores-probe"} {
		assert.Equal(t, duplicate, against(t, mode, quickWrites...).expect(1).with(check.Fail), mode)
	}
}

func TestStateCarriedOverChangesNoVerdict(t *testing.T) {
	t.Parallel()
	// On one instance, the third failure opens the breaker, which would hide the retry after the reset.
	assert.Equal(t, duplicate, against(t, "breaker", append([]string{"--parallel", "1"}, quickWrites...)...).expect(1).with(check.Fail))

	cached := against(t, "cache", "--parallel", "1", "--only", "fault.reported", "--tool", "list_orders").expect(0)
	assert.Len(t, cached.with(check.Pass), 5)
	assert.Empty(t, cached.with(check.Inconclusive))
}

func TestASpentRetryBudgetHidesNoFlaw(t *testing.T) {
	t.Parallel()
	// The budget covers two retries, so one instance would resend the write in only the first two of these.
	run := against(t, "retry-budget", append([]string{"--parallel", "1"}, quickWrites...)...).expect(1)
	assert.Len(t, run.with(check.Fail), 5)
}

func TestALimiterLeftOnChangesNoVerdict(t *testing.T) {
	t.Parallel()
	flags := []string{"--parallel", "1", "--tool", "place_order", "--only", "mutation.once,fault.actionable", "--scenario", "reset-after-commit,4*-forever"}
	plain, limited := against(t, "plain", flags...).expect(1), against(t, "limiter", flags...).expect(1)
	for _, verdict := range []check.Verdict{check.Pass, check.Warn, check.Fail, check.Inconclusive} {
		assert.Equal(t, plain.with(verdict), limited.with(verdict), verdict)
	}
}

func TestEveryTextArgumentIsTriedForAShell(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"input.no-shell note shell-text"}, against(t, "shell", "--only", "input.no-shell").expect(1).with(check.Fail))
}

func TestRoutesPastTheLimitAreNamed(t *testing.T) {
	t.Parallel()
	against(t, "many-routes", "--tool", "list_orders", "--only", "fault.reported", "--scenario", "500-everywhere").expect(0).says("only in part, because of a limit")
}

func TestTelemetryThatIsSentOnceIsNoFinding(t *testing.T) {
	t.Parallel()
	run := against(t, "telemetry", quickWrites...).expect(0)
	assert.Len(t, run.with(check.Pass), 10, "one result per scenario and route")
}

func TestRoutesOfWhichAnyOneWillDoAreJudged(t *testing.T) {
	t.Parallel()
	run := against(t, "mirrors", "--tool", "list_orders", "--only", "fault.reported", "--scenario", "500-everywhere").expect(1)
	assert.Equal(t, []string{"fault.reported list_orders 500-everywhere"}, run.with(check.Fail))
}

func TestARouteWhoseFirstRequestIsNotAwaitedIsJudged(t *testing.T) {
	t.Parallel()
	run := against(t, "warms-up", "--tool", "list_orders", "--only", "fault.reported", "--scenario", "500-everywhere").expect(0)
	assert.Equal(t, []string{"fault.reported list_orders 500-everywhere"}, run.with(check.Pass))
}

func TestAWriteQueuedAfterTheErrorIsSeen(t *testing.T) {
	t.Parallel()
	against(t, "outbox", "--tool", "place_order", "--only", "mutation.once", "--scenario", "*-watched").expect(1).says("same write twice")
}

func TestAnotherPortIsReportedAndCanBeNamed(t *testing.T) {
	t.Parallel()
	flags := []string{"--tool", "list_orders", "--only", "fault.reported", "--scenario", "500-everywhere"}
	against(t, "other-port", flags...).expect(2).says("port 8443")

	run := against(t, "other-port", flags...)
	require.NoError(t, os.WriteFile(filepath.Join(run.Dir, "conform.yaml"), []byte("format: 1\nupstream:\n  ports: [8443]\n"), 0o644))
	assert.Len(t, run.expect(0).with(check.Pass), 1)
}

func TestPlaceholdersInArgumentsAreFilledIn(t *testing.T) {
	t.Parallel()
	run := against(t, "plain", "--tool", "place_order", "--only", "server.stdout", "--scenario", "healthy")
	config := "format: 1\ntools:\n  place_order:\n    arguments:\n      text: ${upstream.url}/a\n"
	require.NoError(t, os.WriteFile(filepath.Join(run.Dir, "conform.yaml"), []byte(config), 0o644))
	assert.Contains(t, string(run.expect(0).file("histories.jsonl")), "https://api.upstream.test/a")
}

func TestWritesOutsideTheSandboxNeedPermissionAndProof(t *testing.T) {
	t.Parallel()
	env := append([]string{"--capture", "env", "--env", "BASE_URL=${upstream.url}"}, quickWrites...)
	allow := append([]string{"--allow-writes", "place_order"}, env...)

	against(t, "plain", env...).expect(2).says("--allow-writes place_order")
	assert.Equal(t, duplicate, against(t, "plain", allow...).expect(1).with(check.Fail))
	against(t, "write-escapes", allow...).expect(2).says("did not reach the mock")
	against(t, "lookup-only", allow...).expect(2).says("did not reach the mock")
	against(t, "local", allow...).expect(2).says("no write was tried")
	against(t, "plain", append([]string{"--allow-writes", "place_*"}, env...)...).expect(2).says("exact names")
	against(t, "local", "--capture", "env").expect(2).says("${upstream.url}")
}

func TestProxyCaptureCatchesNodeFetch(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("testdata/server.mjs")
	require.NoError(t, err)
	run := against(t, "", "--capture", "proxy", "--only", "fault.reported", "--scenario", "500-everywhere,reset-everywhere")
	run.Args = append(run.Args[:len(run.Args)-4], needs.Program(t, "node"), script)
	assert.Len(t, run.expect(0).with(check.Pass), 2)
}

func TestWhatCannotBeTestedIsExit2(t *testing.T) {
	t.Parallel()
	missing := against(t, "")
	missing.Args = append(missing.Args[:len(missing.Args)-4], "no-such-program")
	missing.expect(2).says(`cannot run "no-such-program"`)

	exits := against(t, "exits").expect(2).says("exit status 1").says("API_KEY <secret:API_KEY> is wrong")
	assert.NotContains(t, exits.output.String(), "\x1b")
	assert.NotRegexp(t, `(?m)^\s*::`, exits.output.String(), "a workflow command")

	against(t, "no-tools").expect(2).says("lists no tools")
	against(t, "local").expect(2).says("No tool called an HTTP API or a service")
	against(t, "local", "--only", "server.stdout").expect(0)
	against(t, "plain", "--tool", "place_ordr").expect(2).says(`the nearest is "place_order"`)
	against(t, "plain", "--only", "nothing.*").expect(2).says("matches no check")
}

func TestAServerThatNeverAnswersIsExit2(t *testing.T) {
	t.Parallel()
	against(t, "mute", "--call-timeout", "1s").expect(2).says("did not answer")
}
