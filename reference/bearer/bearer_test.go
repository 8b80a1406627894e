package bearer_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/upstream/issuer"
	"github.com/mcpconform/conform/mockupstream"
	"github.com/mcpconform/conform/reference/bearer"
)

func ExampleProtect() {
	handler, err := bearer.Protect(http.NotFoundHandler(), bearer.Options{
		Issuer: "https://login.example.test", Resource: "https://mcp.example.test/mcp",
	})
	if err != nil {
		panic(err)
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/mcp", nil))
	fmt.Println(response.Code, response.Header().Get("WWW-Authenticate"))
	// Output: 401 Bearer resource_metadata="https://mcp.example.test/.well-known/oauth-protected-resource/mcp"
}

func TestOnlyValidTokensPassAndAnOutageSignsNobodyOut(t *testing.T) {
	mock, err := mockupstream.Start(mockupstream.Options{})
	require.NoError(t, err)
	defer func() { _ = mock.Close() }()
	provider, base := issuer.New(time.Now), "http://"+mock.Addr()
	mock.Reset(mockupstream.Behaviour{Healthy: func(r *mockupstream.Request) mockupstream.Reply {
		reply, _ := provider.Respond(r, base)
		return reply
	}})
	terms := config.Auth{Issuer: base + "/tenant", Audience: "https://mcp.test/mcp", Scopes: []string{"notes"}}
	handler, err := bearer.Protect(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, issuer.Subject(1), auth.TokenInfoFromContext(r.Context()).UserID)
	}), bearer.Options{Issuer: terms.Issuer, Resource: terms.Audience, Scopes: terms.Scopes})
	require.NoError(t, err)
	status := func(terms config.Auth, flaw history.TokenFlaw) int {
		provider.Adopt(terms)
		token, err := provider.Token(1, flaw)
		require.NoError(t, err)
		request, response := httptest.NewRequest(http.MethodPost, "/mcp", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(response, request)
		return response.Code
	}
	outage := mockupstream.Script{Faults: []mockupstream.Fault{{Status: http.StatusServiceUnavailable}}, Forever: true}

	mock.Inject(outage)
	assert.Equal(t, http.StatusInternalServerError, status(terms, ""))
	mock.Inject()
	assert.Equal(t, http.StatusOK, status(terms, ""))
	mock.Inject(outage)
	assert.Equal(t, http.StatusOK, status(terms, ""), "the keys are kept")
	for _, flaw := range []history.TokenFlaw{history.ExpiredToken, history.OtherAudience, history.BadSignature} {
		assert.Equal(t, http.StatusUnauthorized, status(terms, flaw), flaw)
	}
	foreign := config.Auth{Issuer: "https://other.test", Audience: terms.Audience}
	assert.Equal(t, http.StatusUnauthorized, status(foreign, ""))
	assert.Equal(t, http.StatusForbidden, status(config.Auth{Issuer: terms.Issuer, Audience: terms.Audience}, ""))
}
