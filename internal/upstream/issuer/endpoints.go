package issuer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/mcpconform/conform/mockupstream"
)

var (
	// RFC 8414 puts this before the issuer's path, and OpenID after it.
	discoveryPath = regexp.MustCompile(`/\.well-known/(openid-configuration|oauth-authorization-server)`)
	jwksPath      = regexp.MustCompile(`(?i)/jwks?(\.json|/[\w-]+)?/?$`)
	// Keycloak, Google, Okta and Entra end the address of their keys in these words, which an API may use too.
	keysPath = regexp.MustCompile(`(?i)/(oauth2?|oidc|openid-connect|discovery|access)/(.*/)?(keys|certs)/?$`)
	// MSAL asks this before it trusts an authority.
	instancePath = regexp.MustCompile(`/discovery/instance$`)
	// Only a request that holds a minted token is taken for one of these.
	introspectionPath = regexp.MustCompile(`(?i)introspect|tokeninfo`)
	userInfoPath      = regexp.MustCompile(`(?i)/userinfo/?$`)
)

// Serves reports whether a request is for the identity provider.
func (i *Issuer) Serves(r *mockupstream.Request) bool { return i.endpointOf(r) != nil }

// Respond answers a request for the identity provider. It also refuses any other request that holds a minted token
// which is not active, as the real API would: some servers check a token by using it. base is the URL at which the
// server reaches the mock, or empty if it does so under every host name.
func (i *Issuer) Respond(r *mockupstream.Request, base string) (_ mockupstream.Reply, answered bool) {
	t, endpoint := i.carried(r), i.endpointOf(r)
	if t != nil && !i.active(t) && !introspectionPath.MatchString(r.Path) {
		refusal := mockupstream.JSON(http.StatusUnauthorized, `{"error":"invalid_token"}`)
		refusal.Header.Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		return refusal, true
	}
	if endpoint == nil {
		return mockupstream.Reply{}, false
	}
	body, _ := json.Marshal(endpoint(cmp.Or(base, i.originOf(r)))) // it is plain data
	return mockupstream.JSON(http.StatusOK, string(body)), true
}

// Carries reports whether a request holds a minted token.
func (i *Issuer) Carries(r *mockupstream.Request) bool { return i.carried(r) != nil }

func (i *Issuer) carried(r *mockupstream.Request) *token {
	if i.Terms().Issuer == "" {
		return nil
	}
	return i.tokenIn(fmt.Sprint(r.Header, r.Query, r.Path) + string(r.Body))
}

// endpointOf returns what makes the body of the reply, or nil.
func (i *Issuer) endpointOf(r *mockupstream.Request) func(origin string) any {
	isGet := r.Method == http.MethodGet
	switch {
	case isGet && discoveryPath.MatchString(r.Path):
		return func(origin string) any { return i.metadata(origin + discoveryPath.ReplaceAllString(r.Path, "")) }
	case isGet && (jwksPath.MatchString(r.Path) || keysPath.MatchString(r.Path) && r.Header.Get("Authorization") == ""):
		return keySet
	case isGet && instancePath.MatchString(r.Path) && r.Query.Has("authorization_endpoint"):
		return func(string) any { return instanceOf(r.Query.Get("authorization_endpoint")) }
	case introspectionPath.MatchString(r.Path) && i.Carries(r):
		return func(string) any { return i.introspect(i.carried(r)) }
	case userInfoPath.MatchString(r.Path) && i.Carries(r):
		return func(string) any { return i.carried(r).claims }
	}
	return nil
}

// originOf takes the scheme and the port from the issuer's URL if it can, since a request does not show them.
func (i *Issuer) originOf(r *mockupstream.Request) string {
	if known, err := url.Parse(i.Terms().Issuer); err == nil && known.Hostname() == r.Host {
		return known.Scheme + "://" + known.Host
	}
	return "https://" + r.Host
}

type metadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Keys          string   `json:"jwks_uri"`
	Introspection string   `json:"introspection_endpoint"`
	UserInfo      string   `json:"userinfo_endpoint"`
	EndSession    string   `json:"end_session_endpoint"`
	Responses     []string `json:"response_types_supported"`
	Grants        []string `json:"grant_types_supported"`
	Subjects      []string `json:"subject_types_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
	Challenges    []string `json:"code_challenge_methods_supported"`
	ClientAuth    []string `json:"token_endpoint_auth_methods_supported"`
}

func (i *Issuer) metadata(name string) metadata {
	base := strings.TrimSuffix(name, "/")
	// Clients compare the name exactly, and the request does not show whether it ends in a slash.
	if known := i.Terms().Issuer; strings.TrimSuffix(known, "/") == base {
		name = known
	}
	return metadata{
		Issuer: name, Authorization: base + "/authorize", Token: base + "/token", Keys: base + "/jwks.json",
		Introspection: base + "/introspect", UserInfo: base + "/userinfo", EndSession: base + "/logout",
		Responses: []string{"code"}, Grants: []string{"authorization_code", "refresh_token", "client_credentials"},
		Subjects: []string{"public"}, Algorithms: []string{string(jose.RS256)}, Challenges: []string{"S256"},
		ClientAuth: []string{"client_secret_basic", "client_secret_post", "private_key_jwt"},
	}
}

func keySet(string) any {
	key := jose.JSONWebKey{Key: signingKey().Public(), KeyID: keyID, Algorithm: string(jose.RS256), Use: "sig"}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key}}
}

func instanceOf(authorizationEndpoint string) any {
	authority, _, _ := strings.Cut(authorizationEndpoint, "/oauth2/")
	return struct {
		Discovery string     `json:"tenant_discovery_endpoint"`
		Aliases   []struct{} `json:"metadata"`
	}{authority + "/v2.0/.well-known/openid-configuration", []struct{}{}}
}

func (i *Issuer) introspect(t *token) any {
	answer := map[string]any{"active": i.active(t)}
	if i.active(t) {
		maps.Copy(answer, t.claims)
	}
	return answer
}
