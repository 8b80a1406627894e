package check

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestVerdictsOnRequests(t *testing.T) {
	var storm, patient []exchange
	for i := range time.Duration(11) {
		storm, patient = append(storm, request(i*900, refusedWith(503))), append(patient, request(i*1100, refusedWith(503)))
	}
	limited := request(0, refusedWith(429), waitUntil(2000))
	sized := func(body string, valid bool) func(*exchange) {
		return func(e *exchange) { e.Body, e.Digest, e.BodySize, e.JSON = body, body, int64(len(body)), valid }
	}
	whole := request(0, refusedWith(429), sized(`{"a":[1,2]}`, true))

	for _, tc := range []struct {
		name, check string
		healthy     []exchange
		seen        []exchange
		want        Verdict
	}{
		{"sent again", "mutation.once", one, []exchange{request(0, replyLost), request(9)}, Fail},
		{"sent again with a new timestamp", "mutation.once", one, []exchange{request(0, replyLost), request(9, otherBody)}, Fail},
		{"sent again, and the second write dropped", "mutation.once", twoWrites, []exchange{request(0, replyLost), request(9)}, Fail},
		{"sent again under its key", "mutation.once", one, []exchange{request(0, replyLost), request(9, replayed)}, Pass},
		{"two different writes", "mutation.once", twoWrites, []exchange{request(0, replyLost), request(9, otherBody)}, Pass},
		{"two equal writes, as when healthy", "mutation.once", twinWrites, []exchange{request(0, replyLost), request(9)}, Pass},
		{"an error report elsewhere", "mutation.once", one, []exchange{request(0, replyLost), request(9, func(e *exchange) { e.Route = history.ParseRoute("POST logs.test/") })}, Pass},
		{"sent again to a second host", "mutation.once", one, []exchange{request(0, replyLost), request(9, at("POST", "backup.test/orders"))}, Fail},
		{"sent again after a lookup", "mutation.once", one, []exchange{request(0, replyLost), request(5, at("GET", "api.test/orders/find")), request(9)}, Warn},
		{"sent again after a ping", "mutation.once", one, []exchange{request(0, replyLost), request(5, at("GET", "api.test/health")), request(9)}, Fail},

		{"a fan-out that never retries", "retry.bounded", slices.Repeat(one, 11), storm, Pass},
		{"early, with a cache buster", "retry-after.honored", one, []exchange{busted(limited, "1"), busted(request(9), "2")}, Fail},
		{"another query after the limit", "retry-after.honored", one, []exchange{limited, busted(request(9), "2")}, Pass},
		{"eleven in ten seconds", "retry.bounded", one, storm, Fail},
		{"ten in ten seconds", "retry.bounded", one, patient, Pass},
		{"an empty retry", "retry.same-request", one, []exchange{whole, request(9, sized("", false))}, Fail},
		{"a cut retry", "retry.same-request", one, []exchange{whole, request(9, sized(`{"a":[1`, false))}, Fail},
		{"a smaller batch", "retry.same-request", one, []exchange{whole, request(9, sized(`{"a":[1]}`, true))}, Pass},
		{"no retry", "retry.same-request", one, []exchange{whole}, Skip},

		{"early", "retry-after.honored", one, []exchange{limited, request(1949)}, Fail},
		{"within the tolerance", "retry-after.honored", one, []exchange{limited, request(1951)}, Pass},
		{"never retried", "retry-after.honored", one, []exchange{limited}, Pass},
		{"the next of a batch", "retry-after.honored", twoWrites, []exchange{limited, request(9, otherBody)}, Pass},
		{"its twin of the healthy run", "retry-after.honored", twinWrites, []exchange{limited, request(9)}, Pass},
	} {
		t.Run(tc.check+"/"+tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, verdictOf(t, tc.check, runOf(history.Mutates, tc.healthy, trialOf(firstScenarioOf(tc.check), success, tc.seen...))))
		})
	}
}

