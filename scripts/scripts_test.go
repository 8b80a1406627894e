// Package scripts_test runs the scripts as a GitHub runner would, with the GITHUB_* files set.
package scripts_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

// runner is a job's directory, with a bin/ that comes first on PATH.
type runner struct {
	*testing.T
	dir string
}

func newRunner(t *testing.T) runner {
	needs.Program(t, "bash")
	r := runner{t, filepath.Join(t.TempDir(), "a job")}
	require.NoError(t, os.MkdirAll(r.path("bin"), 0o755))
	return r
}

func (r runner) path(name string) string { return filepath.Join(r.dir, name) }

func (r runner) read(name string) string {
	r.Helper()
	text, err := os.ReadFile(r.path(name))
	require.NoError(r, err)
	return string(text)
}

// standIn puts a bash script on PATH in place of a program.
func (r runner) standIn(program, script string) string {
	path := r.path("bin/" + program)
	require.NoError(r, os.WriteFile(path, []byte("#!/usr/bin/env bash\n"+script), 0o755))
	return path
}

type step struct {
	code         int
	log, summary string
	outputs      map[string]string
}

func (r runner) run(env []string, script string, args ...string) step {
	r.Helper()
	script, err := filepath.Abs(script)
	require.NoError(r, err)
	cmd := r.command(env, script, args...)
	log, err := cmd.CombinedOutput()
	return r.result(cmd, string(log), err)
}

func (r runner) command(env []string, program string, args ...string) *exec.Cmd {
	r.Helper()
	for _, file := range []string{"output", "summary"} {
		require.NoError(r, os.WriteFile(r.path(file), nil, 0o600))
	}
	cmd := exec.CommandContext(r.Context(), program, args...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "PATH="+r.path("bin")+":"+os.Getenv("PATH"), "RUNNER_TEMP="+r.dir, "RUNNER_OS=Linux", "RUNNER_ARCH=X64",
		"GITHUB_OUTPUT="+r.path("output"), "GITHUB_STEP_SUMMARY="+r.path("summary"))
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func (r runner) result(cmd *exec.Cmd, log string, err error) step {
	r.Helper()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(r, err)
	}
	done := step{code: cmd.ProcessState.ExitCode(), log: log, summary: r.read("summary"), outputs: map[string]string{}}
	for line := range strings.Lines(r.read("output")) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		done.outputs[name] = value
	}
	return done
}
