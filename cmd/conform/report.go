package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/report"
)

func newReportCommand() *cobra.Command {
	var gate gateFlags
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Judge a saved run again, or merge the shards of one",
		Long: `Judge and render what "conform run --out DIR" saved, without the server.
Several directories are the shards of one run, and all of them must be given.`,
		Example: `  conform report conform-report --verbose
  conform report conform-report --fail-on warn
  conform report shard-1 shard-2 shard-3 --baseline conform-baseline.json --out conform-report`,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				return errors.New(`name the directory that "conform run --out DIR" wrote`)
			}
			run, err := report.LoadAll(dirs)
			if err != nil {
				return err
			}
			if _, err := gate.prepare(); err != nil {
				return err
			}
			return gate.conclude(cmd, run)
		},
	}
	gate.register(cmd)
	cmd.PreRunE = func(_ *cobra.Command, dirs []string) error {
		if slices.ContainsFunc(dirs, func(dir string) bool { return sameFile(dir, gate.out) }) {
			return nil // the saved run in --out is the one to judge
		}
		return gate.setAsideEarlier()
	}
	return cmd
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
