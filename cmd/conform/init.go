package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/discover"
	"github.com/mcpconform/conform/internal/engine"
)

func newInitCommand() *cobra.Command {
	flags := serverFlags{forInit: true}
	command := &cobra.Command{
		Use:   "init [flags] [-- CMD ...]",
		Short: "Write a commented conform.yaml from what discovery finds",
		Long: `Start the server as a run does, look for a call of each tool that works, and write a conform.yaml. A TODO in it marks
each tool that needs something from you. A credential is written as ${NAME:-dummy-...}, never with its value.
An existing file is never overwritten. If it has a server and no tools, init with no command adds the tools to its end.`,
		Example: `  conform init --env EXAMPLE_API_KEY=dummy-credential -- node dist/index.js
  conform init --env-file .env -- npx -y example-mcp-server
  conform init --mcp-config .vscode/mcp.json --server example --config example.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error { return initConfig(cmd, flags, args) },
	}
	flags.register(command)
	command.Flags().Lookup("config").Usage = "write this `FILE` instead of ./conform.yaml"
	return command
}

func initConfig(cmd *cobra.Command, flags serverFlags, args []string) error {
	path := cmp.Or(flags.config, config.FileName)
	extends := len(args) == 0 && flags.url+flags.image+flags.mcpConfig == "" && startsOnly(path)
	if _, err := os.Lstat(path); err == nil && !extends {
		return alreadyExists(path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return err
	}
	flags.config = ""
	write := writeNew
	if extends {
		flags.config, write = path, appendTools
	}
	cfg, err := flags.load(cmd, args)
	if err != nil {
		return err
	}
	if err := flags.requireSandbox(cmd, cfg); err != nil {
		return err
	}
	passedOn, err := flags.passedOn()
	if err != nil {
		return err
	}
	draft := newDraft(cfg, passedOn)

	status := newStatusLine(cmd.ErrOrStderr())
	run, err := engine.Run(cmd.Context(), engine.Options{
		Config: cfg, Secrets: draft.secrets, DiscoverOnly: true, Seed: engine.DefaultSeed, Progress: status.show,
		Discovered: func(found *discover.Found) { draft.found[found.Tool.Name] = *found },
	})
	status.clear()
	if err != nil {
		return err
	}
	if run.Partial {
		return errors.New("interrupted; nothing was written")
	}
	if len(run.Tools) == 0 && len(run.Errors) > 0 {
		return errors.New(strings.Join(run.Errors, "\n"))
	}
	if !extends {
		if err := draft.addServer(cfg, filepath.Dir(path)); err != nil {
			return err
		}
	}
	draft.addTools(run)
	if err := write(path, []byte(draft.text.String())); err != nil {
		return err
	}
	return printNextSteps(cmd.OutOrStdout(), path, flags.envFile, draft, len(run.Tools))
}

// passedOn names the variables whose values the user keeps elsewhere: in a .env file, or in their own environment.
func (f *serverFlags) passedOn() ([]string, error) {
	given, err := f.given(nil)
	if err != nil {
		return nil, err
	}
	all, err := config.Sources{NoFile: true, EnvFile: f.envFile, Given: given}.Load(os.LookupEnv)
	if err != nil {
		return nil, err
	}
	for _, pair := range f.env {
		if name, _, hasValue := strings.Cut(pair, "="); hasValue {
			delete(all.Server.Env, name)
		}
	}
	return slices.Collect(maps.Keys(all.Server.Env)), nil
}

func printNextSteps(out io.Writer, path, envFile string, draft *draft, tools int) error {
	text := fmt.Sprintf("Wrote %s. Tools: %d. Marked TODO: %d.\n", path, tools, draft.todos)
	next := []string{"conform", "run"}
	if path != config.FileName {
		next = append(next, "--config", path)
	}
	if envFile != "" {
		next = append(next, "--env-file", envFile)
	}
	if len(draft.variables) > 0 {
		text += "It reads " + strings.Join(slices.Sorted(maps.Keys(draft.variables)), ", ") +
			" from the environment, --env or --env-file. A credential that is not set gets a dummy value.\n"
	}
	for _, block := range draft.missingServices() {
		text += fmt.Sprintf("The server connects to a service that is not there. Add this at the top level of %s:\n%s\n", path, block)
	}
	_, err := fmt.Fprintf(out, "%sNext: %s\n", text, shellescape.QuoteCommand(next))
	return err
}

func alreadyExists(path string) error {
	return fmt.Errorf("%s exists already, and is never overwritten; remove it, or name another file", path)
}

// writeNew writes a file that must not exist, and leaves none behind if it fails.
func writeNew(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return alreadyExists(path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
