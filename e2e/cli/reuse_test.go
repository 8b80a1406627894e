package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// These tests show that reusing instances and discovery changes no verdict. They count starts and calls, and time nothing.

// toolCount is how many tools testdata/many_tools.py has.
const toolCount = 14

var (
	silentWrites = []string{"--only", "mutation.once", "--scenario", "silence-after-commit", "--parallel", "2"}
	oneOutage    = []string{"--only", "fault.reported", "--scenario", "500-everywhere", "--parallel", "2"}
)

func manyTools(t *testing.T, mode string, flags ...string) *invocation {
	return againstScript(t, "many_tools.py", mode, append([]string{"--verbose"}, flags...)...)
}

func (run *invocation) instances() int {
	match := regexp.MustCompile(`on (\d+) instances`).FindStringSubmatch(run.output.String())
	require.NotNil(run.t, match, run.output.String())
	count, err := strconv.Atoi(match[1])
	require.NoError(run.t, err)
	return count
}

func (run *invocation) saved() *history.Run {
	saved, err := report.Load(run.out)
	require.NoError(run.t, err)
	return saved
}

func TestAUsedInstanceHidesNoResendAndBlamesNoOtherTool(t *testing.T) {
	t.Parallel()
	// With the breaker, the other calls time out first, after which create_maps does not resend.
	for _, mode := range []string{"one-resends", "breaker", "serial"} {
		run := manyTools(t, mode, silentWrites...).expect(1)
		assert.Equal(t, []string{"mutation.once create_maps silence-after-commit"}, run.with(check.Fail), mode)
		assert.Len(t, run.with(check.Pass), toolCount-1, mode)
	}
}

func TestOneInstanceServesManyTrials(t *testing.T) {
	t.Parallel()
	run := manyTools(t, "gives-up", "--only", "fault.reported", "--parallel", "1").expect(0)
	assert.Less(t, run.instances(), len(run.saved().Histories)/4)
}

func TestAFailureIsAnnouncedAndConfirmedForEachTool(t *testing.T) {
	t.Parallel()
	run := manyTools(t, "swallows", oneOutage...).expect(1).says("found: fault.reported fails on create_")
	assert.Len(t, run.with(check.Fail), toolCount)
}

func TestWhatOnlyANewInstanceWritesIsChargedToEveryTool(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"banner", "first-call-noise"} {
		run := manyTools(t, mode, "--only", "server.stdout", "--scenario", "healthy", "--parallel", "2").expect(1)
		assert.Len(t, run.with(check.Fail), toolCount, mode)
	}
}

func TestTelemetryOnTheFirstCallAloneIsNoCache(t *testing.T) {
	t.Parallel()
	tool := manyTools(t, "opens-session", append(oneOutage, "--tool", "create_apples")...).expect(0).saved().Tools[0]
	session, _ := tool.Route(history.ParseRoute("POST stats.test/sessions"))
	assert.True(t, session.Auxiliary && session.Once, "%+v", tool.Routes)
	assert.False(t, tool.Cached)
}

func TestARouteIsAwaitedIfAnyOfItsRequestsIs(t *testing.T) {
	t.Parallel()
	tool := manyTools(t, "reads-twice", append(oneOutage, "--tool", "create_apples")...).expect(0).saved().Tools[0]
	read, _ := tool.Route(history.ParseRoute("GET api.vendor.test/apples"))
	assert.True(t, read.Count == 2 && !read.Auxiliary, "%+v", tool.Routes)
}

func TestEffectsAreCountedIfTheFirstGuessBecomesTheHealthyRun(t *testing.T) {
	t.Parallel()
	needs.Program(t, "redis-server")
	file := filepath.Join(t.TempDir(), "conform.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`services:
  store:
    address: store.test:6379
    command: [redis-server, --port, "${port}"]
    count: [redis-cli, -p, "${port}", get, apples]
`), 0o600))
	run := manyTools(t, "increments-again", "--config", file, "--tool", "create_apples", "--only", "mutation.once", "--scenario", "reset-after-commit")
	assert.Equal(t, []string{"mutation.once create_apples reset-after-commit"}, run.expect(1).with(check.Fail))
}

func TestASearchThatRunsOutOfTimeIsAStatedGap(t *testing.T) {
	t.Parallel()
	run := manyTools(t, "never-content", "--tool", "create_a*", "--only", "server.stdout", "--scenario", "healthy", "--discovery-timeout", "1s")
	require.NoError(t, run.Start())
	_ = run.Wait() // whether the gap passes the gate is not the point
	assert.Contains(t, run.saved().Tools[0].Reason, "stopped after 1s (--discovery-timeout)")
}

func TestDiscoveryIsKeptForLaterRunsAndShards(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "discovery.json")
	flags := []string{"--discovery", file, "--only", "fault.reported,server.slow-upstream", "--scenario", "500-everywhere,latency", "--parallel", "4"}
	first := manyTools(t, "picky", flags...).expect(0)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(written), "ticket")

	var passed []string
	for _, shard := range []string{"1/2", "2/2"} {
		run := manyTools(t, "picky", append(flags, "--shard", shard)...).expect(0)
		assert.Contains(t, run.saved().Notes[0], "reused for 7 tools, and was out of date for 0")
		passed = append(passed, run.with(check.Pass)...)
	}
	assert.ElementsMatch(t, first.with(check.Pass), passed)
	again, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(written), string(again))

	// Now a tool no longer succeeds, so the shards might no longer agree on the tool that stands for the server.
	manyTools(t, "never-content", append(flags, "--shard", "1/2", "--discovery-timeout", "1s")...).expect(2).says("no longer behaves as the discovery file says")
}

func TestAFileThatIsNoDiscoveryFileIsLeftAlone(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "package.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"name": "shop"}`), 0o644))
	against(t, "plain", "--discovery", file).expect(2).says("is not a discovery file")
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "shop"}`, string(kept))
}
