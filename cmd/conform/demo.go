package main

import (
	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/builtin"
	"github.com/mcpconform/conform/internal/engine"
)

func newDemoCommand() *cobra.Command {
	var (
		suite suiteFlags
		naive bool
	)
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Test the built-in reference server, or a version of it with typical bugs",
		Long:  "Runs the suite against the reference server, which passes. It needs no namespaces, Node or Docker.",
		Example: `  conform demo
  conform demo --naive --out conform-report`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			variant, words := "reference", []string(nil)
			if naive {
				variant, words = "naive", []string{"--naive"}
			}
			cfg, err := builtin.Config(variant, false)
			if err != nil {
				return err
			}
			return suite.test(cmd, engine.Options{Config: cfg, Trusted: true}, words)
		},
	}
	suite.register(cmd)
	cmd.Flags().BoolVar(&naive, "naive", false, "test a version with typical bugs, to see some findings")
	return cmd
}
