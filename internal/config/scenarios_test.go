package config

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/history"
)

const scenarioFixture = "testdata/scenarios-1.yaml"

// parseScenarios reads a scenario file, and drops the places where things were written.
func parseScenarios(t *testing.T, text string) []history.Scenario {
	t.Helper()
	var config Config
	require.NoError(t, config.addScenarios("s.yaml", []byte(text), testEnv), text)
	for i := range config.Scenarios {
		scenario := &config.Scenarios[i]
		scenario.Source = ""
		for j := range scenario.Steps {
			scenario.Steps[j].Source = ""
		}
	}
	return config.Scenarios
}

func fixtureScenarios() []history.Scenario {
	const ms, second = history.Duration(time.Millisecond), history.Duration(time.Second)
	return []history.Scenario{{ID: "lost-reply", Steps: history.Steps{
		{Inject: &history.Injection{Route: "POST /v1/notes", Forever: true, Faults: []history.Fault{
			{Status: 429, Headers: map[string]string{"Retry-After": "1", "X-Reset": "${wait.epoch}"}, Body: []byte(`{"wait":"${wait.seconds}"}`)},
			{},
			{Break: history.Reset, AfterCommit: true},
		}}},
		{
			Call: "create_note", Arguments: []byte(`{"title":"Milk","tenant":"tenant-one","file":"${scratch}/a.txt","price":1.50}`),
			Expect: &history.Expectation{Result: "error", Commits: history.Exactly(1), Text: "may have happened"},
		},
		{Heal: true},
		{Call: "get_*", Times: 3, Expect: &history.Expectation{Result: "success", Commits: history.Exactly(0), Requests: &history.Range{Min: 1, Max: new(2)}}},
	}}, {ID: "everything-else", Steps: history.Steps{
		{Network: &history.Network{Latency: 100 * ms, Jitter: 10 * ms, Bandwidth: 64, Slice: 8, SlowClose: second, KeepAlive: true}},
		{Start: true},
		{Inject: &history.Injection{
			Faults: []history.Fault{
				{Status: 503, Body: []byte(`"busy"`), BodyTimes: 2, RetryAfter: 2 * second, DateForm: history.AsctimeDate, Delay: 60 * second},
				{Status: 200, Body: []byte("null")},
			},
			SameCredential: true,
			Replies: history.Replies{
				Job:         []history.JobState{{Phase: history.JobPending, Progress: 40}, {Phase: history.JobFailed}},
				URLLifetime: -60 * second, TokenLifetime: 2 * second, RepeatCursor: true,
			},
		}},
		{Call: "transcode", Background: true, ProgressToken: []byte("7"), User: 2, File: "clip.mp4"},
		{Await: history.AwaitFault}, {Sleep: 500 * ms}, {Cancel: true}, {Network: &history.Network{Refuse: true}}, {List: true}, {Stop: true},
	}}}
}

