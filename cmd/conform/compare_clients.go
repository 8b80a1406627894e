package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/gate/compare"
	"github.com/mcpconform/conform/internal/report"
)

// clientRuns tests each server of an MCP client's file as `conform run --mcp-config FILE --server NAME` does.
type clientRuns struct {
	file    string
	command *cobra.Command
}

// forwardedFlags are those of run that make sense for several servers at once.
var forwardedFlags = []string{
	"env", "env-file", "call-timeout", "tool", "scenario", "only", "skip", "quick", "thorough", "parallel", "seed",
}

func (c *clientRuns) register(cmd *cobra.Command) {
	c.command = newRunCommand()
	cmd.Flags().StringVar(&c.file, "mcp-config", "", "first run every server that an MCP client's JSON `FILE` starts")
	for _, name := range forwardedFlags {
		flag := *c.command.Flags().Lookup(name) // the copy sets the same value
		flag.Usage = "with --mcp-config: " + flag.Usage
		cmd.Flags().AddFlag(&flag)
	}
}

func (c *clientRuns) servers(cmd *cobra.Command) ([]config.ClientServer, error) {
	if c.file != "" {
		return config.ClientServers(c.file)
	}
	for _, name := range forwardedFlags {
		if cmd.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s applies only to the runs of --mcp-config", name)
		}
	}
	return nil, nil
}

var unsafeInFileName = regexp.MustCompile(`[^\w-]+`)

// run saves each server's reports in a directory of its own beneath out. A server that fails does not stop the others.
func (c *clientRuns) run(cmd *cobra.Command, servers []config.ClientServer, out string) ([]compare.Side, error) {
	if out == "" && len(servers) > 0 {
		temporary, err := os.MkdirTemp("", "conform-compare-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(temporary) }()
		out = temporary
	}
	var sides []compare.Side
	for i, server := range servers {
		side := compare.Side{Label: server.Name}
		dir := filepath.Join(out, fmt.Sprintf("%d-%.60s", i+1, unsafeInFileName.ReplaceAllString(server.Name, "_")))
		err := c.runOne(cmd, server, dir)
		if err == nil {
			side.Run, err = report.Load(dir)
		}
		if err != nil {
			side.Problem = err.Error()
		}
		sides = append(sides, side)
	}
	return sides, nil
}

func (c *clientRuns) runOne(cmd *cobra.Command, server config.ClientServer, dir string) error {
	run, flags := c.command, c.command.Flags()
	err := errors.Join(flags.Set("mcp-config", c.file), flags.Set("server", server.Name), flags.Set("out", dir))
	switch err = errors.Join(err, run.PreRunE(run, nil)); {
	case err != nil:
		return err
	case cmd.Context().Err() != nil:
		return errors.New("the comparison was interrupted first")
	// Such a server talks to its real API, so it is tested only when the user names it.
	case !server.Started:
		return errors.New("it has no command, so it cannot be run in the sandbox and was left alone")
	}
	_, _ = io.WriteString(cmd.ErrOrStderr(), report.Inert("Testing "+report.Printable(server.Name)))
	run.SetContext(cmd.Context())
	run.SetOut(io.Discard)
	run.SetErr(cmd.ErrOrStderr())
	err = run.RunE(run, nil)
	if _, judged := errors.AsType[exitCode](err); judged {
		return nil
	}
	return err
}
