package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/gate"
	"github.com/mcpconform/conform/internal/gate/baseline"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
)

// gateFlags are the flags of every command that ends in a verdict.
type gateFlags struct {
	out          string
	failOn       string
	baselinePath string
	update       bool
	verbose      bool
	github       bool

	accepted *baseline.File
}

var failOnChoices = []string{string(check.Fail), string(check.Warn), string(check.Inconclusive)}

func (g *gateFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&g.out, "out", "", "write report.html, report.json, junit.xml, summary.md and the saved run to `DIR`")
	flags.StringVar(&g.failOn, "fail-on", "", "the mildest `VERDICT` that fails the gate: fail, warn or inconclusive\n"+
		"(default: fail, and with --baseline a new warning too)")
	flags.StringVar(&g.baselinePath, "baseline", "", "fail only on what is worse than this baseline `FILE`")
	flags.BoolVar(&g.update, "update-baseline", false, "record how the server behaves today in the --baseline file")
	flags.BoolVarP(&g.verbose, "verbose", "v", false, "show every finding in full")
	flags.BoolVar(&g.github, "github", false, "in GitHub Actions, add annotations, a step summary and step outputs")
	cmd.PreRunE = func(*cobra.Command, []string) error { return g.setAsideEarlier() }
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOnChoices, cobra.ShellCompDirectiveNoFileComp))
}

// setAsideEarlier comes before anything that can fail, such as reading the config.
func (g *gateFlags) setAsideEarlier() error {
	if g.out == "" {
		return nil
	}
	if err := report.SetAside(g.out); err != nil {
		return fmt.Errorf("--out %s cannot be written: %w", g.out, err)
	}
	return nil
}

// prepare finds the mistakes that would otherwise show only after the run.
// It returns the tools that must get the scenarios about the whole server.
func (g *gateFlags) prepare() (baselineTools []string, err error) {
	if g.failOn != "" && check.Verdict(g.failOn).Severity() == 0 {
		return nil, fmt.Errorf("--fail-on %q: use fail, warn or inconclusive", g.failOn)
	}
	if g.update && g.baselinePath == "" {
		return nil, errors.New("--update-baseline needs the file to write: add --baseline conform-baseline.json")
	}
	if g.baselinePath != "" {
		g.accepted, err = baseline.Load(g.baselinePath)
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && g.update:
			g.accepted = &baseline.File{}
		case missing:
			return nil, fmt.Errorf("--baseline: %s does not exist; add --update-baseline to write it", g.baselinePath)
		case err != nil:
			return nil, fmt.Errorf("--baseline: %w", err)
		}
		baselineTools = g.accepted.Unsampled()
	}
	if g.update {
		if err := report.Prepare(filepath.Dir(g.baselinePath)); err != nil {
			return nil, fmt.Errorf("--baseline %s cannot be written: %w", g.baselinePath, err)
		}
	}
	if g.out != "" {
		if err := report.Prepare(g.out); err != nil {
			return nil, fmt.Errorf("--out %s cannot be written: %w", g.out, err)
		}
	}
	return baselineTools, nil
}

// conclude judges a run, writes and prints its reports, and returns its exit code.
func (g *gateFlags) conclude(cmd *cobra.Command, run *history.Run) error {
	outliveReader()
	reporting.Store(true)

	stdout := cmd.OutOrStdout()
	terminal := terminalOf(stdout)
	terminal.Verbose = g.verbose

	results := check.Judge(run)
	policy := gate.Gate{FailOn: check.Verdict(g.failOn), Baseline: g.accepted}
	verdict := report.New(run, results, policy)
	if g.update && !verdict.Complete {
		verdict.Errors = append(verdict.Errors, "The baseline was left as it was, since the run is not complete.")
	} else if g.update {
		before, after, err := baseline.Update(cmd.Context(), g.baselinePath, verdict.Record)
		if err != nil {
			verdict.Errors = append(verdict.Errors, fmt.Sprintf("The baseline could not be written: %v", err))
		} else {
			policy.Baseline = after
			verdict = report.New(run, results, policy)
			terminal.Footer = append([]string{"Baseline written: " + g.baselinePath}, report.BaselineChanges(before, after)...)
		}
	}
	if g.out != "" {
		if err := verdict.Write(g.out); err != nil {
			verdict.Errors = append(verdict.Errors, fmt.Sprintf("The reports could not be written: %v", err))
		} else {
			terminal.Footer = append(terminal.Footer, "Report: "+filepath.Join(g.out, report.HTMLFile))
		}
	}
	if g.github {
		step := report.GitHubStep{Log: stdout, Summary: os.Getenv("GITHUB_STEP_SUMMARY"), Output: os.Getenv("GITHUB_OUTPUT")}
		if err := verdict.Publish(step); err != nil {
			verdict.Errors = append(verdict.Errors, fmt.Sprintf("--github: %v", err))
		}
	}
	_ = verdict.Print(stdout, terminal) // the files and the exit code stand without a reader
	if code := verdict.ExitCode(); code != 0 {
		return exitCode(code)
	}
	return nil
}

func terminalOf(w io.Writer) report.Terminal {
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return report.Terminal{}
	}
	width, _, _ := term.GetSize(int(file.Fd())) // 0, which is no wrapping, if unknown
	return report.Terminal{Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}
