package clock

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

var soundRuns = flag.Int("sound-runs", 1, "how often to run each sound server")

// Each server in testdata takes a timeout in seconds and one of these flaws, or "none":
// "resends" sends the order again after its timeout, and "outbox" a minute after any error.
var runtimes = map[string]func(*testing.T) []string{
	"node": func(t *testing.T) []string { return []string{needs.Program(t, "node"), "testdata/server.mjs"} },
	"python": func(t *testing.T) []string {
		return []string{needs.Program(t, "/usr/bin/python3"), "testdata/server.py"}
	},
	"go": func(t *testing.T) []string {
		program := filepath.Join(t.TempDir(), "server")
		build(t, "go", "build", "-o", program, "./testdata/go")
		return []string{program}
	},
	"java": func(t *testing.T) []string {
		classes := t.TempDir()
		build(t, "javac", "-d", classes, "testdata/Server.java")
		return []string{needs.Program(t, "java"), "-XX:TieredStopAtLevel=1", "-cp", classes, "Server"}
	},
}

func build(t *testing.T, program string, arguments ...string) {
	output, err := exec.CommandContext(t.Context(), needs.Program(t, program), arguments...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func run(t *testing.T, command []string, filter history.Filter, changes ...func(*engine.Options)) *history.Run {
	t.Helper()
	needs.Sandbox(t)
	cfg, err := config.Sources{NoFile: true, Given: config.Server{Command: command}}.Load(os.LookupEnv)
	require.NoError(t, err)
	options := engine.Options{Config: cfg, Filter: filter, Seed: engine.DefaultSeed, Parallel: 1}
	for _, change := range changes {
		change(&options)
	}
	recorded, err := engine.Run(t.Context(), options)
	require.NoError(t, err)
	require.Empty(t, recorded.Errors)
	return recorded
}

func only(check, scenario string) history.Filter {
	return history.Filter{Only: []string{check}, Scenarios: []string{scenario}}
}

func verdict(t *testing.T, run *history.Run) check.Result {
	t.Helper()
	return slices.MaxFunc(check.Judge(run), func(a, b check.Result) int { return a.Verdict.Severity() - b.Verdict.Severity() })
}

func standing(run *history.Run, scenario string) *history.History {
	all := run.Standing()
	return all[slices.IndexFunc(all, func(h *history.History) bool { return h.Scenario == scenario })]
}

func TestLateWritesAreSeenInEveryRuntime(t *testing.T) {
	for name, commandOf := range runtimes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := slices.Clip(commandOf(t))
			patient := run(t, append(command, "120", "resends"), only("mutation.once", "silence-after-commit"))
			require.Equal(t, history.Clock{Name: history.VirtualClock}, patient.Clock)
			assert.Equal(t, check.Fail, verdict(t, patient).Verdict)
			sent := standing(patient, "silence-after-commit").Exchanges
			require.Len(t, sent, 2)
			assert.Greater(t, sent[1].Start, 120*time.Second, "a wait ended early")

			assert.Equal(t, check.Fail, verdict(t, run(t, append(command, "120", "outbox"), only("mutation.once", "reset-after-commit"))).Verdict)
			assert.Equal(t, check.Pass, verdict(t, run(t, append(command, "120", "none"), only("mutation.once", "silence-after-commit"))).Verdict)
		})
	}
}

// A jump while a reply is on its way would run into the timeout, and fail a call.
func TestAShortTimeoutNeverFiresWhileSomethingIsOwed(t *testing.T) {
	filter := history.Filter{
		Only:      []string{"mutation.*", "retry.bounded", "retry-after.honored", "fault.reported", "server.survives", "server.slow-upstream", "server.recovers"},
		Skip:      []string{"mutation.outcome"},
		Scenarios: []string{"*-after-commit*", "429-*e*", "*-everywhere", "fail-then-heal", "latency", "sliced-packets", "split-characters"},
	}
	for name, commandOf := range runtimes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := append(commandOf(t), "1", "none")
			for range *soundRuns {
				recorded := run(t, command, filter)
				assert.Equal(t, history.VirtualClock, recorded.Clock.Name, recorded.Clock.Reason)
				assert.True(t, recorded.Tools[0].Succeeded, recorded.Tools[0].Reason)
				for _, result := range check.Judge(recorded) {
					assert.Less(t, result.Verdict.Severity(), check.Warn.Severity(), "%+v", result)
				}
			}
		})
	}
}

