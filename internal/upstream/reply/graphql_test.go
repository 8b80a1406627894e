package reply

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/config"
)

func TestOnlyErrorsAreLeftOutOfGraphQLReplies(t *testing.T) {
	respond := planFor(t, config.Tool{}, config.Upstream{}).Responder(Options{})
	for query, want := range map[string]string{
		`mutation { cancelOrder { id error { message } } }`:                              `{"cancelOrder":{"id":ID,"error":null}}`,
		`mutation { rejectInvites { id } invalidateCache { id } }`:                       `{"rejectInvites":[{"id":ID}],"invalidateCache":{"id":ID}}`,
		`mutation { resolveError { id } }`:                                               `{"resolveError":{"id":ID}}`,
		`{ errors { id } }`:                                                              `{"errors":[{"id":ID}]}`,
		`{ order { cancellation { id } failedJobs { id } userErrors { id } } }`:          `{"order":{"cancellation":{"id":ID},"failedJobs":[{"id":ID}],"userErrors":[]}}`,
		`mutation { abort { ... on AbortPayload { id } ... on AccessDenied { name } } }`: `{"abort":{"id":ID}}`,
	} {
		assert.JSONEq(t, `{"data":`+strings.ReplaceAll(want, "ID", `"sample10001"`)+`}`, string(respond(graphQLRequest(query)).Body), query)
	}
}
