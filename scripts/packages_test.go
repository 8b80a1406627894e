package scripts_test

import (
	"archive/zip"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

// scriptCompiler builds, for any platform, a program that shows what reached it.
const scriptCompiler = `[[ $1 == build ]] || exec "$REAL_GO" "$@"
mkdir -p "${5%/*}"
printf '#!/bin/sh\nread -r line; echo "%s $$ $line $1"; exit 7' "$GOOS/$GOARCH" >"$5"`

func TestEachInstallerPicksItsPlatformAndLeavesNoProcessInBetween(t *testing.T) {
	for _, program := range []string{"npm", "uv", "python3", "sha256sum"} {
		needs.Program(t, program)
	}
	r := newRunner(t)
	r.standIn("go", scriptCompiler)
	built := r.run([]string{"REAL_GO=" + needs.Program(t, "go")}, "release.sh", "v1.2.3-rc.4", "dist")
	require.Zero(t, built.code, built.log)
	assert.Equal(t, 4*3+1, strings.Count(r.shell("cd dist && sha256sum -c checksums.txt"), ": OK"))
	assert.Equal(t, "Dockerfile\nlinux-amd64\nlinux-arm64\n", r.shell("LC_ALL=C ls dist/image"))

	r.shell(`export npm_config_cache=$PWD/cache
npm install --offline --global --prefix npm ./dist/mcpconform-1.2.3-rc.4.tgz \
  ./dist/mcpconform-$(node -p 'process.platform + "-" + process.arch')-1.2.3-rc.4.tgz
npm install --offline --global --prefix launcher-alone ./dist/mcpconform-1.2.3-rc.4.tgz
uv pip install --no-cache --python python3 --prefix wheel --no-index --find-links dist mcpconform==1.2.3rc4`)
	for _, program := range []string{"npm/bin/conform", "wheel/bin/conform"} {
		cmd := r.command(nil, r.path(program), "a b")
		cmd.Stdin = strings.NewReader("input\n")
		printed, err := cmd.CombinedOutput()
		done := r.result(cmd, string(printed), err)
		assert.Equal(t, 7, done.code, program)
		// It is the very process that was started, and so gets every signal.
		assert.Equal(t, fmt.Sprintf("%s/%s %d input a b\n", runtime.GOOS, runtime.GOARCH, cmd.Process.Pid), done.log)
	}
	alone := r.run(nil, r.path("launcher-alone/bin/conform"))
	assert.Equal(t, 2, alone.code)
	assert.Contains(t, alone.log, "optional dependencies")

	r.shell(`uv pip install --no-cache --python python3 --python-platform aarch64-apple-darwin --target mac \
  --no-index --find-links dist mcpconform==1.2.3rc4`)
	assert.Contains(t, r.read("mac/bin/conform"), "darwin/arm64")
	wheels, err := filepath.Glob(r.path("dist/*.whl"))
	require.NoError(t, err)
	wheel, err := zip.OpenReader(wheels[0])
	require.NoError(t, err)
	for _, entry := range wheel.File {
		assert.Zero(t, entry.Flags&8, "PyPI refuses a data descriptor")
	}
	require.NoError(t, wheel.Close())

	unknown := r.run([]string{"REAL_GO=" + needs.Program(t, "go"), "TARGETS=linux/mips"}, "release.sh", "v1.2.3", "other")
	assert.Contains(t, unknown.log, "the platforms must be among")
	assert.NoDirExists(t, r.path("other"))
}
