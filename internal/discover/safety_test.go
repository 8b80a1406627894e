package discover

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
)

func TestWhatIsAMutation(t *testing.T) {
	for _, tc := range []struct {
		tool, annotations, route string
		effect                   config.Effect
		want                     history.Safety
	}{
		{"place_order", `{}`, "POST a/orders", "", history.Mutates},
		{"place_order", `{}`, "POST a/orders", config.Reads, history.Reads},
		{"place_order", `{}`, "GET a/order", config.Mutates, history.Mutates},
		{"place_order", `{}`, "QUERY a/orders", "", history.Reads},
		{"place_order", `{}`, "PUT a/orders/{id}", "", history.Idempotent},
		{"place_order", `{"idempotentHint":true}`, "POST a/orders", "", history.Idempotent},
		{"orders", `{"readOnlyHint":true}`, "POST a/orders", "", history.Reads},
		{"orders", `{}`, "POST a/graphql query:orders", "", history.Reads},
		{"orders", `{}`, "POST a/graphql mutation:listItem", "", history.Mutates},
		{"orders", `{}`, "PATCH a/orders/{id}", "", history.Doubtful},
		{"orders", `{}`, "POST a/orders/search", "", history.Doubtful},
		{"cancel_order", `{}`, "POST a/orders/{id}/cancel", "", history.Doubtful},
		{"create_order", `{}`, "POST a/orders/save", "", history.Mutates},
		{"mark_order", `{}`, "POST a/api/orders.history", "", history.Doubtful},
		{"shop_findOrders", `{}`, "POST a/orders", "", history.Doubtful},
		{"find_orders", `{"readOnlyHint":false}`, "POST a/orders", "", history.Mutates},
		{"get_or_create_order", `{}`, "POST a/orders", "", history.Mutates},

		{"get_note", `{"readOnlyHint":true}`, "DELETE a/notes/{id}", "", history.Idempotent},
		{"get_note", `{"readOnlyHint":true}`, "PUT a/notes/{id}", "", history.Idempotent},
		{"get_note", `{"readOnlyHint":true,"idempotentHint":true}`, "PATCH a/notes/{id}", "", history.Doubtful},
		{"get_note", `{"readOnlyHint":true}`, "POST a/graphql mutation:markRead", "", history.Mutates},

		{"get_post", `{}`, "POST a/twirp/blog.Blog/GetPost", "", history.Reads},
		{"get_job_run", `{}`, "POST a/ AWSGlue.GetJobRun", "", history.Reads},
		{"create_job", `{"readOnlyHint":false}`, "POST a/ AWSGlue.GetJobRun", "", history.Reads},
		{"wallet_balance", `{}`, "POST a/rpc eth_call", "", history.Reads},
		{"run_report", `{}`, "POST a/v1/properties/1:runReport", "", history.Reads},
		{"queue", `{}`, "POST a/ AmazonSQS.SendMessage", "", history.Mutates},
		{"add_item", `{}`, "POST a/ DynamoDB_20120810.PutItem", "", history.Doubtful},
		{"get_post", `{}`, "POST a/posts", "", history.Doubtful},

		{"rephrase-text", `{}`, "POST a/v2/write/rephrase", "", history.Doubtful},
		{"rephrase-text", `{}`, "POST a/v2/write/rephrase", config.Mutates, history.Mutates},
		{"rephrase-text", `{"readOnlyHint":false}`, "POST a/v2/write/rephrase", "", history.Mutates},
		{"rephrase-text", `{"destructiveHint":true}`, "POST a/v2/write/rephrase", "", history.Mutates},
		{"ask", `{}`, "POST a/v1/chat/completions", "", history.Doubtful},
		{"calculate_shipping", `{}`, "POST a/rates", "", history.Doubtful},
		{"separate_youtube", `{}`, "POST a/youtube-jobs", "", history.Mutates},
		{"shop_create_task", `{}`, "POST a/list/{id}/task", "", history.Mutates},
		{"mail", `{}`, "POST a/mail/send", "", history.Mutates},
		{"create_list", `{}`, "POST a/folder/{id}/list", "", history.Doubtful},

		{"tell", `{}`, "GET a/bot/sendMessage", "", history.Doubtful},
		{"tell", `{}`, "GET a/ SendMessage", "", history.Doubtful},
		{"send_sms", `{}`, "GET a/sms", "", history.Doubtful},
		{"tell", `{"readOnlyHint":true}`, "GET a/bot/sendMessage", "", history.Reads},
		{"get_form", `{}`, "GET a/notes/edit", "", history.Reads},
		{"latest", `{}`, "GET a/blog/post", "", history.Reads},
		{"create_chart", `{}`, "GET a/chart", "", history.Reads},
	} {
		route := history.RouteUse{ID: history.ParseRoute(tc.route), Count: 1}
		healthy := &history.History{Exchanges: []history.Exchange{{
			Route: route.ID, Method: strings.Fields(tc.route)[0],
		}}}
		e := exploration{Found: &Found{Tool: history.Tool{Succeeded: true, Healthy: healthy, Routes: []history.RouteUse{route}}}, declared: config.Tool{Effect: tc.effect}}
		e.listed.Name = tc.tool
		require.NoError(t, json.Unmarshal([]byte(tc.annotations), &e.listed.Annotations))
		assert.Equal(t, tc.want, e.safetyOf(route), "%+v", tc)
	}
}

