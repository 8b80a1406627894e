package issuer

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/mockupstream"
)

const name, audience = "https://login.test/tenant/", "https://mcp.test/mcp"

func newIssuer() (*Issuer, *time.Time) {
	now := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	i := New(func() time.Time { return now })
	i.Adopt(config.Auth{Issuer: name, Audience: audience, Scopes: []string{"a", "b"}, Claims: []byte(`{"tier":"gold"}`)})
	return i, &now
}

// ask sends a GET, or a POST if there is a body. The status is zero if the issuer does not answer.
func ask[T any](t *testing.T, i *Issuer, address, body string) (answer T, status int) {
	u, err := url.Parse(address)
	require.NoError(t, err)
	r := &mockupstream.Request{Method: http.MethodGet, Host: u.Host, Path: u.Path, Query: u.Query(), Body: []byte(body)}
	if body != "" {
		r.Method = http.MethodPost
	}
	reply, answered := i.Respond(r, "")
	if answered {
		require.NoError(t, json.Unmarshal(reply.Body, &answer))
	}
	return answer, reply.Status
}

func TestEachFlawIsTheOnlyThingWrongWithItsToken(t *testing.T) {
	i, now := newIssuer()
	published, _ := ask[metadata](t, i, name+".well-known/openid-configuration", "")
	keys, _ := ask[jose.JSONWebKeySet](t, i, published.Keys, "")
	for flaw, want := range map[history.TokenFlaw]struct {
		err    error
		active bool
	}{
		"": {nil, true}, history.ExpiredToken: {jwt.ErrExpired, false},
		history.OtherAudience: {jwt.ErrInvalidAudience, true}, history.BadSignature: {jose.ErrCryptoFailure, false},
	} {
		text, err := i.Token(2, flaw)
		require.NoError(t, err)
		parsed, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.RS256})
		require.NoError(t, err)
		var claims jwt.Claims
		if err = parsed.Claims(keys, &claims); err == nil {
			err = claims.Validate(jwt.Expected{Issuer: name, Subject: Subject(2), AnyAudience: []string{audience}, Time: *now})
		}
		assert.ErrorIs(t, err, want.err, flaw)

		seen, _ := ask[map[string]any](t, i, published.Introspection, "token="+text)
		if assert.Equal(t, want.active, seen["active"], flaw); want.active {
			assert.Equal(t, []any{"a b", "gold"}, []any{seen["scope"], seen["tier"]})
		}
		_, status := ask[any](t, i, "https://api.test/user?token="+text, "")
		assert.Equal(t, want.active, status != http.StatusUnauthorized, flaw)
	}
}

func TestATokenIsRenewedByTheGivenClock(t *testing.T) {
	i, now := newIssuer()
	token := func(after time.Duration) string {
		*now = now.Add(after)
		text, err := i.Token(1, "")
		require.NoError(t, err)
		return text
	}
	first := token(0)
	assert.Equal(t, first, token(time.Minute))
	assert.NotEqual(t, first, token(lifetime))
	seen, _ := ask[map[string]any](t, i, name+"introspect", "token="+first)
	assert.Equal(t, map[string]any{"active": false}, seen)
}

func TestForgedHeaders(t *testing.T) {
	i, _ := newIssuer()
	for flaw, want := range map[history.TokenFlaw]jose.Header{
		history.Unsigned: {Algorithm: "none"}, history.UnknownKey: {Algorithm: "RS256", KeyID: "unknown"},
	} {
		text, err := i.Token(1, flaw)
		require.NoError(t, err)
		parsed, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{jose.SignatureAlgorithm(want.Algorithm)})
		require.NoError(t, err)
		assert.Equal(t, want.KeyID, parsed.Headers[0].KeyID)
		assert.Error(t, parsed.Claims(signingKey().Public(), new(jwt.Claims)), "a verifier that ignores the key id must refuse it too")
		seen, _ := ask[map[string]any](t, i, name+"introspect", "token="+text)
		assert.Equal(t, false, seen["active"], flaw)
	}
}

func TestALapsedTokenIsTheOneThatWasAboutToExpire(t *testing.T) {
	i, now := newIssuer()
	for range 2 {
		used, err := i.Token(1, history.ExpiringToken)
		require.NoError(t, err)
		assert.True(t, i.active(i.tokenIn(used)))
		*now = now.Add(history.ExpiringLife)
		lapsed, err := i.Token(1, history.LapsedToken)
		require.NoError(t, err)
		assert.Equal(t, used, lapsed)
		assert.False(t, i.active(i.tokenIn(lapsed)))
	}
}

func TestCallersAreToldApartAndShareTheirRoutes(t *testing.T) {
	assert.Equal(t, []int{1, 2}, CallersIn(Subject(2)+"@example.test "+Subject(1)+" "+Subject(2)))
	request := &mockupstream.Request{Method: http.MethodGet, Host: "api.test", Path: "/users/" + Subject(2)}
	assert.Equal(t, "GET api.test/users/{id}", mockupstream.RouteOf(request))
}

func TestWhichRequestsAreForTheIssuer(t *testing.T) {
	i, _ := newIssuer()
	for address, want := range map[string]string{
		"https://login.test/.well-known/oauth-authorization-server/tenant": name,
		"https://other.test/common/v2.0/.well-known/openid-configuration":  "https://other.test/common/v2.0",
	} {
		published, _ := ask[metadata](t, i, address, "")
		assert.Equal(t, want, published.Issuer)
	}
	for path, want := range map[string]bool{
		"/.well-known/jwks.json": true, "/realms/a/protocol/openid-connect/certs": true, "/oauth2/default/v1/keys": true,
		"/tenant/discovery/v2.0/keys": true, "/v1/keys": false, "/certs": false, "/introspect": false, "/userinfo": false,
	} {
		assert.Equal(t, want, i.Serves(&mockupstream.Request{Method: http.MethodGet, Path: path}), path)
	}
}

func TestTerms(t *testing.T) {
	endpoint, _ := url.Parse("http://127.0.0.1:1/mcp")
	const document = `{"resource":"` + audience + `","authorization_servers":["` + name + `"],"scopes_supported":["b"]}`
	at := func(served string) func(string) []byte {
		return func(path string) []byte { return []byte(map[string]string{served: document}[path]) }
	}
	for path, challenge := range map[string]string{
		"/meta":                       `Bearer scope="a b", resource_metadata="https://mcp.test/meta"`,
		resourceMetadataPath + "/mcp": `Bearer scope=a`,
		resourceMetadataPath:          `Bearer resource_metadata="https://mcp.test/gone", scope="a"`,
	} {
		terms, err := Terms(config.Auth{}, challenge, endpoint, at(path))
		require.NoError(t, err)
		assert.Equal(t, config.Auth{Issuer: name, Audience: audience, Scopes: []string{"a", "b"}}, terms)
	}
	_, err := Terms(config.Auth{}, "Bearer", endpoint, at("/nowhere"))
	assert.ErrorIs(t, err, ErrNoIssuer)

	terms, err := Terms(config.Auth{Audience: "api://notes", Scopes: []string{"c"}},
		"", endpoint, at(resourceMetadataPath))
	require.NoError(t, err)
	assert.Equal(t, config.Auth{Issuer: name, Audience: "api://notes", Scopes: []string{"c"}}, terms)
}
