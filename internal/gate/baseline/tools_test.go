package baseline

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate/gap"
	"github.com/mcpconform/conform/internal/history"
)

// working returns a tool that succeeds, with a lookup and the given writes.
func working(name string, writes ...string) history.Tool {
	tool := history.Tool{Name: name, Called: true, Reached: true, Succeeded: true, Healthy: &history.History{},
		Routes: []history.RouteUse{{ID: history.ParseRoute("GET api.test/me"), Safety: history.Reads}}}
	for _, route := range writes {
		tool.Routes = append(tool.Routes, history.RouteUse{ID: history.ParseRoute(route), Safety: history.Mutates})
	}
	return tool
}

func TestToolsAreComparedWithTheBaseline(t *testing.T) {
	type change = func(*history.Run)
	var (
		unreached = func(r *history.Run) { r.Tools[1] = history.Tool{Name: "b", Called: true} }
		failing   = func(r *history.Run) { r.Tools[1].Succeeded = false }
		leftOut   = func(r *history.Run) { r.Tools = r.Tools[:1] }
		unlisted  = func(r *history.Run) { r.Tools, r.Server.Listed = r.Tools[:1], []string{"a"} }
		filtered  = func(r *history.Run) { r.Settings.Filter.Tools = []string{"a"} }
		sharded   = func(r *history.Run) { r.Settings.Shard = history.Shard{Index: 1, Count: 2} }
		offline   = func(r *history.Run) { r.Settings.Filter.Only = []string{"path.*"} }
		skipped   = func(r *history.Run) { r.Tools[1] = history.Tool{Name: "b", Skipped: true} }
	)
	for name, c := range map[string]struct {
		before, now []change
		kind        Drift
		says        string
	}{
		"the same":               {},
		"no longer reached":      {now: []change{unreached}, kind: Lost, says: "used to reach"},
		"no longer succeeds":     {now: []change{failing}, kind: Lost, says: "used to succeed"},
		"its success is hollow":  {now: []change{func(r *history.Run) { r.Tools[1].Hollow = true }}, kind: Lost, says: "used to succeed"},
		"loses its write":        {now: []change{func(r *history.Run) { r.Tools[1] = working("b") }}, kind: Lost, says: "POST api.test/orders"},
		"begins to write":        {before: []change{func(r *history.Run) { r.Tools[1] = working("b") }}, kind: Lost, says: "used to only read"},
		"keeps only telemetry":   {now: []change{func(r *history.Run) { r.Tools[1].Routes[1].Auxiliary = true }}, kind: Lost, says: "no longer writes"},
		"its write is renamed":   {now: []change{func(r *history.Run) { r.Tools[1] = working("b", "POST api.test/v2/orders") }}},
		"its write is made safe": {now: []change{func(r *history.Run) { r.Tools[1].Routes[1].Safety = history.Idempotent }}},
		"no longer listed":       {now: []change{unlisted}, kind: Lost, says: "no longer lists"},
		"outside the filter":     {now: []change{leftOut, filtered}},
		"in another shard":       {now: []change{leftOut, sharded}},
		"lost in this shard":     {now: []change{failing, sharded}, kind: Lost, says: "used to succeed"},
		"skipped by the config":  {now: []change{skipped}},
		"the machine failed":     {now: []change{unreached, func(r *history.Run) { r.Tools[1].Unrun = "no memory" }}},

		"new and sound":        {before: []change{unlisted}},
		"new and not reached":  {before: []change{unlisted}, now: []change{unreached}, kind: Untested, says: "not reached"},
		"new and failing":      {before: []change{unlisted}, now: []change{failing}, kind: Untested, says: "no success"},
		"new and skipped":      {before: []change{unlisted}, now: []change{skipped}},
		"an accepted gap":      {before: []change{unreached}, now: []change{unreached}},
		"accepted offline":     {before: []change{unreached, offline}, now: []change{unreached}},
		"a gap, seen offline":  {before: []change{unreached}, now: []change{unreached, offline}},
		"a gap that narrowed":  {before: []change{unreached}, now: []change{failing}},
		"a gap that widened":   {before: []change{failing}, now: []change{unreached}, kind: Lost, says: "used to reach"},
		"a gap that closed":    {before: []change{unreached}, kind: Stale, says: "tested in full now"},
		"a gap's tool is gone": {before: []change{unreached}, now: []change{unlisted}, kind: Stale, says: "no longer lists"},
		"a gap, filtered out":  {before: []change{unreached}, now: []change{leftOut, filtered}},
	} {
		t.Run(name, func(t *testing.T) {
			apply := func(changes []change) *history.Run {
				run := twoTools()
				for _, change := range changes {
					change(run)
				}
				return run
			}
			before, now := apply(c.before), apply(c.now)
			file := (&File{}).Updated(Observe(before, nil), check.Fail)
			drifted, updated := drift(file, now, nil), file.Updated(Observe(now, nil), check.Fail)
			if c.kind == "" {
				assert.Empty(t, drifted)
			} else if assert.Len(t, drifted, 1) {
				assert.Equal(t, []any{c.kind, "b"}, []any{drifted[0].Drift, drifted[0].Tool})
				assert.Contains(t, drifted[0].Message, c.says)
			}
			assert.Empty(t, drift(updated, now, nil), "an update accepts its run")
			if _, tried := Observe(now, nil).tools["b"]; !tried && c.kind == "" {
				assert.Equal(t, file, updated, "an update keeps what its run could not see")
			}
		})
	}
}

func TestFormat1CannotTellANewGapFromAnOldOne(t *testing.T) {
	reached := func(tools []string) *File {
		file, _ := (&format1{Format: 1, Reached: tools}).file()
		return file
	}
	run := twoTools()
	run.Tools[0].Succeeded, run.Tools[1] = false, history.Tool{Name: "b", Called: true}
	assert.Empty(t, drift(reached([]string{"a"}), run, nil))
	assert.Len(t, drift(reached([]string{"a", "b"}), run, nil), 1)
}

func TestAnUpdateKeepsTheReasonForAGap(t *testing.T) {
	run := twoTools()
	run.Tools[1].Succeeded = false
	file := &File{Gaps: []Gap{{"b", gap.NotReached, "It needs a real account."}}}
	assert.Equal(t, []Gap{{"b", gap.NoSuccess, "It needs a real account."}}, file.Updated(Observe(run, nil), check.Fail).Gaps)
}

func TestAnUpdateAcceptsALimitThatOnlyATrialMet(t *testing.T) {
	run := twoTools()
	run.Histories = []history.History{{Tool: "a", Scenario: "x", EndedBy: history.EndedByLimit, Problem: "too many requests"}}
	assert.Len(t, drift(&File{Format: Format}, run, nil), 1)
	assert.Empty(t, drift((&File{}).Updated(Observe(run, nil), check.Fail), run, nil))
}

func TestAnEndpointKeepsWhatItsIDsStandFor(t *testing.T) {
	assert.Equal(t, endpoint("GET a.test/v1/teams/{id}/members"), endpoint("GET b.test/api/v2/teams/{id}/members"))
	assert.NotEqual(t, endpoint("GET a.test/teams/{id}/members"), endpoint("GET a.test/repos/{id}/members"))
}
