package check

import (
	"testing"
	"time"

	"github.com/mcpconform/conform/internal/history"
)

func TestA401LeadsToOneRefresh(t *testing.T) {
	refused := func(when time.Duration) exchange { return request(when, refusedWith(401)) }
	refresh := func(when time.Duration) exchange {
		return request(when, at("POST", "api.test/token"), func(e *exchange) { e.TokenRequest = true })
	}
	assertRows(t, "auth.refresh", []verdictRow{
		{Pass, "recovered", readRun(trialOf("401-once", success, refused(0), refresh(5), request(9)))},
		{Pass, "clear error", readRun(trialOf("401-once", failure("The API key was refused"), refused(0)))},
		{Warn, "does not say", readRun(trialOf("401-once", failure("Something went wrong"), refused(0), refresh(5)))},
		{Pass, "static", readRun(trialOf("401-once", failure("Something went wrong"), refused(0)))},
		{Warn, "again and again", readRun(trialOf("401-once", success, refused(0), refresh(3), refresh(6), request(9)))},
		{Warn, "kept sending", readRun(trialOf("401-everywhere", failure("401"), refused(0), refused(5), refused(9)))},
	})
}

func TestADeadSignedURLIsReplacedOnce(t *testing.T) {
	issue := func(when time.Duration) exchange { return request(when, at("GET", "api.test/link")) }
	dead, issuer := request(5, refusedWith(403)), issue(0).Route
	download := func(result *history.Result, sent ...exchange) *history.Run {
		return toolThat(func(tool *history.Tool) {
			tool.SignedURL = &history.Download{Issuer: issuer, Fetch: testRoute}
			tool.Routes = append(tool.Routes, history.RouteUse{ID: issuer, Safety: history.Reads, Count: 1})
		}, readRun(trialOf("signed-url-403", result, sent...)))
	}
	assertRows(t, "url.refresh", []verdictRow{
		{Pass, "new signed URL", download(success, issue(0), dead, issue(10), request(15))},
		{Warn, "instead of asking", download(failure("403"), issue(0), dead)},
		{Warn, "more than once", download(success, issue(0), dead, issue(10), issue(12), request(15))},
		{Warn, "but the call failed", download(failure("403"), issue(0), dead, issue(10))},
		{Skip, "signed_url", readRun()},
	})
}
