package box_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/testkit/needs"
)

func TestAFileThatTheServerMayBeReadingIsNotWrittenAgain(t *testing.T) {
	needs.Processes(t)
	b, err := box.Open(t.Context(), box.Plain, box.Spec{})
	require.NoError(t, err)
	defer b.Close()
	path, longAgo := filepath.Join(b.Scratch, "in", "clip.mp3"), time.Unix(1e9, 0)
	require.NoError(t, b.WriteFile(path, []byte("sound")))
	require.NoError(t, os.Chtimes(path, longAgo, longAgo))

	require.NoError(t, b.WriteFile(path, []byte("sound")))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.True(t, info.ModTime().Equal(longAgo), info.ModTime())

	require.NoError(t, os.WriteFile(path, []byte("noise"), 0o600))
	require.NoError(t, b.WriteFile(path, []byte("sound")))
	restored, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "sound", string(restored), "what the server changed is put back")
}
