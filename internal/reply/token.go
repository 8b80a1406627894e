package reply

import (
	"fmt"
	"net/http"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/sample"
	"github.com/mcpconform/conform/mockupstream"
)

// IsTokenRequest reports whether a request asks for an OAuth access token.
func IsTokenRequest(r *mockupstream.Request) bool { return r.Field("grant_type") != "" }

// token answers as RFC 6749, section 5.1, says, or in the shape that the OpenAPI file gives.
func (t *trial) token(r *mockupstream.Request) config.Reply {
	reply, described := t.api.reply(r, t.learned.Seed)
	if !described || len(reply.Body) == 0 {
		reply = config.Reply{Status: http.StatusOK, Body: []byte("{}")}
	}
	serial := t.tokens.Add(1)
	reply.Body = editObject(reply.Body, func(body map[string]any) {
		access := fmt.Sprintf("access%06d", serial)
		body["access_token"], body["refresh_token"] = access, fmt.Sprintf("refresh%06d", serial)
		body["token_type"], body["expires_in"] = "Bearer", sample.Named("expires_in", 0)
		if !IsTokenRequest(r) {
			body["token"], body["accessToken"] = access, access
		}
	})
	return reply
}
