package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
)

func newExploreCommand() *cobra.Command {
	var (
		flags  runFlags
		budget time.Duration
	)
	cmd := &cobra.Command{
		Use:   "explore [flags] [-- COMMAND...]",
		Short: "Search for bugs that take several faults",
		Long: `Starts the server as run does, and tries sequences of faults, the shortest first: wherever the server makes a further
request after a fault, it tries each kind of fault there too. It also draws sequences over several calls from --seed.
A failure is shrunk, and printed as a scenario that run replays.`,
		Example: `  conform explore --env API_KEY=dummy-4f9a1c77 -- node server.js
  conform explore --budget 10m --tool 'create_*' --out conform-report`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if budget <= 0 {
				return errors.New("--budget must be more than 0, such as 2m")
			}
			return flags.run(cmd, args, engine.Options{Budget: budget})
		},
	}
	flags.register(cmd)
	cmd.Flags().DurationVar(&budget, "budget", 2*time.Minute, "search for this `DURATION`; discovery comes before it, and shrinking after")
	return cmd
}
