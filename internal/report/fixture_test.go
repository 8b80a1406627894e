package report

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/history"
)

const (
	ms        = time.Millisecond
	jobsRoute = "POST api.example.test/jobs"
	// hostile tries to break out of every format that a report has.
	hostile = "x</script></title>\"'><img src=x onerror=\"document.title='broken'\">]]> `` [link](https://example.test) @all |\n" +
		"::error::forged\r```\n# heading\n##[add-mask]y \x1b[2J\x00\u202e $(touch made) %0A\xff"
)

type (
	Gate   = gate.Gate
	Result = gate.Result
)

// sample is a run with its results, which are written out so that these tests do not depend on how checks judge.
type sample struct {
	*history.Run
	results []check.Result
}

func newSample(tools ...string) *sample {
	s := &sample{Run: &history.Run{
		Format: history.Format, Conform: "v1.2.3", Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Duration: 1500 * ms,
		Server: history.Server{Name: "jobs", Version: "0.4.0", Protocol: "2025-06-18", Transport: "stdio", Capture: "sandbox", Listed: tools},
		Settings: history.Settings{Seed: 7, Thresholds: history.DefaultThresholds(),
			Rerun: []string{"conform", "run", "--env", "API_KEY=<secret:API_KEY>", "--", "node", "my server.js"}},
	}}
	for _, tool := range tools {
		s.Tools = append(s.Tools, history.Tool{Name: tool, Called: true, Reached: true, Succeeded: true})
		s.add("server.survives", tool, "healthy", check.Pass, "It lived.")
	}
	return s
}

func (s *sample) add(id, tool, scenario string, verdict check.Verdict, message string) *sample {
	s.results = append(s.results, check.Result{Check: id, Tool: tool, Scenario: scenario, Verdict: verdict, Message: message})
	return s
}

// duplicate adds a trial in which the tool commits twice.
func (s *sample) duplicate(tool, scenario string) *sample {
	post := history.Exchange{Route: history.ParseRoute(jobsRoute), Method: "POST", URL: "api.example.test/jobs", Committed: true}
	first, second := post, post
	first.Start, first.Replied, first.Fault = 109*ms, 110*ms, history.Fault{Break: history.Reset}
	second.Start, second.Replied, second.Status = 1355*ms, 1356*ms, 201
	s.Histories = append(s.Histories, history.History{
		Tool: tool, Scenario: scenario, Route: history.ParseRoute(jobsRoute), Fired: true, Ended: 1400 * ms,
		Calls: []history.Call{
			{Role: history.Subject, Sent: 100 * ms, Result: &history.Result{At: 1362 * ms}},
		},
		Exchanges: []history.Exchange{post, first, second},
	})
	s.add("mutation.once", tool, scenario, check.Fail, "One call created the job 2 times.")
	s.results[len(s.results)-1].Route = jobsRoute
	return s
}

// early adds a trial in which the tool retries inside a Retry-After window, and reports progress.
func (s *sample) early(tool string) *sample {
	get := history.Exchange{Route: history.ParseRoute("GET api.example.test/jobs"), Method: "GET", URL: "api.example.test/jobs", Committed: true}
	first, second := get, get
	first.Start, first.Replied, first.Fault, first.Status, first.RetryAfter, first.NotBefore = 4*ms, 5*ms, history.Fault{Status: 429}, 429, "3", 3005*ms
	second.Start, second.Replied, second.Status = 1005*ms, 1006*ms, 200
	s.Histories = append(s.Histories, history.History{
		Tool: tool, Scenario: "wait", Fired: true,
		Calls:     []history.Call{{Role: history.Subject, Result: &history.Result{At: 1010 * ms, Text: "[]"}}},
		Frames:    []history.Frame{{At: 500 * ms, Type: history.Progress, Progress: 1, Token: "7"}},
		Exchanges: []history.Exchange{first, second},
	})
	return s.add("retry-after.honored", tool, "wait", check.Fail, "It retried after 1 s, though asked to wait 3 s.")
}

func (s *sample) report(gate Gate) *Report { return New(s.Run, s.results, gate) }

// hostileSample has hostile text wherever a server can put any.
func hostileSample() *sample {
	s := newSample(hostile, "other").duplicate(hostile, "reset")
	s.Server.Name, s.Server.Version, s.Server.Protocol = hostile, hostile, hostile
	s.Tools[1] = history.Tool{Name: "other", Called: true, Reason: hostile, Remedy: hostile, StandIn: hostile, Arguments: []byte(`"</code><img src=x>"`)}
	s.Exploration = &history.Exploration{Coverage: hostile, Scenarios: hostile}
	s.Errors, s.Notes = []string{hostile}, []string{hostile}
	s.Settings.Rerun = append(s.Settings.Rerun, hostile)
	h := &s.Histories[0]
	h.Exit, h.Ended, h.Calls[0].Result.Text, h.Exchanges[1].URL, h.Exchanges[1].Key = hostile, 2000*ms, hostile, hostile, hostile
	h.Frames = []history.Frame{{At: 200 * ms, Type: history.Stray, Raw: hostile}, {At: 200 * ms, Type: history.Progress, Token: hostile}}
	s.results[len(s.results)-1].Message = hostile
	return s.add("fault.code", hostile, "outage", check.Warn, hostile).add("job.polling", hostile, "", check.Inconclusive, hostile)
}

// largeSample has n tools, each with a result for every check.
func largeSample(n int) *sample {
	var tools []string
	for i := range n {
		tools = append(tools, fmt.Sprintf("tool_%03d", i))
	}
	s := newSample(tools...)
	for i, tool := range tools {
		if i%10 == 1 {
			s.duplicate(tool, "reset").early(tool)
		}
		if i%4 != 0 {
			s.add("fault.code", tool, "outage", check.Warn, "The error has no code.")
		}
		for _, c := range check.All() {
			s.add(c.ID, tool, "other", check.Pass, "It did right.")
		}
	}
	return s
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, write(&out))
	return out.String()
}

func printed(t *testing.T, r *Report, terminal Terminal) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return r.Print(w, terminal) })
}
