package convention

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	id     = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"
	signed = "Authorization: AWS4-HMAC-SHA256 Credential=a/20260101/us-east-1/sqs/aws4_request\n"
)

// request takes a host with its query, and headers on separate lines.
func request(t *testing.T, address, headers, body string) Request {
	parsed, err := url.Parse("//" + address)
	require.NoError(t, err)
	r := Request{Host: parsed.Host, Query: parsed.Query(), Header: http.Header{}, Body: []byte(body)}
	for line := range strings.Lines(headers) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		r.Header.Add(name, value)
	}
	return r
}

func TestKeysAreFoundByMeaning(t *testing.T) {
	const form = "--b\r\nContent-Disposition: form-data; name=\"payload\"\r\n\r\n{\"idempotency_key\":\"k\"}\r\n--b--\r\n"
	for _, tc := range []struct {
		address, headers, body string
		want                   Field
	}{
		{"a", "Idempotency-Key: k", "", Field{"Idempotency-Key", "k"}},
		{"a", "X-Vendor-Idempotency-Key: k", "", Field{"X-Vendor-Idempotency-Key", "k"}},
		{"a", "Repeatability-Request-ID: k", "", Field{"Repeatability-Request-Id", "k"}},
		{"a", "PayPal-Request-Id: k", "", Field{"Paypal-Request-Id", "k"}},
		{"a", "X-Amz-Client-Token: k", "", Field{"X-Amz-Client-Token", "k"}},
		{"a?clientToken=k", "", "", Field{"clientToken", "k"}},
		{"a", "", `{"IDEMPOTENCYKEY":7}`, Field{"IDEMPOTENCYKEY", "7"}},
		{"a", "", `{"order":{"payment":{"idempotency_key":"k"}}}`, Field{"order.payment.idempotency_key", "k"}},
		{"a", "", `{"Entries":[{"MessageDeduplicationId":"k"},{"MessageDeduplicationId":"l"}]}`, Field{"Entries.MessageDeduplicationId", "k,l"}},
		{"a", "", "Action=Run&Spot.ClientToken=k", Field{"Spot.ClientToken", "k"}},
		{"a", "", "order%5Bidempotency_key%5D=k", Field{"order.idempotency_key", "k"}},
		{"a", "Content-Type: multipart/form-data; boundary=b", form, Field{"payload.idempotency_key", "k"}},
		{"a", "Content-Type: application/cbor", "\xa1\x6bclientToken\x61k", Field{"clientToken", "k"}},
		{"a", signed, `<Zone><CallerReference>k</CallerReference></Zone>`, Field{"Zone.CallerReference", "k"}},
		{"a", "", `{"query":"mutation($a:In){pay(input:$a){id}}","variables":{"a":{"idempotencyKey":"k"}}}`, Field{"pay.input.idempotencyKey", "k"}},
		{"a", "", `{"query":"mutation($k:ID){pay(idempotencyKey:$k){id}}","variables":{"k":"k"}}`, Field{"pay.idempotencyKey", "k"}},
		{"a", "", `{"query":"mutation{pay @idempotent(key:\"k\"){id}}"}`, Field{"pay.idempotent_key", "k"}},
		{"a", "Idempotency-Key: k", `{"metadata":{"idempotency_key":"l"}}`, Field{"Idempotency-Key", "k"}},
		{"compute.googleapis.com?requestId=" + id, "", "", Field{"requestId", id}},
		{"a", signed, `{"requestId":"` + id + `"}`, Field{"requestId", id}},
		{"x.execute-api.us-east-1.amazonaws.com", "Idempotency-Key: k", "", Field{"Idempotency-Key", "k"}},

		{"a", signed + "Idempotency-Key: k", "", Field{}},
		{"a", signed, `{"pullRequestId":"` + id + `","requestId":"of a record"}`, Field{}},
		{"a", "Client-Token: a credential", "", Field{}},
		{"a", "X-Request-Id: " + id, `{"request_id":"` + id + `"}`, Field{}},
		{"a", "", `{"idempotency_key":"","clientToken":null}`, Field{}},
		{"a", "", `{"MessageBody":"{\"idempotency_key\":\"k\"}"}`, Field{}},
	} {
		assert.Equal(t, tc.want, GuardsOf(request(t, tc.address, tc.headers, tc.body), nil).Key, "%+v", tc)
	}
}

