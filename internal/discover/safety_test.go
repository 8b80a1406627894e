package discover

import (
	"encoding/json"
	"strings"
	"testing"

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
		{"mark_order", `{}`, "POST a/api/orders.history", "", history.Doubtful},
		{"shop_findOrders", `{}`, "POST a/orders", "", history.Doubtful},
		{"find_orders", `{"readOnlyHint":false}`, "POST a/orders", "", history.Mutates},
		{"get_or_create_order", `{}`, "POST a/orders", "", history.Mutates},
	} {
		route := history.RouteUse{ID: history.ParseRoute(tc.route), Count: 1}
		healthy := &history.History{Exchanges: []history.Exchange{{
			Route: route.ID, Method: strings.Fields(tc.route)[0],
		}}}
		e := exploration{Found: &Found{Tool: history.Tool{Healthy: healthy, Routes: []history.RouteUse{route}}}, declared: config.Tool{Effect: tc.effect}}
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
