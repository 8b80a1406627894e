package scripts_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

func (r runner) shell(script string) string {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), "bash", "-ec", script)
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	require.NoError(r, err, string(out))
	return string(out)
}

func TestAReleasedBinaryDrivesTheAction(t *testing.T) {
	r := newRunner(t)
	// The real compiler, without the two settings that would keep it from using the packages it has just built.
	r.standIn("go", `[[ $1 == build ]] || exec "$REAL_GO" "$@"
[[ $CGO_ENABLED == 0 && $2 == -trimpath ]] || exit 9
unset CGO_ENABLED; exec "$REAL_GO" "$1" "${@:3}"`)
	built := r.run([]string{"REAL_GO=" + needs.Program(t, "go"), "TARGETS=" + runtime.GOOS + "/" + runtime.GOARCH}, "release.sh", "v1.2.3", "dist")
	require.Zero(t, built.code, built.log)

	assert.Contains(t, r.shell("tar -xzf dist/*.tar.gz && test -s LICENSE && ./conform --version"), "v1.2.3")

	saved, err := filepath.Abs("../internal/report/testdata/format-1")
	require.NoError(t, err)
	done := r.run([]string{"CONFORM=" + r.path("conform"), "INPUT_MERGE=" + saved}, "action-run.sh")
	assert.Equal(t, 1, done.code, done.log)
	assert.Contains(t, done.log, "::error title=mutation.once on ")
	assert.Contains(t, done.summary, "## conform: Gate failed")
	assert.Equal(t, "failed", done.outputs["outcome"])
	assert.FileExists(t, filepath.Join(done.outputs["report"], "report.html"))

	action, _ := readAction(t)
	assert.ElementsMatch(t, append(slices.Collect(maps.Keys(action.Outputs)), "suffix"), slices.Collect(maps.Keys(done.outputs)))
}

func TestAFailedBuildReleasesNothing(t *testing.T) {
	r := newRunner(t)
	r.standIn("go", `[[ $GOOS == linux ]]`)
	assert.NotZero(t, r.run(nil, "release.sh", "v1.2.3", "dist").code)
	assert.Contains(t, r.run(nil, "release.sh", "v1.2", "dist").log, "need a version such as")
	assert.Contains(t, r.run(nil, "build.sh", "v1 -X a=b", "dist").log, "a version holds only")
	assert.NoDirExists(t, r.path("dist"))
}

func TestTheReleaseGateNeedsBothVerdicts(t *testing.T) {
	for codes, passes := range map[[2]string]bool{{"0", "1"}: true, {"1", "1"}: false, {"0", "0"}: false, {"0", "2"}: false} {
		r := newRunner(t)
		r.standIn("conform", `case "$*" in --version) ;; *--naive*) exit `+codes[1]+` ;; *) exit `+codes[0]+` ;; esac`)
		r.shell("tar -C bin -czf release.tar.gz conform")
		assert.Equal(t, passes, r.run(nil, "release-gate.sh", "release.tar.gz").code == 0, codes)
	}
}
