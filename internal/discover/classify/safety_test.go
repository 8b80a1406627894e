package classify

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
		{"save_order", `{"idempotentHint":true}`, "POST a/orders", "", history.Idempotent},
		{"create_note", `{"idempotentHint":true}`, "POST a/notes", "", history.Doubtful},
		{"create_note", `{"readOnlyHint":true}`, "POST a/notes", "", history.Doubtful},
		{"create_note", `{"readOnlyHint":true}`, "POST a/notes", config.Reads, history.Reads},
		{"add_label", `{"idempotentHint":true}`, "POST a/graphql mutation:issueUpdate", "", history.Idempotent},
		{"add_label", `{"idempotentHint":true}`, "POST a/graphql mutation:labelCreate", "", history.Doubtful},
		{"search_notes", `{"readOnlyHint":true}`, "POST a/notes/search", "", history.Reads},
		{"create_payment", `{"readOnlyHint":false}`, "POST a/payments/collect", "", history.Mutates},
		{"orders", `{"readOnlyHint":true}`, "POST a/orders", "", history.Reads},
		{"orders", `{}`, "POST a/graphql query:orders", "", history.Reads},
		{"set_title", `{}`, "POST a/graphql mutation:issueUpdate", "", history.Doubtful},
		{"add_comment", `{}`, "POST a/graphql mutation:issueUpdate", "", history.Mutates},
		{"set_title", `{}`, "POST a/graphql mutation:issueUpdate,commentCreate", "", history.Mutates},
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
		{"get_note", `{"readOnlyHint":true}`, "POST a/graphql mutation:viewCreate", "", history.Mutates},
		{"get_note", `{"readOnlyHint":true}`, "POST a/graphql mutation:markRead", "", history.Doubtful},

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
		var hints struct {
			ReadOnlyHint, DestructiveHint *bool
			IdempotentHint                bool
		}
		require.NoError(t, json.Unmarshal([]byte(tc.annotations), &hints))
		assert.Equal(t, tc.want, safetyOfFirst(Input{
			Tool: &history.Tool{Succeeded: true, Healthy: healthy, Routes: []history.RouteUse{route}}, Name: tc.tool, Effect: tc.effect,
			ReadOnly: hints.ReadOnlyHint, Destructive: hints.DestructiveHint, Idempotent: hints.IdempotentHint,
		}), "%+v", tc)
	}
}

func TestADescriptionOutweighsOnlyAPluralPath(t *testing.T) {
	safety := func(name, description string) history.Safety {
		input := inputOf("{}", history.Exchange{Route: history.ParseRoute("POST a/shops")})
		input.Name, input.Description = name, description
		return safetyOfFirst(input)
	}
	assert.Equal(t, history.Doubtful, safety("nearby", "Search for shops near an address. Use it before you create an order."))
	assert.Equal(t, history.Mutates, safety("nearby", "Find or create a shop."))
	assert.Equal(t, history.Mutates, safety("nearby", "A new shop for the list."))
	assert.Equal(t, history.Mutates, safety("create_shop", "Get a new shop."))
}

func TestSigningInIsAWriteOnlyWhereItIsTheToolsJob(t *testing.T) {
	const signIn, order = "POST a/login", "POST a/orders"
	safety := func(ids ...string) history.Safety {
		tool := history.Tool{Healthy: &history.History{}}
		for _, id := range ids {
			tool.Routes = append(tool.Routes, history.RouteUse{ID: history.ParseRoute(id), Count: 1})
			tool.Healthy.Exchanges = append(tool.Healthy.Exchanges, history.Exchange{Route: history.ParseRoute(id), Method: "POST"})
		}
		return safetyOfFirst(Input{Tool: &tool})
	}
	assert.Equal(t, history.Doubtful, safety(signIn, order))
	assert.Equal(t, history.Mutates, safety(signIn))
}

func inputOf(arguments string, exchanges ...history.Exchange) Input {
	tool := history.Tool{Arguments: json.RawMessage(arguments), Healthy: &history.History{Exchanges: exchanges}}
	for i := range exchanges {
		exchanges[i].Start, exchanges[i].Method = time.Duration(i), exchanges[i].Route.Method
		tool.Routes = append(tool.Routes, history.RouteUse{ID: exchanges[i].Route, Count: 1})
	}
	return Input{Tool: &tool}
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
		e := inputOf("{}", history.Exchange{Route: history.ParseRoute("POST a/sessions"), Secrets: secret}, tc.next)
		assert.Equal(t, tc.want, safetyOfFirst(e), name)
	}
}

func TestAKeyOrAJobIsEvidenceOfAWrite(t *testing.T) {
	request := history.Exchange{Route: history.ParseRoute("POST a/transcode")}
	e := inputOf("{}", request)
	assert.Equal(t, history.Doubtful, safetyOfFirst(e))
	e.Tool.Job = &history.Job{Poll: history.ParseRoute("GET a/status")}
	assert.Equal(t, history.Mutates, safetyOfFirst(e))
	request.Key = "k"
	e = inputOf("{}", request)
	assert.Equal(t, history.Mutates, safetyOfFirst(e))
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
		e := inputOf(tc.arguments,
			history.Exchange{Route: history.ParseRoute("GET a/slot"), URL: "a/slot", Reply: tc.reply},
			history.Exchange{Route: history.ParseRoute("PUT a/files/{id}.txt"), URL: "a/files/8f3k2j91.txt?v=1"})
		Safety(e)
		assert.Equal(t, tc.want, e.Tool.Routes[1].MakesID, tc.name)
	}
}

func safetyOfFirst(e Input) history.Safety {
	Safety(e)
	return e.Tool.Routes[0].Safety
}

func TestWhoseJobItIsToRunCommands(t *testing.T) {
	for _, tc := range []struct {
		tool, argument string
		declared       *bool
		want           bool
	}{
		{"run_command", "input", nil, true},
		{"frob", "command", nil, true},
		{"get_shell_company", "name", nil, false},
		{"run_report", "name", nil, false},
		{"run_command", "command", new(false), false},
		{"frob", "text", new(true), true},
	} {
		runs, source := RunsCommands(Input{Name: tc.tool, Tool: &history.Tool{TextArguments: []string{tc.argument}}}, tc.declared)
		assert.Equal(t, tc.want, runs, "%+v", tc)
		assert.Equal(t, tc.declared == nil, source.IsGuess(), "%+v", tc)
	}
}
