package launcher_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

// wheelOf makes a wheel with the program my-server, and with a .pth file that runs whenever its Python starts.
func wheelOf(t *testing.T, version, marker string) string {
	info := "my_server-" + version + ".dist-info/"
	return zipOf(t, map[string]string{
		"my_server.py":            fmt.Sprintf("import sys\ndef main(): print(%q, *sys.argv[1:])\n", version),
		"my_server.pth":           fmt.Sprintf("import os; open(%q, 'w').close()\n", marker),
		info + "METADATA":         "Metadata-Version: 2.1\nName: my-server\nVersion: " + version + "\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nmy-server = my_server:main\n",
		info + "RECORD":           "my_server.py,,\nmy_server.pth,,\n",
	})
}

func TestUvxInstallsWheelsAndRunsNoneOfTheirCode(t *testing.T) {
	needs.Program(t, "uv")
	needs.Program(t, "python3")
	privateCache(t)
	marker := filepath.Join(t.TempDir(), "code-ran")
	dir := writeFiles(t, map[string]string{
		"dist/my_server-1.0-py3-none-any.whl": wheelOf(t, "1.0", marker),
		"dist/my_server-2.0-py3-none-any.whl": wheelOf(t, "2.0", marker),
		"dist/source_only-1.0.tar.gz": tarballOf(t, map[string]string{
			"source_only-1.0/pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
			"source_only-1.0/backend.py":     fmt.Sprintf("open(%q, 'w').close()\n", marker),
		}),
	})
	t.Setenv("UV_OFFLINE", "1")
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
