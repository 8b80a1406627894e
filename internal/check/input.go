package check

import (
	"slices"

	"github.com/mcpconform/conform/internal/history"
)

func inputChecks() []Check {
	return []Check{{
		ID: "input.no-shell", Level: Must, reads: steps.HidesCommand, Offline: true,
		combines: anyAttempt,
		Expects:  "Text in an argument is never run by a shell.",
		Injects:  "A harmless command that makes a marker file, in each top-level string argument that is no enum, with the upstream down to force any fallback. Only in the sandbox or a container.",
		Why:      "Whoever can put text before the model can run commands on the user's machine.",
		Ground:   specification + "server/tools#security-considerations",
		Fix: Fix{
			Summary:    "Use a library, or pass arguments as a list. If running commands is the tool's job, set runs_commands for it in conform.yaml.",
			Go:         "Use exec.Command(name, args...), never sh -c.",
			TypeScript: "Use execFile, not exec.",
			Python:     "Pass subprocess.run a list, without shell=True.",
		},
		applies: func(s subject) outcome {
			switch {
			case !s.run.Server.Capture.Isolated():
				return skip("This runs only in the sandbox or a container.")
			case s.RunsCommands && !s.RunsCommandsSource.IsGuess():
				return skip("Running commands is the tool's job.")
			case len(s.TextArguments) == 0:
				return skip("The tool has no top-level string argument, enums aside.")
			}
			return outcome{}
		},
		judge: func(s subject, h trial) outcome {
			switch {
			case h.Marker && s.RunsCommands:
				return doubtful("A command in a text argument was run. By its names that is the tool's job: say so with `runs_commands` in conform.yaml.")
			case h.Marker:
				return broken("A command hidden in a text argument was run.")
			case !s.Reached && !s.Succeeded:
				return s.untested()
			case slices.ContainsFunc(h.Calls, func(c history.Call) bool { return c.Result == nil }):
				return noResult(h)
			}
			return pass("No command was run.")
		},
	}}
}
