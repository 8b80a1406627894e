package box_test

import (
	"io"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/box/clock"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func startPythonOnClock(t *testing.T, launch box.Launch, dir, script string) (*box.Box, *box.Process) {
	b, err := box.Open(t.Context(), launch, box.Spec{Dir: dir})
	require.NoError(t, err)
	t.Cleanup(b.Close)
	require.NoError(t, b.Trust(box.Trust{}))
	process, err := b.StartOnClock([]string{needs.Program(t, systemPython), "-c", script}, nil, clock.Neighbours{})
	require.NoError(t, err)
	require.Empty(t, process.RealTime)
	return b, process
}

// pythonOnClock runs a script, and asks for jumps of an hour until it ends. It returns what the script printed, and how
// far the clock moved.
func pythonOnClock(t *testing.T, launch box.Launch, dir, script string) (printed string, skipped time.Duration) {
	b, process := startPythonOnClock(t, launch, dir, script)
	for stuck := time.After(time.Minute); ; {
		select {
		case <-process.Done:
			text, err := io.ReadAll(io.MultiReader(process.Stdout, process.Stderr))
			require.NoError(t, err)
			return string(text), skipped
		case <-stuck:
			require.FailNow(t, "the script does not end", "the clock moved by %s", skipped)
		case <-time.After(time.Millisecond):
			skipped += b.Jump(clock.Step{Limit: time.Hour}).By
		}
	}
}

// The agent is asked before a file is opened or renamed. It copies a directory that is renamed, which takes a while.
func TestTheClockStandsWhileTheServerWaitsForTheAgent(t *testing.T) {
	needs.Sandbox(t)
	dir := t.TempDir()
	for i := range 1000 {
		writeFiles(t, dir, "old/"+strconv.Itoa(i))
	}
	for name, script := range map[string]string{
		"to rename": `os.rename("old", "new")`,
		"to open a FIFO that has a writer": `
os.mkfifo("fifo")
threading.Thread(target=os.open, args=["fifo", os.O_WRONLY]).start()
if (child := os.fork()) == 0: os.rename("old", "new"); os._exit(0)
began = time.monotonic()
while time.monotonic() < began + 0.02: pass
os.kill(child, 9)
os.open("fifo", os.O_RDONLY)`,
	} {
		printed, skipped := pythonOnClock(t, box.Sandbox, dir, "import os, threading, time\n"+script+"\nprint('done')")
		assert.Equal(t, "done\n", printed, name)
		assert.Zero(t, skipped, name)
	}
}

// A folder that a virtual machine shares with its host is served in the same way.
func TestTheClockStandsWhileTheServerWaitsForAFUSEDaemon(t *testing.T) {
	if dir := os.Getenv(dirVariable); dir != "" {
		printed, skipped := pythonOnClock(t, box.Plain, dir, `
import os, signal
daemon, file = int(open("daemon").read()), os.open("mounted/file", os.O_RDONLY)
for call in lambda: os.read(file, 9), lambda: os.listdir("mounted"), lambda: os.path.exists("mounted/other"):
    os.kill(daemon, signal.SIGSTOP)
    print(call())`)
		assert.Equal(t, "b'dummy\\n'\n['file']\nFalse\n", printed)
		assert.Zero(t, skipped)
		return
	}
	needs.Sandbox(t)
	needs.Program(t, "bindfs")
	dir := t.TempDir()
	writeFiles(t, dir, "real/file")
	const slowMount = `
mkdir mounted
bindfs -f --no-allow-other -o direct_io real mounted & daemon=$!
echo $daemon >daemon
until [ -e mounted/file ]; do kill -0 $daemon || exit; done
while sleep 0.1; do kill -CONT $daemon; done &
"$@"`
	printed, err := again(t, dir, needs.Program(t, "unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc",
		"sh", "-c", slowMount, "sh").CombinedOutput()
	require.NoError(t, err, "%s", printed)
}

func TestTheClockJumpsPastAThreadThatWaitsForGood(t *testing.T) {
	needs.Sandbox(t)
	for name, wait := range map[string]string{
		"for a FIFO, as .NET does for a debugger": `os.mkfifo("fifo"); open("fifo")`,
		"for a pipe":     `os.read(os.pipe()[0], 1)`,
		"for an eventfd": `os.eventfd_read(os.eventfd(0))`,
		"to write":       `os.write(os.pipe()[1], bytes(1 << 22))`,
		"for a socket":   `pair = socket.socketpair(); pair[0].recv(1)`,
		"for a caller":   `socket.create_server(("127.0.0.1", 0)).accept()`,
		"for a signal":   `signal.pause()`,
		"for a lock":     `files = [open("lock", "w") for _ in "ab"]; [fcntl.flock(f, fcntl.LOCK_EX) for f in files]`,
		"for a child":    `os.system("exec /bin/sleep 9999999 >&- 2>&-")`,
	} {
		t.Run(name, func(t *testing.T) {
			printed, skipped := pythonOnClock(t, box.Sandbox, t.TempDir(), `
import fcntl, os, signal, socket, threading, time
def wait(): `+wait+`
thread = threading.Thread(target=wait, daemon=True)
thread.start()
time.sleep(7200)
print(thread.is_alive())`)
			assert.Equal(t, "True\n", printed)
			assert.Greater(t, skipped, time.Hour)
		})
	}
}
