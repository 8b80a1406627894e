package launcher_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box/launcher"
	"github.com/mcpconform/conform/internal/config"
)

const (
	goModule = "module example.test/server\n\ngo 1.21\n"
	goMain   = `package main

import "os"

var version = "dev"

func main() {
	_ = os.WriteFile("ran", nil, 0o644)
	println(version, os.Args[len(os.Args)-1])
}`
)

func zipOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, content := range files {
		file, err := writer.Create(name)
		require.NoError(t, err)
		_, err = file.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.String()
}

func TestGoRun(t *testing.T) {
	cache := privateCache(t)
	proxy := writeFiles(t, map[string]string{
		"example.test/server/@v/list":        "v1.2.3\n",
		"example.test/server/@v/v1.2.3.info": `{"Version": "v1.2.3"}`,
		"example.test/server/@v/v1.2.3.mod":  goModule,
		"example.test/server/@v/v1.2.3.zip": zipOf(t, map[string]string{
			"example.test/server@v1.2.3/go.mod": goModule, "example.test/server@v1.2.3/main.go": goMain,
		}),
	})
	dir := writeFiles(t, map[string]string{
		"app/go.mod": goModule, "app/cmd/server/main.go": goMain, "app/cmd/broken/main.go": "package main\nfunc main() { typo() }",
	})
	app := filepath.Join(dir, "app")
	env := map[string]string{"GOPROXY": "file://" + proxy, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw", "GOPRIVATE": ""}

	for _, test := range []struct {
		dir     string
		command []string
		want    string
	}{
		{app, []string{"go", "run", "-ldflags", "-X main.version=set", "./cmd/server", "-tags"}, "set -tags"},
		{dir, []string{"go", "-C", "app", "run", "cmd/server/main.go", "arg"}, "dev arg"},
		{app, []string{"go", "run", "example.test/server@latest", "arg"}, "dev arg"},
	} {
		prepared, cleanup, err := launcher.Prepare(t.Context(), config.Server{Dir: test.dir, Command: test.command, Env: env})
		require.NoError(t, err)
		assert.NoFileExists(t, app+"/ran", "preparing runs nothing")
		assert.Equal(t, test.want, output(t, prepared))
		require.NoError(t, os.Remove(app+"/ran"))
		cleanup()
	}
	assert.ErrorContains(t, refusal(t, app, "go run ./cmd/broken"), "undefined: typo")
	assert.Empty(t, entries(t, cache))
}
