package check

import (
	"testing"

	"github.com/mcpconform/conform/internal/history"
)

func TestNoShell(t *testing.T) {
	shellText := func(marker bool, capture history.Capture, runsCommands bool) *history.Run {
		run := readRun(trialOf("shell-text", success, request(0, refusedWith(500))))
		run.Histories[0].Marker, run.Server.Capture = marker, capture
		run.Tools[0].TextArguments, run.Tools[0].RunsCommands = []string{"text"}, runsCommands
		return run
	}
	assertRows(t, "input.no-shell", []verdictRow{
		{Pass, "No command", shellText(false, history.InSandbox, false)},
		{Fail, "was run", shellText(true, history.InSandbox, false)},
		{Skip, "tool's job", shellText(true, history.InSandbox, true)},
		{Skip, "only in the sandbox", shellText(false, history.ByEnv, false)},
	})
}
