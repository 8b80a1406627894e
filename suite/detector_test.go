package suite_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/flawed"
	"github.com/mcpconform/conform/internal/history"
)

// conviction pairs a check with the flaw that it must find.
type conviction struct {
	check, variant, tool string
	// also names the other checks that the flaw may trip. All the rest must stay quiet.
	also string
	mode detectorMode
}

var convictions = []conviction{
	{check: "mutation.once", variant: "resends-writes", tool: "create_transcript", mode: evenIfShort},
	{check: "mutation.key-unique", variant: "constant-key", tool: "create_job"},
	{check: "mutation.outcome", variant: "hides-doubt", tool: "create_transcript"},

	{check: "retry.bounded", variant: "retries-too-often", tool: "get_job", mode: hiddenByLoad},
	{check: "retry.same-request", variant: "spent-body", tool: "create_job"},
	{check: "retry.transient", variant: "gives-up", tool: "get_job"},
	{check: "retry.permanent", variant: "retries-refusals", tool: "create_transcript"},
	{check: "retry.backoff", variant: "hot-retries", tool: "get_job", mode: hiddenByLoad},
	{check: "retry.jitter", variant: "no-jitter", tool: "get_job", mode: thoroughly | hiddenByLoad},

	{check: "retry-after.honored", variant: "ignores-dates", tool: "create_transcript", mode: evenIfShort},
	{check: "retry-after.long", variant: "sleeps-for-an-hour", tool: "create_transcript", mode: outlastsTimeout},
	{check: "retry-after.surfaced", variant: "hides-the-wait", tool: "create_transcript"},
	{check: "retry-after.malformed", variant: "malformed-means-now", tool: "create_transcript", mode: hiddenByLoad},

	{check: "fault.reported", variant: "swallows-errors", tool: "create_transcript"},
	{check: "fault.is-error", variant: "protocol-errors", tool: "create_transcript"},
	{check: "fault.code", variant: "no-codes", tool: "create_transcript"},
	{check: "fault.actionable", variant: "vague-errors", tool: "get_job", also: "auth.refresh"},
	{check: "fault.in-body", variant: "trusts-any-200", tool: "get_job"},
	{check: "fault.partial", variant: "drops-later-pages", tool: "list_jobs"},
	{check: "fault.no-secret", variant: "leaks-token", tool: "create_transcript"},
	{check: "fault.no-stack", variant: "shows-stack", tool: "create_transcript"},
	{check: "fault.size", variant: "quotes-error-page", tool: "create_transcript"},

	{check: "progress.token", variant: "token-as-text", tool: "create_transcript"},
	{check: "progress.increasing", variant: "raw-progress", tool: "process_file", also: "progress.emitted"},
	{check: "progress.stops", variant: "late-progress", tool: "create_transcript"},
	{check: "progress.emitted", variant: "zero-is-no-token", tool: "create_transcript"},

	{check: "job.polling", variant: "hot-polling", tool: "process_file", mode: hiddenByLoad},
	{check: "job.failure", variant: "failed-job-is-ok", tool: "process_file"},

	{check: "server.survives", variant: "crashes", tool: "create_transcript"},
	{check: "server.stdout", variant: "logs-to-stdout", tool: "create_transcript"},
	{check: "server.deadline", variant: "no-deadline", tool: "create_transcript", also: "progress.emitted retry-after.long", mode: outlastsTimeout},
	{check: "server.slow-upstream", variant: "one-read", tool: "list_jobs"},
	{check: "server.responsive", variant: "one-at-a-time", tool: "create_transcript"},
	{check: "server.cancel", variant: "ignores-cancel", tool: "create_transcript"},

	{check: "auth.refresh", variant: "refresh-loop", tool: "create_transcript"},
	{check: "url.refresh", variant: "keeps-dead-url", tool: "download_result"},

	{check: "cache.errors", variant: "caches-errors", tool: "create_transcript"},
	{check: "cache.mutations", variant: "caches-writes", tool: "create_transcript"},
	{check: "cache.reuse", variant: "never-caches", tool: "lookup_tls"},
	{check: "cache.per-user", variant: "one-cache-for-all", tool: "get_account", also: "cache.reuse", mode: overHTTP},

	{check: "path.ambiguous", variant: "raw-enoent", tool: "process_file"},
	{check: "path.home", variant: "literal-tilde", tool: "process_file"},
	{check: "input.no-shell", variant: "shell-fallback", tool: "lookup_dns", mode: inSandbox},
}

// acquittal pairs a sound behaviour with the check that it tempts.
type acquittal struct {
	check, variant, tool string
	// shows that the behaviour took place, without which passing would prove nothing.
	shows func(*history.Run) bool
	// warns names the checks that may warn. None may fail.
	warns string
	mode  detectorMode
}

