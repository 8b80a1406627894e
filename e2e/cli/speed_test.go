package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
)

// These tests show that what makes a run fast changes no verdict. They count starts and calls, and time nothing.

// costlyTools is how many tools testdata/costly.py has.
const costlyTools = 14

var (
	silentWrites = []string{"--only", "mutation.once", "--scenario", "silence-after-commit", "--call-timeout", "8s", "--parallel", "8"}
	oneOutage    = []string{"--only", "fault.reported", "--scenario", "500-everywhere", "--parallel", "2"}
)

func costly(t *testing.T, mode string, flags ...string) *invocation {
	return againstScript(t, "costly.py", mode, append([]string{"--verbose"}, flags...)...)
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

func TestCallsThatOnlyWaitShareAnInstance(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"hangs", "gives-up"} {
		run := costly(t, mode, silentWrites...).expect(0)
		assert.Len(t, run.with(check.Pass), costlyTools, mode)
		assert.Less(t, run.instances(), costlyTools, mode)
		for _, h := range run.saved().Histories {
			require.Len(t, h.Exchanges, 1, h.Trial)
			assert.Equal(t, "create_"+filepath.Base(h.Exchanges[0].URL), h.Tool)
			assert.Equal(t, mode == "gives-up", h.Result().Failed(), h.Trial)
		}
	}
}

func TestSharingAnInstanceHidesNoResendAndBlamesNoOtherTool(t *testing.T) {
	t.Parallel()
	// With the breaker, the other calls time out first, after which create_maps does not resend.
	for _, mode := range []string{"one-resends", "breaker", "serial"} {
		run := costly(t, mode, silentWrites...).expect(1)
		assert.Equal(t, []string{"mutation.once create_maps silence-after-commit"}, run.with(check.Fail), mode)
		assert.Len(t, run.with(check.Pass), costlyTools-1, mode)
	}
}

func TestAResendWhileOtherCallsEnterIsSeen(t *testing.T) {
	t.Parallel()
	failed := costly(t, "resends-at-once", silentWrites...).expect(1).with(check.Fail)
	assert.Subset(t, failed, []string{"mutation.once create_cars silence-after-commit", "mutation.once create_maps silence-after-commit"})
}

func TestFewInstancesDiscoverAndConvictManyTools(t *testing.T) {
	t.Parallel()
	run := costly(t, "swallows", oneOutage...).expect(1).says("found: fault.reported fails on create_")
	assert.Len(t, run.with(check.Fail), costlyTools)
	assert.Less(t, run.instances(), costlyTools/2)
}

func TestWhatOnlyANewInstanceWritesIsChargedToEveryTool(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"banner", "first-call-noise"} {
		run := costly(t, mode, "--only", "server.stdout", "--scenario", "healthy", "--parallel", "2").expect(1)
		assert.Len(t, run.with(check.Fail), costlyTools, mode)
	}
}

func TestTelemetryOnTheFirstCallAloneIsNoCache(t *testing.T) {
	t.Parallel()
	tool := costly(t, "opens-session", append(oneOutage, "--tool", "create_apples")...).expect(0).saved().Tools[0]
	assert.Equal(t, []history.Route{history.ParseRoute("POST stats.test/sessions")}, tool.Background)
	assert.False(t, tool.Cached)
}

func TestASlowToolHoldsUpNoOtherAndKeepsItsPlaceInTheSample(t *testing.T) {
	t.Parallel()
	run := costly(t, "slow-tool", "--only", "fault.reported,server.slow-upstream", "--scenario", "500-everywhere,latency", "--parallel", "4").expect(0)
	assert.Contains(t, run.with(check.Pass), "server.slow-upstream create_apples latency")
	assert.Len(t, run.with(check.Pass), costlyTools+1)

	// If trials waited for all of discovery, the slow tool's would come first, as the longest.
	trials := run.saved().Histories
	firstOver := slices.MinFunc(trials, func(a, b history.History) int { return a.Began.Add(a.Ended).Compare(b.Began.Add(b.Ended)) })
	for _, h := range trials {
		assert.True(t, h.Tool != "create_apples" || h.Began.After(firstOver.Began.Add(firstOver.Ended)), h.Trial)
	}
}

func TestASearchThatRunsOutOfTimeIsAStatedGap(t *testing.T) {
	t.Parallel()
	run := costly(t, "never-content", "--tool", "create_a*", "--only", "server.stdout", "--scenario", "healthy", "--discovery-timeout", "1s")
	require.NoError(t, run.Start())
	_ = run.Wait() // whether the gap passes the gate is not the point
	assert.Contains(t, run.saved().Tools[0].Reason, "stopped after 1s (--discovery-timeout)")
}

func TestDiscoveryIsKeptForLaterRunsAndShards(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "discovery.json")
	flags := []string{"--discovery", file, "--only", "fault.reported,server.slow-upstream", "--scenario", "500-everywhere,latency", "--parallel", "4"}
	first := costly(t, "picky", flags...).expect(0)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(written), "ticket")

	var passed []string
	for _, shard := range []string{"1/2", "2/2"} {
		run := costly(t, "picky", append(flags, "--shard", shard)...).expect(0)
		assert.Contains(t, run.saved().Notes[0], "reused for 7 tools, and was out of date for 0")
		passed = append(passed, run.with(check.Pass)...)
	}
	assert.ElementsMatch(t, first.with(check.Pass), passed)
	again, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(written), string(again))

	// Now the tools make one request less, so the shards would no longer agree on the sample.
	costly(t, "hangs", append(flags, "--shard", "1/2")...).expect(2).says("no longer behaves as the discovery file says")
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
