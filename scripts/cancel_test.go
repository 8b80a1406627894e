package scripts_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowToStop does as conform does: it reports after one signal, and dies of a second. It waits for the test in between.
const slowToStop = `for word; do [[ $word != --out=* ]] || out=${word#--out=}; done
trap 'trap - TERM; stopping=1' TERM
echo running >&2
until [[ $stopping ]]; do sleep 0.02; done
echo stopping >&2
until [[ -e go-on ]]; do sleep 0.02; done
sleep 0.2
mkdir "$out" && touch "$out/report.json"
echo reported >&2
exit 2`

func TestACancelledStepLeavesItsLogAndAReport(t *testing.T) {
	r := newRunner(t)
	action, _ := readAction(t)
	step := action.Runs.Steps[slices.IndexFunc(action.Runs.Steps, func(s actionStep) bool { return s.ID == "run" })]
	require.NoError(t, os.WriteFile(r.path("step.sh"), []byte(step.Run+"\n"), 0o600))
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	env := []string{"GITHUB_ACTION_PATH=" + root, "CONFORM=" + r.standIn("conform", slowToStop)}
	cmd := r.command(env, "bash", "--noprofile", "--norc", "-eo", "pipefail", "step.sh")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	log := bufio.NewReader(stderr)
	for _, next := range []struct {
		after  string
		signal syscall.Signal
	}{{"| running\n", syscall.SIGINT}, {"| stopping\n", syscall.SIGTERM}} {
		line, _ := log.ReadString('\n')
		require.Equal(t, next.after, line)
		require.NoError(t, cmd.Process.Signal(next.signal))
	}
	require.NoError(t, os.WriteFile(r.path("go-on"), nil, 0o600))
	rest, err := io.ReadAll(log)
	require.NoError(t, err)

	done := r.result(cmd, string(rest), cmd.Wait())
	assert.Equal(t, "| reported\n", done.log)
	assert.Equal(t, 2, done.code)
	assert.FileExists(t, filepath.Join(done.outputs["report"], "report.json"))
}
