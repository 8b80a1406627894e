package issuer

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// ErrNoIssuer says that neither the server nor the config names an identity provider.
var ErrNoIssuer = errors.New("it names no issuer")

var challengeParameter = regexp.MustCompile(`(?i)\b(resource_metadata|scope)\s*=\s*(?:"([^"]*)"|([^\s,]+))`)

// Terms works out which tokens a server takes, as "Authorization" in the MCP specification tells a client to. challenge
// is the WWW-Authenticate header with which the endpoint refused a request. get returns the server's document at a
// path, or nil: metadata is never fetched from another host, since it names the server's public address. What given
// sets comes first.
func Terms(given config.Auth, challenge string, endpoint *url.URL, get func(path string) []byte) (config.Auth, error) {
	parameters := map[string]string{}
	for _, match := range challengeParameter.FindAllStringSubmatch(challenge, -1) {
		parameters[strings.ToLower(match[1])] = match[2] + match[3]
	}
	paths := []string{resourceMetadataPath + strings.TrimSuffix(endpoint.Path, "/"), resourceMetadataPath}
	if named, err := url.Parse(parameters["resource_metadata"]); err == nil && named.Path != "" {
		paths = slices.Insert(paths, 0, named.Path)
	}
	var published struct {
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported"`
	}
	for _, path := range slices.Compact(paths) {
		if json.Unmarshal(get(path), &published) == nil && len(published.Issuers) > 0 {
			break
		}
	}
	terms := given
	terms.Issuer = cmp.Or(given.Issuer, cmp.Or(published.Issuers...))
	terms.Audience = cmp.Or(given.Audience, published.Resource, endpoint.String())
	if len(given.Scopes) == 0 {
		// Every scope is asked for, so that every tool can be called.
		terms.Scopes = append(strings.Fields(parameters["scope"]), published.Scopes...)
	}
	terms.Scopes = slices.Compact(slices.Sorted(slices.Values(terms.Scopes)))
	if terms.Issuer == "" {
		return terms, ErrNoIssuer
	}
	return terms, nil
}
