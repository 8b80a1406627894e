package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHomeAuthAndProtocol(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	cfg, err := Parse("conform.yaml", []byte(`server:
  home: [.aws/config, ~/.kube/, /home/me/.netrc]
  protocol: 2025-06-18
  auth: {issuer: "https://login.test", audience: "http://localhost:${port}", scopes: notes, claims: {tier: 2}}`), testEnv)
	require.NoError(t, err)
	assert.Equal(t, []string{"/home/me/.aws/config", "/home/me/.kube", "/home/me/.netrc"}, cfg.Server.Home)
	assert.Equal(t, "2025-06-18", cfg.Server.Protocol)
	assert.Equal(t, &Auth{"https://login.test", "http://localhost:${port}", []string{"notes"}, []byte(`{"tier":2}`)}, cfg.Server.Auth)

	for text, want := range map[string]string{
		"server: {home: ../x}":          "a path in your home",
		"server: {protocol: 2025}":      "2025-06-18",
		"server: {auth: {claims: [a]}}": "name: value",
	} {
		_, err := Parse("conform.yaml", []byte(text), testEnv)
		assert.ErrorContains(t, err, want)
	}
}