func TestScenarioFormat1(t *testing.T) {
	text := mustRead(t, scenarioFixture)
	assert.Equal(t, fixtureScenarios(), parseScenarios(t, text))
	assert.Equal(t, fixtureScenarios(), parseScenarios(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n")))

	inConfig := mustParse(t, text).Scenarios
	assert.Equal(t, []string{"conform.yaml:19", "conform.yaml:15"}, []string{inConfig[1].Source, inConfig[0].Steps[2].Source})
}

func TestStepsThatMeanTheSame(t *testing.T) {
	const before = "scenarios:\n- id: a\n  steps:\n  - {call: a, background: true}\n  - "
	for _, same := range [][]string{
		{"heal", "heal:", "heal: true", "Heal", "{heal: yes}"},
		{"await: result", "await"},
		{"sleep: 90", "sleep: 1m30s"},
		{"inject: {faults: [{status: 503}]}", "inject: {faults: {status: '503', headers: {}}}"},
		{"{call: a, expect: {commits: 2}}", "{call: a, expect: {commits: {min: 2, max: 2}}}"},
	} {
		for _, step := range same[1:] {
			assert.Equal(t, parseScenarios(t, before+same[0]), parseScenarios(t, before+step), step)
		}
	}
}

func TestMistakesInStepsNameTheirPlace(t *testing.T) {
	for step, want := range map[string]string{
		"heel":                                  `scenarios[0].steps[1]: "heel" is not a step; did you mean "heal"?`,
		"call get_item":                         `did you mean "call: ..."?`,
		"sleep:1s":                              `did you mean "sleep: ..."?`,
		"injct: {}":                             `unknown key; did you mean "inject"?`,
		"{call: a, args: {}}":                   `did you mean "arguments"?`,
		"{call: a, expect: {result: eror}}":     `did you mean "error"?`,
		"{call: a, expect: {comits: 1}}":        `expect.comits: unknown key; did you mean "commits"?`,
		"{call: a, expect: {commits: -1}}":      "is not a whole number from 0",
		"{call: a, expect: {}}":                 `scenario "a": step 2: expect needs`,
		"{call: a, progress_token: true}":       "expected a string, a number, or false",
		"{call: a, heal: true}":                 "a step is exactly one of",
		"expect: {result: error}":               "a step is exactly one of",
		"cancel":                                "need an earlier call with background: true",
		"sleep: 0":                              "must be more than 0",
		"inject: {faults: [503]}":               "expected a fault such as {status: 503}",
		"inject: {faults: [{break: rest}]}":     `did you mean "reset"?`,
		"inject: {route: /a}":                   "inject needs faults",
		"inject: {replies: {job: [faild]}}":     `did you mean "failed"?`,
		"{call: a, arguments: {a: '${UNSET}'}}": "${UNSET} is not set",

		"{call: a, arguments: {a: '${wait.epoch}'}}":              "works only in the headers and the body of a fault",
		"inject: {faults: {status: 429, body: '${wait.second}'}}": "did you mean ${wait.seconds}?",
		"inject: {faults: {status: 429, headers: {'A B': 1}}}":    "not a valid name for an HTTP header",
	} {
		_, err := Parse("conform.yaml", []byte("scenarios:\n- id: a\n  steps:\n  - call: a\n  - "+step), testEnv)
		if assert.ErrorContains(t, err, want, step) {
			assert.Regexp(t, `^conform.yaml:5: [^\n]*$`, err.Error(), "one mistake gives one line")
		}
	}
}

func TestScenarioFiles(t *testing.T) {
	writeFiles(t, map[string]string{
		FileName:      "scenarios: {id: first, steps: {call: a}}",
		"more.yaml":   "scenarios: {id: second, steps: {call: '${TOOL}'}}",
		"twice.yaml":  "scenarios:\n- {id: third, steps: {call: a}}\n- {id: first, steps: {call: a}}",
		"empty.yaml":  "# nothing\n",
		"server.yaml": "server: {command: a}",
		"no-id.yaml":  "scenarios: {steps: {call: a}}",
		"user.yaml":   "scenarios: {id: b, steps: {call: a, user: 2}}",
		"later.yaml":  "format: 2",
	})
	config, err := Sources{ScenarioFiles: []string{"more.yaml"}, Given: Server{Env: map[string]string{"TOOL": "b"}}}.Load(testEnv)
	require.NoError(t, err)
	assert.Equal(t, []history.Scenario{
		{ID: "first", Source: "conform.yaml:1", Steps: history.Steps{{Call: "a", Source: "conform.yaml:1"}}},
		{ID: "second", Source: "more.yaml:1", Steps: history.Steps{{Call: "b", Source: "more.yaml:1"}}},
	}, config.Scenarios)

	for file, want := range map[string]string{
		"twice.yaml":   `twice.yaml:3: scenarios[1]: the id "first" is given twice; the first is at conform.yaml:1`,
		"empty.yaml":   "empty.yaml: there is no scenario here",
		"server.yaml":  "server.yaml:1: server: unknown key",
		"no-id.yaml":   "no-id.yaml:1: scenarios: a scenario needs an id",
		"user.yaml":    "user.yaml:1: user 2 is not in server.users",
		"later.yaml":   "later.yaml:1: format: this conform reads format 1",
		"missing.yaml": "missing.yaml: no such file",
	} {
		_, err := Sources{ScenarioFiles: []string{file}}.Load(testEnv)
		assert.ErrorContains(t, err, want)
	}
}

func TestThrottle(t *testing.T) {
	const text = `upstream: {throttle: {status: 403, headers: {X-Left: 0, X-Reset: "${wait.epoch}"}, body: {wait: "${wait.seconds}"}}}`
	assert.Equal(t, &history.Throttle{
		Status: 403, Headers: map[string]string{"X-Left": "0", "X-Reset": "${wait.epoch}"}, Body: []byte(`{"wait":"${wait.seconds}"}`),
	}, mustParse(t, text).Upstream.Throttle)
	assert.Equal(t, &history.Throttle{Status: 429}, mustParse(t, "upstream: {throttle: {}}").Upstream.Throttle)
}

func TestEncodedScenariosLoadBack(t *testing.T) {
	text, err := EncodeScenarios(fixtureScenarios())
	require.NoError(t, err)
	assert.Equal(t, fixtureScenarios(), parseScenarios(t, string(text)))
	assert.Contains(t, string(text), `
            - {break: reset, after_commit: true}
          forever: true
      - call: create_note
        arguments: {title: Milk, tenant: tenant-one, file: '${scratch}/a.txt', price: 1.50}
        expect: {result: error, text: may have happened, commits: 1}
      - heal
`)
}

func FuzzEncodedTextLoadsBack(f *testing.F) {
	for _, seed := range []string{
		"true", "007", "null", "~", "<<", "- a", "*a", "a: b", "#", " a ", "a\nb\n", "\x00\x1b\u2028\u0085\ufeff", `"'\`, "é🙂", "<&>", "heal", "faults",
		"${HOME}", "$${HOME}", "${", "${scratch}", "$${scratch}", "${wait.epoch}", "2026-01-01", "!a", "?", "a,b", strings.Repeat("long ", 300),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "?") // as all that comes through JSON is
		if text == "" {
			return
		}
		quoted := string(appendString(nil, text))
		object := json.RawMessage("{" + quoted + ":[" + quoted + ",1e400,123456789012345678901234567890,-0.10,false,null,{}]}")
		scenarios := []history.Scenario{{ID: "007", Steps: history.Steps{
			{Inject: &history.Injection{Faults: []history.Fault{{Status: 500, Body: object}, {Status: 500, Body: []byte(quoted)}}}},
			{Call: text, Arguments: object, ProgressToken: []byte(quoted), Expect: &history.Expectation{Text: text}},
		}}}
		encoded, err := EncodeScenarios(scenarios)
		require.NoError(t, err)
		require.Equal(t, scenarios, parseScenarios(t, string(encoded)), string(encoded))
	})
}
