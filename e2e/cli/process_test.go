package cli

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/check"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

const dummyKey = "dummy-4f9a1c77"

// invocation is conform as a process of its own, run against a server in testdata.
type invocation struct {
	*exec.Cmd
	t      *testing.T
	output bytes.Buffer
	// tag is on the command line of every process that the server consists of.
	tag      string
	out, tmp string
}

// against prepares `conform run` on one mode of the Python server.
func against(t *testing.T, mode string, flags ...string) *invocation {
	return againstScript(t, "server.py", mode, flags...)
}

func againstScript(t *testing.T, name, mode string, flags ...string) *invocation {
	conform := binary(t)
	if !slices.Contains(flags, "--capture") {
		needs.Sandbox(t)
	}
	// A version manager's shim would start a shell or two for every instance.
	python, err := exec.Command(needs.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	require.NoError(t, err)
	script, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)

	run := &invocation{t: t, tag: "tag-" + rand.Text(), out: t.TempDir(), tmp: t.TempDir()}
	run.Cmd = exec.Command(conform, slices.Concat(
		[]string{"run", "--out", run.out, "--env", "API_KEY=" + dummyKey, "--env", "TAG=" + run.tag}, flags,
		[]string{"--", string(python), name, mode, run.tag},
	)...)
	run.Dir, run.Stdout, run.Stderr = t.TempDir(), &run.output, &run.output
	run.Env = append(os.Environ(), "TMPDIR="+run.tmp)
	require.NoError(t, os.WriteFile(filepath.Join(run.Dir, name), script, 0o644))
	return run
}

// expect runs to the end, and asserts the exit code and that nothing is left behind.
func (run *invocation) expect(code int) *invocation {
	run.t.Helper()
	if run.Process == nil {
		require.NoError(run.t, run.Start())
	}
	_ = run.Wait() // the exit code is asserted
	require.Equal(run.t, code, run.ProcessState.ExitCode(), run.output.String())
	assert.NotContains(run.t, run.output.String(), dummyKey)
	assert.EventuallyWithT(run.t, func(t *assert.CollectT) {
		assert.Zero(t, run.processes(), "processes of the server")
		left, _ := os.ReadDir(run.tmp)
		assert.Empty(t, left, "temporary files")
	}, 20*time.Second, 50*time.Millisecond)
	return run
}

// processes counts the server's processes, not including conform.
func (run *invocation) processes() int {
	listing, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	assert.NoError(run.t, err)
	count := 0
	for line := range strings.Lines(string(listing)) {
		if strings.Contains(line, run.tag) && !strings.Contains(line, "--out") {
			count++
		}
	}
	return count
}

func (run *invocation) says(text string) *invocation {
	run.t.Helper()
	assert.Contains(run.t, run.output.String(), text)
	return run
}

func (run *invocation) file(name string) []byte {
	data, err := os.ReadFile(filepath.Join(run.out, name))
	require.NoError(run.t, err)
	return data
}

// with returns "check tool scenario" for each result that has the verdict.
func (run *invocation) with(verdict check.Verdict) []string {
	var saved struct{ Results []check.Result }
	require.NoError(run.t, json.Unmarshal(run.file("report.json"), &saved))
	var found []string
	for _, result := range saved.Results {
		if result.Verdict == verdict {
			found = append(found, strings.TrimSpace(result.Check+" "+result.Tool+" "+result.Scenario))
		}
	}
	return found
}
