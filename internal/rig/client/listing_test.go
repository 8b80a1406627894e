package client

import (
	"context"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func namesOf(tools []Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func TestCursors(t *testing.T) {
	page := func(tool, cursor string) string {
		return `"result":{"tools":[{"name":"` + tool + `"}],"nextCursor":` + cursor + `}`
	}
	refusal := `"error":{"code":-32602,"message":"bad cursor"}`
	for name, row := range map[string]struct {
		pages, tools  []string
		cursor, fails string
	}{
		"an empty one is followed":    {pages: []string{page("a", `""`), page("b", "null")}, tools: []string{"a", "b"}, cursor: `""`},
		"unless the list starts over": {pages: []string{page("a", `""`)}, tools: []string{"a"}, cursor: `""`},
		"also after several pages":    {pages: []string{page("a", `"x"`), page("b", `""`), page("a", `"x"`)}, tools: []string{"a", "b"}, cursor: `"x"`},
		"or the server refuses it":    {pages: []string{page("a", `""`), refusal}, tools: []string{"a"}, cursor: `""`},
		"any other refusal counts":    {pages: []string{page("a", `"x"`), refusal}, cursor: `"x"`, fails: "tools/list failed: bad cursor"},
		"an endless list":             {pages: []string{page("a", `"x"`)}, cursor: `"x"`, fails: "exceeds the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			server := &script{revision: LastWithInitialize, replies: map[string][]string{"tools/list": row.pages}}
			tools, err := server.onStdio(t).Tools(t.Context())
			if row.fails == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, row.fails)
			}
			assert.Equal(t, row.tools, namesOf(tools))
			assert.JSONEq(t, `{}`, string(server.got("tools/list")[0].Params))
			assert.JSONEq(t, `{"cursor":`+row.cursor+`}`, string(server.got("tools/list")[1].Params))
		})
	}
}

func TestResourcesAndPromptsAreCalledLikeTools(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 1})
	read := func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "read " + req.Params.URI}}}, nil
	}
	server.AddResource(&mcp.Resource{Name: "index", URI: "wiki://index"}, read)
	server.AddResource(&mcp.Resource{Name: "log", URI: "wiki://log"}, read)
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "page", URITemplate: "wiki://pages/{name}{?rev}"}, read)
	server.AddPrompt(&mcp.Prompt{Name: "review", Arguments: []*mcp.PromptArgument{{Name: "page", Required: true}, {Name: "tone"}}},
		func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := &mcp.TextContent{Text: "review " + req.Params.Arguments["page"]}
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: text}}}, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "prompt:own"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "a tool"}}}, nil, nil
	})
	for _, stateless := range []bool{false, true} {
		session := connectTo(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
		assert.Equal(t, "a tool", textOf(t, session, "prompt:own", "{}"))
		assert.Equal(t, "read wiki://index", textOf(t, session, "resource:wiki://index", "{}"))
		assert.Equal(t, "read wiki://pages/a%2Fb?rev=7", textOf(t, session, "template:wiki://pages/{name}{?rev}", `{"name":"a/b","rev":7}`))
		assert.Equal(t, "review Home", textOf(t, session, "prompt:review", `{"page":"Home"}`))
		result, _ := outcome(t, session, "resource:wiki://none", "{}")
		assert.True(t, result.RPCError)

		subjects, err := session.Subjects(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"resource:wiki://index", "resource:wiki://log", "template:wiki://pages/{name}{?rev}", "prompt:review"}, namesOf(subjects))
		assert.True(t, subjects[0].ReadOnly())
		assert.JSONEq(t, `{"type":"object","properties":{"name":{"type":"string"},"rev":{"type":"string"}},"required":["name","rev"]}`, string(subjects[2].InputSchema))
		assert.JSONEq(t, `{"type":"object","properties":{"page":{"type":"string"},"tone":{"type":"string"}},"required":["page"]}`, string(subjects[3].InputSchema))
	}
}

func TestOneBrokenListDoesNotHideTheOthers(t *testing.T) {
	session := (&script{revision: LastWithInitialize, capabilities: `"resources":{},"prompts":{}`, replies: map[string][]string{
		"resources/list": {`"error":{"code":-32603,"message":"the API is down"}`},
		"prompts/list":   {`"result":{"prompts":[{"name":"a"}]}`},
	}}).onStdio(t)
	tools, err := session.Tools(t.Context())
	require.NoError(t, err, "a server need not have tools")
	assert.Empty(t, tools)
	subjects, err := session.Subjects(t.Context())
	require.EqualError(t, err, "resources/list failed: the API is down")
	assert.Equal(t, []string{"prompt:a"}, namesOf(subjects))
}
