package libraries

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLibrariesAreReadFromTheServersFiles(t *testing.T) {
	const goProgram = "a link to this test's own binary"
	self, err := os.Executable()
	require.NoError(t, err)
	type files = map[string]string
	for name, c := range map[string]struct {
		command string
		files   files
		want    []string
	}{
		"package.json": {"node dist/index.js --stdio", files{
			"dist/index.js": "", "package.json": `{"dependencies":{"axios-retry":"^4.0.0","ky":"1.2.0","gotcha":"1"}}`,
		}, []string{"axios-retry", "ky"}},
		"npm start":      {"npm start", files{"package.json": `{"dependencies":{"got":"~14"}}`}, []string{"got"}},
		"an import":      {"node s.mjs", files{"s.mjs": `import ky from 'ky'; // we got there`}, []string{"ky"}},
		"a Python file":  {"python3 s.py", files{"s.py": "from tenacity import retry\n"}, []string{"tenacity"}},
		"pyproject.toml": {"uv run shop", files{"pyproject.toml": `dependencies = ["tenacity>=8"]`}, []string{"tenacity"}},
		"a console script": {"venv/bin/shop", files{
			"venv/bin/shop": "from shop.cli import main\n",
			"venv/lib/python3.12/site-packages/shop-1.0.dist-info/METADATA": "Requires-Dist: tenacity>=8\n",
		}, []string{"tenacity"}},
		"go run":       {"go run .", files{"go.mod": "require github.com/hashicorp/go-retryablehttp v0.7.8\n"}, []string{"go-retryablehttp"}},
		"a Go program": {"./server", files{"server": goProgram}, []string{Go}},
		"a launcher with its binaries": {"node node_modules/@v/mcp/index.js", files{
			"node_modules/@v/mcp/index.js": "", "node_modules/@v/mcp/package.json": "{}", "node_modules/@v/mcp/dist/mcp-linux": goProgram,
		}, []string{Go}},
		"a launcher with a package for the platform": {"node node_modules/mcp/bin/index.js", files{
			"node_modules/mcp/bin/index.js": "", "node_modules/mcp/package.json": `{"optionalDependencies":{"mcp-linux":"1"}}`,
			"node_modules/mcp-linux/bin/mcp": goProgram,
		}, []string{Go}},
		"a build tool in Go": {"node node_modules/mcp/index.js", files{
			"node_modules/mcp/index.js": "", "node_modules/mcp/package.json": `{"optionalDependencies":{"esbuild":"1"}}`,
			"node_modules/esbuild/bin/esbuild": goProgram,
		}, nil},
		"a Go program beside a project": {"node s.js", files{"s.js": "", "package.json": "{}", "bin/conform": goProgram}, nil},
		"no such program":               {"no-such-program", nil, nil},
	} {
		dir := t.TempDir()
		for path, text := range c.files {
			path = filepath.Join(dir, path)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			if text == goProgram {
				require.NoError(t, os.Symlink(self, path))
			} else {
				require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			}
		}
		assert.Equal(t, c.want, Of(strings.Fields(c.command), dir), name)
	}
}
