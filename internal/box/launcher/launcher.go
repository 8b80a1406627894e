// Package launcher turns a command that would download or compile its server, such as npx, into the server's own
// program. The sandbox has no network, and a run starts hundreds of instances.
//
// Nothing here runs the server, its install scripts or its build hooks.
package launcher

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpconform/conform/internal/config"
)

// Prepare fetches or builds what the command needs, and returns a server that starts without the network. Any other
// command is returned unchanged. Call cleanup, which is never nil, after the last instance has ended.
func Prepare(ctx context.Context, server config.Server) (prepared config.Server, cleanup func(), err error) {
	nothing := func() {}
	assignments, command := cutEnv(server.Command)
	if len(command) == 0 {
		return server, nothing, nil
	}
	program, args := filepath.Base(command[0]), command[1:]
	resolve, args := resolverOf(program, args)
	if resolve == nil {
		return server, nothing, refusal(program, args)
	}

	job := &job{program: command[0], server: server}
	job.server.Env = map[string]string{}
	maps.Copy(job.server.Env, server.Env)
	maps.Copy(job.server.Env, assignments)
	if job.dir, err = filepath.Abs(server.Dir); err == nil {
		job.server.Command, err = resolve(ctx, job, args)
	}
	if err != nil {
		job.cleanUp()
		return server, nothing, fmt.Errorf("preparing the %s command: %w", program, err)
	}
	return job.server, job.cleanUp, nil
}

// A resolver returns the command that the launcher would run in the end.
type resolver func(ctx context.Context, job *job, args []string) ([]string, error)

func resolverOf(program string, args []string) (resolver, []string) {
	switch {
	case program == "npx":
		return resolveNpx, args
	case program == "npm" && (startsWith(args, "exec") || startsWith(args, "x")):
		return resolveNpmExec, args[1:]
	case program == "go" && startsWith(args, "run"):
		return resolveGoRun, args[1:]
	case program == "go" && startsWith(args, "-C") && len(args) > 2 && args[2] == "run":
		return resolveGoRun, slices.Concat(args[:2], args[3:])
	case program == "uvx":
		return resolveUvx, args
	case program == "uv" && startsWith(args, "tool", "run"):
		return resolveUvx, args[2:]
	}
	return nil, args
}

func startsWith(args []string, words ...string) bool {
	return len(args) >= len(words) && slices.Equal(args[:len(words)], words)
}

// cutEnv splits a leading `env NAME=VALUE ...` from the command.
func cutEnv(command []string) (assignments map[string]string, rest []string) {
	if len(command) == 0 || filepath.Base(command[0]) != "env" {
		return nil, command
	}
	assignments = map[string]string{}
	for rest = command[1:]; len(rest) > 0 && strings.Contains(rest[0], "=") && !strings.HasPrefix(rest[0], "-"); rest = rest[1:] {
		name, value, _ := strings.Cut(rest[0], "=")
		assignments[name] = value
	}
	return assignments, rest
}

// prependPath lets the server find the programs that were installed with it, as its launcher would.
func (j *job) prependPath(dirs ...string) {
	j.server.Env["PATH"] = strings.Join(append(dirs, pathOf(j.server)), string(filepath.ListSeparator))
}

func pathOf(server config.Server) string {
	if path, given := server.Env["PATH"]; given {
		return path
	}
	return os.Getenv("PATH")
}
