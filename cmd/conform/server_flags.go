package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
)

// serverFlags say which server to test, and how to start or reach it.
type serverFlags struct {
	config, envFile, mcpConfig, server    string
	capture, url, image                   string
	callTimeout, upstreamListen, protocol string
	env, headers, scenarioFiles           []string

	// forInit keeps ./conform.yaml from being read, and leaves out --scenario-file.
	forInit bool
}

type textFlag struct {
	name  string
	value *string
	usage string
}

func (f *serverFlags) textFlags() []textFlag {
	return []textFlag{
		{"config", &f.config, "read this `FILE` instead of ./conform.yaml"},
		{"mcp-config", &f.mcpConfig, "take the server from an MCP client's JSON `FILE` (mcpServers or servers)"},
		{"server", &f.server, "the `NAME` of the server in --mcp-config"},
		{"env-file", &f.envFile, "give the server the variables of a .env `FILE`"},
		{"url", &f.url, "reach the server by Streamable HTTP at this `URL`; with a command or image, where it will listen"},
		{"image", &f.image, "run the server from the container image `REF`"},
		{"capture", &f.capture, "how the server's traffic is caught, as a `MODE`: sandbox (the default), proxy or env"},
		{"upstream-listen", &f.upstreamListen, "fix the mock's `ADDRESS`, for a server that is running already"},
		{"protocol", &f.protocol, "test this `REVISION` of MCP, such as 2025-06-18 (default: the newest that the server speaks)"},
		{"call-timeout", &f.callTimeout, "the `DURATION` that one call may take (default 60s)"},
	}
}

func (f *serverFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	for _, flag := range f.textFlags() {
		flags.StringVar(flag.value, flag.name, "", flag.usage)
	}
	flags.StringArrayVar(&f.env, "env", nil, "give the server a variable, as `NAME=VALUE`, or as NAME to pass on your own (repeatable)")
	flags.StringArrayVar(&f.headers, "header", nil, "send an HTTP server this `'NAME: VALUE'` (repeatable)")
	if !f.forInit {
		flags.StringArrayVar(&f.scenarioFiles, "scenario-file", nil, "add the scenarios of this YAML `FILE` (repeatable)")
	}
	// Completion can only fail to register for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("capture", cobra.FixedCompletions(config.CaptureModes(), cobra.ShellCompDirectiveNoFileComp))
}

// load reads the files and lays the flags over them. args is the server's command.
func (f *serverFlags) load(cmd *cobra.Command, args []string) (*config.Config, error) {
	if cmd.ArgsLenAtDash() > 0 {
		return nil, fmt.Errorf("unexpected %q before --; the server's command goes after it", cmd.Flags().Arg(0))
	}
	if f.server != "" && f.mcpConfig == "" {
		return nil, errors.New("--server picks a server from --mcp-config FILE, which was not given")
	}
	if f.mcpConfig != "" && len(args) > 0 {
		return nil, errors.New("give either --mcp-config or a command, but not both")
	}
	given, err := f.given(args)
	if err != nil {
		return nil, err
	}
	sources := config.Sources{
		File: f.config, NoFile: f.forInit, ClientFile: f.mcpConfig, ServerName: f.server, EnvFile: f.envFile, Given: given,
		ScenarioFiles: f.scenarioFiles, Checks: check.IDs(),
	}
	loaded, err := sources.Load(os.LookupEnv)
	if err != nil {
		return nil, err
	}
	if err := f.applySettings(loaded); err != nil {
		return nil, err
	}
	server := loaded.Server
	if len(server.Command) == 0 && server.URL == "" && server.Image == "" {
		return nil, fmt.Errorf("no server to test: give its command, as in `%s -- node server.js`, "+
			"or --url, --image or --mcp-config, or a server in %s", cmd.CommandPath(), config.FileName)
	}
	if server.Image != "" && loaded.Capture != "" {
		return nil, fmt.Errorf("an image is captured inside its container, so capture %q does not apply; leave it out", loaded.Capture)
	}
	return loaded, nil
}

func (f *serverFlags) given(command []string) (config.Server, error) {
	given := config.Server{Command: command, URL: f.url, Image: f.image, Env: map[string]string{}, Headers: map[string]string{}}
	if len(command) > 0 && command[0] == "" {
		return given, errors.New("the command after -- starts with an empty word")
	}
	if err := config.CheckURL(f.url); f.url != "" && err != nil {
		return given, fmt.Errorf("--url: %w", err)
	}
	if given.Protocol = f.protocol; f.protocol != "" && !slices.Contains(config.Revisions, f.protocol) {
		return given, fmt.Errorf("--protocol %s: use one of %s", f.protocol, strings.Join(config.Revisions, ", "))
	}
	for _, pair := range f.env {
		name, value, hasValue := strings.Cut(pair, "=")
		if err := config.CheckVariable(name, value); err != nil {
			return given, fmt.Errorf("--env takes NAME=VALUE or NAME: %w", err)
		}
		if !hasValue {
			if value, hasValue = os.LookupEnv(name); !hasValue {
				return given, fmt.Errorf("--env %s: not set in your environment; export it, or write --env %[1]s=VALUE", name)
			}
		}
		given.Env[name] = value
	}
	for _, header := range f.headers {
		cut := strings.IndexAny(header, ":=")
		if cut < 0 {
			return given, errors.New("--header takes 'NAME: VALUE'")
		}
		name, value := strings.TrimSpace(header[:cut]), strings.TrimSpace(header[cut+1:])
		if err := config.CheckHeader(name, value); err != nil {
			return given, fmt.Errorf("--header takes 'NAME: VALUE': %w", err)
		}
		given.Headers[name] = value
	}
	return given, nil
}

func (f *serverFlags) applySettings(loaded *config.Config) (err error) {
	switch modes := config.CaptureModes(); {
	case slices.Contains(modes, f.capture):
		loaded.Capture = f.capture
	case f.capture == "container" && loaded.Server.Image == "":
		return errors.New("--capture container needs --image REF")
	case f.capture == "container", f.capture == "" && f.image != "":
		loaded.Capture = ""
	case f.capture != "":
		return fmt.Errorf("--capture %q is not one of %s; did you mean %q?", f.capture, strings.Join(modes, ", "), config.Nearest(f.capture, modes))
	}
	if f.callTimeout != "" {
		if loaded.CallTimeout, err = config.ParseDuration(f.callTimeout); err != nil {
			return fmt.Errorf("--call-timeout %q: %w", f.callTimeout, err)
		}
		if loaded.CallTimeout == 0 {
			return errors.New("--call-timeout must be more than 0")
		}
	}
	if f.upstreamListen != "" {
		if loaded.Upstream.Listen, err = config.ParseListen(f.upstreamListen); err != nil {
			return fmt.Errorf("--upstream-listen %q: %w", f.upstreamListen, err)
		}
	}
	return nil
}

// words returns the flags that were given and the command, for repeating the run. Credentials are not masked.
func (f *serverFlags) words(args []string) []string {
	var words []string
	for _, flag := range f.textFlags() {
		if *flag.value != "" {
			words = append(words, "--"+flag.name, *flag.value)
		}
	}
	for _, path := range f.scenarioFiles {
		words = append(words, "--scenario-file", path)
	}
	for _, pair := range f.env {
		words = append(words, "--env", pair)
	}
	for _, header := range f.headers {
		words = append(words, "--header", header)
	}
	if len(args) > 0 {
		words = append(append(words, "--"), args...)
	}
	return words
}
