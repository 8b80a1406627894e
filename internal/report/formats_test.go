package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
)

// mixed has a known finding, a new one, a warning and a stale entry.
func mixed() *Report {
	s := newSample("a", "b").duplicate("a", "reset").duplicate("b", "reset").duplicate("b", "cut").
		add("fault.code", "a", "outage", check.Warn, "No code.").add("job.polling", "a", "", check.Inconclusive, "Describe the job.")
	file := accepting("mutation.once", "a")
	file.Findings = append(file.Findings, baseline.Entry{Check: "server.survives", Tool: "a", Verdict: check.Fail})
	return s.report(Gate{Baseline: file})
}

func TestJSONMatchesItsSchema(t *testing.T) {
	text, err := os.ReadFile("../../schemas/report.schema.json")
	require.NoError(t, err)
	// The published schema allows later fields. Here none may be missing from it.
	strict := strings.ReplaceAll(string(text), `"type": "object",`, `"type": "object", "additionalProperties": false,`)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(strict), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)

	empty := newSample()
	empty.Settings.Shard, empty.Settings.Filter.Only, empty.Partial = history.Shard{Index: 1, Count: 2}, []string{"a"}, true
	empty.Tools = []history.Tool{{Name: "a", Omitted: []history.Omission{{Kind: history.NotTried, Scenarios: []string{"x"}}}}}
	empty.Server.Package, empty.Clock.Reason = "a@1", "It has none."
	for _, r := range []*Report{mixed(), hostileSample().report(Gate{}), noisy().report(Gate{}), explored().report(Gate{}), empty.report(Gate{})} {
		var document any
		require.NoError(t, json.Unmarshal([]byte(render(t, r.writeJSON)), &document))
		assert.NoError(t, resolved.Validate(document))
	}

	stored, err := os.ReadFile("testdata/format-1/report.json")
	require.NoError(t, err)
	var document any
	require.NoError(t, json.Unmarshal(stored, &document))
	assert.NoError(t, resolved.Validate(document), "a report of format 1 must stay valid")
}

func TestJSONHoldsTheContract(t *testing.T) {
	var document struct {
		Format         int
		Gate           json.RawMessage
		Tools, Results []json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(render(t, mixed().writeJSON)), &document))
	assert.Equal(t, 1, document.Format)
	assert.JSONEq(t, `{"outcome":"failed","exitCode":1,"failOn":"fail","baseline":true,"verdict":
		"Gate failed: mutation.once is worse than in the baseline on 1 tool, and the baseline is out of date in 1 place. 1 check was inconclusive on 1 tool: job.polling."}`, string(document.Gate))
	assert.JSONEq(t, `{"name":"a","called":true,"reached":true,"succeeded":true}`, string(document.Tools[0]))
	assert.JSONEq(t, `{"check":"mutation.once","tool":"a","scenario":"reset","route":"POST api.example.test/jobs","verdict":"fail",
		"message":"One call created the job 2 times.","known":true,"reason":"no keys yet","cause":4}`, string(document.Results[2]))
}

func TestACauseInJSONCanBeActedOnAlone(t *testing.T) {
	var document struct{ Causes []jsonCause }
	require.NoError(t, json.Unmarshal([]byte(render(t, mixed().writeJSON)), &document))
	first := document.Causes[0]
	assert.Equal(t, []any{"mutation.once", true, []string{"b"}}, []any{first.Check, first.Blocks, first.Tools})
	assert.NotEmpty(t, first.Fix)
	assert.Contains(t, first.Rerun, "conform run --tool b --scenario reset ")
	assert.Equal(t, jsonEvent{1255, requestEvent, jobsRoute, "committed again, no idempotency key, then 201"}, first.Timeline[2])
}

func TestJUnitFailsWhereTheGateDoes(t *testing.T) {
	var document junitSuites
	require.NoError(t, xml.Unmarshal([]byte(render(t, mixed().writeJUnit)), &document))
	assert.Equal(t, junitCounts{Tests: 7, Failures: 2, Skipped: 2}, document.junitCounts)
	cases := map[string]junitCase{}
	for _, c := range document.Suites[0].Cases {
		cases[c.Class+" "+c.Name] = c
	}
	assert.Contains(t, cases["mutation.once b"].Failure.Text, "committed again")
	assert.Equal(t, "in the baseline: no keys yet", cases["mutation.once a"].Skipped.Message)
	assert.Equal(t, 2.8, cases["mutation.once b"].Time, "two trials")
	assert.Contains(t, cases["fault.code a"].Output, "WARN")
	assert.Equal(t, "It passes now.", cases["baseline server.survives on a"].Failure.Message)

	document = junitSuites{}
	require.NoError(t, xml.Unmarshal([]byte(render(t, hostileSample().report(Gate{}).writeJUnit)), &document))
	assert.Equal(t, junitCounts{Tests: 7, Failures: 1, Errors: 1, Skipped: 2}, document.junitCounts)
	assert.Contains(t, document.Suites[0].Cases[0].Name, "]]>")
}

