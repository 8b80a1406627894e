package fix

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
	assert.Equal(t, []Language{Python, Go, TypeScript}, Languages(Python))
}

func TestALibraryThatResendsHasItsSettingNamed(t *testing.T) {
	assert.Contains(t, Resending(faultedBy("openai stainless-python")), "max_retries=0")
	assert.Contains(t, Resending(faultedBy("@slack:bolt @slack:web-api node")), "retries: 0")
	assert.Empty(t, Resending(faultedBy("python-httpx")))
}
