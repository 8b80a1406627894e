//go:build corpus

package examples_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/history"
	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

var (
	outDir      = flag.String("out", "", "keep the reports and scoreboards in this `directory`")
	callTimeout = flag.String("call-timeout", "20s", "how long one call may take")
)

// TestExamples runs each example in full, and checks what is known of its server.
func TestExamples(t *testing.T) {
	conform := build(t)
	board := []string{"| server | tools | reached | succeeded | checks failed (tools) | checks warned |", "|---|--:|--:|--:|---|--:|"}
	for _, name := range exampleNames(t) {
		t.Run(name, func(t *testing.T) {
			dir, cfg := install(t, name)
			var args []string
			if slices.Contains(withoutAPI, name) {
				args = []string{"--only", "progress.*,path.*,input.*,server.survives,server.stdout,fault.no-*"}
			}
			run := conform.run(t, dir, "examples/"+name, args...)
			results := check.Judge(run)
			reached, succeeded := coverage(run)
			board = append(board, fmt.Sprintf("| %s | %d | %d | %d | %s | %d |", packageOf(t, name, cfg),
				len(run.Tools), reached, succeeded, failures(results), len(toolsByCheck(results, check.Warn))))

			for _, tool := range run.Tools {
				assert.Equal(t, callsUpstream(name, tool.Name), tool.Reached, "whether %s is reached: %s", tool.Name, tool.Reason)
			}
			for _, known := range findings[name] {
				known.check(t, results)
			}
		})
	}
	publish(t, "examples.md", board)
}

// TestDiscovery calls every tool of the servers that wrap an API, with only their command and dummy credentials.
func TestDiscovery(t *testing.T) {
	conform := build(t)
	board := []string{"| server | tools | call an upstream | reached | succeeded |", "|---|--:|--:|--:|--:|"}
	names := slices.DeleteFunc(exampleNames(t), func(name string) bool { return slices.Contains(withoutAPI, name) })
	var servers, tools, calling, reached, succeeded int
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			dir, cfg := install(t, name)
			file := filepath.Join(dir, "conform.yaml")
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			bare, _, _ := strings.Cut(string(text), "\ntools:")
			if name != needsStubsToStart {
				bare, _, _ = strings.Cut(bare, "\nupstream:")
			}
			require.NoError(t, os.WriteFile(file, []byte(bare), 0o600))
			run := conform.run(t, dir, "discovery/"+name, "--scenario", "healthy")

			ownReached, ownSucceeded := coverage(run)
			ownCalling := 0
			for _, tool := range run.Tools {
				if callsUpstream(name, tool.Name) {
					ownCalling++
				}
				if !tool.Succeeded {
					assert.NotEmpty(t, tool.Reason, tool.Name)
					t.Logf("%s: %s", tool.Name, tool.Reason)
				}
			}
			board = append(board, fmt.Sprintf("| %s | %d | %d | %d | %d |", packageOf(t, name, cfg), len(run.Tools), ownCalling, ownReached, ownSucceeded))
			servers, tools, calling = servers+1, tools+len(run.Tools), calling+ownCalling
			reached, succeeded = reached+ownReached, succeeded+ownSucceeded
		})
	}
	publish(t, "discovery.md", append(board, fmt.Sprintf("| all | %d | %d | %d | %d |", tools, calling, reached, succeeded)))
	if servers == len(names) {
		assert.GreaterOrEqual(t, float64(reached), 0.97*float64(calling))
		assert.GreaterOrEqual(t, float64(succeeded), 0.8*float64(tools))
	}
}

// program is the path of conform.
type program string

func build(t *testing.T) program {
	t.Helper()
	needs.Sandbox(t)
	needs.Program(t, "npm")
	path := filepath.Join(t.TempDir(), "conform")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "../cmd/conform").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program(path)
}

// install copies an example out of the repository, and installs its package if npx cannot.
func install(t *testing.T, name string) (string, *config.Config) {
	t.Helper()
	dir := t.TempDir()
	for _, file := range []string{"conform.yaml", "package.json"} {
		if text, err := os.ReadFile(filepath.Join(name, file)); !errors.Is(err, os.ErrNotExist) {
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), text, 0o600))
		}
	}
	cfg, err := config.Load(filepath.Join(dir, "conform.yaml"))
	require.NoError(t, err)
	if cfg.Server.Command[0] != "npx" {
		npm := exec.CommandContext(t.Context(), "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
		npm.Dir = dir
		output, err := npm.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return dir, cfg
}

// run leaves the exit code alone, since findings are expected. A run that could not test has errors of its own.
func (p program) run(t *testing.T, dir, label string, args ...string) *history.Run {
	t.Helper()
	out, err := filepath.Abs(filepath.Join(cmp.Or(*outDir, t.TempDir()), label))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(out))
	command := exec.CommandContext(t.Context(), string(p), slices.Concat([]string{"run", "--out", out, "--call-timeout", *callTimeout}, args)...)
	command.Dir = dir
	output, _ := command.CombinedOutput()
	run, err := report.Load(out)
	require.NoError(t, err, "%s", output)
	require.Empty(t, run.Errors)
	require.False(t, run.Partial)
	return run
}

func coverage(run *history.Run) (reached, succeeded int) {
	for _, tool := range run.Tools {
		if tool.Reached {
			reached++
		}
		if tool.Succeeded {
			succeeded++
		}
	}
	return reached, succeeded
}

func toolsByCheck(results []check.Result, verdict check.Verdict) map[string]map[string]bool {
	tools := map[string]map[string]bool{}
	for _, result := range results {
		if result.Verdict != verdict {
			continue
		}
		if tools[result.Check] == nil {
			tools[result.Check] = map[string]bool{}
		}
		tools[result.Check][result.Tool] = true
	}
	return tools
}

func failures(results []check.Result) string {
	failed := toolsByCheck(results, check.Fail)
	var cells []string
	for _, id := range slices.Sorted(maps.Keys(failed)) {
		cells = append(cells, fmt.Sprintf("`%s` (%d)", id, len(failed[id])))
	}
	return cmp.Or(strings.Join(cells, ", "), "none")
}

func publish(t *testing.T, file string, rows []string) {
	t.Helper()
	table := strings.Join(rows, "\n") + "\n"
	fmt.Print("\n" + table + "\n")
	if *outDir != "" {
		require.NoError(t, os.MkdirAll(*outDir, 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(*outDir, file), []byte(table), 0o600))
	}
}
