package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/invocation"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/rig/secret"
)

// requireSandbox fails, before anything is installed, if the server needs a sandbox that this machine does not allow.
// Its error ends in the command that repeats this one in a container.
func (f *serverFlags) requireSandbox(cmd *cobra.Command, cfg *config.Config) error {
	capture := cmp.Or(history.Capture(cfg.Capture), history.InSandbox)
	if capture != history.InSandbox || len(cfg.Server.Command) == 0 || cfg.Server.Image != "" {
		return nil
	}
	opened, refusal := box.Open(cmd.Context(), box.Sandbox, box.Spec{Dir: os.TempDir()})
	if refusal == nil {
		opened.Close()
	}
	if !errors.Is(refusal, box.ErrNoSandbox) {
		return nil // the run reports any other trouble
	}
	dir, err := os.Getwd()
	if err != nil {
		return refusal
	}
	run := invocation.Invocation{
		Args: os.Args[1:], Dir: dir, Paths: f.paths(cmd, cfg.Server), Variables: f.variables(cfg.Server),
		Terminal: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())),
	}
	// A terminal shows what was typed already. A log must not get the credentials.
	var note string
	if masked := withDummies(run.Args, secret.Find(cfg.Server)); !run.Terminal && !slices.Equal(masked, run.Args) {
		run.Args, note = masked, "The command below has dummies in place of your credentials.\n"
	}
	return fmt.Errorf("%w\n%s%s", refusal, note, run.Advice())
}

func withDummies(args []string, secrets *secret.Set) []string {
	masked := secrets.MaskCommand(args)
	for i, word := range masked {
		masked[i] = secret.MaskPattern.ReplaceAllStringFunc(word, func(mask string) string {
			return secrets.Dummy(secret.NamesIn(mask)[0])
		})
	}
	return masked
}

// paths returns the files that the flags and the server's command name, and the directories that the run writes in.
func (f *serverFlags) paths(cmd *cobra.Command, server config.Server) []string {
	named := append([]string{f.envFile, f.mcpConfig, server.Dir}, f.scenarioFiles...)
	for _, name := range []string{"config", "baseline", "discovery", "out"} {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || flag.Value.String() == "" {
			continue
		}
		dir := flag.Value.String()
		if name != "out" {
			dir = filepath.Dir(dir)
		}
		_ = os.MkdirAll(dir, 0o755) // an engine would make it as root, or refuse
		named = append(named, dir)
	}
	// The program itself is left out, since it would be this machine's.
	for _, word := range server.Command[1:] {
		if !filepath.IsAbs(word) {
			word = filepath.Join(server.Dir, word)
		}
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			named = append(named, word)
		}
	}
	var paths []string
	for _, name := range named {
		if path, err := filepath.Abs(name); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// variables names those that the flags and the files took from the environment.
func (f *serverFlags) variables(server config.Server) []string {
	return slices.DeleteFunc(slices.AppendSeq(slices.Clone(f.env), maps.Keys(server.Variables)), func(name string) bool {
		_, isSet := os.LookupEnv(name)
		return !isSet || strings.Contains(name, "=")
	})
}
