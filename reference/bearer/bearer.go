// Package bearer makes an MCP server over HTTP an OAuth resource server. It takes only JWTs that its issuer signed for
// it, and publishes the metadata (RFC 9728) that tells a client where to get one.
package bearer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// Options say which tokens a server takes.
type Options struct {
	// Issuer is the identity provider's URL, exactly as its tokens give it.
	Issuer string
	// Resource is the public URL of the MCP endpoint, which a token must name as its audience.
	Resource string
	// Scopes must all be granted.
	Scopes []string
	// HTTP fetches the issuer's keys. If nil, it is [http.DefaultClient].
	HTTP *http.Client
}

// Protect serves the metadata, and passes on every other request only if its token is valid. A tool finds its caller in
// the request's Extra.TokenInfo.UserID. It must not send the token on to an API, for which it was not issued.
func Protect(next http.Handler, o Options) (http.Handler, error) {
	resource, err := url.Parse(o.Resource)
	if err != nil || resource.Host == "" {
		return nil, fmt.Errorf("the resource %q is not a URL", o.Resource)
	}
	issuer, err := url.Parse(o.Issuer)
	if err != nil || issuer.Host == "" {
		return nil, fmt.Errorf("the issuer %q is not a URL", o.Issuer)
	}
	metadataURL := wellKnown(*resource, "oauth-protected-resource")
	metadata := auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource: o.Resource, AuthorizationServers: []string{o.Issuer}, ScopesSupported: o.Scopes,
	})
	v := &verifier{Options: o, keys: newKeyCache(issuer, o.HTTP)}
	guarded := auth.RequireBearerToken(v.verify, &auth.RequireBearerTokenOptions{
		ResourceMetadataURL: metadataURL.String(), Scopes: o.Scopes, ClockSkew: jwt.DefaultLeeway,
	})(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == metadataURL.Path {
			metadata.ServeHTTP(w, r)
		} else {
			guarded.ServeHTTP(w, r)
		}
	}), nil
}

// wellKnown puts a well-known name between the host and the path of a URL.
func wellKnown(u url.URL, name string) *url.URL {
	u.Path = "/.well-known/" + name + strings.TrimSuffix(u.Path, "/")
	return &u
}

type verifier struct {
	Options
	keys *keyCache
}

// algorithms leaves out "none" and the symmetric ones, with which a public key could sign.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.PS256, jose.ES256, jose.EdDSA}

// errIssuerDown is not an invalid token, so the SDK answers 500. A 401 would make the client sign its user out.
var errIssuerDown = errors.New("the identity provider cannot be reached; try again later")

func (v *verifier) verify(ctx context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil {
		return nil, auth.ErrInvalidToken
	}
	keys, err := v.keys.with(ctx, parsed.Headers[0].KeyID)
	if err != nil {
		return nil, errIssuerDown
	}
	var claims struct {
		jwt.Claims
		Scope string `json:"scope"`
	}
	if parsed.Claims(keys, &claims) != nil || claims.Expiry == nil || claims.Subject == "" {
		return nil, auth.ErrInvalidToken
	}
	if claims.Validate(jwt.Expected{Issuer: v.Issuer, AnyAudience: []string{v.Resource}, Time: time.Now()}) != nil {
		return nil, auth.ErrInvalidToken
	}
	scopes := strings.Fields(claims.Scope)
	return &auth.TokenInfo{UserID: claims.Subject, Scopes: scopes, Expiration: claims.Expiry.Time()}, nil
}
