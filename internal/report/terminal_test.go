package report

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestAFindingHasItsTimelineFixAndRerun(t *testing.T) {
	r := newSample("create_job").duplicate("create_job", "reset-after-commit").report(Gate{})
	declared, _ := check.ByID("mutation.once")
	assert.Equal(t, `FAIL  mutation.once  create_job  reset-after-commit  POST api.example.test/jobs
      One call created the job 2 times.
        0 ms  client -> tools/call create_job
        9 ms  server -> POST api.example.test/jobs   committed, then connection reset
     1255 ms  server -> POST api.example.test/jobs   committed again, no idempotency key, then 201
     1262 ms  client <- success
      Fix:    `+declared.Fix.Summary+`
      Rerun:  conform run --tool create_job --scenario reset-after-commit --env API_KEY="${API_KEY:-dummy-4f9a5665bcb9}" -- node 'my server.js'
`, r.Explain(r.Results[1]))
}

func TestATimelineIsThatOfTheAttemptThatWasJudged(t *testing.T) {
	s := newSample("a").duplicate("a", "reset").duplicate("a", "reset")
	for i := range s.Histories {
		h := &s.Histories[i]
		h.Trial, h.Attempt, s.results[i+1].Attempt = "t", i+1, i+1
		h.Steps = history.Steps{{Inject: &history.Injection{Faults: []history.Fault{{Break: history.Reset, AfterCommit: true}}}}, {Call: "a"}}
	}
	s.Histories[1].Calls[0].Result.Text, s.Histories[1].Calls[0].Tool = "the second", "other_tool"
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "      Steps:  connection reset after the commit; call a (attempt 1 of 2)\n")
	assert.NotContains(t, r.Explain(r.Results[1]), "the second")
	assert.Regexp(t, `(?s)attempt 2 of 2.*tools/call other_tool.*success: the second`, r.Explain(r.Results[2]))
	assert.Contains(t, render(t, r.writeHTML), "connection reset after the commit; call a (attempt 1 of 2)")
}

func TestATimelineNamesTheRequestThatWasSent(t *testing.T) {
	for kind, method := range map[history.Kind]string{
		history.KindPrompt: "prompts/get", history.KindResource: "resources/read", history.KindTemplate: "resources/read",
	} {
		s := newSample("a").duplicate("a", "reset")
		s.Tools[0].Kind = kind
		r := s.report(Gate{})
		assert.Contains(t, r.Explain(r.Results[1]), "client -> "+method+" a\n")
	}
}

func TestAFindingNamesItsRouteWhereTheFaultWasAimedAtAll(t *testing.T) {
	const route = "GET api.example.test/jobs"
	s := newSample("a").early("a").add("fault.actionable", "a", "refused", check.Warn, "It says nothing.")
	s.Tools[0].Routes = []history.RouteUse{{ID: history.ParseRoute(route)}}
	s.Histories = append(s.Histories, history.History{Tool: "a", Scenario: "refused", Steps: history.Steps{{Network: &history.Network{Refuse: true}}}})
	r := s.report(Gate{})
	text := printed(t, r, Terminal{})
	assert.Contains(t, text, "FAIL  retry-after.honored  a  wait  "+route+"\n")
	assert.Contains(t, text, "WARN  fault.actionable  a  refused  "+route+"\n")
	assert.Contains(t, render(t, r.writeMarkdown), "**fault.actionable** on `a` at `"+route+"`")
	assert.Contains(t, render(t, r.writeHTML), "refused · "+route)
	assert.Equal(t, []string{route}, r.Results[2].Routes)
}

func TestACallThatFailedBeneathMCPSaysHow(t *testing.T) {
	s := newSample("a").duplicate("a", "reset")
	h := &s.Histories[0]
	h.Ended, h.Calls[0].Result, h.Calls[0].Failure = 2100*ms, nil, "HTTP 500 Internal Server Error"
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "2000 ms  client <- no response: HTTP 500 Internal Server Error\n      Fix:")
}

func TestAnHTTPBodyIsNotCalledStdout(t *testing.T) {
	s := newSample("a").early("a")
	s.Server.Transport, s.Histories[0].Frames = "http", []history.Frame{{Type: history.Stray, Raw: "<html>"}}
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "server sent in an HTTP response: <html>")
}