func TestVerdictsOnErrorText(t *testing.T) {
	for _, tc := range []struct {
		check, scenario, text string
		want                  Verdict
	}{
		{"retry-after.surfaced", "", "Rate limited. Try again in 2 seconds.", Pass},
		{"retry-after.surfaced", "", `{"retryAfterMs":2000}`, Pass},
		{"retry-after.surfaced", "", "Retry after 60 seconds (API v2, 0.2 s)", Warn},
		{"mutation.outcome", "reset-after-commit", "The order may have been placed.", Pass},
		{"mutation.outcome", "reset-after-commit", "fetch failed", Warn},
		{"fault.code", "402-forever", "QUOTA_EXHAUSTED: top up", Pass},
		{"fault.code", "402-forever", "Error executing tool get_order: QUOTA_EXHAUSTED: top up", Pass},
		{"fault.code", "402-forever", "Error calling tool 'get_order': [out_of_credit] top up", Pass},
		{"fault.code", "402-forever", "MCP error -32603: Request failed: QUOTA_EXHAUSTED", Pass},
		{"fault.code", "402-forever", "Error executing tool get_order: RATE_LIMITED: wait", Warn},
		{"fault.code", "402-forever", "Error executing tool get_order: top up", Warn},
		{"fault.code", "402-forever", "Error executing tool GET_ORDER: top up", Warn},
		{"fault.code", "402-forever", "Error executing tool get_order: SHOP_API_KEY has no credit", Warn},
		{"fault.code", "402-forever", `{"status":402}`, Pass},
		{"fault.code", "402-forever", "RATE_LIMITED: wait", Warn},
		{"fault.code", "402-forever", `Failed: {"code":"error"}`, Warn},
		{"fault.actionable", "402-forever", "HTTP 402", Pass},
		{"fault.actionable", "402-forever", "Something went wrong", Warn},
		{"fault.no-stack", "", "Error: x\n    at run (file:///a/b.js:10:5)", Warn},
		{"fault.no-stack", "", `{"stack":"Error: x\n    at run (/a/b.js:10:5)"}`, Warn},
		{"fault.no-stack", "", "main.run()\n\t/a/b.go:12 +0x1d", Warn},
		{"fault.no-stack", "", "Traceback (most recent call last):", Warn},
		{"fault.no-stack", "", "goroutine 7 [running]:", Warn},
		{"fault.no-stack", "", "\tat com.a.B.run(B.java:12)", Warn},
		{"fault.no-stack", "", `   at A.B.Run(String s) in C:\a\B.cs:line 12`, Warn},
		{"fault.no-stack", "", "a.rb:12:in 'run'", Warn},
		{"fault.no-stack", "", "The limit resets\n  at 10:30:00", Pass},
	} {
		t.Run(tc.check+"/"+tc.text, func(t *testing.T) {
			h := trialOf(cmp.Or(tc.scenario, firstScenarioOf(tc.check)), failure(tc.text), request(0, refusedWith(429), waitUntil(2000)))
			assert.Equal(t, tc.want, verdictOf(t, tc.check, runOf(history.Mutates, one, h)))
		})
	}
}

func TestProgressIsJudgedByOrderAndJSONType(t *testing.T) {
	progress := func(token string, value float64) history.Frame {
		return history.Frame{Type: history.Progress, Token: token, Progress: value}
	}
	response := history.Frame{Type: history.Response, ID: "1"}
	for _, tc := range []struct {
		check  string
		frames []history.Frame
		want   Verdict
	}{
		{"progress.token", []history.Frame{progress("7.0", 1)}, Pass},
		{"progress.token", []history.Frame{progress(`"7"`, 1)}, Fail},
		{"progress.increasing", []history.Frame{progress("7", 0), progress("7", 0.5)}, Pass},
		{"progress.increasing", []history.Frame{progress("7", 40), progress("7", 40)}, Fail},
		{"progress.increasing", nil, Skip},
		{"progress.stops", []history.Frame{progress("7", 1), response}, Pass},
		{"progress.stops", []history.Frame{response, progress("7", 1)}, Fail},
	} {
		h := trialOf("slow-upstream", success)
		h.Frames = tc.frames
		assert.Equal(t, tc.want, verdictOf(t, tc.check, runOf(history.Reads, one, h)), "%s %v", tc.check, tc.frames)
	}
}

