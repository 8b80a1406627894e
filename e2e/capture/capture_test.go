// Package capture_test compares the ways of running one server. It is apart from e2e so that CI can run it with the race detector.
package capture_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// verdicts tests two tools of a variant under a scenario or two of each family.
func verdicts(t *testing.T, variant, capture string, overHTTP bool, parallel int) (lines []string) {
	cfg, err := builtin.Config(variant, overHTTP)
	require.NoError(t, err)
	cfg.Capture = capture
	run, err := engine.Run(t.Context(), engine.Options{
		Config: cfg, Seed: engine.DefaultSeed, Parallel: parallel, AllowWrites: []string{"create_job"},
		Filter: history.Filter{
			Tools:     []string{"create_job", "get_job"},
			Scenarios: []string{"reset-after-commit*", "retry-after-date", "500-everywhere", "refused", "404-forever", "held-call"},
			Skip:      []string{"server.stdout", "input.no-shell", "cache.per-user"}, // each applies to one transport or capture
		},
	})
	require.NoError(t, err)
	require.Empty(t, run.Errors)
	for _, result := range check.Judge(run) {
		lines = append(lines, string(result.Verdict)+" "+result.Check+" "+result.Tool+" "+result.Scenario)
	}
	return lines
}

func TestVerdictsDoNotDependOnCaptureTransportOrParallelism(t *testing.T) {
	for variant, telling := range map[string]string{"reference": "pass", "naive": "fail"} {
		t.Run(variant, func(t *testing.T) {
			needs.Processes(t)
			t.Parallel()
			want := verdicts(t, variant, "env", false, 1)
			assert.True(t, slices.Contains(want, telling+" mutation.once create_job reset-after-commit"), want)
			t.Run("http", func(t *testing.T) { assert.Equal(t, want, verdicts(t, variant, "env", true, 8)) })
			for _, capture := range []string{"proxy", "sandbox"} {
				t.Run(capture, func(t *testing.T) {
					needs.Sandbox(t) // which also means Linux, the only system where Go reads SSL_CERT_FILE
					assert.Equal(t, want, verdicts(t, variant, capture, false, 8))
				})
			}
		})
	}
}
