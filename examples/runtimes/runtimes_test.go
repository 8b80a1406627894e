// Package runtimes_test runs the examples that are not written for Node.
package runtimes_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/suite"
)

func TestServersInOtherRuntimesAreReachedAndJudged(t *testing.T) {
	needs.Sandbox(t)
	for _, tc := range []struct {
		example, program string
		// python runs the example with the interpreter that the program was installed for.
		python                         bool
		check, tool, scenario, verdict string
		route                          string
	}{
		{"fetch", "mcp-server-fetch", false, "retry.permanent", "fetch", "404-forever", "pass", "GET example.com/{id}"},
		{"boto3", "fastmcp", true, "mutation.once", "send_reminder", "reset-after-commit", "fail", "POST sqs.eu-west-1.amazonaws.com/ AmazonSQS.SendMessage"},
		{"java", "javac", false, "mutation.once", "place_order", "reset-after-commit", "fail", "POST api.shop.test/v1/orders"},
	} {
		t.Run(tc.example, func(t *testing.T) {
			options := suite.Options{
				Config: filepath.Join(tc.example, "conform.yaml"), Parallel: 2,
				Tools: []string{tc.tool}, Only: []string{tc.check}, Scenarios: []string{tc.scenario},
			}
			if program := needs.Program(t, tc.program); tc.python {
				options.Command = []string{filepath.Join(filepath.Dir(program), "python"), filepath.Join(tc.example, "server.py")}
			}
			report, err := suite.Execute(t.Context(), options)
			require.NoError(t, err)
			require.Len(t, report.Results, 1)
			result := report.Results[0]
			assert.Equal(t, []string{tc.verdict, tc.route}, []string{string(result.Verdict), result.Route}, result.Message)
		})
	}
}
