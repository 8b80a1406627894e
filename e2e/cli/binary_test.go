package cli

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/testkit/needs"
)

var binaryPath string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "conform-cli")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binaryPath = filepath.Join(dir, "conform")
	m.Run()
}

// Go's test cache does not see the sources that this reads, so pass -count=1.
var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-buildvcs=false", "-o", binaryPath, "../../cmd/conform").CombinedOutput()
})

// binary returns the path of conform, which is built for the first test that asks.
func binary(t *testing.T) string {
	t.Helper()
	needs.Program(t, "go")
	output, err := build()
	require.NoError(t, err, "%s", output)
	return binaryPath
}