func TestHeartbeatsAreFoldedAndLongTimesAreMinutes(t *testing.T) {
	s := newSample("a").early("a")
	h := &s.Histories[0]
	h.Exchanges, h.Frames, h.Calls[0].Result.At = nil, nil, 11*time.Minute
	for i := range 100 {
		h.Frames = append(h.Frames, history.Frame{At: time.Duration(i) * 3 * time.Second, Type: history.Progress, Progress: float64(i % 99), Token: "7"})
	}
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), `
        0 ms  client <- progress 0, token 7
     3000 ms  client <- progress 97 more times
       4m54s  client <- progress 98, token 7
       4m57s  client <- progress 0, token 7
       11m0s  client <- success: []
`)
}

func TestAnEarlyRetryIsMarked(t *testing.T) {
	r := newSample("list").early("list").report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), `
        4 ms  server -> GET api.example.test/jobs   429, Retry-After: 3
      500 ms  client <- progress 1, token 7
     1005 ms  server -> GET api.example.test/jobs   2 s early, 200
`)
}

func TestABodyThatShrankIsMarked(t *testing.T) {
	s := newSample("upload").duplicate("upload", "reset")
	s.Histories[0].Exchanges[1].BodySize = 512
	r := s.report(Gate{})
	assert.Contains(t, r.Explain(r.Results[1]), "POST api.example.test/jobs (0 of 512 bytes)   committed again")
}

func TestRerunTakesTheWholeCheckIfAFindingComparesScenarios(t *testing.T) {
	run, err := Load("testdata/format-1")
	require.NoError(t, err)
	for i := range run.Histories {
		if result := run.Histories[i].Result(); result.Failed() {
			result.Text, result.Details = "Unauthorized, or over the rate limit.", `{"code":"API_ERROR"}`
		}
	}
	r := New(run, check.Judge(run), Gate{})
	rerun := func(id string) string {
		result := worst(where(r.Results, func(result Result) bool { return result.Check == id && result.Tool == "create_job" }))
		require.Contains(t, []check.Verdict{check.Fail, check.Warn}, result.Verdict)
		return r.rerun(result)
	}
	assert.Equal(t, "conform demo --tool create_job --scenario reset-after-commit --naive", rerun("mutation.once"))
	assert.Equal(t, "conform demo --tool create_job --only fault.actionable --naive", rerun("fault.actionable"))

	run.Settings.Filter.Only = []string{"mutation.*", "fault.*"}
	assert.Contains(t, rerun("mutation.once"), "--scenario reset-after-commit --only 'mutation.*,fault.*'")
}

func TestALongTimelineKeepsWhatHappenedOnce(t *testing.T) {
	var events []event
	for i := range 500 {
		events = append(events, event{At: time.Duration(i), Kind: requestEvent})
	}
	events[200].Committed, events[300].Kind = true, cancelEvent
	var kept []int
	for _, e := range shorten(events, 6) {
		if e.Kind != gapEvent {
			kept = append(kept, int(e.At))
		}
	}
	assert.Equal(t, []int{0, 1, 200, 300, 301, 499}, kept)
}

func TestOneCauseIsShownOnce(t *testing.T) {
	s := newSample("a", "b", "c").duplicate("a", "reset").duplicate("a", "cut").duplicate("b", "reset").duplicate("c", "reset")
	s.results[len(s.results)-1].Message = "One call created the job 3 times."
	text := printed(t, s.report(Gate{}), Terminal{})
	assert.Equal(t, 1, strings.Count(text, "FAIL "), text)
	assert.Contains(t, text, "      In:     a under reset, cut\n              b, c under reset\n")
}

func TestWhatWasNotTestedIsSaid(t *testing.T) {
	s := newSample("a", "b", "c", "d")
	s.Tools[1] = history.Tool{Name: "b", Called: true, Reason: "It refused its arguments.", Remedy: "tools:\n  b:\n    arguments: {}"}
	s.Tools[2].StandIn, s.Notes = "a", []string{"Port 8443 was refused."}
	s.add("job.polling", "a", "", check.Inconclusive, "Describe the job.").add("job.failure", "d", "", check.Inconclusive, "Describe the job.")
	s.add("fault.code", "b", "", check.Inconclusive, "It refused its arguments. To fix that: ...")
	text := printed(t, s.report(Gate{}), Terminal{Width: 200})
	assert.Equal(t, 1, strings.Count(text, "It refused its arguments."))
	assert.Contains(t, text, "NOT REACHED  b\n      It refused its arguments.\n      Try:    tools:\n                b:\n                  arguments: {}\n")
	assert.Contains(t, text, "INCONCLUSIVE  job.polling, job.failure  a, d\n      Describe the job.\n")
	assert.Contains(t, text, "ran only on a, and not on 1 other tool")
	assert.Contains(t, text, "Port 8443 was refused.")
	assert.Contains(t, text, "3 of 4 tools tested")
}

