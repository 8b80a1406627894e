package suite_test

import (
	"context"
	"fmt"
	"log"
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

func ExampleExecute() {
	report, err := suite.Execute(context.Background(), suite.Options{
		Command: []string{"node", "server.js"},
		Custom: []suite.Scenario{{ID: "lost-reply", Steps: []suite.Step{
			{Inject: &suite.Injection{Route: "POST /v1/notes", Faults: []suite.Fault{{Break: "reset", AfterCommit: true}}}},
			{Call: "create_note", Expect: &suite.Expectation{Result: "error", Commits: suite.Exactly(1)}},
		}}},
		Scenarios: []string{"lost-reply"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Blocks {
			fmt.Println(result.Explain())
		}
	}
}
