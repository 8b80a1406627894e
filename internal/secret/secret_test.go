package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/config"
)

func TestFindsAndMasks(t *testing.T) {
	set := Find(config.Server{
		Command: []string{"server", "--api-key", "flag-value-1", "--token=joined-value-2", "--name", "not-a-credential"},
		Env: map[string]string{
			"API_KEY": `p@ss/"word"+3`, "LONGER_KEY": `p@ss/"word"+3-and-more`, "SHORT_KEY": "abc", "OWN": "listed-value-4",
			"TOKEN_URL": "https://auth.test/token", "DB": "postgres://u:in-a-url-5@db.test/x", "HEADERS": `{"Authorization":"Bearer in-json-6"}`,
			"PASSWORD": "password",
		},
		Headers: map[string]string{"Authorization": "Bearer header-value-7"},
		Secrets: []string{"own"},
	})
	for text, want := range map[string]string{
		"flag-value-1 joined-value-2": "<secret:api-key> <secret:token>",
		`p@ss/"word"+3`:               "<secret:API_KEY>",
		`{"k":"p@ss/\"word\"+3"}`:     `{"k":"<secret:API_KEY>"}`,
		"?k=p%40ss%2F%22word%22%2B3":  "?k=<secret:API_KEY>",
		`p@ss/"word"+3-and-more`:      "<secret:LONGER_KEY>",
		"Basic ZmxhZy12YWx1ZS0xOg==":  "Basic <secret:api-key>",
		"listed-value-4 in-a-url-5":   "<secret:OWN> <secret:DB>",
		"in-json-6 header-value-7":    "<secret:HEADERS> <secret:Authorization>",

		"abc not-a-credential https://auth.test/token": "abc not-a-credential https://auth.test/token",
	} {
		assert.Equal(t, want, set.Mask(text))
	}
	assert.Equal(t, []string{"PASSWORD"}, set.PlainWords())
	assert.Equal(t, []string{"DB", "OWN"}, NamesIn(set.Mask("listed-value-4 in-a-url-5 listed-value-4")))
	assert.Equal(t, "x <secr", set.Keep("x flag-value-1", 7), "a credential is masked before the cut")
}

func TestACredentialIsMaskedWhereverItsVariablePutIt(t *testing.T) {
	for _, name := range []string{"API_KEY", "A_TOKEN", "A_SECRET", "PASSWORD", "AUTHORIZATION", "SESSION_COOKIE"} {
		cfg, err := config.Parse("conform.yaml", []byte("format: 1\nserver:\n  env:\n    PLAIN: ${"+name+"}\n"), func(string) (string, bool) { return "dummy-4f9a1c77", true })
		require.NoError(t, err)
		assert.Equal(t, "<secret:"+name+">", Find(cfg.Server).Mask("dummy-4f9a1c77"))
	}
}
