package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
)

func newRunCommand() *cobra.Command {
	var (
		server      serverFlags
		suite       suiteFlags
		allowWrites []string
	)
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND...]",
		Short: "Test a server",
		Long: `Starts the server in a sandbox in which every host name leads to a faulty mock, calls each of its tools
under each fault, and judges the record. Give it dummy credentials. It reads ./conform.yaml if there is one.`,
		Example: `  conform run --env API_KEY=dummy-4f9a1c77 -- node server.js
  conform run --tool 'create_*' --only 'mutation.*' -- npx -y some-mcp-server
  conform run --baseline conform-baseline.json --out conform-report
  conform run --url 'http://127.0.0.1:${port}/mcp' --env 'PORT=${port}' -- node server.js --http`,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := server.load(cmd, args)
			if err != nil {
				return err
			}
			return suite.test(cmd, engine.Options{Config: cfg, AllowWrites: allowWrites}, server.words(args))
		},
	}
	server.register(cmd)
	suite.register(cmd)
	cmd.Flags().StringSliceVar(&allowWrites, "allow-writes", nil, "outside the sandbox, call the writing tool with this exact `NAME` (repeatable)")
	return cmd
}
