package rig

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheNamesOfProductsAreKeptOfAUserAgent(t *testing.T) {
	mask := strings.NewReplacer("hunter2hunter2", "<secret:KEY>").Replace
	for want, header := range map[string]http.Header{
		"":                        {},
		"python-httpx":            {"User-Agent": {"python-httpx/0.28.1"}},
		"@slack:web-api node":     {"User-Agent": {"@slack:web-api/7.7.0 node/18.15.0"}},
		"openai stainless-python": {"User-Agent": {"OpenAI/Python 2.29.0"}, "X-Stainless-Lang": {"python"}},
		"fern-javascript":         {"X-Fern-Language": {"JavaScript"}},
		"shop":                    {"User-Agent": {"shop/1.0 (run by a user) user@example.com hunter2hunter2"}},
		"a b c d":                 {"User-Agent": {"a b c d e"}},
	} {
		assert.Equal(t, want, productsOf(header, mask))
	}
}