func TestJUnitFailsForANewWarningBesideAKnownFailure(t *testing.T) {
	known := gate.Result{Result: &check.Result{Check: "mutation.once", Verdict: check.Fail}, Known: true}
	added := gate.Result{Result: &check.Result{Check: "mutation.once", Verdict: check.Warn}, Blocks: true}
	assert.NotNil(t, mixed().junitCase([]gate.Result{known, added}).Failure)
}

func TestEveryReportNamesTheRun(t *testing.T) {
	dir := t.TempDir()
	s := newSample("a").early("a")
	s.results = s.results[:1]
	s.Settings.Seed, s.Partial = 424242, true
	s.Server.Package, s.Clock.Name = "jobs-mcp@0.4.1", history.VirtualClock
	require.NoError(t, s.report(Gate{}).Write(dir))
	for _, file := range []string{jsonFile, junitFile, markdownFile, HTMLFile} {
		text, err := os.ReadFile(filepath.Join(dir, file))
		require.NoError(t, err)
		for _, fact := range []string{"jobs", "0.4.0", "2025-06-18", "424242", "jobs-mcp@0.4.1", "virtual", "tested", "api.example.test", "this report is partial"} {
			assert.Contains(t, string(text), fact, file)
		}
	}
}

func TestServerTextStaysTextInMarkdown(t *testing.T) {
	file := accepting("fault.code", hostile)
	file.Findings[0].Reason = hostile
	drifting := hostileSample()
	drifting.Errors, file.Working = nil, []baseline.Tool{{Name: hostile + "`", Reached: true}, {Name: hostile, Writes: []string{hostile}}}
	drifting.Tools[1].Name = hostile + "2"
	for _, r := range []*Report{hostileSample().report(Gate{}), drifting.report(Gate{Baseline: file})} {
		var page strings.Builder
		renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
		require.NoError(t, renderer.Convert([]byte(render(t, r.writeMarkdown)), &page))
		assert.Contains(t, page.String(), "&lt;img src=x")
		prose := regexp.MustCompile(`(?s)<code[^>]*>[^<]*</code>`).ReplaceAllString(page.String(), "")
		assert.NotRegexp(t, `img|<a |<h1|@all|forged|example\.test`, prose)
	}
}

func TestMarkdownFitsAStepSummary(t *testing.T) {
	s := newSample("a")
	for i := range 1500 {
		s.add(fmt.Sprint("check.", i), "a", "outage", check.Fail, strings.Repeat("x", maxMessage))
	}
	assert.Less(t, len(render(t, s.report(Gate{}).writeMarkdown)), 1<<20)
}

func TestPublishToGitHub(t *testing.T) {
	dir := t.TempDir()
	var log strings.Builder
	step := GitHubStep{Log: &log, Summary: filepath.Join(dir, "summary"), Output: filepath.Join(dir, "output")}
	require.NoError(t, os.WriteFile(step.Output, []byte("earlier=1\n"), 0o600))
	require.NoError(t, mixed().Publish(step))

	assert.Regexp(t, `^::warning title=conform did not test everything::Gate failed.*\n::error title=mutation.once on b::FAIL .*%0A.*Rerun: .*\n::error title=Since the baseline%2C better%3A server.survives on a::It passes now.\n$`, log.String())
	output, err := os.ReadFile(step.Output)
	require.NoError(t, err)
	assert.Equal(t, "earlier=1\noutcome=failed\npass=2\nfail=3\nwarn=1\ninconclusive=1\nskip=0\nknown=1\nblocking=2\ntools=2\ntested=2\n", string(output))
	summary, err := os.ReadFile(step.Summary)
	require.NoError(t, err)
	assert.Regexp(t, `^## conform: Gate failed.*\n\n### Changes since the baseline\n\n- \*\*worse\*\*`, string(summary))
}

func TestServerTextStaysTextInAnnotations(t *testing.T) {
	var log strings.Builder
	s := hostileSample().add("path.home", hostile, "reset", check.Warn, hostile)
	s.Tools[1].Name, s.Exploration = "%0A"+hostile, &history.Exploration{Coverage: hostile}
	s.report(Gate{}).annotate(&log)
	commands := strings.Split(strings.TrimSuffix(log.String(), "\n"), "\n")
	require.Len(t, commands, 6)
	assert.Equal(t, "::notice title=General advice::fault.code", commands[5])
	for _, command := range commands[:5] {
		assert.Regexp(t, `^::(error|warning|notice) title=[^:,]+::.*%250A`, command)
		requireInert(t, strings.TrimPrefix(command, "::"))
	}
}