func TestACallIsWatchedToTheEnd(t *testing.T) {
	t.Parallel()
	node := slices.Clip(runtimes["node"](t))
	for flaw, filter := range map[string]history.Filter{
		"resends": only("mutation.once", "silence-after-commit"), // after the five minutes of fetch, which counts its ticks
		"crashes": only("server.survives", "500-everywhere"),
		"leaves":  only("server.survives", "500-everywhere"),
		"counts":  only("mutation.once", "reset-after-commit-watched"),
		"hangs":   only("fault.reported", "500-everywhere"),
	} {
		result := verdict(t, run(t, append(node, "0", flaw), filter))
		assert.Equal(t, check.Fail, result.Verdict, "%s: %+v", flaw, result)
	}
}

func TestAToolThatNeverSucceedsSharesItsInstances(t *testing.T) {
	t.Parallel()
	command := append(runtimes["node"](t), "1", "never-succeeds")
	recorded := run(t, command, only("retry.permanent", "4*-forever"))
	require.True(t, recorded.Tools[0].Endless && recorded.Tools[0].Retries())
	assert.Equal(t, check.Pass, verdict(t, recorded).Verdict)
	assert.False(t, standing(recorded, "404-forever").Fresh)

	recorded = run(t, command, only("retry.permanent", "404-forever"), func(o *engine.Options) {
		o.RealClock, o.Config.CallTimeout = true, 2*time.Second
	})
	require.True(t, recorded.Tools[0].Endless && recorded.Tools[0].Retries())
	assert.Equal(t, check.Pass, verdict(t, recorded).Verdict)
}

func TestATimerThatRenewsATokenMeetsAnOutage(t *testing.T) {
	t.Parallel()
	for flaw, want := range map[string][]string{"uncaught": {"server.survives"}, "none": nil} {
		recorded := run(t, []string{needs.Program(t, "node"), "testdata/renews.mjs", flaw}, history.Filter{Scenarios: []string{"refresh-fails-while-idle"}})
		var found []string
		for _, result := range check.Judge(recorded) {
			if result.Verdict.Severity() >= check.Warn.Severity() {
				found = append(found, result.Check)
			}
		}
		assert.Equal(t, want, found, flaw)
	}
}

func TestATimerOfOneTrialIsNotChargedToTheNext(t *testing.T) {
	t.Parallel()
	recorded := run(t, append(runtimes["node"](t), "1", "follows-up-late"), only("mutation.once", "50?-after-commit"))
	assert.True(t, slices.ContainsFunc(recorded.Histories, func(h history.History) bool { return h.Leftovers }))
	assert.Equal(t, check.Pass, verdict(t, recorded).Verdict)
}

func TestATimerOfOneCallIsNotChargedToTheNext(t *testing.T) {
	t.Parallel()
	recorded := run(t, append(runtimes["node"](t), "1", "follows-up-soon"), only("mutation.once", "reset-after-commit-*"))
	assert.Equal(t, check.Pass, verdict(t, recorded).Verdict)
}

func TestTheServerSeesTheRigsTime(t *testing.T) {
	t.Parallel()
	const script = `
import email.utils, json, sys, time, urllib.request
for frame in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a"}, "tools": [{"name": "now"}]}
    if frame["method"] == "tools/call":
        date = email.utils.parsedate_to_datetime(urllib.request.urlopen("https://api.test/").headers["Date"])
        result = {"content": [{"type": "text", "text": f"{time.time():.0f} {date.timestamp():.0f}"}]}
    if "id" in frame:
        print(json.dumps({"jsonrpc": "2.0", "id": frame["id"], "result": result}), flush=True)`
	const month = 30 * 24 * time.Hour
	recorded := run(t, []string{needs.Program(t, "/usr/bin/python3"), "-c", script}, only("server.survives", "later"), func(o *engine.Options) {
		o.Config.Scenarios = []history.Scenario{{ID: "later", Steps: history.Steps{{Sleep: history.Duration(month)}, {Call: "now"}}}}
	})
	h := standing(recorded, "later")
	var own, date int64
	_, err := fmt.Sscan(h.Result().Text, &own, &date)
	require.NoError(t, err, h.Result().Text)
	sent, answered := h.Began.Add(h.Subject().Sent).Add(-time.Second), h.Began.Add(h.Result().At).Add(time.Second)
	assert.WithinRange(t, time.Unix(own, 0), sent, answered)
	assert.WithinRange(t, time.Unix(date, 0), sent, answered)
	assert.True(t, sent.After(time.Now().Add(month-time.Hour)))
}

