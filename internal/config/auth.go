package config

import (
	"encoding/json"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// Auth describes the tokens that a server takes from its callers. What is empty is read from the server's metadata.
type Auth struct {
	Issuer, Audience string
	Scopes           []string
	// Claims is a JSON object of further claims.
	Claims json.RawMessage
}

// Revisions are the revisions of MCP that conform speaks, oldest first.
var Revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"}

func (n node) auth() *Auth {
	var auth Auth
	n.read(fields{
		"issuer":   set(&auth.Issuer, node.text),
		"audience": set(&auth.Audience, node.text),
		"scopes":   setList(&auth.Scopes, node.text),
		"claims": func(n node) {
			if auth.Claims = n.fixedBody(); n.Kind != yaml.MappingNode {
				n.fail(`expected "name: value" lines`)
			}
		},
	})
	return &auth
}

// homePath reads a path that starts at the user's home, with or without "~/".
func (n node) homePath() string {
	path := n.text()
	if filepath.IsLocal(path) && path[0] != '~' {
		path = "~/" + path
	}
	if path = expandHome(path); !filepath.IsAbs(path) {
		n.fail("expected a path in your home, such as .config/my-server")
	}
	return filepath.Clean(path)
}
