package client

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// nameHeader returns the header that names the tool, resource, prompt or task of a request.
func nameHeader(name string) http.Header { return http.Header{"Mcp-Name": {headerValue(name)}} }

// mirrored is the part of an input schema that says which arguments are sent as headers too.
type mirrored struct {
	Header     string               `json:"x-mcp-header"`
	Properties map[string]*mirrored `json:"properties"`
}

func mirrorArguments(header http.Header, schema *mirrored, value json.RawMessage) {
	switch {
	case schema == nil || !present(value):
	case isObject(value):
		for name, field := range loosely[map[string]json.RawMessage](value) {
			mirrorArguments(header, schema.Properties[name], field)
		}
	case httpguts.ValidHeaderFieldName(schema.Header):
		header.Set("Mcp-Param-"+schema.Header, headerValue(asText(value)))
	}
}

// headerValue encodes text that a header could not carry unchanged, as the specification's "Value Encoding" says.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	unprintable := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unprintable || strings.TrimSpace(text) != text || strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix) {
		return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
	}
	return text
}
