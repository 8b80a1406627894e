package suite

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/engine"
)

var configPath = flag.String("config", "", "test the server of this conform.yaml instead of the reference")

func TestConformance(t *testing.T) {
	if *configPath != "" {
		Run(t, Options{Config: *configPath})
		return
	}
	cfg, err := builtin.Config("reference", false)
	require.NoError(t, err)
	Options{FailOn: "inconclusive"}.run(t, engine.Options{Config: cfg, Trusted: true, Rerun: []string{"conform", "demo"}})
}
