package box

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimitNamesOnlyWhatTheSandboxCauses(t *testing.T) {
	home := t.TempDir()
	for _, dir := range []string{"/.vendor/key", "/.pyenv/bin"} {
		require.NoError(t, os.MkdirAll(home+dir, 0o755))
	}
	spec := Spec{Home: home}
	for printed, want := range map[string]string{
		"Error: EXDEV: cross-device link not permitted, rename 'a' -> 'b/a'": "across mounts",
		"OSError: [Errno 75] Value too large for defined data type: 'db'":    "another owner",
		"ENOENT: no such file, open '/app/.conform-scratch/.vendor/key'":     "hides ~/.vendor/key,",
		"cannot read " + home + "/.vendor/key":                               "server.home",
	} {
		assert.Contains(t, spec.Limit(printed), want)
	}
	for _, printed := range []string{"HTTP 500", "cannot read ~/.absent/key", "cannot run " + home + "/.pyenv/bin"} {
		assert.Empty(t, spec.Limit(printed))
	}
}
