package convention

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheFirstVerbOfANameDecides(t *testing.T) {
	for want, names := range map[Effect][]string{
		Reads:      {"get_post", "get_job_run", "shop_findOrders", "API-post-search", "order_list", "listDBUpdates"},
		Computes:   {"translate-text", "validateAddress"},
		Overwrites: {"update_list", "find_and_replace"},
		Writes:     {"create_list", "get_or_create_user", "slack_post_message", "issueCreate", "SMSSend", "search_and_order"},
		Unknown:    {"rephrase-text", "run_code", "address", ""},
	} {
		for _, name := range names {
			assert.Equal(t, want, VerbOf(name).Effect, name)
		}
	}
}

func TestOnlyReadsDistrustsAnyWordThatMayWrite(t *testing.T) {
	for name, want := range map[string]bool{"get_user": true, "get_post": false, "run_query": false, "check_in": false, "list_delete": false} {
		assert.Equal(t, want, OnlyReads(name), name)
	}
}

func TestWhatAnEndpointDoes(t *testing.T) {
	for _, tc := range []struct {
		path, operation string
		effect          Effect
		rpc             bool
	}{
		{"/", "DynamoDB_20120810.Scan", Reads, true},
		{"/", "DynamoDB_20120810.BatchGetItem", Reads, true},
		{"/", "DynamoDB_20120810.TransactWriteItems", Writes, true},
		{"/", "DynamoDB_20120810.PutItem", Overwrites, true},
		{"/", "Kinesis_20131202.PutRecord", Writes, true},
		{"/", "DescribeDBInstances", Reads, true},
		{"/", "StartQuery", Writes, true},
		{"/", "AcknowledgeQuery", Computes, true},
		{"/", "ReceiveMessage", Unknown, true},
		{"/rpc", "eth_call", Reads, true},
		{"/rpc", "eth_getBalance", Reads, true},
		{"/rpc", "eth_sendRawTransaction", Writes, true},
		{"/rpc", "eth_call,eth_getBalance", Reads, true},
		{"/rpc", "eth_call,eth_sendRawTransaction", Writes, true},
		{"/rpc", "get_or_create", Writes, true},
		{"/rpc", "tools/list", Reads, true},
		{"/twirp/blog.Blog/GetPost", "", Reads, true},
		{"/acme.blog.v1.BlogService/CreateList", "", Writes, true},
		{"/service/Logs/operation/GetMetricData", "", Reads, true},
		{"/v1/documents:runQuery", "", Reads, true},
		{"/v1/emails:send", "", Writes, true},
		{"/api/chat.postMessage", "", Writes, true},
		{"/api/conversations.replies", "", Computes, true},
		{"/permissions", "read", Unknown, false},
		{"/orders/search.json", "", Reads, false},
		{"/search/issues", "", Computes, false},
		{"/list/{id}/task", "", Unknown, false},
	} {
		got := EndpointOf(tc.path, tc.operation)
		assert.Equal(t, tc.effect, got.Effect, "%+v", tc)
		assert.Equal(t, tc.rpc, got.RPC, "%+v", tc)
	}
}
