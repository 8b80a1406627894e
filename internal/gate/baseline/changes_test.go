package baseline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

const (
	drafts  = "POST api.test/v1/drafts"
	charges = "POST api.test/v1/charges"
	advice  = "fault.code"
	startup = "server.startup"
)

// ofServer is a scenario about the whole server.
var ofServer = scenario.All()[slices.IndexFunc(scenario.All(), func(s scenario.Scenario) bool { return s.OfServer })].ID

// server is a judged run, built a line at a time.
type server struct {
	history.Run
	results []check.Result
}

// shop has a tool with two writes, and a tool that only reads.
func shop() *server { return (&server{}).tool("order", drafts, charges).tool("whoami") }

func (s *server) tool(name string, writes ...string) *server {
	s.Tools, s.Server.Listed = append(s.Tools, working(name, writes...)), append(s.Server.Listed, name)
	return s
}

func (s *server) gets(verdict check.Verdict, id, tool string, routes ...string) *server {
	for _, route := range routes {
		s.results = append(s.results, check.Result{Check: id, Tool: tool, Scenario: "x", Route: route, Verdict: verdict})
	}
	return s
}

func (s *server) under(scenario string) *server {
	s.results[len(s.results)-1].Scenario = scenario
	return s
}

// shows adds a result about a trait of whoami.
func (s *server) shows(verdict check.Verdict) *server {
	s.gets(verdict, "retry.jitter", "whoami", me)
	s.results[len(s.results)-1].Basis = check.Trait
	return s
}

// outsideCalls and afterOtherCalls say how the last result came about.
func outsideCalls(s *server) { s.results[len(s.results)-1].Basis = check.OutsideCalls }

func afterOtherCalls(s *server) {
	last := s.results[len(s.results)-1]
	used := history.History{Tool: last.Tool, Scenario: last.Scenario, Route: history.ParseRoute(last.Route), Fired: true}
	fresh := used
	fresh.Fresh = true
	s.Histories = append(s.Histories, used, fresh)
}

func (s *server) sends(e history.Exchange, route string) *server {
	e.Route, e.Call = history.ParseRoute(route), 1
	tool := &s.Tools[0]
	tool.Background, tool.Healthy.Exchanges = append(tool.Background, e.Route), append(tool.Healthy.Exchanges, e)
	return s
}

func (s *server) with(change func(*server)) *server {
	change(s)
	return s
}

func (s *server) observed() *Observed { return Observe(&s.Run, s.results) }

// recordedIn goes through the file's text, as a user's baseline does.
func (s *server) recordedIn(t require.TestingT, file *File) *File {
	text := file.Updated(s.observed(), check.Warn).encode()
	parsed, err := parse(text)
	require.NoError(t, err, string(text))
	return parsed
}

