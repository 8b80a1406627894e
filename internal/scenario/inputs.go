package scenario

import (
	"encoding/json"
	"path"

	"github.com/mcpconform/conform/internal/discover/sample"
	"github.com/mcpconform/conform/internal/history"
)

func inputs() []Scenario {
	return []Scenario{
		filePath("relative-path", ""),
		filePath("file-uri", "file://${scratch}/"),
		filePath("home-path", "~/"),
		filePath("spaced-path", "${scratch}/my déjà vu "),
		{
			// The upstream is down, to bring out any fallback that runs a program.
			ID: "shell-text", Steps: steps{everywhere(fault{Status: 500}), withCommand("text", "")}, aim: noRoute, fit: hideCommandInEachText,
			when: func(tool *history.Tool, run *history.Run) bool {
				return run.Server.Capture.Isolated() && len(tool.TextArguments) > 0 && (!tool.RunsCommands || tool.RunsCommandsSource.IsGuess())
			},
			needs: "the sandbox or a container, and a text argument of a tool whose job is not to run commands",
		},
	}
}

// filePath gives the tool's local-file argument a path that starts with prefix, to a file that exists.
func filePath(id, prefix string) Scenario {
	callWith := func(tool *history.Tool, argument, name string) steps {
		return steps{{Call: eachTool, Arguments: withText(tool, argument, prefix+name), File: name}}
	}
	return Scenario{
		ID: id, Steps: callWith(&history.Tool{}, "path", "sample.txt"), aim: noRoute,
		when: func(tool *history.Tool, _ *history.Run) bool { return tool.PathArgument != "" }, needs: "a local file",
		fit: func(trial *Trial, _ history.RouteUse, _ history.Settings) {
			argument := trial.Tool.PathArgument
			trial.Steps = callWith(trial.Tool, argument, "sample"+path.Ext(textOf(trial.Tool, argument)))
		},
	}
}

// withCommand adds to a text a command that runs whether or not the server puts the text in quotes.
func withCommand(argument, text string) step {
	const command = history.MarkerCommand
	return step{Call: eachTool, Background: true, Arguments: jsonOf(map[string]string{argument: text + command + "'" + command + "'"})}
}

func hideCommandInEachText(trial *Trial, _ history.RouteUse, _ history.Settings) {
	trial.Steps = trial.Steps[:1]
	for _, argument := range trial.Tool.TextArguments {
		trial.Steps = append(trial.Steps, withCommand(argument, textOf(trial.Tool, argument)))
	}
}

func fieldsOf(arguments json.RawMessage) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(arguments, &fields) // what is no object has no fields
	return fields
}

// textOf returns the healthy run's string argument at a dotted path. Any other is empty.
func textOf(tool *history.Tool, argument string) string {
	usual, _ := sample.Decode(tool.Arguments)
	value, _ := sample.Get(usual, sample.PathOf(usual, argument))
	text, _ := value.(string)
	return text
}

// withText returns the arguments of a step that changes one text. A list on its path is given whole, since lists are not merged.
func withText(tool *history.Tool, argument, text string) json.RawMessage {
	usual, _ := sample.Decode(tool.Arguments)
	at := sample.PathOf(usual, argument)
	var changed any = map[string]any{}
	for depth := range at {
		if outer, _ := sample.Get(usual, at[:depth]); sample.KindOf(outer) == "array" {
			changed = sample.Set(changed, at[:depth], outer)
			break
		}
	}
	return sample.Encode(sample.Set(changed, at, text))
}
