package check

import (
	"testing"

	"github.com/mcpconform/conform/internal/history"
)

func TestPaths(t *testing.T) {
	given := func(scenario string, result *history.Result) *history.Run {
		return toolThat(func(tool *history.Tool) { tool.PathArgument = "path" }, readRun(trialOf(scenario, result)))
	}
	assertRows(t, "path.ambiguous", []verdictRow{
		{Pass, "accepted", given("relative-path", success)},
		{Pass, "named the right form", given("file-uri", failure("Give an absolute path"))},
		{Warn, "raw error", given("relative-path", failure("ENOENT: open 'sample', which is not absolute"))},
		{Warn, "raw error", given("relative-path", &history.Result{Text: "[Errno 2] sample"})},
		{Warn, "without naming", given("file-uri", failure("Bad input"))},
		{Skip, "path_argument", readRun()},
	})
	assertRows(t, "path.home", []verdictRow{
		{Pass, "accepted", given("home-path", success)},
		{Warn, "file that exists", given("home-path", failure("Give an absolute path"))},
		{Warn, "file that exists", given("spaced-path", failure("Not found"))},
		{Inconclusive, "no result", given("home-path", nil)},
	})
}
