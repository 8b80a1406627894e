// Command conform tests what an MCP server does when the API behind it misbehaves.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
)

// exitCode ends the program with nothing more to print.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const couldNotTest = 2

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once

	var code exitCode
	if err := newRootCommand().ExecuteContext(ctx); err != nil && !errors.As(err, &code) {
		fmt.Fprintln(os.Stderr, "conform:", inert(err.Error()))
		return couldNotTest
	}
	return int(code)
}

// inert keeps a server's stderr, which errors quote, from steering a terminal or a GitHub Actions runner.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	lines := strings.Split(strings.ReplaceAll(text, "##[", "## ["), "\n")
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = strings.Replace(line, "::", ": :", 1)
		}
	}
	return strings.Join(lines, "\n")
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "conform",
		Short: "Test what an MCP server does when the API behind it misbehaves",
		Long: `conform puts a mock upstream and toxiproxy behind an unmodified MCP server, injects latency, resets
and error statuses, and judges what the server does about them.

Exit codes: 0 the gate passed, 1 findings, 2 could not test.`,
		Example: `  conform demo --naive
  conform run --env API_KEY=dummy-4f9a1c77 -- npx -y some-mcp-server
  conform checks mutation.once`,
		Version:       engine.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee `%s --help`. A server's own flags go after --", err, cmd.CommandPath())
	})
	root.AddCommand(
		newDemoCommand(), newRunCommand(), newInitCommand(), newChecksCommand(),
		newReportCommand(), newMockCommand(), newReferenceCommand(),
	)
	return root
}