func TestWithABaselineOnlyWhatChangedIsNamed(t *testing.T) {
	s := newSample("old", "new").duplicate("old", "reset").duplicate("new", "reset").add("fault.code", "old", "outage", check.Warn, "No code.")
	r := s.report(Gate{Baseline: accepting("mutation.once", "old")})
	text := printed(t, r, Terminal{})
	assert.Contains(t, text, "FAIL  mutation.once  new  reset  POST")
	assert.NotContains(t, text, "old")
	assert.Regexp(t, "^Changes since the baseline\nWORSE     mutation.once on new at POST", text)

	verbose := printed(t, r, Terminal{Verbose: true})
	assert.Contains(t, verbose, "FAIL  mutation.once  old  reset  POST api.example.test/jobs  (in the baseline)")
	assert.Contains(t, verbose, "Known:  no keys yet")
	assert.Contains(t, verbose, "WARN  fault.code  old")
}

func TestANarrowedRunSaysSo(t *testing.T) {
	s := newSample("a")
	s.Settings.Filter = history.Filter{Only: []string{"server.*", "path.*"}, Scenarios: []string{"refused"}}
	assert.Contains(t, printed(t, s.report(Gate{}), Terminal{}), "This run was narrowed by --only server.*,path.* --scenario refused.")
}

func TestColourChangesNoText(t *testing.T) {
	r := largeSample(12).report(Gate{})
	coloured := printed(t, r, Terminal{Color: true})
	assert.Contains(t, coloured, "\x1b[1;31mFAIL")
	assert.Equal(t, printed(t, r, Terminal{}), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""))
}

// requireInert fails if a terminal or a GitHub runner would act on any of the text.
func requireInert(t *testing.T, text string) {
	t.Helper()
	require.True(t, utf8.ValidString(text))
	require.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}]|##\[|(?m)^[\s\pZ]*::`, text)
}

func TestServerTextStaysTextOnATerminal(t *testing.T) {
	for _, terminal := range []Terminal{{}, {Verbose: true}, {Width: 40}} {
		text := printed(t, hostileSample().report(Gate{}), terminal)
		requireInert(t, text)
		assert.Contains(t, text, `\x1b[2J`)
	}
}

func FuzzTextIsInert(f *testing.F) {
	f.Add(hostile, 0)
	f.Add("a few words that are wrapped just before ::error::this", 47)
	f.Add("###[[x]", 30)
	f.Fuzz(func(t *testing.T, text string, width int) {
		s := newSample(text).add("mutation.once", text, "reset", check.Fail, text)
		s.Notes, s.Server.Name = []string{text}, text
		requireInert(t, printed(t, s.report(Gate{}), Terminal{Width: width}))
	})
}

func TestAShellReadsTheRerunCommandAsItWasMeant(t *testing.T) {
	words := []string{"", "two words", "it's", "$HOME `id` *", "~", "#", "é", strings.ReplaceAll(hostile, "\x00", "")}
	s := newSample("a,b \"c\"\n$(id)")
	s.Settings.Rerun = append([]string{"conform", "run", "--header=Bearer <secret:X-Api-Key> (<secret:--9>)", "KEY=<secret:UNSET>"}, words...)
	r := s.add("mutation.once", s.Tools[0].Name, "reset", check.Fail, "").report(Gate{})
	command := r.rerun(r.Results[1])
	requireInert(t, command)

	shell := exec.Command(needs.Program(t, "bash"), "-c", `conform() { printf '%s\0' "$@"; }; `+command)
	shell.Dir, shell.Env = t.TempDir(), []string{"X_Api_Key=s3 cret", "SECRET_9=nine"}
	out, err := shell.Output()
	require.NoError(t, err)
	got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	assert.Equal(t, append([]string{"run", "--tool", "a?b ?c??$(id)", "--scenario", "reset", "--header=Bearer s3 cret (nine)", "KEY=dummy-4f9ac2e826ec"}, words...), got)
	assert.True(t, history.Match(got[2], s.Tools[0].Name))
}
