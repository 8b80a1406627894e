package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/gate/compare"
	"github.com/mcpconform/conform/internal/report"
)

type compareFlags struct {
	out, view string
	verbose   bool
	clients   clientRuns
}

func newCompareCommand() *cobra.Command {
	var flags compareFlags
	cmd := &cobra.Command{
		Use:   "compare RUN...",
		Short: "Show what changed between two runs of a server, or several servers side by side",
		Long: `Each RUN is a directory that --out wrote, or a baseline file. For two of one server, it prints
what changed from the first to the second. For different servers, it prints one table of their coverage,
failures, defects and hosts. With --mcp-config it first runs every server of that file.

Exit codes: 0 the second is no worse, 1 it is worse, 2 a server could not be tested.`,
		Example: `  conform compare report-1.4.0 report-1.5.0
  conform compare conform-baseline.json conform-report
  conform compare tavily exa brave --out comparison
  conform compare --mcp-config mcp.json --out comparison`,
		RunE: flags.run,
	}
	views := []string{string(compare.Changes), string(compare.Table)}
	cmd.Flags().StringVar(&flags.out, "out", "", "write compare.html, compare.md and compare.json to `DIR`")
	cmd.Flags().StringVar(&flags.view, "view", "", "show this `VIEW` whatever the servers' names are: changes or table")
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "name every tool and route of a change")
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.RegisterFlagCompletionFunc("view", cobra.FixedCompletions(views, cobra.ShellCompDirectiveNoFileComp))
	flags.clients.register(cmd)
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, paths []string) error {
	if err := f.prepareOut(); err != nil {
		return err
	}
	view := compare.View(f.view)
	if view != "" && view != compare.Changes && view != compare.Table {
		return fmt.Errorf("--view %q: use changes or table", f.view)
	}
	var sides []compare.Side
	for _, path := range paths {
		side, err := loadSide(path)
		if err != nil {
			return err
		}
		sides = append(sides, side)
	}
	servers, err := f.clients.servers(cmd)
	switch count := len(paths) + len(servers); {
	case err != nil:
		return err
	case count < 2 && len(servers) == 0:
		return errors.New("name two or more saved runs or baselines, or give --mcp-config FILE")
	case view == compare.Changes && count != 2:
		return fmt.Errorf("--view changes needs two runs, and there are %d", count)
	case view == "" && len(servers) > 0:
		view = compare.Table
	}
	tested, err := f.clients.run(cmd, servers, f.out)
	if err != nil {
		return err
	}
	return f.conclude(cmd, report.Comparison{Comparison: compare.Of(append(sides, tested...), view)})
}

func (f *compareFlags) prepareOut() error {
	if f.out == "" {
		return nil
	}
	if err := errors.Join(report.Prepare(f.out), report.SetAsideComparison(f.out)); err != nil {
		return fmt.Errorf("--out %s cannot be written: %w", f.out, err)
	}
	return nil
}

func loadSide(path string) (side compare.Side, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return side, err
	}
	side.Label = filepath.Clean(path)
	if info.IsDir() {
		side.Run, err = report.LoadAll([]string{path})
		return side, err
	}
	if report.IsOwnFile(path) {
		return side, fmt.Errorf("%s is one file of a saved run: name its directory", path)
	}
	side.Baseline, err = baseline.Load(path)
	return side, err
}

func (f *compareFlags) conclude(cmd *cobra.Command, comparison report.Comparison) error {
	outliveReader()
	terminal := terminalOf(cmd.OutOrStdout())
	terminal.Verbose = f.verbose
	var unwritten error
	if f.out != "" {
		unwritten = comparison.Write(f.out)
		if unwritten == nil {
			terminal.Footer = []string{"Report: " + filepath.Join(f.out, report.CompareHTMLFile)}
		}
	}
	_ = comparison.Print(cmd.OutOrStdout(), terminal) // the files and the exit code stand without a reader
	if unwritten != nil {
		return fmt.Errorf("the comparison could not be written: %w", unwritten)
	}
	if code := comparison.ExitCode(); code != 0 {
		return exitCode(code)
	}
	return nil
}
