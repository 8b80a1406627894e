package builtin

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
	"github.com/mcpconform/conform/mockupstream"
)

type process struct {
	*exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr *bufio.Scanner
}

func (p *process) send(t *testing.T, message string) {
	_, err := fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0",%s}`+"\n", message)
	require.NoError(t, err)
}

// heldCall starts the reference, and returns once its call with id 2 waits for a silent API.
func heldCall(t *testing.T) *process {
	api := startAPI(t, nil)
	api.Inject(mockupstream.Script{Faults: []mockupstream.Fault{{Break: mockupstream.Silence}}})
	self, err := os.Executable()
	require.NoError(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), self)}
	p.Env = environmentFor(api)
	p.stdin, err = p.StdinPipe()
	require.NoError(t, err)
	stdout, err := p.StdoutPipe()
	require.NoError(t, err)
	stderr, err := p.StderrPipe()
	require.NoError(t, err)
	p.stdout, p.stderr = bufio.NewScanner(stdout), bufio.NewScanner(stderr)
	require.NoError(t, p.Start())

	p.send(t, `"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	require.True(t, p.stdout.Scan())
	p.send(t, `"method":"notifications/initialized"`)
	p.send(t, `"id":2,"method":"tools/call","params":{"name":"get_account"}`)
	for len(api.Exchanges()) == 0 {
		<-api.Changed()
	}
	return p
}

func TestACancelledCallGetsNoResponse(t *testing.T) {
	needs.Processes(t)
	p := heldCall(t)
	p.send(t, `"method":"notifications/cancelled","params":{"requestId":2}`)
	for p.stderr.Scan() && !strings.Contains(p.stderr.Text(), "code=CANCELLED") {
	}
	for id := 3; id < 20; id++ { // a response to the call would come between these
		p.send(t, fmt.Sprintf(`"id":%d,"method":"ping"`, id))
		require.True(t, p.stdout.Scan())
		require.Contains(t, p.stdout.Text(), fmt.Sprintf(`"id":%d,`, id))
	}
	require.NoError(t, p.stdin.Close())
	assert.False(t, p.stdout.Scan(), p.stdout.Text())
	assert.NoError(t, p.Wait())
}

func TestClosingStdinEndsTheCallAndTheProcess(t *testing.T) {
	needs.Processes(t)
	p := heldCall(t)
	require.NoError(t, p.stdin.Close())
	require.True(t, p.stderr.Scan())
	assert.Contains(t, p.stderr.Text(), "code=CANCELLED", "it neither timed out nor tried again")
	assert.NoError(t, p.Wait())
}
