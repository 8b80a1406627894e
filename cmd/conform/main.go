// Command conform tests what an MCP server does when the API behind it misbehaves.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/engine"
	"github.com/mcpconform/conform/internal/report"
)

// exitCode ends the program with nothing more to print.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const couldNotTest = 2

// stopPatience is how long a signal leaves for writing the reports. A file or a terminal that blocks heeds no context.
// The agents end the servers however this process ends.
const stopPatience = 20 * time.Second

// repeatedSignal is how soon a signal counts as the same one again: npx and uvx pass on what the terminal sent us too.
const repeatedSignal = 300 * time.Millisecond

func main() { os.Exit(execute()) }

func execute() int {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, func() {
		time.AfterFunc(repeatedSignal, stop) // a second Ctrl-C ends the program at once
		time.AfterFunc(stopPatience, func() { os.Exit(couldNotTest) })
	})

	var code exitCode
	if err := newRootCommand().ExecuteContext(ctx); err != nil && !errors.As(err, &code) {
		fmt.Fprint(os.Stderr, report.Inert("conform: "+err.Error()))
		return couldNotTest
	}
	return int(code)
}

// outliveReader keeps a reader that has gone, such as head, from ending the program before its reports and exit code.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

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
		newDemoCommand(), newRunCommand(), newExploreCommand(), newInitCommand(), newChecksCommand(),
		newScenariosCommand(), newReportCommand(), newCompareCommand(), newMockCommand(), newReferenceCommand(),
	)
	return root
}
