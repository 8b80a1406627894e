package fix

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpconform/conform/internal/box/libraries"
	"github.com/mcpconform/conform/internal/history"
)

func faultedBy(products string) *history.History {
	return &history.History{Exchanges: []history.Exchange{{Products: products, Fault: history.Fault{Status: 503}}}}
}

func TestTheLanguageComesFromRequestsAndThenFromTheProgram(t *testing.T) {
	for _, tc := range []struct {
		products, program string
		want              Language
	}{
		{"python-httpx", "my-server", Python},
		{"stripe pythonbindings", "", Python},
		{"node", "", TypeScript},
		{"openai stainless-js", "", TypeScript},
		{"go-http-client", "npx", Go},
		{"shop", "npx", TypeScript},
		{"", "python3.12", Python},
		{"", "server.py", Python},
		{"google-api mongo", "cargo", ""},
		{"okhttp", "java", ""},
	} {
		run := &history.Run{Server: history.Server{Program: tc.program}, Tools: []history.Tool{{}, {Healthy: faultedBy(tc.products)}}}
		assert.Equal(t, tc.want, LanguageOf(run), "%+v", tc)
	}
	assert.Equal(t, Go, LanguageOf(&history.Run{Server: history.Server{Program: "node", Libraries: []string{libraries.Go}}}))
	assert.Equal(t, []Language{Python, Go, TypeScript}, Languages(Python))
}

func TestALibraryThatRetriesHasItsSettingNamed(t *testing.T) {
	for _, c := range []struct{ check, products, libraries, want string }{
		{resends, "openai stainless-python", "tenacity", "Pass max_retries=0"},
		{resends, "@slack:bolt @slack:web-api node", "", "retries: 0"},
		{resends, "axios", "axios-retry", "retryCondition"},
		{resends, "got", "", "retry.methods"},
		{resends, "python-requests", "", "allowed_methods"},
		{neverStops, "python-requests", "tenacity", "stop_after_attempt"},
		{retriesEarly, "node", "ky", "retry.afterStatusCodes"},
		{retriesEarly, "godo", "go go-retryablehttp", "set Backoff"},
	} {
		assert.Contains(t, For(c.check, faultedBy(c.products), strings.Fields(c.libraries)).Text, c.want)
	}
	for _, library := range libraries.Known {
		assert.Contains(t, For(resends, faultedBy(""), []string{library}).Text, library)
	}
	assert.Empty(t, For(resends, faultedBy("python-httpx"), nil))
	assert.Empty(t, For("fault.code", faultedBy("got"), nil))
}
