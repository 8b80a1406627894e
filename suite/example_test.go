package suite_test

import (
	"testing"

	"github.com/mcpconform/conform/suite"
)

func ExampleRun() {
	// In a file of your own, this is func TestConformance(t *testing.T).
	testConformance := func(t *testing.T) {
		suite.Run(t, suite.Options{
			Command:  []string{"go", "run", "./cmd/server"},
			Env:      map[string]string{"API_KEY": "dummy-4f9a1c77"},
			Baseline: "conform-baseline.json",
		})
	}
	_ = testConformance
}