func TestSigningInIsAWriteOnlyWhereItIsTheToolsJob(t *testing.T) {
	const signIn, order = "POST a/login", "POST a/orders"
	safety := func(ids ...string) history.Safety {
		tool := history.Tool{Healthy: &history.History{}}
		for _, id := range ids {
			tool.Routes = append(tool.Routes, history.RouteUse{ID: history.ParseRoute(id), Count: 1})
			tool.Healthy.Exchanges = append(tool.Healthy.Exchanges, history.Exchange{Route: history.ParseRoute(id), Method: "POST"})
		}
		return (&exploration{Found: &Found{Tool: tool}}).safetyOf(tool.Routes[0])
	}
	assert.Equal(t, history.Doubtful, safety(signIn, order))
	assert.Equal(t, history.Mutates, safety(signIn))
}

func explorationOf(arguments string, exchanges ...history.Exchange) *exploration {
	tool := history.Tool{Arguments: json.RawMessage(arguments), Healthy: &history.History{Exchanges: exchanges}}
	for i := range exchanges {
		exchanges[i].Start, exchanges[i].Method = time.Duration(i), exchanges[i].Route.Method
		tool.Routes = append(tool.Routes, history.RouteUse{ID: exchanges[i].Route, Count: 1})
	}
	return &exploration{Found: &Found{Tool: tool}}
}

func TestARequestThatTradesTheCredentialForATokenSignsIn(t *testing.T) {
	secret := []string{"KEY"}
	for name, tc := range map[string]struct {
		next history.Exchange
		want history.Safety
	}{
		"a token":               {history.Exchange{Route: history.ParseRoute("POST a/chats"), Credential: "token"}, history.Doubtful},
		"the credential again":  {history.Exchange{Route: history.ParseRoute("POST a/chats"), Credential: "key", Secrets: secret}, history.Mutates},
		"nothing":               {history.Exchange{Route: history.ParseRoute("POST a/chats")}, history.Mutates},
		"a token for elsewhere": {history.Exchange{Route: history.ParseRoute("POST b/chats"), Credential: "token"}, history.Mutates},
	} {
		e := explorationOf("{}", history.Exchange{Route: history.ParseRoute("POST a/sessions"), Secrets: secret}, tc.next)
		assert.Equal(t, tc.want, e.safetyOf(e.Tool.Routes[0]), name)
	}
}

func TestAKeyOrAJobIsEvidenceOfAWrite(t *testing.T) {
	request := history.Exchange{Route: history.ParseRoute("POST a/transcode")}
	e := explorationOf("{}", request)
	assert.Equal(t, history.Doubtful, e.safetyOf(e.Tool.Routes[0]))
	e.Tool.Job = &history.Job{Poll: history.ParseRoute("GET a/status")}
	assert.Equal(t, history.Mutates, e.safetyOf(e.Tool.Routes[0]))
	request.Key = "k"
	e = explorationOf("{}", request)
	assert.Equal(t, history.Mutates, e.safetyOf(e.Tool.Routes[0]))
}

func TestAPutMayMutateIfTheServerMakesItsID(t *testing.T) {
	for _, tc := range []struct {
		name, arguments, reply string
		want                   bool
	}{
		{"made by the server", `{"text":"a"}`, `{}`, true},
		{"given by the caller", `{"id":"8f3k2j91"}`, `{}`, false},
		{"given by the API", `{}`, `{"url":"https://a/files/8f3k2j91.txt"}`, false},
	} {
		e := explorationOf(tc.arguments,
			history.Exchange{Route: history.ParseRoute("GET a/slot"), URL: "a/slot", Reply: tc.reply},
			history.Exchange{Route: history.ParseRoute("PUT a/files/{id}.txt"), URL: "a/files/8f3k2j91.txt?v=1"})
		route := e.Tool.Routes[1]
		route.Safety = e.safetyOf(route)
		assert.Equal(t, tc.want, e.makesID(route), tc.name)
	}
}
