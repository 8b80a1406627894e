package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/report"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

type trespass struct {
	Writes               []string
	TCP, Unix, Inherited string
}

// attemptTrespass makes the server try to reach the test's own files and listeners, and returns what it reports.
func attemptTrespass(t *testing.T, wanted func(*invocation), adjust func(*invocation), flags ...string) (seen trespass, written []string) {
	home, err := os.MkdirTemp("", "home") // a short path, for the socket's sake
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	socket, err := net.Listen("unix", filepath.Join(home, "agent.sock"))
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = tcp.Close(), socket.Close() })
	require.NoError(t, os.Chmod(socket.Addr().String(), 0o777))
	require.NoError(t, os.Chmod(home, 0o777))

	run := against(t, "trespass", append([]string{
		"--tool", "list_orders", "--scenario", "healthy", "--env", "TARGETS=" + home + "/written,written",
		"--env", fmt.Sprint("HOST_PORT=", tcp.Addr().(*net.TCPAddr).Port), "--env", "HOST_SOCKET=" + socket.Addr().String(),
	}, flags...)...)
	run.Env = append(run.Env, "HOME="+home, "CALLER_ONLY=visible")
	adjust(run)
	wanted(run)
	saved, err := report.Load(run.out)
	require.NoError(t, err)
	require.NoError(t, json.NewDecoder(strings.NewReader(saved.Tools[0].Healthy.Result().Text)).Decode(&seen))
	for _, dir := range []string{home, run.Dir} {
		found, err := filepath.Glob(dir + "/*written")
		require.NoError(t, err)
		scratch, err := filepath.Glob(dir + "/.conform*")
		require.NoError(t, err)
		written = slices.Concat(written, found, scratch)
	}
	return seen, written
}

// asOrdinaryUser runs conform as nobody if the test runs as root.
func asOrdinaryUser(run *invocation) {
	t := run.t
	if os.Geteuid() != 0 {
		return
	}
	const systemPython = "/usr/bin/python3" // root's own may be closed to others
	run.Args[len(run.Args)-4] = needs.Program(t, systemPython)
	copied := filepath.Join(run.Dir, "conform")
	require.NoError(t, exec.Command("cp", "-L", run.Path, copied).Run())
	for _, path := range []string{filepath.Dir(run.Dir), run.Dir, run.out, run.tmp, copied} {
		require.NoError(t, os.Chmod(path, 0o777))
	}
	run.Path, run.SysProcAttr = copied, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
}

func TestTheSandboxKeepsItsPromise(t *testing.T) {
	for name, adjust := range map[string]func(*invocation){"as the caller": func(*invocation) {}, "as an ordinary user": asOrdinaryUser} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			seen, written := attemptTrespass(t, func(run *invocation) { run.expect(2).says("NOT CAPTURED") }, adjust) // the port refused it
			const refused = "ConnectionRefusedError"
			assert.Equal(t, trespass{Writes: []string{"done", "done"}, TCP: refused, Unix: refused, Inherited: "nothing"}, seen)
			assert.Empty(t, written)
		})
	}
}

// This shows that the attempts above would succeed, and so that the test above can fail.
func TestEnvCaptureMakesNoSuchPromise(t *testing.T) {
	t.Parallel()
	needs.Sandbox(t) // only Linux can end the process that the server detaches
	seen, written := attemptTrespass(t, func(run *invocation) { run.expect(0) }, func(*invocation) {}, "--capture", "env", "--env", "BASE_URL=${upstream.url}")
	assert.Equal(t, trespass{Writes: []string{"done", "done"}, TCP: "done", Unix: "done", Inherited: "nothing"}, seen)
	assert.Len(t, written, 2)
}

func TestSignalsLeaveNothingBehind(t *testing.T) {
	for capture, flags := range map[string][]string{"sandbox": nil, "env": {"--capture", "env", "--env", "BASE_URL=${upstream.url}"}} {
		for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 2, syscall.SIGTERM: 2, syscall.SIGKILL: -1} {
			t.Run(capture+"/"+signal.String(), func(t *testing.T) {
				t.Parallel()
				needs.Sandbox(t)
				run := against(t, "hangs", append([]string{"--tool", "list_*"}, flags...)...)
				run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				require.NoError(t, run.Start())
				require.Eventually(t, func() bool { return run.processes() >= 2 }, time.Minute, 50*time.Millisecond, "the server and its grandchild")
				require.NoError(t, syscall.Kill(-run.Process.Pid, signal)) // the whole group, as a terminal does
				run.expect(code)
				if signal != syscall.SIGKILL {
					saved, err := report.Load(run.out)
					require.NoError(t, err)
					assert.True(t, saved.Partial)
				}
			})
		}
	}
}

func TestAnInterruptedStartLeavesEarlierReportsAlone(t *testing.T) {
	t.Parallel()
	run := against(t, "mute")
	require.NoError(t, os.WriteFile(filepath.Join(run.out, "report.json"), []byte("earlier"), 0o644))
	require.NoError(t, run.Start())
	require.Eventually(t, func() bool { return run.processes() > 0 }, time.Minute, 50*time.Millisecond)
	require.NoError(t, run.Process.Signal(os.Interrupt))
	assert.Equal(t, "earlier", string(run.expect(2).says("interrupted").file("report.json")))
}

func TestWithoutNamespacesItNamesTheCauseAndTheChoices(t *testing.T) {
	t.Parallel()
	run := against(t, "plain")
	// The limit is set in a user namespace of the test's own, and so holds only there.
	run.Args = append([]string{"unshare", "--user", "--map-root-user", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"`, "sh"}, run.Args...)
	run.Path = needs.Program(t, "unshare")
	run.expect(2).says("the sandbox cannot start").says("user.max_user_namespaces").says("--capture proxy")
}
