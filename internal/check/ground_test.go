package check

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A rule that the specification only describes or allows is our policy, and says so with drawingOn.
func TestACheckCitesTheSpecificationOnlyForWhatItDemands(t *testing.T) {
	// These are the key words of revision 2026-07-28, with what each is said of.
	demands := map[string]string{
		"progress.token":      "MUST only reference tokens of an active request",
		"progress.increasing": "MUST increase with each notification",
		"progress.stops":      "MUST stop after completion",
		"server.stdout":       "MUST NOT write anything but MCP messages",
		"server.cancel":       "SHOULD stop processing the cancelled request",
		"server.exits":        "SHOULD exit promptly when standard input is closed",
		"auth.caller":         "MUST validate access tokens and their audience, and MUST NOT pass them through",
		"input.no-shell":      "MUST validate all tool inputs",
	}
	for _, c := range All() {
		if strings.HasPrefix(c.Ground, specification) {
			word, _, _ := strings.Cut(demands[c.ID], " ")
			assert.Equal(t, string(c.Level), strings.ToLower(word), c.ID)
		}
	}
}
