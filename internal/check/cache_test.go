package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func TestCacheErrors(t *testing.T) {
	down, failed := failure("It is down"), request(0, refusedWith(500))
	assertRows(t, "cache.errors", []verdictRow{
		{Pass, "not replayed", readRun(inTurn(trialOf("fail-then-heal", nil, failed, request(1010)), down, success))},
		{Pass, "not replayed", readRun(inTurn(trialOf("fail-then-heal", nil, failed), down, failure("The breaker is open")))},
		{Warn, "same error again", readRun(inTurn(trialOf("fail-then-heal", nil, failed), down, down))},
		{Skip, "no error", readRun(inTurn(trialOf("fail-then-heal", nil, failed), success, success))},
	})
}

func timed(took int) *history.Result {
	return &history.Result{Text: fmt.Sprintf("Done in %d ms", took)}
}

func TestCacheMutations(t *testing.T) {
	twice := func(second *history.Result, sent ...exchange) *history.Run {
		return runOf(history.Mutates, one, inTurn(trialOf("same-call-twice", nil, sent...), success, second))
	}
	assertRows(t, "cache.mutations", []verdictRow{
		{Pass, "was sent", twice(success, request(0), request(1010))},
		{Pass, "result differs", twice(failure("It exists already"), request(0))},
		{Warn, "never sent", twice(success, request(0))},
		{Warn, "never sent", runOf(history.Mutates, one, inTurn(trialOf("same-call-twice", nil, request(0)), timed(31), timed(0)))},
		{Skip, "no write", readRun()},
	})
}

func TestCacheReuse(t *testing.T) {
	thrice := func(ttl time.Duration, sent ...exchange) *history.Run {
		run := readRun(inTurn(trialOf("read-across-ttl", nil, sent...), success, success, success))
		run.Tools[0].CacheTTL = ttl
		return run
	}
	assertRows(t, "cache.reuse", []verdictRow{
		{Pass, "and not after", thrice(1200*ms, request(0), request(2010))},
		{Pass, "TTL was not tested", thrice(time.Hour, request(0))},
		{Warn, "went to the upstream again", thrice(time.Hour, request(0), request(1010))},
		{Warn, "still served from the cache", thrice(1200*ms, request(0))},
		{Inconclusive, "TTL was over", thrice(1200*ms, request(0), request(1010))},
		{Skip, "cache_ttl", thrice(0, request(0))},
	})
}

func TestCachePerUser(t *testing.T) {
	private, shared := true, false
	twoUsers := func(perUser *bool, second *history.Result, sent ...exchange) *history.Run {
		run := readRun(inTurn(trialOf("two-users", nil, sent...), success, second))
		run.Server.Transport, run.Server.Users, run.Tools[0].PerUser = "http", 2, perUser
		return run
	}
	knowsPlan := func(tool *history.Tool) {
		tool.Healthy.Exchanges[0].Reply, tool.Healthy.Calls[0].Result = `{"plan":"gold"}`, &history.Result{Text: "On gold"}
	}
	assertRows(t, "cache.per-user", []verdictRow{
		{Fail, "first one's data", toolThat(knowsPlan, twoUsers(&private, &history.Result{Text: "On gold (cached)"}, request(0)))},
		{Pass, "not taken", toolThat(knowsPlan, twoUsers(&private, &history.Result{Text: "Link your account"}, request(0)))},
		{Pass, "not taken", twoUsers(&private, success, request(0), request(1010))},
		{Fail, "first one's data", twoUsers(&private, success, request(0))},
		{Warn, "Set per_user", twoUsers(nil, success, request(0))},
		{Inconclusive, "server.users", twoUsers(&private, failure("Unknown key"), request(0))},
		{Skip, "belongs to its caller", twoUsers(&shared, success, request(0))},
		{Skip, "stdio", readRun()},
	})
}
