package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/scenario"
)

func TestScenariosAboutTheServerGoToThePlainestTool(t *testing.T) {
	run := &history.Run{Tools: []history.Tool{toolWith("add", write), toolWith("get", read), toolWith("list", read)}}
	scenario.ChooseForServer(run.Tools, nil)
	assert.Equal(t, []string{"get many-404s-then-heal"}, planned(run, "many-404s-*"))
}

func TestOnlyTheStepBeforeAWriteIsHeld(t *testing.T) {
	next := history.RouteUse{ID: history.ParseRoute("GET a/y"), Safety: history.Reads, Count: 1}
	run := &history.Run{Tools: []history.Tool{toolWith("add", write), toolWith("edit", read, next, write), toolWith("join", read, next)}}
	assert.Equal(t, []string{"edit cancel-before-write GET a/y", "join cancel-between-steps GET a/x"}, planned(run, "cancel-be*"))
}

func TestAReadIsPairedWithAWriteOfItsResource(t *testing.T) {
	sending := func(name, method, url string, safety history.Safety) history.Tool {
		route := history.ParseRoute(method + " " + url)
		tool := toolWith(name, history.RouteUse{ID: route, Safety: safety})
		tool.Healthy.Exchanges = []history.Exchange{{Route: route, Method: method, URL: url + "?a=b", Reply: `{"id":"n1","title":"Milk"}`}}
		return tool
	}
	run := &history.Run{Tools: []history.Tool{
		sending("comment", "POST", "a/notes/1/comments", history.Mutates), sending("get", "GET", "a/notes/1", history.Reads),
		sending("list", "GET", "a/notes", history.Reads), sending("me", "GET", "a/me", history.Reads),
		sending("search", "POST", "a/me", history.Doubtful), sending("update", "PUT", "a/notes/1", history.Idempotent),
	}}
	scenario.FindWriters(run.Tools)
	trials := trialsOf(run, "read-write-read")
	if assert.Len(t, trials, 2) {
		assert.Equal(t, "200 with a bad body on GET a/notes/1; call get; call update; call get", trials[0].Steps.String())
		assert.JSONEq(t, `{"id":"n1","title":"Milk-before"}`, string(trials[0].Steps.Faults()[0].Body))
		assert.Equal(t, []bool{false, true}, []bool{trials[0].Tool.Writer.Part, trials[1].Tool.Writer.Part})
	}
}

func TestAPathIsReplacedWhereverItIsNested(t *testing.T) {
	for argument, tc := range map[string][2]string{
		"path":         {`{"path":"a.wav","n":1}`, `{"path":"~/sample.wav"}`},
		"file.path":    {`{"file.path":"a.wav"}`, `{"file.path":"~/sample.wav"}`},
		"input.path":   {`{"input":{"path":"a.wav","n":1}}`, `{"input":{"path":"~/sample.wav"}}`},
		"files.0.path": {`{"files":[{"path":"a.png","n":1}]}`, `{"files":[{"path":"~/sample.png","n":1}]}`},
		"paths.0":      {`{"paths":["a.png"]}`, `{"paths":["~/sample.png"]}`},
	} {
		tool := toolWith("tool")
		tool.PathArgument, tool.Arguments = argument, []byte(tc[0])
		trials := trialsOf(&history.Run{Tools: []history.Tool{tool}}, "home-path")
		assert.JSONEq(t, tc[1], string(trials[0].Steps[0].Arguments), argument)
	}
}

func TestNoToolCanWriteTheFileThatAnotherMustMiss(t *testing.T) {
	missing := func(name string) string {
		tool := toolWith(name)
		tool.Arguments = []byte(`{"path":"${scratch}/a.txt"}`)
		return string(scenario.MissingFile(&tool, "path").Steps[0].Arguments)
	}
	assert.NotEqual(t, missing("files.write"), missing("files.read"))
	assert.NotContains(t, missing("files.read"), ".", "a file is made for a name with an extension")
}
