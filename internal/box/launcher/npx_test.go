package launcher_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box/launcher"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func tarballOf(t *testing.T, files map[string]string) string {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressed)
	for name, content := range files {
		assert.NoError(t, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, err := writer.Write([]byte(content))
		assert.NoError(t, err)
	}
	assert.NoError(t, writer.Close())
	assert.NoError(t, compressed.Close())
	return archive.String()
}

func nodeProgram(says string) string {
	return fmt.Sprintf("#!/usr/bin/env node\nconsole.log(%q, ...process.argv.slice(2))", says)
}

// npmRegistry serves @example/server in two versions, whose install scripts would make the marker file.
type npmRegistry struct {
	marker   string
	tarballs map[string]string
	latest   atomic.Value
	requests atomic.Int64
}

func startNpmRegistry(t *testing.T) *npmRegistry {
	t.Helper()
	needs.Program(t, "npm")
	r := &npmRegistry{marker: filepath.Join(t.TempDir(), "script-ran"), tarballs: map[string]string{}}
	r.latest.Store("1.0.0")
	manifest := func(version string) string {
		return fmt.Sprintf(`"name": "@example/server", "version": %q, "bin": {"helper": "helper.js", "server": "main.js"},
			"scripts": {"preinstall": %[2]q, "postinstall": %[2]q, "prepare": %[2]q}`, version, "touch "+r.marker)
	}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		r.tarballs[version] = tarballOf(t, map[string]string{
			"package/package.json": "{" + manifest(version) + "}",
			"package/main.js":      nodeProgram("server " + version), "package/helper.js": nodeProgram("helper"),
		})
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		w.Header().Set("Cache-Control", "no-store")
		if tarball, found := r.tarballs[strings.TrimSuffix(request.URL.Path[1:], ".tgz")]; found {
			_, _ = w.Write([]byte(tarball))
		} else if request.URL.Path == "/@example/server" {
			version := func(v string) string {
				return fmt.Sprintf(`%q: {%s, "dist": {"tarball": "http://%s/%s.tgz"}}`, v, manifest(v), request.Host, v)
			}
			_, _ = fmt.Fprintf(w, `{"name": "@example/server", "dist-tags": {"latest": %q}, "versions": {%s, %s}}`,
				r.latest.Load(), version("1.0.0"), version("2.0.0"))
		} else {
			http.NotFound(w, request)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("npm_config_registry", server.URL)
	t.Setenv("npm_config_cache", t.TempDir())
	t.Setenv("npm_config_prefix", t.TempDir())
	t.Setenv("npm_config_userconfig", filepath.Join(t.TempDir(), "none"))
	return r
}

func TestNpxInstallsOnceAndRunsNoScript(t *testing.T) {
	cache, registry, dir := privateCache(t), startNpmRegistry(t), t.TempDir()

	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			prepared, cleanup, err := launcher.Prepare(t.Context(), config.Server{Dir: dir, Command: strings.Fields("npx -y @example/server@1.0.0 -y --port 1")})
			defer cleanup()
			if assert.NoError(t, err) {
				assert.Equal(t, "server 1.0.0 -y --port 1", output(t, prepared))
			}
		})
	}
	runs.Wait()
	assert.Len(t, entries(t, cache), 1, "two runs at once share one entry")

	fetched := registry.requests.Load()
	assert.Equal(t, "helper a", output(t, prepare(t, dir, "npx --yes --package=@example/server@1.0.0 helper a")))
	assert.Equal(t, "server 1.0.0 a -b", output(t, prepare(t, dir, "npm exec @example/server@1.0.0 a --yes -- -b")))
	withEnv := prepare(t, dir, "env A=b npx @example/server@1.0.0")
	assert.Equal(t, "b", withEnv.Env["A"])
	assert.Equal(t, fetched, registry.requests.Load(), "an exact version comes from the cache")

	assert.Equal(t, "server 1.0.0", output(t, prepare(t, dir, "npx -y @example/server@latest")))
	registry.latest.Store("2.0.0")
	assert.Equal(t, "server 2.0.0", output(t, prepare(t, dir, "npx -y @example/server@latest")))

	for _, version := range []string{"1.0.0", "2.0.0"} {
		require.NoError(t, os.WriteFile(dir+"/packed.tgz", []byte(registry.tarballs[version]), 0o644))
		assert.Equal(t, "server "+version, output(t, prepare(t, dir, "npx -y ./packed.tgz")))
	}
	assert.ErrorContains(t, refusal(t, dir, "npx -y missing@1.0.0"), "404")
	assert.NoFileExists(t, registry.marker)
}