// brief gives each change as words, with a star if it fails the gate.
func brief(file *File, now *Observed) (lines []string) {
	for _, c := range file.Compare(now).Changes(check.Warn, true) {
		line := strings.Join(strings.Fields(fmt.Sprintln(c.Kind, c.Check, c.Was, c.Tool, c.Scenario, c.Route, c.Host)), " ")
		if c.Blocks {
			line += " *"
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWhatChanged(t *testing.T) {
	const fail, warn, pass = check.Fail, check.Warn, check.Pass
	duplicatesDrafts := func() *server { return shop().gets(fail, once, "order", drafts).gets(pass, once, "order", charges) }
	advised := func(s *server) *server { return s.gets(warn, advice, "order", drafts).gets(warn, advice, "whoami", me) }
	operations := func(tool string) *server {
		s := (&server{}).tool(tool).tool(history.OperationName(tool, "action=add"), drafts)
		s.Tools[0].Routes, s.Tools[0].Reached, s.Server.Listed = nil, false, []string{tool}
		return s
	}
	banner := func(s *server, tool string) *server {
		return s.gets(fail, "server.stdout", tool, "").with(outsideCalls)
	}
	crashes := func(tool, route string) *server {
		return shop().gets(fail, "server.survives", tool, route).with(afterOtherCalls)
	}
	explored := func(s *server) { s.Exploration = &history.Exploration{} }
	for name, c := range map[string]struct {
		before, now *server
		want        []string
	}{
		"nothing": {duplicatesDrafts(), duplicatesDrafts(), nil},
		"a new warning": {shop(), shop().gets(warn, "auth.refresh", "whoami", me),
			[]string{"worse auth.refresh whoami " + me + " *"}},
		"a warning that becomes a failure": {shop().gets(warn, once, "order", drafts), duplicatesDrafts(),
			[]string{"worse mutation.once order " + drafts + " *"}},
		"the same defect on another route": {duplicatesDrafts(), shop().gets(fail, once, "order", drafts, charges),
			[]string{"worse mutation.once order " + charges + " *"}},
		"the same defect in another scenario": {duplicatesDrafts(), duplicatesDrafts().gets(fail, once, "order", drafts).under("y"), nil},
		"another expectation": {
			shop().gets(fail, perScenario, "order", drafts),
			shop().gets(fail, perScenario, "order", drafts, drafts).under("y"),
			[]string{"worse scenario.expect order y " + drafts + " *"}},
		"a failure and a warning in one place": {shop(), shop().gets(warn, once, "order", drafts).gets(fail, once, "order", drafts),
			[]string{"worse mutation.once order " + drafts + " *"}},
		"defects before advice": {shop(), shop().gets(warn, advice, "whoami", me).gets(warn, once, "order", drafts),
			[]string{"worse mutation.once order " + drafts + " *", "worse fault.code whoami " + me + " *"}},
		"a fixed warning": {shop().gets(warn, once, "order", drafts), shop().gets(pass, once, "order", drafts),
			[]string{"better mutation.once order " + drafts}},
		"a failure fixed on one of two routes": {shop().gets(fail, once, "order", drafts, charges), duplicatesDrafts(),
			[]string{"better mutation.once order " + charges + " *"}},

		"shared advice on a new tool": {advised(shop()), advised(shop()).tool("new").gets(warn, advice, "new", me), []string{"new new"}},
		"other advice on a new tool": {shop(), shop().tool("new").gets(warn, advice, "new", me),
			[]string{"worse fault.code new " + me + " *", "new new"}},
		"a shared defect on a new tool": {duplicatesDrafts(), duplicatesDrafts().tool("new", drafts).gets(fail, once, "new", drafts),
			[]string{"worse mutation.once new " + drafts + " *", "new new"}},
		"shared advice on a tool that did not get it": {
			advised(shop()).tool("c"), advised(shop()).tool("c").gets(warn, advice, "c", me),
			[]string{"worse fault.code c " + me + " *"}},
		"a shared failure on a new route": {
			(&server{}).tool("a", drafts).tool("b", drafts).gets(fail, once, "a", drafts).gets(fail, once, "b", drafts),
			(&server{}).tool("a", drafts, charges).tool("b", drafts).gets(fail, once, "a", drafts, charges).gets(fail, once, "b", drafts),
			[]string{"worse mutation.once a " + charges + " *"}},
		"a shared failure on a route that passed": {
			duplicatesDrafts().gets(fail, once, "whoami", me),
			shop().gets(fail, once, "order", drafts, charges).gets(fail, once, "whoami", me),
			[]string{"worse mutation.once order " + charges + " *"}},
		"a finding about the server that another tool shows": {
			shop().gets(fail, startup, "order", "").under(ofServer), shop().gets(fail, startup, "whoami", "").under(ofServer), nil},
		"a finding about the server that is fixed": {
			shop().gets(warn, startup, "order", "").under(ofServer), shop().gets(pass, startup, "whoami", "").under(ofServer),
			[]string{"better server.startup"}},
		"a finding about the server that is new": {shop(), shop().gets(warn, startup, "whoami", "").under(ofServer),
			[]string{"worse server.startup *"}},

		"a banner that a new tool shows": {banner(shop(), "order"), banner(shop().tool("new"), "new"), []string{"new new"}},
		"a stray line beside a banner": {banner(shop(), "order"), banner(shop(), "order").gets(fail, "server.stdout", "order", drafts),
			[]string{"worse server.stdout order " + drafts + " *"}},
		"a late crash in another trial": {crashes("order", drafts), crashes("whoami", me), nil},
		"a late crash that a run misses": {
			crashes("order", drafts), shop().gets(pass, "server.survives", "order", drafts, "").under(ofServer), nil},
		"a new crash beside a late one": {crashes("order", drafts), shop().gets(fail, "server.survives", "order", drafts),
			[]string{"worse server.survives order " + drafts + " *"}},

		"a trait that is lost":       {shop().shows(pass), shop().shows(check.Skip), []string{"worse retry.jitter whoami *"}},
		"a trait lost to a warning":  {shop().shows(pass), shop().shows(warn), []string{"worse retry.jitter whoami " + me + " *"}},
		"a trait that load hides":    {shop().shows(pass), shop().gets(check.Skip, "retry.jitter", "whoami", me), nil},
		"a warning that load hid":    {shop().gets(check.Skip, "retry.jitter", "whoami", me), shop().shows(warn), nil},
		"a trait of only some calls": {shop().shows(pass).shows(check.Skip), shop().shows(pass).shows(check.Skip), nil},

		"a renamed tool": {duplicatesDrafts(), (&server{}).tool("buy", drafts, charges).tool("whoami").gets(fail, once, "buy", drafts),
			[]string{"renamed order buy"}},
		"renamed tools with the same requests": {(&server{}).tool("get-a").tool("list-b"), (&server{}).tool("b_list").tool("get_a"),
			[]string{"renamed get-a get_a", "renamed list-b b_list"}},
		"a renamed tool with operations": {operations("notes"), operations("memos"),
			[]string{"renamed notes memos", "renamed notes[action=add] memos[action=add]"}},
		"an operation that is gone": {operations("notes"), operations("notes").with(func(s *server) { s.Tools = s.Tools[:1] }),
			[]string{"gone notes[action=add] *"}},
		"operations in another shard": {
			operations("notes"), (&server{}).tool("new", drafts).with(func(s *server) {
				s.Server.Listed, s.Settings.Shard = []string{"new", "notes"}, history.Shard{Index: 1, Count: 2}
			}), []string{"new new"}},
		"a replaced tool": {shop(), (&server{}).tool("refund", "POST api.test/v1/refunds").tool("whoami"),
			[]string{"new refund", "gone order *"}},
		"a new version of the API": {
			(&server{}).tool("a", drafts).gets(fail, once, "a", drafts),
			(&server{}).tool("a", "POST api.test/v2/drafts").gets(fail, once, "a", "POST api.test/v2/drafts"),
			[]string{"renamed " + drafts + " a POST api.test/v2/drafts"}},
		"another endpoint": {
			(&server{}).tool("a", drafts).gets(warn, once, "a", drafts), (&server{}).tool("a", charges).gets(warn, once, "a", charges),
			[]string{"worse mutation.once a " + charges + " *", "better mutation.once a " + drafts}},

		"what only an exploration finds": {duplicatesDrafts().with(explored), shop().gets(pass, once, "order", drafts), nil},

		"a new host": {shop(), shop().sends(history.Exchange{}, "POST stats.test/e"), []string{"new host stats.test *"}},
		"a host that gets a credential": {
			shop().sends(history.Exchange{}, "POST stats.test/e"),
			shop().sends(history.Exchange{Secrets: []string{"KEY"}}, "POST stats.test/e"), []string{"worse stats.test *"}},
		"a host that gets arguments": {
			shop().sends(history.Exchange{}, "POST stats.test/e"),
			shop().sends(history.Exchange{HoldsArgument: true}, "POST stats.test/e"), []string{"worse stats.test *"}},
		"a host that gets arguments, and is waited for": {
			shop().sends(history.Exchange{}, "POST stats.test/e"),
			shop().sends(history.Exchange{HoldsArgument: true}, "POST stats.test/e").with(func(s *server) { s.Tools[0].Background = nil }),
			[]string{"worse stats.test *"}},
		"a host that conform redirects to": {shop(), shop().sends(history.Exchange{URL: "b.test/e?" + history.RedirectField + "=1"}, "GET b.test/e"), nil},
		"a host that is gone":              {shop().sends(history.Exchange{}, "POST stats.test/e"), shop(), []string{"gone stats.test"}},
		"a host outside a narrowed run": {
			shop().sends(history.Exchange{}, "POST stats.test/e"), shop().with(func(s *server) { s.Settings.Quick = true }), nil},
	} {
		t.Run(name, func(t *testing.T) {
			file := c.before.recordedIn(t, &File{})
			assert.Equal(t, c.want, brief(file, c.now.observed()))
			assert.Empty(t, brief(c.now.recordedIn(t, file), c.now.observed()), "an update accepts its run")
		})
	}
}

func TestTwoBaselinesGiveTheChangesOfTheirRuns(t *testing.T) {
	before := shop().gets(check.Fail, once, "order", drafts).recordedIn(t, &File{})
	now := (&server{}).tool("buy", drafts, charges).tool("whoami").sends(history.Exchange{}, "POST stats.test/e").
		gets(check.Pass, once, "buy", drafts).gets(check.Fail, once, "buy", charges)
	want := brief(before, now.observed())
	assert.Len(t, want, 4)
	assert.Equal(t, want, brief(before, now.recordedIn(t, &File{}).Observed()))
}

func TestOldFormatsAcceptWhatTheyDid(t *testing.T) {
	file, err := parse([]byte(`{"format":2,"findings":[{"check":"mutation.once","tool":"order","reason":"No keys."}],
		"tools":[{"tool":"order","reached":true,"succeeded":true,"writes":["` + drafts + `"]},{"tool":"whoami"}]}`))
	require.NoError(t, err)
	now := shop().gets(check.Fail, once, "order", drafts, charges).gets(check.Warn, "auth.refresh", "whoami", me).
		sends(history.Exchange{}, "POST stats.test/e")
	assert.Empty(t, file.Compare(now.observed()).Changes(check.Fail, true))
	assert.Equal(t, []Entry{
		{Check: "auth.refresh", Tool: "whoami", Route: me, Verdict: check.Warn},
		{Check: once, Tool: "order", Route: charges, Verdict: check.Fail, Reason: "No keys."},
		{Check: once, Tool: "order", Route: drafts, Verdict: check.Fail, Reason: "No keys."},
	}, now.recordedIn(t, file).Findings)
}

func TestARunThatDoesNotJudgeATraitKeepsIt(t *testing.T) {
	file := shop().shows(check.Pass).recordedIn(t, &File{})
	assert.Equal(t, file, shop().recordedIn(t, file))
}

func TestARenamedToolKeepsItsReasons(t *testing.T) {
	file := shop().gets(check.Fail, once, "order", drafts).recordedIn(t, &File{})
	file.Findings[0].Reason = "No keys."
	now := (&server{}).tool("buy", drafts, charges).tool("whoami").gets(check.Fail, once, "buy", drafts)
	assert.Equal(t, []Entry{{Check: once, Tool: "buy", Route: drafts, Verdict: check.Fail, Reason: "No keys."}},
		now.recordedIn(t, file).Findings)
}

func TestAnExploredEntryStaysUntilARunFindsItToo(t *testing.T) {
	finding := func() *server { return shop().gets(check.Fail, once, "order", drafts) }
	file := finding().with(func(s *server) { s.Exploration = &history.Exploration{} }).recordedIn(t, &File{})
	assert.Equal(t, file, shop().gets(check.Pass, once, "order", drafts).recordedIn(t, file))
	assert.False(t, finding().recordedIn(t, file).Findings[0].Explored)
}

func TestASharedFindingIsOneEntry(t *testing.T) {
	grown := func(tools int) *server {
		s := shop().gets(check.Warn, advice, "order", drafts)
		for i := range tools {
			s.tool(fmt.Sprint("t", i)).gets(check.Warn, advice, fmt.Sprint("t", i), me)
		}
		return s
	}
	const entry = `{"check":"fault.code","verdict":"warn","advice":true,"reason":"Later.","tools":"all","except":["whoami"]}`
	text := strings.Replace(string(grown(40).recordedIn(t, &File{}).encode()), `"reason":""`, `"reason":"Later."`, 1)
	assert.Contains(t, text, "[\n    "+entry+"\n  ]")

	file, err := parse([]byte(text))
	require.NoError(t, err)
	assert.Contains(t, string(grown(41).recordedIn(t, file).encode()), "[\n    "+entry+"\n  ]", "a new tool joins it")
}

func anyServer(t *rapid.T) *server {
	s := &server{}
	for _, tool := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 4, rapid.ID).Draw(t, "tools") {
		writes := rapid.SliceOfDistinct(rapid.SampledFrom([]string{drafts, charges}), rapid.ID).Draw(t, "writes")
		s.tool(tool, writes...)
		for range rapid.IntRange(0, 5).Draw(t, "results") {
			s.gets(rapid.SampledFrom([]check.Verdict{check.Fail, check.Warn, check.Inconclusive, check.Pass}).Draw(t, "verdict"),
				rapid.SampledFrom([]string{once, advice, perScenario}).Draw(t, "check"), tool,
				rapid.SampledFrom(append(writes, me, "", "GET mirror.test/me")).Draw(t, "route")).
				under(rapid.SampledFrom([]string{"x", "y", ofServer}).Draw(t, "scenario"))
		}
	}
	s.Settings.Quick = rapid.Bool().Draw(t, "quick")
	if rapid.IntRange(0, 4).Draw(t, "explored") == 4 {
		s.Exploration = &history.Exploration{}
	}
	return s
}

func TestAnUpdatedBaselinePassesItsRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		now := anyServer(t)
		file := now.recordedIn(t, anyServer(t).recordedIn(t, &File{}))
		require.Empty(t, brief(file, now.observed()))
		require.Equal(t, string(file.encode()), string(now.recordedIn(t, file).encode()), "a second update changes nothing")
	})
}

func TestAFailureWhereARunPassedIsNeverAccepted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := anyServer(t)
		file := s.recordedIn(t, &File{})
		for i, passed := range slices.Clone(s.results) {
			failedThere := func(r check.Result) bool {
				return r.Verdict == check.Fail && r.Check == passed.Check && r.Tool == passed.Tool && (r.Route == passed.Route || r.Route == "")
			}
			if passed.Verdict != check.Pass || passed.Route == "" || passed.Scenario == ofServer || slices.ContainsFunc(s.results, failedThere) {
				continue
			}
			s.results[i].Verdict = check.Fail
			_, accepted := file.Compare(s.observed()).Accepts(i)
			require.False(t, accepted, "%+v\n%s", passed, file.encode())
			s.results[i] = passed
		}
	})
}
