package box_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestASignalInterruptsTheOpeningOfAFIFOButNotOfAFile(t *testing.T) {
	needs.Sandbox(t)
	// Python's handlers lack SA_RESTART. Its own open tries again, so libc's is called.
	const script = `
import ctypes, os, signal, time
libc = ctypes.CDLL(None)
signal.signal(signal.SIGUSR1, lambda *_: None)
parent = os.getpid()
if os.fork() == 0:
    while True: os.kill(parent, signal.SIGUSR1); time.sleep(0.0005)
failed = 0
for _ in range(1000):
    file = libc.open(b"/etc/hosts", 0)
    failed += file < 0
    libc.close(file)
os.mkfifo("fifo")
print(failed, libc.open(b"fifo", 0), flush=True)`
	_, process := startPythonOnClock(t, box.Sandbox, t.TempDir(), script)
	printed, err := io.ReadAll(process.Stdout)
	require.NoError(t, err)
	assert.Equal(t, "0 -1\n", string(printed))
}