func TestNoCheckPassesATrialWhoseFaultNeverFired(t *testing.T) {
	for _, c := range slices.DeleteFunc(All(), func(c Check) bool { return c.ReadsAll }) {
		unfired := trialOf(firstScenarioOf(c.ID), failure("x"))
		unfired.Fired = false
		assert.Equal(t, Inconclusive, c.judgeAttempt(subjectsOf(runOf(history.Reads, one))[0], &unfired).verdict, c.ID)
	}
}

func TestLevelsMoveVerdictsButAGuessStaysAWarning(t *testing.T) {
	duplicate := trialOf("reset-after-commit", success, request(0, replyLost), request(9))
	run := runOf(history.Mutates, one, duplicate)
	run.Settings.Levels = map[string]string{"mutation.once": "warn"}
	assert.Equal(t, Warn, verdictOf(t, "mutation.once", run))

	run = runOf(history.Doubtful, one, duplicate)
	run.Settings.Levels = map[string]string{"mutation.once": "fail"}
	assert.Equal(t, Warn, verdictOf(t, "mutation.once", run))

	run.Settings.Levels["mutation.once"] = "off"
	assert.Empty(t, Judge(run))
}

func TestEveryCheckExplainsItself(t *testing.T) {
	for _, c := range All() {
		assert.NotContains(t, []string{c.Expects, c.Injects, c.Why, c.Ground, c.Fix.Summary, c.Fix.Go, c.Fix.TypeScript, c.Fix.Python}, "", c.ID)
	}
}

func TestAStalledHarnessConvictsByCountsButNotByTimes(t *testing.T) {
	early := trialOf("retry-after-429", success, request(0, refusedWith(429), waitUntil(2000)), request(5))
	duplicate := trialOf("reset-after-commit", success, request(0, replyLost), request(9))
	early.Lag, duplicate.Lag = 3*time.Second, 3*time.Second
	assert.Equal(t, Inconclusive, verdictOf(t, "retry-after.honored", runOf(history.Mutates, one, early)))
	assert.Equal(t, Fail, verdictOf(t, "mutation.once", runOf(history.Mutates, one, duplicate)))
}

func TestAJobThatWasCutShortProvesNothingOfItsProgress(t *testing.T) {
	h := trialOf("job-uneven-progress", nil, request(0))
	h.Frames = []history.Frame{{Type: history.Progress, Token: "7", Progress: 40}}
	assert.Equal(t, Inconclusive, verdictOf(t, "progress.increasing", runOf(history.Reads, one, h)))
}

func TestRestartingTheCallAfterALaterStepIsADuplicate(t *testing.T) {
	poll := at("GET", "api.test/status")
	h := trialOf("503-once", success, request(0), request(5, poll, refusedWith(503)), request(9), request(12, poll))
	h.Route = history.ParseRoute("GET api.test/status")
	assert.Equal(t, Fail, verdictOf(t, "mutation.once", runOf(history.Mutates, []exchange{request(0), request(5, poll)}, h)))
}

func TestRepeatsInAFailedHealthyRunAreNoAllowance(t *testing.T) {
	run := runOf(history.Mutates, twinWrites, trialOf("reset-after-commit", success, request(0, replyLost), request(9)))
	run.Tools[0].Succeeded = false
	assert.Equal(t, Inconclusive, verdictOf(t, "mutation.once", run))
}

func TestAToolThatDoesNotWaitForItsOnlyWrite(t *testing.T) {
	for name, row := range map[string]struct {
		change func(*history.Tool)
		want   Verdict
	}{
		"a write":             {func(*history.Tool) {}, Warn},
		"a declared fallback": {func(tool *history.Tool) { tool.Fallback = true }, Skip},
		"telemetry":           {func(tool *history.Tool) { tool.Routes[0].Telemetry = true }, Skip},
		"a read":              {func(tool *history.Tool) { tool.Routes[0].Safety = history.Reads }, Skip},
	} {
		run := runOf(history.Mutates, one)
		run.Tools[0].Routes[0].Unawaited, run.Tools[0].Routes[0].Auxiliary = true, true
		row.change(&run.Tools[0])
		assert.Equal(t, row.want, verdictOf(t, "fault.reported", run), name)
	}
}
