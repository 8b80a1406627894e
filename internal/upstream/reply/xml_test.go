package reply

import (
	"encoding/xml"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/mockupstream"
)

func signed(service, line, form string) *mockupstream.Request {
	r := request(line, form)
	r.Header = http.Header{
		"Authorization": {"AWS4-HMAC-SHA256 Credential=dummy/20240115/us-east-1/" + service + "/aws4_request, SignedHeaders=host"},
		"Content-Type":  {"application/x-www-form-urlencoded"},
	}
	return r
}

func accepting(types, line string) *mockupstream.Request {
	r := request(line, "")
	r.Header = http.Header{"Accept": {types}}
	return r
}

func TestRepliesAndErrorsInXML(t *testing.T) {
	stubs := []config.Stub{stubOf("ListTopics", `{"Topics":[{"TopicArn":"a&b"}],"not a name":1}`), stubOf("/feed", `"<feed/>"`)}
	for name, row := range map[string]struct {
		request          *mockupstream.Request
		healthy, refused string
	}{
		"query": {
			signed("sns", "POST sns.aws.test/", "Action=ListTopics"),
			"<ListTopicsResponse><ListTopicsResult><Topics><member><TopicArn>a&amp;b</TopicArn></member></Topics></ListTopicsResult>",
			"<ErrorResponse><Error><Code>Throttling</Code>",
		},
		"EC2":           {signed("ec2", "POST ec2.aws.test/", "Action=DescribeVpcs"), "<DescribeVpcsResponse><id>", "<Response><Errors><Error><Code>"},
		"a bucket":      {signed("s3", "GET b.s3.aws.test/?list-type=2", ""), "<Key>sample10001</Key>", "\n<Error><Code>SlowDown</Code>"},
		"by path":       {signed("s3", "GET s3.aws.test/b", ""), "<ListBucketResult>", "\n<Error>"},
		"an object":     {signed("s3", "GET b.s3.aws.test/a.json", ""), `{"id":`, "\n<Error>"},
		"REST":          {signed("route53", "GET route53.aws.test/hostedzone", ""), "<response>", "<ErrorResponse>"},
		"AWS with JSON": {signed("lambda", "POST lambda.aws.test/permissions", `{"Action":"invoke"}`), `{"id":`, "{}"},
		"only XML":      {accepting("text/xml, application/atom+xml;q=0.9", "GET x.test/a"), "<response><id>", "<error><code>"},
		"JSON too":      {accepting("application/xml, */*", "GET x.test/a"), `{"id":`, "{}"},
		"a stub's text": {request("GET x.test/feed", ""), "<feed/>", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			healthy := planFor(t, config.Tool{}, config.Upstream{Stubs: stubs}).Responder(Options{})(row.request)
			refused := ErrorInKind(mockupstream.JSON(http.StatusTooManyRequests, "{}"), row.request)
			for want, got := range map[*string]mockupstream.Reply{&row.healthy: healthy, &row.refused: refused} {
				assert.Contains(t, string(got.Body), *want)
				isXML := strings.Contains(*want, "<")
				assert.Equal(t, isXML, got.Header.Get("Content-Type") == xmlType)
				assert.Equal(t, isXML, xml.Unmarshal(got.Body, new(any)) == nil)
			}
		})
	}
}

func TestOpenAPIGivesXML(t *testing.T) {
	plan, err := planWithAPI(t, `
openapi: 3.0.3
paths:
  /pet:
    get:
      responses:
        200:
          content:
            application/json: {example: {id: 1}}
            application/xml: {schema: {$ref: "#/components/schemas/Pet"}}
components:
  schemas:
    Pet:
      properties:
        id: {const: 7, xml: {attribute: true}}
        tags: {type: array, xml: {wrapped: true}, items: {const: red, xml: {name: tag}}}
`)
	require.NoError(t, err)
	respond := plan.Responder(Options{})
	assert.Equal(t, xml.Header+`<Pet id="7"><tags><tag>red</tag></tags></Pet>`, string(respond(accepting(xmlType, "GET x.test/pet")).Body))
	assert.JSONEq(t, `{"id":1}`, ask(respond, "GET x.test/pet"))
}