var acquittals = []acquittal{
	{check: "mutation.once", variant: "repeats-under-one-key", tool: "create_transcript", shows: sent(2, "502-after-commit", "POST"), mode: evenIfShort},
	{check: "mutation.once", variant: "repeats-after-429", tool: "create_transcript", shows: sent(4, "429-forever", "POST")},
	{check: "mutation.once", variant: "repeats-after-refusal", tool: "create_transcript", shows: inTrial("refused", func(h *history.History) bool {
		return strings.Count(h.Stderr, "msg=retry") == 3
	})},
	{check: "retry.bounded", variant: "repeats-put", tool: "create_transcript", shows: sent(2, "503-once", "PUT")},
	{check: "retry.bounded", variant: "repeats-delete", tool: "create_transcript", shows: sent(2, "503-once", "DELETE")},
	{check: "retry.transient", variant: "searches-by-post", tool: "lookup_whois", shows: sent(2, "reset-once", "POST")},
	{check: "mutation.once", variant: "writes-twice", tool: "create_transcript", shows: sent(2, "healthy", "/v1/transcripts")},
	{check: "mutation.once", variant: "gets-token-first", tool: "create_transcript", shows: sent(1, "healthy", "/oauth/token")},
	{check: "mutation.once", variant: "sends-telemetry", tool: "create_transcript", shows: sent(1, "502-after-commit", "/telemetry")},
	{check: "mutation.once", variant: "reports-errors", tool: "create_transcript", shows: sent(1, "502-after-commit", "/errors")},
	{check: "job.polling", variant: "polls-patiently", tool: "process_file", shows: sent(4, "job-pending", "GET")},
	{check: "cache.errors", variant: "caches-every-read", tool: "get_job", shows: func(run *history.Run) bool { return run.Tools[0].Cached }},
	{check: "retry-after.honored", variant: "waits-longer", tool: "create_transcript", shows: inTrial("retry-after-429", func(h *history.History) bool {
		return len(h.Exchanges) == 2 && h.Exchanges[1].Start > h.Exchanges[0].NotBefore+time.Second/2
	})},
	{check: "retry-after.honored", variant: "never-retries", tool: "get_job", shows: sent(1, "503-forever", "GET"), warns: "retry.transient"},
	{check: "retry.backoff", variant: "full-jitter", tool: "get_job", shows: sent(3, "503-forever", "GET")},
	{check: "retry.backoff", variant: "slight-jitter", tool: "get_job", shows: sent(2, "503-forever", "GET")},
}

// sent finds a trial of the scenario with exactly n requests whose route holds the text.
func sent(n int, scenario, route string) func(*history.Run) bool {
	return inTrial(scenario, func(h *history.History) bool {
		return len(h.Where(func(e history.Exchange) bool { return strings.Contains(e.Route.String(), route) })) == n
	})
}

func inTrial(scenario string, holds func(*history.History) bool) func(*history.Run) bool {
	return func(run *history.Run) bool {
		trials := append([]history.History{*run.Tools[0].Healthy}, run.Histories...)
		return slices.ContainsFunc(trials, func(h history.History) bool { return h.Scenario == scenario && holds(&h) })
	}
}

func TestEveryCheckAndEveryVariantHasARow(t *testing.T) {
	var checks, paired, flaws, sound []string
	for _, c := range check.All() {
		checks = append(checks, c.ID)
	}
	for _, row := range convictions {
		paired, flaws = append(paired, row.check), append(flaws, row.variant)
	}
	for _, row := range acquittals {
		sound = append(sound, row.variant)
	}
	assert.ElementsMatch(t, checks, paired, "a check needs a flawed variant that it convicts")
	assert.ElementsMatch(t, flawed.Flaws(), flaws)
	assert.ElementsMatch(t, flawed.Sound(), sound)
}

func TestDetector(t *testing.T) {
	rows := newDetectorRows(t)
	for _, row := range convictions {
		rows.run("flawed/"+row.check, row.variant, row.tool, row.mode, func(t *testing.T, _ *history.Run, results []check.Result) {
			if row.mode&hiddenByLoad == 0 {
				row.assertConvicted(t, results)
			}
			assertQuiet(t, results, append(strings.Fields(row.also), row.check), check.Fail, check.Warn)
		})
	}
	for _, row := range acquittals {
		rows.run("sound/"+row.variant, row.variant, row.tool, row.mode, func(t *testing.T, run *history.Run, results []check.Result) {
			assert.True(t, row.shows(run), "the behaviour never took place")
			assert.Contains(t, checksWith(results, check.Pass), row.check)
			assertQuiet(t, results, nil, check.Fail, check.Inconclusive)
			assertQuiet(t, results, strings.Fields(row.warns), check.Warn)
		})
	}
	rows.wait()

	for _, row := range convictions {
		if row.mode&hiddenByLoad != 0 {
			t.Run("alone/"+row.check, func(t *testing.T) {
				filter := history.Filter{Tools: []string{row.tool}, Only: []string{row.check}}
				row.assertConvicted(t, check.Judge(runVariant(t, row.variant, filter, row.mode)))
			})
		}
	}
}

func (row conviction) assertConvicted(t *testing.T, results []check.Result) {
	t.Helper()
	declared, _ := check.ByID(row.check)
	verdict := map[check.Level]check.Verdict{check.Must: check.Fail, check.Should: check.Warn}[declared.Level]
	own := slices.DeleteFunc(slices.Clone(results), func(r check.Result) bool { return r.Check != row.check })
	assert.NotEmpty(t, checksWith(own, verdict), "%s was not found out: %v", row.variant, own)
}
