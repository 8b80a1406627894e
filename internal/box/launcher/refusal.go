package launcher

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

var containerPrograms = []string{"docker", "docker-compose", "podman", "podman-compose", "nerdctl"}

const (
	useNpx = "Use `npx -y PACKAGE`, or install the package first and give its program."
	useUvx = "Use `uvx PACKAGE`, or install the package first and give its program."
)

// fetchers are commands that download or build on each start. If subcommand is set, only that subcommand does.
var fetchers = []struct{ program, subcommand, advice string }{
	{"pnpx", "", useNpx},
	{"pnpm", "dlx", useNpx},
	{"yarn", "dlx", useNpx},
	{"bunx", "", useNpx},
	{"bun", "x", useNpx},
	{"pipx", "run", useUvx},
	{"uv", "run", "Run `uv sync` first, then give the program in .venv/bin, or use `uv run --no-sync`."},
	{"deno", "run", "Run `deno install --entrypoint` on it first, then use `deno run --cached-only`."},
	{"cargo", "run", "Run `cargo build` first, then give the program in target/debug."},
	{"dotnet", "run", "Run `dotnet build` first, then use `dotnet run --no-build`."},
	{"dnx", "", "Run `dotnet tool install` first, then give the tool's program."},
	{"jbang", "", "Run `jbang build` first, then use `jbang --offline`."},
	{"nix", "run", "Run `nix build` first, then give the program in result/bin."},
}

// offlineFlags say that the user has installed everything already.
var offlineFlags = []string{"--offline", "--no-sync", "--cached-only", "--no-build"}

// refusal says why a command cannot be tested as it is, or returns nil.
func refusal(program string, args []string) error {
	engine := program
	if (program == "sudo" || program == "doas") && len(args) > 0 {
		engine = filepath.Base(args[0])
	}
	if slices.Contains(containerPrograms, engine) {
		return fmt.Errorf("a %s command starts the server outside conform's capture, where it could reach its real API; "+
			"give the image with --image REF, its variables with --env, and its arguments after --", engine)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(offlineFlags, arg) }) ||
		program == "deno" && !slices.ContainsFunc(args, isRemoteModule) {
		return nil
	}
	for _, fetcher := range fetchers {
		if fetcher.program == program && (fetcher.subcommand == "" || fetcher.subcommand == subcommand(args)) {
			return fmt.Errorf("`%s` downloads or builds the server each time that it starts, and a test starts it many times with no network. %s",
				strings.TrimSpace(program+" "+fetcher.subcommand), fetcher.advice)
		}
	}
	return nil
}

func isRemoteModule(arg string) bool {
	return strings.HasPrefix(arg, "npm:") || strings.HasPrefix(arg, "jsr:")
}

// subcommand returns the first word that is neither a flag nor the value of one that names a directory.
func subcommand(args []string) string {
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains([]string{"--directory", "--project", "--dir", "--cwd", "-C"}, args[i]):
			i++
		case !strings.HasPrefix(args[i], "-"):
			return args[i]
		}
	}
	return ""
}
