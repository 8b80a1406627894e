package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig"
	"github.com/mcpconform/conform/internal/scenario"
)

// scheduleOf has discovered tools that read one route each, and runs nothing.
func scheduleOf(frugal bool, names ...string) *schedule {
	r := &runner{found: map[string]*discover.Found{}, frugal: frugal}
	s := &schedule{
		discovery: &discovery{runner: r}, tools: make([]toolWork, len(names)), byName: map[string]*toolWork{},
		firstFresh: map[string]*planned{}, confirmation: newConfirmation(),
	}
	for i, name := range names {
		found := &discover.Found{Tool: history.Tool{
			Name: name, Healthy: &history.History{}, Routes: []history.RouteUse{{ID: history.ParseRoute("GET api.test/" + name)}},
		}}
		found.Recipe = rig.Recipe{Tool: &found.Tool}
		r.found[name], s.byName[name], s.tools[i].tool = found, &s.tools[i], &found.Tool
	}
	return s
}

func (s *schedule) trialOf(tool, id string) scenario.Trial {
	built, _ := scenario.ByID(id)
	return built.On(s.byName[tool].tool, s.byName[tool].tool.Routes[0], history.Settings{})
}

// queued empties the queue, and says of each attempt whose it is and whether it asks for a fresh instance.
func (s *schedule) queued() (all []string) {
	for _, j := range s.queue {
		all = append(all, j.task.Tool.Name+" "+j.task.ID+map[bool]string{true: " fresh"}[j.task.Fresh])
	}
	s.queue = nil
	return all
}

func TestALongWaitGoesFirstAndIsFreshWhereAFindingWouldNeedItAgain(t *testing.T) {
	for frugal, want := range map[bool][]string{
		false: {"a silence fresh", "b silence fresh", "a 503-once", "b 503-once"},
		true:  {"a silence fresh", "b silence", "a 503-once", "b 503-once"},
	} {
		s := scheduleOf(frugal, "a", "b")
		for _, tool := range []string{"a", "b"} {
			s.add([]scenario.Trial{s.trialOf(tool, "503-once"), s.trialOf(tool, "silence")})
		}
		assert.Equal(t, want, s.queued())
	}
}
