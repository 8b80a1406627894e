package container_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/history"
)

// verdicts runs a read and a write through a reset, a status and a refusal.
func verdicts(t *testing.T, cfg *config.Config, wantCapture string) map[string]check.Verdict {
	t.Helper()
	run, err := engine.Run(t.Context(), engine.Options{Config: cfg, Trusted: true, Seed: 1, Filter: history.Filter{
		Tools:     []string{"get_job", "create_job"},
		Scenarios: []string{"healthy", "reset-after-commit", "404-forever", "refused"},
	}})
	require.NoError(t, err)
	require.Empty(t, run.Errors)
	require.Equal(t, wantCapture, string(run.Server.Capture))
	found := map[string]check.Verdict{}
	for _, result := range check.Judge(run) {
		if result.Scenario != "" {
			found[fmt.Sprint(result.Check, " ", result.Tool, " ", result.Scenario)] = result.Verdict
		}
	}
	return found
}

func TestVerdictsAreTheSameInAContainer(t *testing.T) {
	image := buildImage(t, testEngine(t), map[string][]byte{"/server": buildStatic(t, "./testdata/reference")}, "USER 1234", `ENTRYPOINT ["/server"]`)
	for variant, want := range map[string]check.Verdict{"reference": check.Pass, "naive": check.Fail} {
		for transport, overHTTP := range map[string]bool{"stdio": false, "http": true} {
			t.Run(variant+" over "+transport, func(t *testing.T) {
				t.Parallel()
				cfg, err := builtin.Config(variant, overHTTP)
				require.NoError(t, err)
				outside := verdicts(t, cfg, "env")
				require.Equal(t, want, outside["mutation.once create_job reset-after-commit"])
				t.Logf("comparing %d verdicts", len(outside))

				cfg, err = builtin.Config(variant, overHTTP)
				require.NoError(t, err)
				cfg.Capture, cfg.Server.Image, cfg.Server.Command, cfg.Server.Dir = "", image, nil, ""
				assert.Equal(t, outside, verdicts(t, cfg, "container"))
			})
		}
	}
}
