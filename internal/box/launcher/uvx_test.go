package launcher_test

import (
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

	"github.com/mcpconform/conform/internal/box/launcher"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

// wheelOf makes a wheel with the program my-server, and with a .pth file that runs whenever its Python starts.
func wheelOf(t *testing.T, version, marker string, metadata ...string) string {
	info := "my_server-" + version + ".dist-info/"
	metadata = append([]string{"Metadata-Version: 2.1", "Name: my-server", "Version: " + version}, metadata...)
	return zipOf(t, map[string]string{
		"my_server.py":            fmt.Sprintf("import sys\ndef main(): print(%q, *sys.argv[1:])\n", version),
		"my_server.pth":           fmt.Sprintf("import os; open(%q, 'w').close()\n", marker),
		info + "METADATA":         strings.Join(metadata, "\n") + "\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nmy-server = my_server:main\n",
		info + "RECORD":           "my_server.py,,\nmy_server.pth,,\n",
	})
}

// sourceOf makes a source distribution whose build makes the marker file.
func sourceOf(t *testing.T, marker string) string {
	return tarballOf(t, map[string]string{
		"source/pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"source/backend.py":     fmt.Sprintf("open(%q, 'w').close()\n", marker),
	})
}

func privateUv(t *testing.T) {
	needs.Program(t, "uv")
	needs.Program(t, "python3")
	privateCache(t)
	t.Setenv("UV_OFFLINE", "1")
	t.Setenv("UV_TOOL_DIR", t.TempDir())
	t.Setenv("UV_TOOL_BIN_DIR", t.TempDir())
}

func TestUvxInstallsWheelsAndRunsNoneOfTheirCode(t *testing.T) {
	privateUv(t)
	marker := filepath.Join(t.TempDir(), "code-ran")
	dir := writeFiles(t, map[string]string{
		"dist/my_server-1.0-py3-none-any.whl": wheelOf(t, "1.0", marker),
		"dist/my_server-2.0-py3-none-any.whl": wheelOf(t, "2.0", marker),
		"dist/source_only-1.0.tar.gz":         sourceOf(t, marker),
	})
	t.Setenv("UV_COMPILE_BYTECODE", "1")
	const local = " --no-index --find-links dist "

	latest := prepare(t, dir, "uvx"+local+"my-server --from a")
	pinned := prepare(t, dir, "uv tool run"+local+"my-server@1.0")
	again := prepare(t, dir, "uvx"+local+"--from my-server<2 my-server")
	wheel := prepare(t, dir, "uvx dist/my_server-1.0-py3-none-any.whl")
	assert.ErrorContains(t, refusal(t, dir, "uvx"+local+"source-only"), "Only wheels are installed")
	assert.ErrorContains(t, refusal(t, dir, "uvx"+local+"--from my-server wrong"), `choose one of ["my-server"]`)
	require.NoFileExists(t, marker)

	assert.Equal(t, pinned.Command, again.Command, "the same packages share an entry")
	compiled, err := filepath.Glob(filepath.Dir(pinned.Command[0]) + "/../lib/*/site-packages/__pycache__/my_server.*")
	require.NoError(t, err)
	assert.Len(t, compiled, 1)
	assert.Equal(t, "2.0 --from a", output(t, latest))
	assert.Equal(t, "1.0", output(t, pinned))
	assert.Equal(t, "1.0", output(t, wheel))
	assert.FileExists(t, marker, "the marker does show that code ran")
}

// indexOf writes a package index, and makes it uv's default. A key is PROJECT/FILE, and any attributes of its link.
func indexOf(t *testing.T, files map[string]string) {
	pages := map[string]string{}
	for name, content := range files {
		name, attributes, _ := strings.Cut(name, " ")
		pages[name] = content
		pages[filepath.Dir(name)+"/index.html"] += fmt.Sprintf("<a href=%q %s>%[1]s</a>\n", filepath.Base(name), attributes)
	}
	t.Setenv("UV_DEFAULT_INDEX", "file://"+writeFiles(t, pages))
}

func wheelName(version string) string { return "my-server/my_server-" + version + "-py3-none-any.whl" }

func assertSameAsUvx(t *testing.T, dir string, versions map[string]string) {
	t.Helper()
	for command, version := range versions {
		prepared := prepare(t, dir, command)
		assert.Equal(t, version, output(t, prepared), command)
		assert.Equal(t, "my-server@"+version, launcher.PackageOf(prepared), command)
		assert.Equal(t, version, runAsTyped(t, dir, command), "the real %s", command)
	}
}

func TestUvxRefusesToTestAnOlderReleaseForLackOfAWheel(t *testing.T) {
	privateUv(t)
	marker, dir := filepath.Join(t.TempDir(), "code-ran"), t.TempDir()
	for cause, newest := range map[string]map[string]string{
		"source-only": {
			wheelName("2.0"):                     wheelOf(t, "2.0", marker, "Requires-Dist: source-only"),
			"source-only/source_only-1.0.tar.gz": sourceOf(t, marker),
		},
		"my-server==2.0": {"my-server/my_server-2.0.tar.gz": sourceOf(t, marker)},
	} {
		newest[wheelName("1.0")] = wheelOf(t, "1.0", marker)
		indexOf(t, newest)
		for _, command := range []string{"uvx my-server", "uvx --no-cache My_Server@latest"} {
			err := refusal(t, dir, command)
			assert.ErrorContains(t, err, "Only wheels are installed", command)
			assert.ErrorContains(t, err, cause, command)
		}
		assert.Equal(t, "my-server@1.0", launcher.PackageOf(prepare(t, dir, "uvx --no-cache my-server<2")))
	}
	assert.NoFileExists(t, marker)
}

func TestUvxPicksTheReleaseThatUvxPicks(t *testing.T) {
	privateUv(t)
	marker := filepath.Join(t.TempDir(), "code-ran")
	indexOf(t, map[string]string{
		wheelName("1.0"): wheelOf(t, "1.0", marker), wheelName("2.0"): wheelOf(t, "2.0", marker),
		wheelName("3.0"):                    wheelOf(t, "3.0", marker, "Requires-Dist: my-server<1"),
		"my-server/my_server-4.0rc1.tar.gz": sourceOf(t, marker),
	})
	dir := writeFiles(t, map[string]string{
		"pyproject.toml":  "[tool.uv]\nconstraint-dependencies = ['my-server<2']\n",
		".python-version": "3.99",
	})
	assertSameAsUvx(t, dir, map[string]string{"uvx my-server": "2.0"})
	assert.ErrorContains(t, refusal(t, dir, "uvx my-server@latest"), "unsatisfiable", "uvx does not fall back either")

	// With no options in its receipt, as after a plain `uv tool install`.
	wheel := writeFiles(t, map[string]string{wheelName("1.5"): wheelOf(t, "1.5", marker)}) + "/" + wheelName("1.5")
	index := os.Getenv("UV_DEFAULT_INDEX")
	require.NoError(t, os.Unsetenv("UV_DEFAULT_INDEX"))
	runAsTyped(t, dir, "uv tool install "+wheel)
	assertSameAsUvx(t, dir, map[string]string{"uvx my-server": "1.5", "uvx my-server@1.5": "1.5"})
	t.Setenv("UV_DEFAULT_INDEX", index)
	assertSameAsUvx(t, dir, map[string]string{"uvx my-server@1.0": "1.0", "uvx --isolated my-server": "2.0"})
	assert.ErrorContains(t, refusal(t, dir, "uvx my-server>1"), "installed as a uv tool")
}

func TestUvxMovesToThePythonThatTheServerRequires(t *testing.T) {
	privateUv(t)
	pythons := map[int]string{}
	listed := runAsTyped(t, "/", "uv python list --only-installed cpython")
	for line := range strings.Lines(listed) {
		var minor int
		if _, err := fmt.Sscanf(line, "cpython-3.%d.", &minor); err == nil {
			pythons[minor] = strings.Fields(line)[1]
		}
	}
	minors := slices.Sorted(maps.Keys(pythons))
	if len(minors) < 2 {
		needs.Skip(t, "needs two versions of Python")
	}
	older, newer := t.TempDir(), minors[len(minors)-1]
	interpreter, err := exec.Command(pythons[minors[0]], "-c", "import sys; print(sys.executable, end='')").Output()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(string(interpreter), older+"/python3"))
	require.NoError(t, os.Symlink(string(interpreter), older+"/python"))
	t.Setenv("PATH", older+":"+os.Getenv("PATH"))
	t.Setenv("UV_PYTHON_PREFERENCE", "system")

	marker := filepath.Join(t.TempDir(), "code-ran")
	attribute := fmt.Sprintf(` data-requires-python="&gt;=3.%d"`, newer)
	indexOf(t, map[string]string{
		wheelName("1.0"):             wheelOf(t, "1.0", marker),
		wheelName("2.0") + attribute: wheelOf(t, "2.0", marker, fmt.Sprintf("Requires-Python: >=3.%d", newer)),
	})
	assertSameAsUvx(t, t.TempDir(), map[string]string{
		"uvx my-server": "1.0", "uvx my-server@2.0": "2.0", "uvx my-server@latest": "2.0",
	})
	assert.ErrorContains(t, refusal(t, t.TempDir(), "uvx --python "+older+"/python3 my-server@2.0"), "Python>=3.")
}
