package gap

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
)

func TestTheGapOfATool(t *testing.T) {
	type tool = history.Tool
	var (
		plain      = &history.History{}
		refused    = &history.History{Refusals: []history.Refusal{{Port: 8443}}}
		lookup     = []history.Exchange{{Route: history.ParseRoute("GET api.test/me")}}
		distrusted = &history.History{Distrusted: "pinned.test", Exchanges: lookup}
	)
	for name, c := range map[string]struct {
		tool          tool
		want, offline Cause
	}{
		"sound":                       {tool{Called: true, Reached: true, Succeeded: true, Healthy: plain}, "", ""},
		"local":                       {tool{Called: true, Succeeded: true, Healthy: plain}, "", ""},
		"a refused write is hidden":   {tool{Called: true, Reached: true, Succeeded: true, Healthy: refused}, NotCaptured, ""},
		"too many routes":             {tool{Called: true, Reached: true, Succeeded: true, Healthy: plain, Limit: "it uses 50 routes"}, Limited, Limited},
		"skipped":                     {tool{Skipped: true}, Skipped, Skipped},
		"left alone":                  {tool{}, NotCalled, NotCalled},
		"no instance started":         {tool{Unrun: "too many open files"}, NotRun, NotRun},
		"healthy call not run":        {tool{Called: true, Healthy: &history.History{EndedBy: history.EndedUnrun}}, NotRun, NotRun},
		"refuses its arguments":       {tool{Called: true, Healthy: plain}, NotReached, NoSuccess},
		"port refused":                {tool{Called: true, Healthy: refused}, NotCaptured, NoSuccess},
		"port refused, and hides it":  {tool{Called: true, Succeeded: true, Healthy: refused}, NotCaptured, ""},
		"port refused after a lookup": {tool{Called: true, Reached: true, Healthy: refused}, NotCaptured, NoSuccess},
		"TLS refused after a lookup":  {tool{Called: true, Reached: true, Healthy: distrusted}, NotCaptured, NoSuccess},
		"a spare connection dropped":  {tool{Called: true, Reached: true, Healthy: &history.History{Distrusted: "api.test", Exchanges: lookup}}, NoSuccess, NoSuccess},
		"passes a limit":              {tool{Called: true, Reached: true, Healthy: &history.History{EndedBy: history.EndedByLimit}}, NotFinished, NoSuccess},
		"refuses the reply":           {tool{Called: true, Reached: true, Healthy: plain}, NoSuccess, NoSuccess},
		"hollow":                      {tool{Called: true, Reached: true, Succeeded: true, Hollow: true, Healthy: plain}, NoSuccess, NoSuccess},
	} {
		run := &history.Run{Tools: []tool{c.tool}}
		assert.Equal(t, c.want, only(Find(run)).Cause, name)
		run.Settings.Filter.Only = []string{"path.*"}
		assert.Equal(t, c.offline, only(Find(run)).Cause, "%s, with no fault to inject", name)
	}
}

func only(gaps []Gap) Gap { return append(gaps, Gap{})[0] }

func TestATrialIsAGapOnlyIfItsLastAttemptWasNotRun(t *testing.T) {
	run := &history.Run{
		Tools: []history.Tool{{Name: "a", Called: true, Reached: true, Succeeded: true}},
		Histories: []history.History{
			{Tool: "a", Trial: "t", Attempt: 1, EndedBy: history.EndedUnrun, Problem: "no memory"},
			{Tool: "a", Trial: "t", Attempt: 2, EndedBy: history.EndedByResult},
		},
	}
	assert.Empty(t, Find(run))
	run.Histories[1].EndedBy, run.Histories[1].Problem = history.EndedUnrun, "too many open files"
	assert.Equal(t, []Gap{{"a", NotRun, "too many open files"}}, Find(run))
}
