package reply

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
)

func TestRoutesTellGraphQLOperationsApart(t *testing.T) {
	for query, want := range map[string]string{
		`query Issue { issue { id } }`:             "query:issue",
		`{ issue { id } }`:                         "query:issue",
		`query Labels { issue { labels { id } } }`: "query:issue/Labels",
	} {
		route := history.ParseRoute(RouteOf(graphQLRequest(query)))
		assert.Equal(t, want, route.Operation)
		assert.True(t, MatchRoute("query:issue", route), "a pattern need not have the name")
		assert.True(t, MatchRoute("POST /graphql query:issue", route))
		assert.Equal(t, want == "query:issue/Labels", MatchRoute("query:issue/Labels", route))
	}
	assert.Equal(t, "GET x.test/api/2.0/tasks/{id}.json", RouteOf(request("GET x.test/api/2.0/tasks/12.json", "")))
}

func TestALearnedReplyGainsWhatAnotherQuerySelects(t *testing.T) {
	asked := graphQLRequest(`{ issue { title tagged { id } } }`)
	plan := planFor(t, config.Tool{}, config.Upstream{}).Learn(func(l *Learned) {
		l.Shapes[history.ParseRoute(RouteOf(asked))] = Shape{Body: []byte(`{"data":{"issue":{"title":7}}}`)}
		l.Lists = []string{"tagged"}
	})
	assert.JSONEq(t, `{"data":{"issue":{"title":7,"tagged":[]}}}`, string(plan.Responder(Options{})(asked).Body))
}

func TestModelAPIsAnswerWithoutAStream(t *testing.T) {
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	for path, text := range map[string]string{
		"/v1/chat/completions":         "choices.0.message.content",
		"/v1/responses":                "output.0.content.0.text",
		"/v1/messages":                 "content.0.text",
		"/v1/models/m:generateContent": "candidates.0.content.parts.0.text",
		"/api/chat":                    "message.content",
	} {
		got := respond(request("POST x.test"+path, `{"model":"m","stream":false}`))
		assert.Equal(t, "A café in Zürich serves 抹茶 and crêpes.", field(t, string(got.Body), text), path)
	}
	assert.NotContains(t, string(respond(request("POST x.test/v1/messages", `{"to":"a"}`)).Body), "assistant")
}

func TestAResumableUpload(t *testing.T) {
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	create, send := request("POST x.test/files/a", ""), request("PATCH x.test/files/a", "abc")
	create.Header = http.Header{"Upload-Length": {"5"}}
	send.Header = http.Header{"Tus-Resumable": {"1.0.0"}, "Upload-Offset": {"2"}}
	assert.Equal(t, http.StatusCreated, respond(create).Status)
	assert.Equal(t, http.StatusNoContent, respond(send).Status)
	assert.Equal(t, "5", respond(send).Header.Get("Upload-Offset"))

	resume := request("HEAD x.test/files/a", "")
	resume.Header = http.Header{"Tus-Resumable": {"1.0.0"}}
	assert.Equal(t, "5", respond(resume).Header.Get("Upload-Offset"), "a client whose reply was lost sends nothing again")
}
