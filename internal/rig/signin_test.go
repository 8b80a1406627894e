package rig

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/upstream"
	"github.com/mcpconform/conform/internal/upstream/issuer"
)

func TestWhoGetsAMintedToken(t *testing.T) {
	for name, row := range map[string]struct {
		capture         history.Capture
		publishes       bool
		auth            *config.Auth
		header, advises string
	}{
		"a local server":        {capture: history.ByEnv, publishes: true},
		"one in the config":     {capture: history.ByEnv, auth: &config.Auth{Issuer: "https://login.test"}},
		"a hosted server":       {capture: history.Uncaptured, publishes: true, advises: "--header"},
		"one with no metadata":  {capture: history.ByEnv, advises: "issuer: https://"},
		"one with a user's own": {capture: history.ByEnv, publishes: true, header: "Basic own", advises: "that you gave"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/metadata" && row.publishes:
				_, _ = fmt.Fprint(w, `{"authorization_servers":["https://login.test"]}`)
			case strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ey"):
				_, _ = io.Copy(w, r.Body)
			default:
				w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://public.test/metadata"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		cfg := &config.Config{Server: config.Server{Auth: row.auth}}
		r := &Rig{
			target:   &Target{Config: cfg, Capture: row.capture, Secrets: secret.Find(cfg.Server)},
			identity: &upstream.Identity{Issuer: issuer.New(time.Now)},
		}
		request, err := http.NewRequest(http.MethodPost, server.URL+"/mcp", strings.NewReader("call"))
		require.NoError(t, err)
		request.Header.Set("Authorization", row.header)
		response, err := callerTransport{rig: r, base: server.Client().Transport, caller: 1}.RoundTrip(request)
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, row.advises == "", string(body) == "call", name)
		assert.Contains(t, r.signIn.advice(), row.advises, name)
		server.Close()
	}
}
