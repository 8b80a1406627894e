package localpath_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpconform/conform/reference/fault"
	"github.com/mcpconform/conform/reference/localpath"
)

func ExampleResolve() {
	fmt.Println(localpath.Resolve(" /media/clip.mp4\n"))
	_, err := localpath.Resolve("clip.mp4")
	fmt.Println(fault.From(err).Code)
	fmt.Println(fault.From(err).Advice)
	// Output:
	// /media/clip.mp4 <nil>
	// INVALID_PATH_FORMAT
	// Give an absolute path, such as /home/me/clip.mp4 or ~/clip.mp4. If you do not know it, ask the user.
}

func TestResolve(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for given, want := range map[string]string{"~": "/home/me", " ~/a b/é.mp4 ": "/home/me/a b/é.mp4", "/a/~": "/a/~"} {
		got, err := localpath.Resolve(given)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, given := range []string{"", ".", "./a", "../a", "~other/a", "file:///a", "FILE:/a", "$HOME/a", "/a\x00b"} {
		_, err := localpath.Resolve(given)
		assert.Equal(t, fault.InvalidPathFormat, fault.From(err).Code, given)
	}
}

func TestOpenTakesOnlyARegularFile(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	require.NoError(t, os.WriteFile(filepath.Join(home, "clip"), nil, 0o600))
	require.NoError(t, syscall.Mkfifo(filepath.Join(home, "pipe"), 0o600))

	file, err := localpath.Open("~/clip")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	for path, want := range map[string]fault.Code{"~": fault.InvalidArguments, "~/pipe": fault.InvalidArguments, "~/none": fault.NotFound} {
		_, err := localpath.Open(path)
		assert.Equal(t, want, fault.From(err).Code, path)
	}
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"~", "~/a", "a", " /a ", "file:///a", "~a"} {
		f.Add(seed)
	}
	f.Setenv("HOME", "/home/me")
	f.Fuzz(func(t *testing.T, given string) {
		path, err := localpath.Resolve(given)
		require.Equal(t, err == nil, filepath.IsAbs(path))
	})
}