func TestAReplyThatIsNeverReadDoesNotHoldTheClock(t *testing.T) {
	t.Parallel()
	const script = `
import json, sys, urllib.request
unread = []
for frame in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "a"}, "tools": [{"name": "touch"}]}
    if frame["method"] == "tools/call":
        try:
            unread.append(urllib.request.urlopen("https://api.test/items"))
            result = {"content": [{"type": "text", "text": "done"}]}
        except OSError:
            result = {"content": [{"type": "text", "text": "failed"}], "isError": True}
    if "id" in frame:
        print(json.dumps({"jsonrpc": "2.0", "id": frame["id"], "result": result}), flush=True)`
	recorded := run(t, []string{needs.Program(t, "/usr/bin/python3"), "-c", script}, only("reply.size", "large-reply"))
	assert.Greater(t, standing(recorded, "large-reply").Ended, history.Aftermath)
}

func TestRealTimeIsUsedInTheOpen(t *testing.T) {
	shortTimeout := func(o *engine.Options) { o.Config.CallTimeout = 2 * time.Second }
	for name, tc := range map[string]struct {
		runtime, flaw, reason string
		forced                bool
	}{
		"asked for":           {"python", "none", "", true},
		"an alarm":            {"python", "alarm", "a timer that cannot be moved (alarm)", false},
		"a stopped child":     {"python", "stops-a-child", "one of its threads is stopped", false},
		"a server that spins": {"node", "spins", "does not come to rest", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := append(runtimes[tc.runtime](t), "120", tc.flaw)
			recorded := run(t, command, only("mutation.once", "silence-after-commit"), shortTimeout, func(o *engine.Options) { o.RealClock = tc.forced })
			assert.Equal(t, history.RealClock, recorded.Clock.Name)
			assert.Contains(t, recorded.Clock.Reason, tc.reason)
			assert.Equal(t, !tc.forced, strings.Contains(strings.Join(recorded.Notes, "\n"), "used real time"))
			result := verdict(t, recorded)
			assert.Equal(t, check.Inconclusive, result.Verdict)
			assert.Contains(t, result.Message, "still open")
		})
	}
}

// Outside the sandbox a server can be connected to something that works for it unseen, such as a database.
func TestNoJumpWhileAStrangerMayBeWorking(t *testing.T) {
	t.Parallel()
	database, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = database.Close() }()
	const script = `import runpy, socket, sys; held = socket.create_connection(("127.0.0.1", int(sys.argv.pop()))); runpy.run_path("testdata/server.py")`
	port := fmt.Sprint(database.Addr().(*net.TCPAddr).Port)
	recorded := run(t, []string{needs.Program(t, "/usr/bin/python3"), "-c", script, "1", "none", port}, only("server.stdout", "healthy"), func(o *engine.Options) {
		o.Config.Capture, o.Trusted = string(history.ByProxy), true
	})
	assert.Contains(t, recorded.Clock.Reason, "connected to 127.0.0.1:"+port)
}

func TestASilentStartIsWaitedOutOnTheServersClock(t *testing.T) {
	t.Parallel()
	needs.Sandbox(t)
	command := []string{needs.Program(t, "/usr/bin/python3"), "-c", "import signal; signal.pause()"}
	cfg, err := config.Sources{NoFile: true, Given: config.Server{Command: command}}.Load(os.LookupEnv)
	require.NoError(t, err)
	cfg.CallTimeout = 24 * time.Hour // which no test could sit through
	_, err = engine.Run(t.Context(), engine.Options{Config: cfg})
	assert.ErrorContains(t, err, "did not answer within 12h")
	assert.ErrorContains(t, err, "--url")
}
