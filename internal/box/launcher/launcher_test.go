package launcher_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box/launcher"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// privateCache gives the test a cache of its own, and returns where the launcher keeps its entries.
func privateCache(t *testing.T) string {
	t.Helper()
	needs.Processes(t)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	require.NoError(t, err)
	t.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
	t.Setenv("XDG_CACHE_HOME", filepath.Join(t.TempDir(), "my cache"))
	if runtime.GOOS == "darwin" {
		t.Setenv("HOME", t.TempDir())
	}
	dir, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(dir, "conform", "servers")
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	return dir
}

func prepare(t *testing.T, dir, command string) config.Server {
	t.Helper()
	prepared, cleanup, err := launcher.Prepare(t.Context(), config.Server{Dir: dir, Command: strings.Fields(command)})
	require.NoError(t, err, command)
	t.Cleanup(cleanup)
	return prepared
}

func refusal(t *testing.T, dir, command string) error {
	t.Helper()
	_, cleanup, err := launcher.Prepare(t.Context(), config.Server{Dir: dir, Command: strings.Fields(command)})
	cleanup()
	return err
}

// output runs a prepared server as a box would: with its own PATH, and none of the caller's other variables.
func output(t *testing.T, server config.Server) string {
	t.Helper()
	args := []string{"-i", "PATH=" + os.Getenv("PATH")}
	for name, value := range server.Env {
		args = append(args, name+"="+value)
	}
	command := exec.Command("env", append(args, server.Command...)...)
	command.Dir = server.Dir
	printed, err := command.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	return strings.TrimSpace(string(printed))
}

// runAsTyped returns what the real launcher prints, for comparison.
func runAsTyped(t *testing.T, dir, command string) string {
	t.Helper()
	words := strings.Fields(command)
	typed := exec.Command(words[0], words[1:]...)
	var stderr strings.Builder
	typed.Dir, typed.Stderr = dir, &stderr
	printed, err := typed.Output()
	require.NoError(t, err, "%s: %s", command, &stderr)
	return strings.TrimSpace(string(printed))
}

func entries(t *testing.T, dir string) []string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	return found
}

func TestOtherCommandsAreUnchanged(t *testing.T) {
	for _, command := range []string{
		"", "node server.js docker", "env A=b node server.js", "npm start", "go", "./docker-mcp", "uv run --no-sync server",
		"deno run server.ts", "bun run x", "pnpm start dlx",
	} {
		assert.Equal(t, config.Server{Dir: "/srv", Command: strings.Fields(command)}, prepare(t, "/srv", command))
	}
}

func TestCommandsThatCannotBeTestedSayWhatToDo(t *testing.T) {
	for command, want := range map[string]string{
		"docker run -i image":                   "--image REF",
		"/usr/bin/podman run image --offline":   "--image REF",
		"sudo docker run image":                 "--image REF",
		"env A=b docker compose run server":     "--image REF",
		"pnpm dlx server":                       "`npx -y PACKAGE`",
		"bunx server":                           "`npx -y PACKAGE`",
		"pipx run server":                       "`uvx PACKAGE`",
		"uv --directory app run server.py":      "`uv sync`",
		"deno run -A npm:server":                "--cached-only",
		"cargo run --release":                   "`cargo build`",
		"npx -y":                                "names nothing to run",
		"npx -p":                                "-p needs a value",
		"npx -c true server":                    "its flag -c is not supported",
		"npx --no-ignore-scripts server":        "its flag --no-ignore-scripts is not supported",
		"npx --no -p server server":             "server is not installed here",
		"npx -y git+file:///nowhere":            "built by its own scripts",
		"go run -exec wrapper .":                "its flag -exec is not supported",
		"/nowhere/go run .":                     "/nowhere/go is not installed",
		"uvx --from . server":                   "`uv build --wheel`",
		"uvx --from git+file:///nowhere server": "`uv build --wheel`",
		"uvx --with-editable . server":          "its flag --with-editable is not supported",
	} {
		assert.ErrorContains(t, refusal(t, t.TempDir(), command), want, command)
	}
}

func TestStagingOfAKilledRunIsSweptInTime(t *testing.T) {
	cache := privateCache(t)
	for name, age := range map[string]time.Duration{"staging-old": 48 * time.Hour, "staging-live": time.Hour, "npm-old": 48 * time.Hour} {
		require.NoError(t, os.MkdirAll(filepath.Join(cache, name), 0o755))
		require.NoError(t, os.Chtimes(filepath.Join(cache, name), time.Time{}, time.Now().Add(-age)))
	}
	require.Error(t, refusal(t, t.TempDir(), "go run missing.go"))
	assert.Equal(t, []string{cache + "/npm-old", cache + "/staging-live"}, entries(t, cache))
}