func TestADeclaredKeyComesFirst(t *testing.T) {
	r := request(t, "a", signed+"Idempotency-Key: header", `{"clientToken":"usual","ref":"top","order":{"ref":"inner"},"items":[{"tag":"a"},{"tag":"b"}]}`)
	for declared, want := range map[string]string{
		"ref": "top", "order.ref": "inner", "items.tag": "a,b", "items.1.tag": "b", "items[0].tag": "a",
		"idempotency-key": "header", "der.ref": "usual", "missing": "usual",
	} {
		assert.Equal(t, want, GuardsOf(r, []string{declared}).Key.Value, declared)
	}
}

func TestGuardsOtherThanKeys(t *testing.T) {
	for _, tc := range []struct {
		address, headers, body string
		want                   Guards
	}{
		{"a", `If-Match: "v7"`, "", Guards{Precondition: Field{"If-Match", `"v7"`}}},
		{"a", "If-None-Match: *", "", Guards{Precondition: Field{"If-None-Match", "*"}}},
		{"a?ifGenerationMatch=0", "", "", Guards{Precondition: Field{"ifGenerationMatch", "0"}}},
		{"a", signed, `{"ConditionExpression":"attribute_not_exists(id)"}`, Guards{Precondition: Field{"ConditionExpression", "attribute_not_exists(id)"}}},
		{"a", signed, `{"ConditionExpression":"n < :most"}`, Guards{Condition: Field{"ConditionExpression", "n < :most"}}},
		{"a", `If-None-Match: "v7"`, "", Guards{Condition: Field{"If-None-Match", `"v7"`}}},
		{"a", "Upload-Offset: 0", "", Guards{Precondition: Field{"Upload-Offset", "0"}}},
		{"a", "If-Match: *", "", Guards{}},
		{"a", `X-Amz-Copy-Source-If-Match: "v7"`, "", Guards{}},
		{"a", signed + "Idempotency-Key: k", "", Guards{IgnoredKey: "Idempotency-Key"}},

		{"a", "X-Request-Id: r", `{"id":"` + id + `","nonce":5}`, Guards{Ambiguous: []Field{{"X-Request-Id", "r"}, {"nonce", "5"}}, UUIDs: []Field{{"id", id}}}},
		{"a", "", `{"transactionId":"t"}`, Guards{Ambiguous: []Field{{"transactionId", "t"}}}},
		{"a", "X-Ms-Client-Request-Id: r\nX-Correlation-Request-Id: r\nX-Api-Key: " + id, `{"traceId":"` + id + `"}`, Guards{}},
		{"a", "", `{"jsonrpc":"2.0","id":"` + id + `"}`, Guards{}},
	} {
		got := GuardsOf(request(t, tc.address, tc.headers, tc.body), nil)
		got.Payload = ""
		assert.Equal(t, tc.want, got, "%+v", tc)
	}
}

func TestThePayloadLeavesOutKeysAndTraceIDs(t *testing.T) {
	for _, tc := range []struct {
		first, second string
		same          bool
	}{
		{`{"clientToken":"k","n":1,"trace_id":"a"}`, `{"n":1,"clientToken":"l","trace_id":"b"}`, true},
		{`{"jsonrpc":"2.0","id":1,"params":{"id":1}}`, `{"jsonrpc":"2.0","id":2,"params":{"id":1}}`, true},
		{`{"jsonrpc":"2.0","id":1,"params":{"id":1}}`, `{"jsonrpc":"2.0","id":1,"params":{"id":2}}`, false},
		{`{"n":9007199254740992}`, `{"n":9007199254740993}`, false},
		{"\x00%zz", "\x01%zz", false},
		{"some text", "other text", false},
	} {
		first, second := GuardsOf(request(t, "a", "", tc.first), nil), GuardsOf(request(t, "a", "", tc.second), nil)
		assert.Equal(t, tc.same, first.Payload == second.Payload, "%+v", tc)
	}
}

func TestEveryRowHasASource(t *testing.T) {
	for _, r := range table {
		assert.NotEmpty(t, r.source, r.names)
	}
}

func FuzzGuardsOf(f *testing.F) {
	f.Add("", `{"query":"mutation($a:I=$a){a(b:[{c:$a}],d:1e999)}"}`)
	f.Add("application/cbor", "\xa1\x01\x80")
	f.Add("multipart/mixed; boundary=b", "--b\r\n\r\n{")
	f.Add("", "<a></a></b>")
	f.Fuzz(func(t *testing.T, contentType, body string) {
		r := Request{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
		assert.Equal(t, GuardsOf(r, nil), GuardsOf(r, nil))
	})
}