func TestNpxPrefersWhatTheProjectHas(t *testing.T) {
	privateCache(t)
	registry := startNpmRegistry(t)
	dir := writeFiles(t, map[string]string{
		"package.json": `{"name": "mine", "bin": "cli.js"}`, "cli.js": nodeProgram("mine"), "src/file": "",
		"node_modules/.bin/runner":                  nodeProgram("runner"),
		"node_modules/@example/server/package.json": `{"name": "@example/server", "version": "0.1.0", "bin": {"other": "main.js"}}`,
		"node_modules/@example/server/main.js":      nodeProgram("local"),
	})
	require.NoError(t, os.Chmod(dir+"/cli.js", 0o644))
	for command, want := range map[string]string{
		"npx runner a.ts": "runner a.ts", "npx mine": "mine", "npx ..": "mine", "npx @example/server": "local", "npx @example/server@0.1.0": "local",
	} {
		assert.Equal(t, want, output(t, prepare(t, dir+"/src", command)), command)
	}
	assert.Zero(t, registry.requests.Load())
}

func TestNpxRunsWhatNpxRuns(t *testing.T) {
	privateCache(t)
	startNpmRegistry(t)
	packageOf := func(version string) map[string]string {
		return map[string]string{
			"package.json": `{"name": "@example/server", "version": "` + version + `", "bin": {"server": "main.js"}}`,
			"main.js":      nodeProgram("server " + version),
		}
	}
	elsewhere, project := t.TempDir(), writeFiles(t, map[string]string{"package.json": "{}"})
	runAsTyped(t, writeFiles(t, packageOf("1.5.0")), "npm link --no-audit")
	runAsTyped(t, project, "npm install --no-audit "+writeFiles(t, packageOf("0.2.0")))

	for _, c := range []struct{ dir, command, version string }{
		{elsewhere, "npx -y server", "1.5.0"},
		{elsewhere, "npx -y @example/server@1.x", "1.5.0"},
		{elsewhere, "npx -y @example/server@latest", "1.0.0"},
		{project, "npx -y @example/server@^0.2", "0.2.0"},
		{project, "npx -y -p @example/server server", "0.2.0"},
	} {
		prepared := prepare(t, c.dir, c.command)
		assert.Equal(t, "server "+c.version, output(t, prepared), c.command)
		assert.Equal(t, "@example/server@"+c.version, launcher.PackageOf(prepared), c.command)
		assert.Equal(t, "server "+c.version, runAsTyped(t, c.dir, c.command), "the real %s", c.command)
	}
}

func TestThePackageIsThatOfTheServerAndNotOfItsRuntime(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"package.json": `{"name": "mine", "version": "1.2.3"}`, "dist/package.json": `{"type": "module"}`,
		"dist/index.js": "", "runtime/node": "", "runner/cli.js": "",
		"runner/package.json": `{"name": "runner", "version": "4.0.0", "bin": "./cli.js"}`,
	})
	for command, want := range map[string]string{
		"node dist/index.js": "mine@1.2.3", "runner/cli.js dist/index.js": "mine@1.2.3", "runner/cli.js": "runner@4.0.0",
		"runtime/node": "", "node missing.js": "", "node -r runner/cli.js dist/index.js": "", "missing": "",
	} {
		assert.Equal(t, want, launcher.PackageOf(config.Server{Dir: dir, Command: strings.Fields(command)}), command)
	}
}
