package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/rig/secret"
	"github.com/mcpconform/conform/internal/scenario"
)

func newScenariosCommand() *cobra.Command {
	sources := config.Sources{SkipServer: true}
	cmd := &cobra.Command{
		Use:   "scenarios [ID]",
		Short: "List the scenarios, or print one as YAML to start from",
		Long: `Lists the built-in scenarios, and then your own from ./conform.yaml and --scenario-file.
With an ID, prints that scenario as a file for --scenario-file. A built-in one gets the id my-ID.`,
		Example: `  conform scenarios
  conform scenarios reset-after-commit > mine.yaml
  conform run --scenario-file mine.yaml --scenario my-reset-after-commit -- node server.js`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return idsOf(scenario.Catalogue()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := sources.Load(os.LookupEnv)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return printScenarioList(cmd.OutOrStdout(), cfg.Scenarios)
			}
			return printScenario(cmd.OutOrStdout(), args[0], cfg)
		},
	}
	cmd.Flags().StringVar(&sources.File, "config", "", "read this `FILE` instead of ./conform.yaml")
	cmd.Flags().StringArrayVar(&sources.ScenarioFiles, "scenario-file", nil, "add the scenarios of this YAML `FILE` (repeatable)")
	cmd.Flags().StringVar(&sources.EnvFile, "env-file", "", "take variables from a .env `FILE`")
	return cmd
}

func printScenarioList(out io.Writer, own []history.Scenario) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range slices.Concat(scenario.Catalogue(), own) {
		text := s.String()
		if s.Source != "" {
			text += " (" + s.Source + ")"
		}
		if _, err := fmt.Fprintf(table, "%s\t%s\n", s.ID, report.Printable(text)); err != nil {
			return err
		}
	}
	return table.Flush()
}

func printScenario(out io.Writer, id string, cfg *config.Config) error {
	all := slices.Concat(cfg.Scenarios, scenario.Catalogue())
	i := slices.Index(idsOf(all), id)
	if i < 0 {
		return fmt.Errorf("there is no scenario %q; the nearest is %q", id, config.Nearest(id, idsOf(all)))
	}
	chosen, isOwn := all[i], i < len(cfg.Scenarios)
	if !isOwn {
		chosen.ID = "my-" + id
	}
	data, err := config.EncodeScenarios([]history.Scenario{chosen})
	if err != nil {
		return err
	}
	text := string(data)
	if isOwn {
		text = secret.Find(cfg.Server).Mask(text) // its variables have been filled in
	}
	_, err = io.WriteString(out, text)
	return err
}
