package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
)

// runFlags are those of the commands that test a user's server.
type runFlags struct {
	server      serverFlags
	suite       suiteFlags
	allowWrites []string
}

func (f *runFlags) register(cmd *cobra.Command) {
	f.server.register(cmd)
	f.suite.register(cmd)
	cmd.Flags().StringSliceVar(&f.allowWrites, "allow-writes", nil, "outside the sandbox, call the writing tool with this exact `NAME` (repeatable)")
}

func (f *runFlags) run(cmd *cobra.Command, args []string, options engine.Options) (err error) {
	if options.Config, err = f.server.load(cmd, args); err != nil {
		return err
	}
	if err := f.server.requireSandbox(cmd, options.Config); err != nil {
		return err
	}
	options.AllowWrites = f.allowWrites
	return f.suite.test(cmd, options, f.server.words(args))
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND...]",
		Short: "Test a server",
		Long: `Starts the server in a sandbox in which every host name leads to a faulty mock, calls each of its tools
under each fault, and judges the record. Give it dummy credentials. It reads ./conform.yaml if there is one.`,
		Example: `  conform run --env API_KEY=dummy-4f9a1c77 -- node server.js
  conform run --tool 'create_*' --only 'mutation.*' -- npx -y some-mcp-server
  conform run --baseline conform-baseline.json --out conform-report
  conform run --url 'http://127.0.0.1:${port}/mcp' --env 'PORT=${port}' -- node server.js --http`,
		RunE: func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args, engine.Options{}) },
	}
	flags.register(cmd)
	return cmd
}
